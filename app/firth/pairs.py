"""The products x_j x_k of each row, which turn many passes into two matrix products.

With Z the table of products, k information matrices are W Z' and k sets of x'Vx are V Z, where
each symmetric matrix is packed as its upper triangle.
"""

from functools import lru_cache

import numpy as np
from scipy.sparse import csc_array

from app.firth.sample import Array, Indices

# How many dense multiplications BLAS does in the time of one sparse one.
SPARSE_COST = 12


@lru_cache(maxsize=8)
def _layout(size: int) -> tuple[Indices, Indices, Indices, Array]:
    first, second = np.triu_indices(size)
    position = np.empty((size, size), dtype=np.intp)
    position[first, second] = position[second, first] = np.arange(len(first))
    return first, second, position, np.where(first == second, 1.0, 2.0)


def unpack(packed: Array, size: int) -> Array:
    """The symmetric matrices whose upper triangles are `packed`."""
    return packed.take(_layout(size)[2], axis=-1)


def pack_for_forms(matrices: Array) -> Array:
    """Upper triangles, doubled off the diagonal, so that a product with Z gives x'Vx."""
    first, second, _, multiplicity = _layout(matrices.shape[-1])
    return matrices[..., first, second] * multiplicity


@lru_cache(maxsize=8)
def _triple_layout(size: int) -> tuple[Indices, Indices, Indices]:
    """Each distinct x_j x_k x_l as a pair and a third factor, and where each (j, k, l) finds it."""
    low, middle, high = np.sort(np.indices((size, size, size)), axis=0)
    distinct, position = np.unique(_layout(size)[2][low, middle] * size + high, return_inverse=True)
    return distinct // size, distinct % size, position


def triple_products(x: Array, pairs: Array) -> Array:
    """As `pair_products`, for three factors."""
    pair, third, _ = _triple_layout(len(x))
    products: Array = pairs[pair] * x[third]
    return products


def unpack_triples(packed: Array, size: int) -> Array:
    """The symmetric p x p x p arrays of sums of `triple_products`."""
    return packed.take(_triple_layout(size)[2], axis=-1)


def is_sparse(x: Array) -> bool:
    """Whether most products are zero, as they are for a feature with many levels."""
    if len(x) < 2 * SPARSE_COST:
        return False
    filled = np.count_nonzero(x[:, :: max(1, x.shape[1] // 256)], axis=0).max()
    return bool(SPARSE_COST * filled**2 < len(x) ** 2)


def pair_products(x: Array, sparse: bool) -> Array:
    """Z, with a line for each pair and a column for each row of the data."""
    if sparse:
        return _sparse_pair_products(x)  # type: ignore[no-any-return]
    size, count = x.shape
    products = np.empty((size * (size + 1) // 2, count), dtype=x.dtype)
    start = 0
    for first in range(size):
        end = start + size - first
        np.multiply(x[first:], x[first], out=products[start:end])
        start = end
    return products


def _sparse_pair_products(x: Array) -> csc_array:
    size, count = x.shape
    width = np.count_nonzero(x, axis=0).max()
    filled = np.argsort(x.T == 0, axis=1, kind="stable")[:, :width]
    values = np.take_along_axis(x.T, filled, axis=1)
    first, second = np.triu_indices(width)
    positions = _layout(size)[2][filled[:, first], filled[:, second]]
    starts = np.arange(count + 1) * len(first)
    products = (values[:, first] * values[:, second]).ravel()
    return csc_array((products, positions.ravel(), starts), (size * (size + 1) // 2, count))
