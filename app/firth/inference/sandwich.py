"""The covariance of the estimates when the trials are not independent draws of equal weight.

The sandwich is V M V, where V is the inverse information and M is the sum of uu' over the
independent units, each with its score u. A unit is a cluster if there are any, and otherwise one
sampled trial. The work is done in whitened coordinates, z = R'x for RR' = V, where V is the
identity and the sandwich is M itself.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from app.firth.fit import Fit
from app.firth.likelihood.objective import weights_at
from app.firth.matrices import gram
from app.firth.sample import Array

# A trial that alone decides a coefficient has a leverage of 1 and leaves no residual to go by.
# Fay and Graubard (2001) bound the leverage at this value, so that a residual is at most doubled.
MAX_LEVERAGE = 0.75
# The series for a cluster's score ends at a term this small beside the sum. It would never end for
# a cluster that alone decides a coefficient, so the number of terms is bounded too.
NEGLIGIBLE_TERM, MAX_TERMS = 1e-4, 20


@dataclass(frozen=True, slots=True)
class Dependence:
    """How a sample departs from independent trials that each count once."""

    clusters: NDArray[np.integer] | None
    """Each row's cluster, numbered from 0. Every cluster has trials."""
    sampling_weights: Array | None
    """For each row, how many trials of the population one of its sampled trials stands for."""

    @property
    def degrees_of_freedom(self) -> int | None:
        """For Student's t. None stands for the normal distribution."""
        return None if self.clusters is None else int(self.clusters.max())


def widening(fit: Fit, dependence: Dependence) -> Array:
    """The T for which `fit.covariance_root @ T` is a root of the sandwich covariance.

    A sandwich sees no variation where the residuals vanish, as in a separated level. So in no
    direction may it fall below the inverse information: its eigenvalues are at least 1.
    """
    whitened = fit.covariance_root.T @ fit.sample.x
    if dependence.clusters is not None:
        meat = _between_clusters(fit, whitened, dependence.clusters)
    else:
        assert dependence.sampling_weights is not None
        meat = _between_sampled_trials(fit, whitened, dependence.sampling_weights)
    eigenvalues, directions = np.linalg.eigh(meat)
    root: Array = directions * np.sqrt(np.maximum(eigenvalues, 1.0))
    return root


def widen_calibrated(fit: Fit, calibrated_root: Array, widening: Array) -> Array:
    """Widen a calibrated model's covariance in the directions in which the fit's is widened.

    A covariance has many roots, so the calibrated one is first turned to match the fit's, by the
    rotation that is nearest to the product of the two whitened designs (orthogonal Procrustes).
    """
    x, weights = fit.sample.x, weights_at(fit.log_odds, fit.sample.trials)
    product = (calibrated_root.T @ x * weights) @ (x.T @ fit.covariance_root)
    left, _, right = np.linalg.svd(product)
    root: Array = calibrated_root @ left @ right @ widening
    return root


def _between_clusters(fit: Fit, whitened: Array, clusters: NDArray[np.integer]) -> Array:
    """M, from each cluster's sum u of the modified score, z(y - mπ + h(½ - π)).

    The fit has already moved towards each cluster, which shrinks its score. So u gives way to
    (I - A)⁻¹u, where A is the cluster's share of the information (Mancl and DeRouen, 2001). That
    is how far the estimates would move without the cluster, as in a jackknife. It is summed as
    u + Au + A²u + ..., which needs no matrix for each cluster.
    """
    sample, probabilities = fit.sample, fit.probabilities
    weights = weights_at(fit.log_odds, sample.trials)
    residuals = sample.events - sample.trials * probabilities
    residuals += fit.leverages * (0.5 - probabilities)

    def sum_by_cluster(multipliers: Array) -> Array:
        return np.array([np.bincount(clusters, z * multipliers) for z in whitened], dtype=float)

    scores = term = sum_by_cluster(residuals)
    for _ in range(MAX_TERMS):
        term = sum_by_cluster(weights * np.einsum("ji,ji->i", whitened, term[:, clusters]))
        scores = scores + term
        if np.linalg.norm(term) < NEGLIGIBLE_TERM * np.linalg.norm(scores):
            break
    return scores @ scores.T


def _between_sampled_trials(fit: Fit, whitened: Array, weights: Array) -> Array:
    """M, from each sampled trial's score, z(y - π) times its weight and over √(1 - h)."""
    sample = fit.sample
    squared_residuals = sample.events * expit(-fit.log_odds) ** 2
    squared_residuals += (sample.trials - sample.events) * fit.probabilities**2
    leverages = fit.leverages * weights / np.maximum(sample.trials, np.finfo(float).tiny)
    return gram(whitened, weights * squared_residuals / (1 - np.minimum(leverages, MAX_LEVERAGE)))
