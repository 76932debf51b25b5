"""The products x_j x_k of each row, which turn many passes into two matrix products.

With Z the table of these products, k information matrices are W Z' and k sets of x'Vx are V Z.
A symmetric matrix is *packed* for this: the upper triangle of its dense columns comes first.
If a feature has many levels, each level follows, with its products with the dense columns and
then with itself.
"""

from functools import lru_cache

import numpy as np
from scipy.sparse import csc_array

from app.firth.likelihood.levels import Levels
from app.firth.likelihood.rows import Rows
from app.firth.sample import Array, Indices

# How many dense multiplications BLAS does in the time of one sparse one.
SPARSE_COST = 12


class PairTable:
    """Z for some rows."""

    def __init__(self, rows: Rows) -> None:
        x = rows.dense_x
        self._dense = _sparse_products(x) if is_sparse(x) else _products(x)
        self._levels = None if rows.levels is None else _level_products(rows.levels)
        self.cells = self._dense.size + (0 if self._levels is None else self._levels.size)

    def grams(self, weights: Array) -> Array:
        """X'WX, packed, for each line of `weights` (k x n)."""
        dense: Array = weights @ self._dense.T
        return dense if self._levels is None else np.hstack([dense, (self._levels @ weights.T).T])

    def quadratic_forms(self, packed: Array) -> Array:
        """x'Vx for each row, and each V that is packed with its off-diagonal entries doubled."""
        count = self._dense.shape[0]
        forms: Array = packed[:, :count] @ self._dense
        if self._levels is not None:
            forms += packed[:, count:] @ self._levels
        return forms


class RowProducts:
    """The same two products straight from a dense x, which is quicker for a few points."""

    def __init__(self, x: Array) -> None:
        self._x = x

    def grams(self, weights: Array) -> Array:
        upper = _layout(len(self._x))[0]
        return np.array([(self._x * line @ self._x.T).take(upper) for line in weights])

    def quadratic_forms(self, packed: Array) -> Array:
        triangles = np.triu(unpack(packed, len(self._x)))
        return np.array([np.einsum("ji,ji->i", each @ self._x, self._x) for each in triangles])


@lru_cache(maxsize=8)
def _layout(size: int) -> tuple[Indices, Indices, Array]:
    """Each packed entry's place in the flat matrix, the reverse, and how often it occurs."""
    first, second = np.triu_indices(size)
    position = np.empty((size, size), dtype=np.intp)
    position[first, second] = position[second, first] = np.arange(len(first))
    return first * size + second, position, np.where(first == second, 1.0, 2.0)


def unpack(packed: Array, size: int) -> Array:
    """The symmetric matrices whose upper triangles begin `packed`."""
    return packed.take(_layout(size)[1], axis=-1)


def pack_doubled(matrices: Array) -> Array:
    """Upper triangles, doubled off the diagonal, so that a product with Z gives x'Vx."""
    upper, _, multiplicity = _layout(matrices.shape[-1])
    return matrices.reshape(len(matrices), -1).take(upper, axis=1) * multiplicity


def pack(matrix: Array, levels: Levels | None) -> Array:
    """One information matrix, packed."""
    others = np.arange(len(matrix)) if levels is None else levels.others
    dense = matrix[others[:, None], others].take(_layout(len(others))[0])
    if levels is None:
        return dense
    by_level = [matrix[levels.columns, others], matrix.diagonal()[levels.columns, None]]
    return np.concatenate([dense, np.hstack(by_level).ravel()])


def is_sparse(x: Array) -> bool:
    """Whether most products are zero, as they are for several categorical features."""
    if len(x) < 2 * SPARSE_COST:
        return False
    filled = np.count_nonzero(x[:, :: max(1, x.shape[1] // 256)], axis=0).max()
    return bool(SPARSE_COST * filled**2 < len(x) ** 2)


def _products(x: Array) -> Array:
    size, count = x.shape
    products = np.empty((size * (size + 1) // 2, count), dtype=x.dtype)
    start = 0
    for first in range(size):
        end = start + size - first
        np.multiply(x[first:], x[first], out=products[start:end])
        start = end
    return products


def _sparse_products(x: Array) -> csc_array:
    size = len(x)
    width = np.count_nonzero(x, axis=0).max()
    filled = np.argsort(x.T == 0, axis=1, kind="stable")[:, :width]
    values = np.take_along_axis(x.T, filled, axis=1)
    first, second = np.triu_indices(width)
    positions = _layout(size)[1][filled[:, first], filled[:, second]]
    return _sparse_table(values[:, first] * values[:, second], positions, size * (size + 1) // 2)


def _level_products(levels: Levels) -> csc_array:
    products = np.vstack([levels.other_x, levels.entries]) * levels.entries
    positions = levels.codes[:, None] * len(products) + np.arange(len(products))
    return _sparse_table(products.T, positions, levels.count * len(products))


def _sparse_table(products: Array, positions: Indices, pairs: int) -> csc_array:
    """From as many products for each row of the data, and the pair that each belongs to."""
    count, width = products.shape
    starts = np.arange(count + 1) * width
    return csc_array((products.ravel(), positions.ravel(), starts), (pairs, count))
