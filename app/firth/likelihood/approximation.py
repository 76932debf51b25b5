"""A model of the objective round its maximum that costs O(np) to evaluate, not O(np²)."""

from collections.abc import Sequence

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.batch import Evaluation
from app.firth.likelihood.inverses import Inverses
from app.firth.likelihood.objective import Prediction
from app.firth.likelihood.point import Point
from app.firth.likelihood.rows import Rows
from app.firth.matrices import gram, invert, is_positive_definite
from app.firth.sample import Array, Indices
from app.firth.threads import sum_blocks


class Approximation:
    """The objective with the leverages frozen, plus a quadratic term for how they really move.

    The first part is an ordinary likelihood, of rows with h more trials, half of them events. It
    follows a rare level far from the maximum, where no quadratic would.
    """

    def __init__(self, top: Point, points: int, single_precision: bool) -> None:
        self.size = points
        self._top, self._single_precision = top, single_precision
        self._blocks = top.rows.with_counts(top.rows.augmented(top.leverages())).blocks(points)
        at_top = (objective.log_likelihood(Prediction(rows, top.theta)) for rows in self._blocks)
        self._shift = top.value - sum(at_top)
        frozen, upper, diagonals = sum_blocks(self._hessian_sums, top.predictions)
        self._convexity = (upper - diagonals @ diagonals.T) / 2
        # Further out the likelihood flattens, and a large quadratic term would take over.
        if not is_positive_definite(frozen / 2 - self._convexity):
            self._convexity[:] = 0.0
        self.inverse = invert(frozen - self._convexity)
        """The inverse of minus the model's Hessian at the maximum."""

    def _hessian_sums(self, prediction: Prediction) -> Sequence[Array]:
        """The sums over rows for the two terms of `objective.hessian_weights`.

        In full, (DX)'(P∘P)(DX) would cost O(np³). It holds the inner products of the whitened
        derivatives of I. Their diagonals, and that of P∘P, carry most of it for one more pass.
        """
        x, weights = prediction.rows.x, objective.weights(prediction)
        squares = np.square(self._top.root @ x)
        leverages = objective.leverages(weights, np.add.reduce(squares))
        frozen, tilts = objective.hessian_weights(prediction, leverages)
        upper = gram(x, np.abs(leverages * (1 - leverages)) * tilts**2)
        return gram(x, frozen), upper, (x * (weights * tilts)) @ squares.T

    def evaluate(self, points: Array, samples: Indices | None = None) -> Evaluation:
        assert samples is None
        precise = points.astype(np.float32) if self._single_precision else points

        def sweep(block: Rows) -> Sequence[Array]:
            rows = block.single_precision() if self._single_precision else block
            prediction = Prediction(rows, precise)
            return objective.log_likelihood(prediction), objective.modified_score(prediction)

        values, scores = sum_blocks(sweep, self._blocks)
        moves = points - self._top.theta
        slopes = moves @ self._convexity
        values = values + self._shift + np.vecdot(slopes, moves) / 2
        inverses = Inverses(self.inverse)
        return Evaluation(values, scores + slopes, inverses, *np.zeros((3, len(points))))
