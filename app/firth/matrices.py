"""Small dense algebra. Where a name is plural, a function takes one matrix or a stack of them."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from app.firth.sample import Array, ByTable
from app.firth.threads import map_blocks

# A block of this many rows stays in the processor's cache while it is factored.
QR_BLOCK_ROWS = 2048
# A divisor of at least this turns 0 / 0 into 0.
TINY = float(np.finfo(float).tiny)


def largest(values: Array) -> float:
    """The greatest entry, or NaN if there is one. On a small array it is quicker than `max`."""
    return values.item(values.argmax())


def matvec(matrices: Array, vectors: Array) -> Array:
    """`np.matvec`, which for a single matrix takes twice as long as `dot`."""
    products: Array = matrices.dot(vectors) if vectors.ndim == 1 else np.matvec(matrices, vectors)
    return products


def vecdot(left: Array, right: Array) -> ByTable:
    """`np.vecdot`, likewise."""
    return left.dot(right) if left.ndim == 1 else np.vecdot(left, right)


def inverse_root(matrices: Array) -> Array:
    """The lower-triangular R with R'R = A⁻¹; NaN where A is not positive definite."""
    roots = matrices.astype(np.float64, order="C")
    # LAPACK works in place on each transpose. Unlike numpy's, one failure spoils no other matrix.
    for upper in (roots.T,) if roots.ndim == 2 else roots.mT:
        if dpotrf(upper, 0, 1, 1)[1] or dtrtri(upper, 0, 0, 1)[1]:
            upper.fill(np.nan)
    return roots


def invert(matrix: Array) -> Array:
    """A⁻¹; NaN where A is not positive definite."""
    root = inverse_root(matrix)
    return root.T @ root


def is_positive_definite(matrix: Array) -> bool:
    return bool(np.isfinite(inverse_root(matrix)[0, 0]))


def inflation(matrices: Array, inverses: Array) -> Array:
    """The largest variance inflation factor: a condition number that ignores the units."""
    factors = matrices.diagonal(0, -2, -1) * inverses.diagonal(0, -2, -1)
    largest: Array = np.maximum.reduce(factors, axis=-1)
    return largest


def gram(x: Array, weights: Array) -> Array:
    """X'WX for a feature-major x and weights that are not negative, in the precision of x."""
    scaled = x * np.sqrt(weights, dtype=x.dtype)[..., None, :]
    return scaled @ scaled.mT


def quadratic_forms(x: Array, root: Array) -> Array:
    """x'R'Rx for each column of a feature-major x, in the precision of x."""
    whitened = root.astype(x.dtype, copy=False) @ x
    forms: Array = np.add.reduce(np.square(whitened, out=whitened), -2)
    return forms


def triangular_factor(x: Array) -> Array:
    """The square R of X = QR for a feature-major x. Unlike X'X, it keeps every digit."""
    size, count = x.shape
    blocks = [x[:, at : at + QR_BLOCK_ROWS].T for at in range(0, count, QR_BLOCK_ROWS)]
    return _upper_factor(np.vstack([*map_blocks(_upper_factor, blocks), np.zeros((size, size))]))


def _upper_factor(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, "r"))


def secant_update(inverses: Array, steps: Array, falls: Array) -> Array:
    """The BFGS update of V, given that the gradient fell by `falls` over `steps`."""
    moves = np.matvec(inverses, falls)
    curvature = np.vecdot(steps, falls)[..., None]
    # A step teaches nothing if the objective was not concave along it, or if it was all rounding.
    scale = (curvature > 1e-20) / np.maximum(curvature, 1e-20)
    half = scale * ((0.5 + 0.5 * scale * np.vecdot(moves, falls)[..., None]) * steps - moves)
    change = half[..., :, None] * steps[..., None, :]
    updated: Array = inverses + change + change.mT
    return updated
