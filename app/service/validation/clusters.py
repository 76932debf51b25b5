"""What the spread between a table's clusters says about the uncertainty of its metrics."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from app.design.feature import Codes, Floats


class ClusteredRows(NamedTuple):
    """Rows with trials, in two or more clusters that are numbered from 0."""

    clusters: Codes
    log_odds: Floats
    events: Floats
    trials: Floats

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    def clusters_with_rarer_outcome(self) -> int:
        outcomes = (self.events, self.trials - self.events)
        return min(int(np.count_nonzero(np.bincount(self.clusters, each))) for each in outcomes)

    def variance_of_sum(self, terms: Floats) -> float:
        """For one term from each row, which add up to 0."""
        totals = np.bincount(self.clusters, terms)
        return float(totals @ totals) * len(totals) / (len(totals) - 1)

    def design_effects(self, cuts: Floats) -> tuple[Floats, Floats]:
        """For each band of probability, the design effect of its events and its degrees of freedom.

        The effect is the variance of the events between clusters, over their binomial variance.
        """
        probabilities, size = expit(self.log_odds), len(cuts) + 1
        bands = np.searchsorted(cuts, probabilities, side="right")
        trials, events, expected = (
            np.bincount(bands, values, size)
            for values in (self.trials, self.events, self.trials * probabilities)
        )
        # A gap that every cluster shares is the model's fault, and must not count as spread.
        ratios = np.divide(events, expected, out=np.zeros(size), where=expected > 0)
        residuals = self.events - self.trials * probabilities * ratios[bands]
        cells, cell_of_row = np.unique(self.clusters * size + bands, return_inverse=True)
        squares = np.bincount(cells % size, np.bincount(cell_of_row, residuals) ** 2, size)
        freedom = np.maximum(np.bincount(cells % size, minlength=size) - 1.0, 1.0)
        between, binomial = squares * (freedom + 1) / freedom, events * (trials - events)
        effects = np.divide(between * trials, binomial, out=np.ones(size), where=binomial > 0)
        return effects, freedom
