"""A model of the objective round its maximum that costs O(np) to evaluate, not O(np²)."""

from collections.abc import Sequence

import numpy as np

from app.firth.matrices import gram, invert, is_positive_definite
from app.firth.point import Point
from app.firth.rows import Response, Rows
from app.firth.sample import Array
from app.firth.threads import sum_blocks

MAX_BEND = 0.5


class Approximation:
    """The objective with the leverages frozen, plus a quadratic term for how they really move.

    The first part is an ordinary likelihood, of rows with h more trials, half of them events. It
    follows a rare level far from the maximum, where no quadratic would.
    """

    def __init__(self, rows: Rows, top: Point, depth: int, rough: bool) -> None:
        self._top = top
        self._rough = rough
        self._blocks = rows.with_added_trials(top.leverages()).blocks(depth)
        self._level = sum(Response(block, top.theta).log_likelihood() for block in self._blocks)
        frozen, bend, diagonals = sum_blocks(self._curvature_sums, top.responses)
        self._bend = (bend - diagonals @ diagonals.T) / 2
        # Further out the likelihood flattens, and a large quadratic term would take over.
        if not is_positive_definite(MAX_BEND * (top.information + frozen) - self._bend):
            self._bend[:] = 0.0
        self.inverse = invert(top.information + frozen - self._bend)
        """The inverse of the model's curvature at the maximum."""

    def _curvature_sums(self, response: Response) -> Sequence[Array]:
        """With D = diag(1 - 2π) and P the hat matrix, freezing h adds X' diag(hπ(1 - π)) X to the
        curvature, and the truth is less than that by ½ (DX)'(H - P∘P)(DX).

        (DX)'(P∘P)(DX) holds the inner products of the whitened ∂I/∂θ_j. Their diagonals, with that
        of P∘P, carry most of it at the cost of one pass.
        """
        x, weights = response.rows.x, response.weights()
        squares = np.square(self._top.root @ x)
        leverages = weights * np.add.reduce(squares)
        tilts = response.complement - response.probability
        frozen = gram(x, leverages * response.probability * response.complement)
        bend = gram(x, np.abs(leverages * (1 - leverages)) * tilts**2)
        return frozen, bend, (x * (weights * tilts)) @ squares.T

    def evaluate(self, points: Array) -> tuple[Array, Array]:
        """How far below the maximum each point is, and the gradient there."""
        heights, scores = self._likelihood(points)
        shifts = points - self._top.theta
        bends = shifts @ self._bend
        return self._level - heights - np.vecdot(bends, shifts) / 2, scores + bends

    def _likelihood(self, points: Array) -> Sequence[Array]:
        narrowed = points.astype(np.float32) if self._rough else points

        def sweep(block: Rows) -> Sequence[Array]:
            response = Response(block.single_precision() if self._rough else block, narrowed)
            return response.log_likelihood(), response.score()

        return sum_blocks(sweep, self._blocks)
