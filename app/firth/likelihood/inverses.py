"""The inverses of many information matrices, from their packed sums."""

from collections.abc import Sequence

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.levels import Levels
from app.firth.likelihood.pairs import pack_doubled, unpack
from app.firth.matrices import inverse_root
from app.firth.sample import Array, Indices

EVERY = slice(None)


class Inverses:
    """V = I⁻¹ at each of k points. NaN where I is singular."""

    def __init__(self, matrices: Array, penalties: Array | float = 0.0) -> None:
        self._matrices = matrices
        self.penalties = penalties

    @staticmethod
    def joined(parts: Sequence["Inverses"]) -> "Inverses":
        return Inverses(np.concatenate([part._matrices for part in parts]))

    def times(self, vectors: Array, which: slice | Indices = EVERY) -> Array:
        """Vv for several vectors at each of the points `which` (k x r x p)."""
        return vectors @ (self._matrices if self._matrices.ndim == 2 else self._matrices[which])

    def packed(self) -> Array:
        """The entries of V that x'Vx needs, in the order of the table of pairs."""
        return pack_doubled(self._matrices)

    def diagonals(self) -> Array:
        return self._matrices.diagonal(0, -2, -1)


class LevelInverses(Inverses):
    """The same where a feature has many levels, with no p x p matrix ever formed.

    Write I as [[A, B'], [B, D]], with D the levels' diagonal block, and G = D⁻¹B. With the
    inverse S of the small Schur complement A - B'G, V is [[S, -SG'], [-GS, D⁻¹ + GSG']].
    """

    def __init__(self, packed: Array, levels: Levels) -> None:
        size = len(levels.others)
        by_level = packed[:, size * (size + 1) // 2 :].reshape(len(packed), levels.count, size + 1)
        beside, self._level_sums = by_level[..., :size], by_level[..., size]
        self._levels = levels
        self._means = beside / self._level_sums[..., None]
        roots = inverse_root(unpack(packed, size) - beside.mT @ self._means)
        penalties = objective.penalty(roots) + np.log(self._level_sums).sum(axis=-1) / 2
        super().__init__(roots.mT @ roots, penalties)
        self._beside = self._means @ self._matrices
        self._level_variances = 1 / self._level_sums + np.vecdot(self._beside, self._means)

    def times(self, vectors: Array, which: slice | Indices = EVERY) -> Array:
        columns, others, means = self._levels.columns, self._levels.others, self._means[which]
        products = np.empty_like(vectors)
        dense = super().times(vectors[..., others] - vectors[..., columns] @ means, which)
        products[..., others] = dense
        products[..., columns] = vectors[..., columns] / self._level_sums[which, None]
        products[..., columns] -= dense @ means.mT
        return products

    def packed(self) -> Array:
        by_level = np.concatenate([-2 * self._beside, self._level_variances[..., None]], axis=-1)
        return np.hstack([super().packed(), by_level.reshape(len(by_level), -1)])

    def diagonals(self) -> Array:
        diagonals = np.empty((len(self._means), self._levels.count + len(self._levels.others)))
        diagonals[:, self._levels.others] = super().diagonals()
        diagonals[:, self._levels.columns] = self._level_variances
        return diagonals


def invert_packed(packed: Array, size: int, levels: Levels | None) -> Inverses:
    if levels is not None:
        return LevelInverses(packed, levels)
    roots = inverse_root(unpack(packed, size))
    return Inverses(roots.mT @ roots, objective.penalty(roots))
