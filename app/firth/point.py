"""The objective at one point: one exact pass over the rows, in two sweeps."""

import math
from collections.abc import Sequence

import numpy as np

from app.firth.matrices import gram, half_log_determinant, inflation, inverse_root, quadratic_forms
from app.firth.rows import Response, Rows
from app.firth.sample import Array
from app.firth.threads import map_blocks


class Point:
    """l(θ) + ½ log det I(θ), with its gradient. The first sweep sums I; the second needs I⁻¹.

    A `rough` point takes the two O(np²) products in single precision. Without `penalized`, the
    objective is the ordinary log-likelihood.
    """

    def __init__(
        self, rows: Rows, theta: Array, rough: bool = False, penalized: bool = True
    ) -> None:
        blocks = rows.blocks(len(theta))
        self.theta = theta
        self.rough = rough
        self._penalized = penalized
        self.responses, self._weights, informations = zip(
            *map_blocks(self._first_sweep, blocks), strict=True
        )
        self.information: Array = _total(informations)
        self.root = inverse_root(self.information)
        self.inverse = self.root.T @ self.root
        self._variances, scores, largest = zip(
            *map_blocks(self._second_sweep, range(len(blocks))), strict=True
        )
        self.gradient = _total(scores)
        self.max_variance = float(max(largest))
        self._log_likelihood: float | None = None

    def _design(self, rows: Rows) -> Array:
        return rows.narrow_x() if self.rough else rows.x

    def _first_sweep(self, rows: Rows) -> tuple[Response, Array, Array]:
        response = Response(rows, self.theta)
        weights = response.weights()
        return response, weights, gram(self._design(rows), weights)

    def _second_sweep(self, block: int) -> tuple[Array, Array, Array]:
        response = self.responses[block]
        variances = quadratic_forms(self._design(response.rows), self.root)
        score = response.score(self._weights[block] * variances if self._penalized else None)
        return variances, score, np.maximum.reduce(variances)

    @property
    def log_likelihood(self) -> float:
        if self._log_likelihood is None:
            self._log_likelihood = float(sum(map_blocks(Response.log_likelihood, self.responses)))
        return self._log_likelihood

    @property
    def height(self) -> float:
        """The objective, in working units. NaN where the information is singular."""
        return self.log_likelihood + self._penalized * float(half_log_determinant(self.root))

    def decrement(self) -> float:
        """The size of the gradient in standard errors: the square root of g'I⁻¹g."""
        whitened = self.root.dot(self.gradient)
        return math.sqrt(whitened.dot(whitened))

    def suits_single_precision(self) -> bool:
        """Whether I is conditioned well enough, and of a size, to be summed in seven digits."""
        sizes = np.abs(np.log10(self.information.diagonal()))
        return bool(inflation(self.information, self.inverse) < 300 and sizes.max() < 25)

    def log_odds(self) -> Array:
        return _join([response.log_odds for response in self.responses])

    def weights(self) -> Array:
        return _join(self._weights)

    def variances(self) -> Array:
        """q = x'I⁻¹x, the variance of each row's log-odds."""
        return _join(self._variances)

    def leverages(self) -> Array:
        return self.weights() * self.variances()


def _total(parts: Sequence[Array]) -> Array:
    total: Array = parts[0] if len(parts) == 1 else np.add.reduce(parts, dtype=np.float64)
    return total


def _join(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
