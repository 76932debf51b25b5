"""Starts that may lead from one maximum to another.

Other maxima come from rows whose log-odds are poorly known, with a large q = x'I⁻¹x. Such a row can
be *captured*, held near π = ½ for the information that it gives, or *released* to where the other
rows would put it.
"""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import numpy as np

from app.firth.matrices import gram, inverse_root, invert, restrict
from app.firth.point import Point
from app.firth.rows import Response, Rows
from app.firth.sample import Array, Mask
from app.firth.tameness import PROVEN_VARIANCE, rare_levels

# Capturing a row is hopeless when it costs this much more log-likelihood than it can gain.
HOPELESS = 12.0
# Rows whose log-odds correlate this well move as one, as rows that share a placeholder value do.
TWIN_CORRELATION = 0.9


def neighbours(rows: Rows, point: Point, count: int, held: Array | None = None) -> list[Array]:
    """Starts that capture or release up to `count` rows each, the most promising first."""
    theta, inverse = point.theta, point.inverse if held is None else restrict(point.inverse, held)
    log_odds, variances, leverages = point.log_odds(), point.variances(), point.leverages()
    harmless = rows.x[rare_levels(rows, point).one_outcome].any(axis=0)
    suspect = (variances > PROVEN_VARIANCE) & ~harmless

    def moved(row: int, target: float) -> Array:
        direction = inverse @ rows.x[:, row]
        step: Array = direction * (target - log_odds[row]) / (direction @ rows.x[:, row] + 1e-2)
        return theta + step

    def releases(row: int, twins: Mask) -> Iterator[Array]:
        share = leverages[twins].sum()
        far = 6.0 + 2 * np.log(variances[row] / max(1 - share, 1e-16))
        if share > 0.5:
            yield _step_without(rows, point, twins, held)
        yield moved(row, min(log_odds[row], 0) - far)
        yield moved(row, max(log_odds[row], 0) + far)
        if share > 0.5:
            yield from (moved(row, -4 * far), moved(row, 4 * far))

    costs = log_odds**2 / (2 * variances) - np.log1p(variances) / 2
    to_capture = _distinct(rows, point, np.where(suspect & (costs < HOPELESS), costs, np.inf))
    to_release = _distinct(rows, point, np.where(suspect, -leverages, np.inf))
    steeper = inverse @ (point.information @ theta)
    kinds = [
        [moved(row, 0.0) for row, _ in islice(to_capture, count)],
        *(releases(row, twins) for row, twins in islice(to_release, count)),
        [theta + 2 * steeper, theta - 0.6 * steeper],
    ]
    return [start for start in chain(*zip_longest(*kinds)) if start is not None]


def scatter(rows: Rows, point: Point, random: np.random.Generator, count: int) -> Array:
    """Random starts at several distances and steepnesses, spread as if no row were captured."""
    freedom = np.maximum(1 - point.leverages(), 1e-4) ** 2
    root = inverse_root(gram(rows.x, point.weights() * freedom))
    noise = random.standard_normal((count, len(root))) @ root
    starts: Array = point.theta + noise * 2.0 ** random.uniform(-2.0, 1.5, (count, 1))
    return starts * 2.0 ** random.uniform(-1.0, 3.0, (count, 1))


def _distinct(rows: Rows, point: Point, ranks: Array) -> Iterator[tuple[int, Mask]]:
    """The rows of finite rank, lowest first, each with its twins, which get no turn."""
    variances = point.variances()
    while ranks[row := int(ranks.argmin())] < np.inf:
        covariances = (point.inverse @ rows.x[:, row]) @ rows.x
        twins = covariances**2 > TWIN_CORRELATION**2 * variances[row] * variances
        twins[row] = True
        ranks[twins] = np.inf
        yield row, twins


def _step_without(rows: Rows, point: Point, left_out: Mask, held: Array | None) -> Array:
    """One scoring step towards the fit of the other rows, however far that takes these."""
    others = Response(rows[~left_out], point.theta)
    inverse = invert(gram(others.rows.x, others.weights()))
    if held is not None:
        inverse = restrict(inverse, held)
    step: Array = inverse @ others.score(point.leverages()[~left_out])
    return point.theta + step if np.isfinite(step).all() else point.theta
