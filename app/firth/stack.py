"""The objective at many points at once: exact passes, side by side."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from app.firth.matrices import half_log_determinant, inflation, inverse_root
from app.firth.pairs import (
    is_sparse,
    pack_for_forms,
    pair_products,
    triple_products,
    unpack,
    unpack_triples,
)
from app.firth.point import Point
from app.firth.rows import BLOCK_CELLS, Response, Rows
from app.firth.sample import Array
from app.firth.threads import map_blocks, sum_blocks

# Pair products are kept between passes up to this many cells, and made afresh beyond it.
KEPT_PAIR_CELLS = 6_000_000
# The most cells of p x p matrices that are worked on at once.
MATRIX_CELLS = 4_000_000
# The exact Hessian costs n p³ for each point.
MAX_HESSIAN_COST = 3e7
MAX_ROUGH_INFLATION = 3e3


class Survey(NamedTuple):
    """What a pass found at each point. All is NaN where the information is singular."""

    heights: Array
    gradients: Array
    roots: Array
    """R with R'R = I⁻¹."""
    max_variances: Array
    """The largest x'I⁻¹x of any row."""
    curvatures: Array | None = None
    """Minus the Hessian; or, where that costs too much, an upper bound on it."""
    metrics: Array | None = None
    """X'HX, which measures a step by how far it moves the log-odds of the rows that matter."""


def affords_hessian(rows: Rows) -> bool:
    return len(rows) * len(rows.x) ** 3 <= MAX_HESSIAN_COST


class Stack:
    """Evaluates the objective for stacks of points, of about `depth` at a time.

    With a `reference`, the O(np²) products are taken in single precision, as differences from it.
    Without `penalized`, the objective is the ordinary log-likelihood.
    """

    def __init__(
        self, rows: Rows, depth: int, reference: Point | None = None, penalized: bool = True
    ) -> None:
        self.size = size = len(rows.x)
        self.has_hessian = affords_hessian(rows)
        self._reference = reference
        self._penalized = penalized
        self._sparse = not self.has_hessian and is_sparse(rows.x)
        self._blocks = rows.blocks(depth if self._sparse else max(depth, 2 * size))
        self._most_points = max(depth, BLOCK_CELLS // (3 * len(self._blocks[0])))
        self._pairs: dict[int, Array] = {}
        self._triples: dict[int, Array] = {}
        if reference is not None:
            ends = np.cumsum([len(block) for block in self._blocks])
            self._reference_weights = np.split(reference.weights(), ends[:-1])

    def survey(self, points: Array, curvature: bool = False) -> Survey:
        most = max(1, MATRIX_CELLS // self.size ** (3 if curvature and self.has_hessian else 2))
        most = min(most, self._most_points)
        if len(points) <= most:
            return self._survey(points, curvature)
        chunks = [points[at : at + most] for at in range(0, len(points), most)]
        # Threads go to the rows if those are split, and otherwise to the points.
        work = partial(self._survey, curvature=curvature)
        parts = map_blocks(work, chunks) if len(self._blocks) == 1 else list(map(work, chunks))
        fields = zip(*parts, strict=True)
        return Survey(*(np.concatenate(field) for field in fields if field[0] is not None))

    def _survey(self, points: Array, curvature: bool) -> Survey:
        size, reference, blocks = self.size, self._reference, range(len(self._blocks))
        precision = np.float64 if reference is None else np.float32
        kept: list[tuple[Response, Array]] = []
        max_variances = np.empty((len(blocks), len(points)))

        def first_sweep(block: int) -> Sequence[Array]:
            response = Response(self._blocks[block], points)
            weights = response.weights()
            if reference is not None:
                weights -= self._reference_weights[block]
                weights = weights.astype(precision)
            elif len(blocks) == 1:
                kept.append((response, weights))
            return response.log_likelihood(), weights @ self._pairs_of(block).T

        def second_sweep(block: int) -> Sequence[Array]:
            if kept:
                response, weights = kept[0]
            else:
                response = Response(self._narrowed(block), points.astype(precision))
                weights = response.weights()
            pairs = self._pairs_of(block)
            variances = packed_inverses @ pairs
            np.maximum.reduce(variances, axis=1, out=max_variances[block])
            leverages = variances * weights
            score = response.score(leverages if self._penalized else None)
            if not curvature:
                return (score,)
            return (
                score,
                leverages @ pairs.T,
                *self._curvature_sums(block, response, leverages, pairs),
            )

        heights, packed = sum_blocks(first_sweep, blocks)
        informations = unpack(packed, size)
        if reference is not None:
            informations = informations + reference.information
        roots = inverse_root(informations)
        inverses = roots.mT @ roots
        if self._penalized:
            heights = heights + half_log_determinant(roots)
        if reference is not None:
            # Where the information has all but vanished, the difference holds no digits of it.
            heights[inflation(reference.information, inverses) > MAX_ROUGH_INFLATION] = np.nan
        packed_inverses: Array = pack_for_forms(inverses).astype(precision, copy=False)
        gradients, *sums = sum_blocks(second_sweep, blocks)
        found = Survey(heights, gradients, roots, np.maximum.reduce(max_variances))
        if not curvature:
            return found
        curvatures = _curvatures(informations, roots, sums[1:])
        return found._replace(curvatures=curvatures, metrics=unpack(sums[0], size))

    def _curvature_sums(
        self, block: int, response: Response, leverages: Array, pairs: Array
    ) -> list[Array]:
        """The sums over rows in the penalty's curvature.

        With v = π(1 - π), it is -½ X' diag(h(1 - 6v)) X + ½ tr(I⁻¹ ∂I/∂θ_j I⁻¹ ∂I/∂θ_k), and it is
        at most X' diag(hv) X.
        """
        if not self._penalized:
            return []
        variance = response.probability * response.complement
        if not self.has_hessian:
            return [(leverages * variance) @ pairs.T]
        slopes = response.weights() * (response.complement - response.probability)
        if block not in self._triples:
            self._triples[block] = triple_products(response.rows.x, pairs)
        return [(leverages * (3 * variance - 0.5)) @ pairs.T, slopes @ self._triples[block].T]

    def _narrowed(self, block: int) -> Rows:
        rows = self._blocks[block]
        return rows if self._reference is None else rows.single_precision()

    def _pairs_of(self, block: int) -> Array:
        pairs = self._pairs.get(block)
        if pairs is None:
            pairs = pair_products(self._narrowed(block).x, self._sparse)
            if pairs.size * len(self._blocks) <= KEPT_PAIR_CELLS:
                self._pairs[block] = pairs
        return pairs


def _curvatures(informations: Array, roots: Array, terms: Sequence[Array]) -> Array:
    size = roots.shape[-1]
    curvatures = informations + unpack(terms[0], size) if terms else informations
    if len(terms) == 2:
        derivatives = roots[:, None] @ unpack_triples(terms[1], size) @ roots.mT[:, None]
        flat = derivatives.reshape(*roots.shape[:2], -1)
        curvatures += 0.5 * flat @ flat.mT
    return curvatures
