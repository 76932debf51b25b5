"""The objective at one point: one exact pass over the rows, in two sweeps."""

import math
from collections.abc import Sequence

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.objective import Prediction
from app.firth.likelihood.rows import Rows
from app.firth.matrices import inflation, inverse_root, matvec, quadratic_forms
from app.firth.sample import Array, ByTable
from app.firth.threads import map_blocks

# Single precision has seven digits, and reaches to 1e38. An information matrix within these
# bounds on its variance inflation and its size keeps four digits in its inverse.
MAX_SINGLE_INFLATION, MAX_SINGLE_EXPONENT = 300, 25
# In double precision, this much inflation leaves the objective about five digits after the point.
MAX_DOUBLE_INFLATION = 1e10


class Point:
    """The objective and its gradient at θ. The first sweep sums I, and the second uses I⁻¹.

    With `single_precision`, the two costly products are taken in float32. Without `penalized`,
    the objective is the ordinary log-likelihood. A stack of tables has a θ for each.
    """

    def __init__(
        self, rows: Rows, theta: Array, single_precision: bool = False, penalized: bool = True
    ) -> None:
        self.rows, self.theta = rows, theta
        self.single_precision, self.penalized = single_precision, penalized
        blocks = rows.blocks(rows.dense_x.shape[-2])
        self.predictions, self._weights, informations = zip(
            *map_blocks(self._first_sweep, blocks), strict=True
        )
        self.information: Array = _total(informations)
        self.root = inverse_root(self.information)
        self.inverse = self.root.mT @ self.root
        self._variances, scores, largest = zip(
            *map_blocks(self._second_sweep, range(len(blocks))), strict=True
        )
        self.gradient = _total(scores)
        self.max_variance: ByTable = max(largest)
        self._log_likelihood: ByTable = None
        self._value: ByTable = None

    def _in_precision(self, rows: Rows) -> Rows:
        return rows.single_precision() if self.single_precision else rows

    def _first_sweep(self, rows: Rows) -> tuple[Prediction, Array, Array]:
        prediction = Prediction(rows, self.theta)
        weights = objective.weights(prediction)
        return prediction, weights, self._in_precision(rows).gram(weights)

    def _second_sweep(self, block: int) -> tuple[Array, Array, Array]:
        prediction = self.predictions[block]
        if levels := prediction.rows.levels:
            variances = levels.quadratic_forms(self.inverse)
        else:
            variances = quadratic_forms(self._in_precision(prediction.rows).x, self.root)
        leverages = objective.leverages(self._weights[block], variances) if self.penalized else None
        score = objective.modified_score(prediction, leverages)
        return variances, score, np.maximum.reduce(variances, -1)

    @property
    def log_likelihood(self) -> ByTable:
        if self._log_likelihood is None:
            parts = map_blocks(objective.log_likelihood, self.predictions)
            self._log_likelihood = sum(parts)
        return self._log_likelihood

    @property
    def value(self) -> ByTable:
        """The objective, in working units. NaN where the information is singular."""
        if self._value is None:
            self._value = self.log_likelihood + self.penalized * objective.penalty(self.root)
        return self._value

    def decrement(self) -> float:
        """The size of the gradient in standard errors: the square root of g'I⁻¹g."""
        whitened = self.root.dot(self.gradient)
        return math.sqrt(whitened.dot(whitened))

    def ordinary_step(self) -> Array:
        """The Newton step for the log-likelihood without its penalty."""
        return matvec(self.inverse, _total(map_blocks(objective.modified_score, self.predictions)))

    def keeps_its_digits(self) -> bool:
        """Whether these coordinates can show the point."""
        return bool(inflation(self.information, self.inverse) < MAX_DOUBLE_INFLATION)

    def suits_single_precision(self) -> bool:
        exponents = np.abs(np.log10(self.information.diagonal()))
        is_conditioned = inflation(self.information, self.inverse) < MAX_SINGLE_INFLATION
        return bool(is_conditioned and exponents.max() < MAX_SINGLE_EXPONENT)

    def log_odds(self) -> Array:
        return _join([prediction.log_odds for prediction in self.predictions])

    def weights(self) -> Array:
        return _join(self._weights)

    def variances(self) -> Array:
        return _join(self._variances)

    def leverages(self) -> Array:
        return objective.leverages(self.weights(), self.variances())


def _total(parts: Sequence[Array]) -> Array:
    total: Array = parts[0] if len(parts) == 1 else np.add.reduce(parts, dtype=np.float64)
    return total


def _join(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
