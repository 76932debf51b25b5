"""The objective at many points at once: exact passes, side by side."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.inverses import Inverses, invert_packed
from app.firth.likelihood.objective import PROVEN_VARIANCE, Prediction
from app.firth.likelihood.pairs import PairTable, RowProducts, pack
from app.firth.likelihood.point import Point
from app.firth.likelihood.rows import BLOCK_CELLS, Counts, Rows
from app.firth.matrices import largest
from app.firth.sample import Array, Indices
from app.firth.threads import sum_blocks

# Tables of pairs are kept between passes up to this many cells, and made afresh beyond it.
KEPT_PAIR_CELLS = 10 * BLOCK_CELLS
# On a large table, making the table of pairs costs more than it saves this few points.
FEW_POINTS = 6
# Once a variance has grown this much, a difference in single precision holds no digits of it.
MAX_VARIANCE_GROWTH = 3e3


class Evaluation(NamedTuple):
    """What a pass found at each point. All of it is NaN where the information is singular."""

    values: Array
    gradients: Array
    inverses: Inverses
    """Of a positive definite stand-in for minus the Hessian."""
    max_variances: Array
    """The largest q."""
    max_leverages: Array
    """The largest h. It is left at zero where no q is large."""
    max_products: Array
    """The largest hq, likewise. Its root is how far a step of one standard error can move the
    log-odds of a row that has leverage."""


class Evaluator(Protocol):
    """An objective as the optimiser is handed it."""

    size: int
    """The most points to evaluate at once."""

    def evaluate(self, points: Array, samples: Indices | None = None) -> Evaluation: ...


class RowValues(NamedTuple):
    """The state of a block of rows at each of k points (k x n)."""

    prediction: Prediction
    weights: Array
    variances: Array


class Batch:
    """Evaluates the objective at up to `size` points at a time.

    With a `reference`, the costly products are taken in single precision, as differences from that
    point. With `counts`, each point is on one of those samples. Without `penalized`, the objective
    is the ordinary log-likelihood.
    """

    def __init__(
        self,
        rows: Rows,
        points: int,
        reference: Point | None = None,
        penalized: bool = True,
        counts: Counts | None = None,
    ) -> None:
        self.rows, self._counts = rows, counts
        self.passes = 0
        width = len(rows.dense_x)
        # The information matrices of a batch take about as much memory as the design at most.
        affordable = max(BLOCK_CELLS, rows.dense_x.size) // (len(rows.x) * (width + 1))
        self.size = max(1, min(affordable, max(points, BLOCK_CELLS // len(rows))))
        self._block_width = max(min(points, self.size), 2 * width)
        self._blocks = rows.blocks(self._block_width)
        self._reference, self._penalized = reference, penalized
        self._tables: dict[int, PairTable] = {}
        if reference is not None:
            ends = np.cumsum([len(block) for block in self._blocks])
            self._reference_weights = np.split(reference.weights(), ends[:-1])
            self._reference_information = pack(reference.information, rows.levels)

    def rows_of(self, samples: Indices | None) -> Rows:
        """The rows, with a line of counts for each of `samples`."""
        if self._counts is None or samples is None:
            return self.rows
        return self.rows.with_counts(self._counts.take(samples))

    def blocks_of(self, samples: Indices | None) -> list[Rows]:
        """The same in blocks."""
        return self.rows_of(samples).blocks(self._block_width) if self._counts else self._blocks

    def evaluate(self, points: Array, samples: Indices | None = None) -> Evaluation:
        self.passes += 1
        values, inverses, row_values = self._first_sweep(points, samples)
        # For each block and point: the largest q, the largest h, and the largest hq.
        tops = np.zeros((len(self._blocks), 3, len(points)))

        def second_sweep(block: int) -> Sequence[Array]:
            prediction, weights, variances = row_values(block)
            leverages = objective.leverages(weights, variances)
            if not largest(np.maximum.reduce(variances, 1, out=tops[block, 0])) <= PROVEN_VARIANCE:
                np.maximum.reduce(leverages, 1, out=tops[block, 1])
                variances *= leverages
                np.maximum.reduce(variances, 1, out=tops[block, 2])
            return (objective.modified_score(prediction, leverages if self._penalized else None),)

        (gradients,) = sum_blocks(second_sweep, range(len(tops)))
        top = tops[0] if len(tops) == 1 else np.maximum.reduce(tops)
        # No true leverage is over 1, so the information there is singular but for rounding.
        if not largest(top[1]) < 1.001:
            values[~(top[1] < 1.001)] = np.nan
        return Evaluation(values, gradients, inverses, top[0], top[1], top[2])

    def row_values(
        self, points: Array, samples: Indices | None
    ) -> tuple[Inverses, Iterator[RowValues]]:
        """I⁻¹ at each point, and the state of the rows there, a block at a time."""
        _, inverses, row_values = self._first_sweep(points, samples)
        return inverses, map(row_values, range(len(self._blocks)))

    def _first_sweep(
        self, points: Array, samples: Indices | None
    ) -> tuple[Array, Inverses, Callable[[int], RowValues]]:
        """The objective and I⁻¹, and a function that gives a block's state for the second sweep."""
        reference, precision = self._reference, np.float32 if self._reference else np.float64
        blocks = self.blocks_of(samples)
        kept: dict[int, tuple[Prediction, Array]] = {}

        def sums(block: int) -> Sequence[Array]:
            prediction = Prediction(blocks[block], points)
            weights = objective.weights(prediction)
            if reference is not None:
                weights -= self._reference_weights[block]
            elif len(self._blocks) == 1:
                kept[block] = prediction, weights
            grams = self._products(block, len(points)).grams(weights.astype(precision, copy=False))
            return objective.log_likelihood(prediction), grams

        def row_values(block: int) -> RowValues:
            if kept:
                prediction, weights = kept[block]
            else:
                prediction = Prediction(self._in_precision(blocks[block]), points.astype(precision))
                weights = objective.weights(prediction)
            variances = self._products(block, len(points)).quadratic_forms(packed)
            if self._counts:
                # A row without trials takes no part in its point's problem.
                variances *= prediction.rows.times_trials(1.0) > 0
            return RowValues(prediction, weights, variances)

        values, informations = sum_blocks(sums, range(len(self._blocks)))
        if reference is not None:
            informations = informations + self._reference_information
        inverses = invert_packed(informations, len(self.rows.x), self.rows.levels)
        packed: Array = inverses.packed().astype(precision, copy=False)
        if self._penalized:
            values = values + inverses.penalties
        if reference is not None:
            growth = (inverses.diagonals() * reference.information.diagonal()).max(axis=-1)
            values[growth > MAX_VARIANCE_GROWTH] = np.nan
        return values, inverses, row_values

    def _in_precision(self, rows: Rows) -> Rows:
        return rows if self._reference is None else rows.single_precision()

    def _products(self, block: int, points: int) -> PairTable | RowProducts:
        table = self._tables.get(block)
        if table is None:
            if points <= FEW_POINTS and len(self._blocks) > 1 and self.rows.levels is None:
                return RowProducts(self._in_precision(self._blocks[block]).x)
            table = PairTable(self._in_precision(self._blocks[block]))
            if table.cells * len(self._blocks) <= KEPT_PAIR_CELLS:
                self._tables[block] = table
        return table
