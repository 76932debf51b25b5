"""The mathematics of Firth's logistic regression. Everything else evaluates or maximises it.

A row has m trials, y events and probability π. The objective is the penalised log-likelihood

    l(θ) + ½ log det I(θ),    with information I = X'WX    (Firth, 1993).

Each function takes the prediction at one point, or at many points side by side.
"""

import numpy as np

from app.firth.likelihood.rows import Rows
from app.firth.matrices import largest
from app.firth.sample import Array

# The largest log-odds whose exponential is finite, by the number of bytes in a float.
MAX_LOG_ODDS = {4: 80.0, 8: 700.0}
# log det lies below its tangent in I, so the objective lies below l + ½ Σ qw + a constant, with q
# taken at any point. With no q over this that bound is concave, and a stationary point is highest.
PROVEN_VARIANCE = 2.0


class Prediction:
    """The log-odds η = x'θ + offset of some rows, with π, 1 - π and the expected events mπ."""

    __slots__ = ("complement", "expected", "is_capped", "log_odds", "odds", "probability", "rows")

    def __init__(self, rows: Rows, points: Array) -> None:
        self.rows = rows
        self.log_odds = log_odds = rows.log_odds(points)
        cap = MAX_LOG_ODDS[points.itemsize]
        self.is_capped = log_odds.size > 0 and not largest(log_odds) <= cap
        self.odds: Array = np.exp(np.minimum(log_odds, cap) if self.is_capped else log_odds)
        total = self.odds + 1.0
        self.complement: Array = np.reciprocal(total, out=total)
        self.probability: Array = self.odds * self.complement
        self.expected = rows.times_trials(self.probability)


def log_likelihood(prediction: Prediction) -> Array:
    """l = Σ yη - m log(1 + exp η), without the binomial coefficients."""
    rows, loss = prediction.rows, np.log1p(prediction.odds)
    if prediction.is_capped:
        loss += np.maximum(prediction.log_odds - MAX_LOG_ODDS[loss.itemsize], 0.0)
    total: Array = -(
        np.add.reduce(loss, -1) if rows.trials is None else np.vecdot(loss, rows.trials)
    )
    return total if rows.minority is None else total + np.vecdot(prediction.log_odds, rows.minority)


def weights(prediction: Prediction) -> Array:
    """w = mπ(1 - π), the diagonal of W."""
    return prediction.expected * prediction.complement


def weights_at(log_odds: Array, trials: Array) -> Array:
    """The same from the log-odds alone."""
    weights: Array = trials / (2 + 2 * np.cosh(log_odds))
    return weights


def penalty(inverse_roots: Array) -> Array:
    """½ log det I, the logarithm of Jeffreys' prior, from a triangular R with R'R = I⁻¹."""
    total: Array = np.add.reduce(np.log(inverse_roots.diagonal(0, -2, -1)), axis=-1)
    return -total


def leverages(weights: Array, variances: Array) -> Array:
    """h = wq, the diagonal of the hat matrix. q = x'I⁻¹x is the variance of a row's log-odds."""
    return weights * variances


def modified_score(prediction: Prediction, leverages: Array | float | None = None) -> Array:
    """X'(y - mπ + h(½ - π)), the gradient of the objective (Firth, 1993, section 3.1).

    Without leverages it is the ordinary score, the gradient of l.
    """
    if leverages is None:
        excess = prediction.expected
    else:
        excess = prediction.probability - 0.5
        excess *= leverages
        excess += prediction.expected
    if prediction.rows.minority is not None:
        excess = excess - prediction.rows.minority
    return -prediction.rows.total(excess)


def hessian_weights(prediction: Prediction, leverages: Array) -> tuple[Array, Array]:
    """The row weights a = (m + h)π(1 - π) and d = 1 - 2π in the Hessian of the objective,

        -X' diag(a) X + ½ (DX)'(H - P∘P)(DX),

    where D and H are diag(d) and diag(h), and P is the hat matrix. The first term is the Hessian
    with the leverages frozen. The second is never negative, and is what allows several maxima.
    """
    frozen = (prediction.expected + leverages * prediction.probability) * prediction.complement
    return frozen, prediction.complement - prediction.probability
