"""A sample in the coordinates that the solver works in, with its rank checked.

Firth's estimate follows any invertible linear change of the design, so the solver may choose its
own. Cholesky factors ignore scale; what costs digits is a large mean or near collinearity.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from app.firth.errors import RankDeficientError
from app.firth.likelihood.levels import find_level_columns, split_levels
from app.firth.likelihood.outliers import Outliers, find_outliers
from app.firth.likelihood.rows import BLOCK_CELLS, Rows
from app.firth.matrices import invert, triangular_factor
from app.firth.sample import Array, Indices, Sample
from app.firth.threads import map_blocks

# The median of this many rows is typical enough to centre on.
CENTRE_ROWS = 32
# Rank is first checked on about this many rows, which usually settles it.
PREVIEW_ROWS = 4096
# A variance inflation factor costs its own size in precision. Past this, the design is whitened.
MAX_INFLATION = 1e5
# Columns closer than this to a dependence would leave fewer than seven digits in the estimates.
RANK_TOLERANCE = 1e-9
ROUNDING = 4 * float(np.finfo(np.float64).eps)


@dataclass
class Problem:
    sample: Sample
    used: Indices | slice
    """The sample's rows that have trials."""
    signs: Array
    """-1 for each used row that is folded, otherwise 1."""
    rows: Rows
    idle: Array
    """The design of the rows without trials, in working coordinates."""
    to_caller: Array
    """The matrix that takes a working point to coefficients in the caller's units."""
    penalty_shift: float
    """The penalty in the caller's units, less the penalty in the working ones."""
    inverse_moments: Array
    """Roughly the inverse of X'X / n: enough to choose a first step."""
    total_events: float
    total_others: float
    """The trials that were not events."""

    @property
    def total_trials(self) -> float:
        return self.total_events + self.total_others

    @cached_property
    def outliers(self) -> Outliers:
        return find_outliers(self.rows)

    def is_saturated(self) -> bool:
        """Whether there are no more distinct rows than coefficients. It reads the rows one by one.

        Each distinct row then has leverage 1 everywhere, which makes the objective concave.
        """
        x, offset = self.sample.x[:, self.used], self.sample.offset
        rows = (x if offset is None else np.vstack([x, offset[self.used]])).T
        distinct = set()
        for row in rows:
            distinct.add(row.tobytes())
            if len(distinct) > len(x):
                return False
        return True

    def log_odds(self, theta: Array) -> Array:
        """For every row of the sample. The caller's units would lose digits to a large mean."""
        log_odds = self.rows.predict(theta) * self.signs
        if not isinstance(self.used, slice):
            used, log_odds = log_odds, np.empty(len(self.sample.trials))
            log_odds[self.used], log_odds[self.sample.trials == 0] = used, theta @ self.idle
        return log_odds if self.sample.offset is None else log_odds + self.sample.offset


def prepare(sample: Sample) -> Problem:
    """Drop rows without trials, centre, fold, and whiten if the columns are nearly dependent."""
    is_whole = np.count_nonzero(sample.trials) == len(sample.trials)
    used = slice(None) if is_whole else np.flatnonzero(sample.trials)
    x, events, trials = sample.x[:, used], sample.events[used], sample.trials[used]
    size, count = x.shape
    if count == 0:
        raise RankDeficientError(tuple(range(size)))
    others = trials - events
    signs = np.copysign(1.0, others - events)
    minority = np.minimum(events, others)
    centre = typical_row(x, sample.has_intercept)
    if level_columns := find_level_columns(x):
        centre[level_columns] = 0.0
    folded = _centre_and_fold(x, centre, signs)
    rows = Rows(
        folded,
        trials if np.count_nonzero(trials != 1.0) else None,
        minority if np.count_nonzero(minority) else None,
        None if sample.offset is None else sample.offset[used] * signs,
        level_columns and split_levels(folded, level_columns),
    )
    idle = (
        x[:, :0] if isinstance(used, slice) else sample.x[:, sample.trials == 0] - centre[:, None]
    )
    to_caller = np.eye(size)
    to_caller[0] -= centre
    # Adding rows cannot lower the rank, so a few of them usually settle it.
    stride = count // max(PREVIEW_ROWS, 20 * size)
    inverse = _invert_moments(rows[np.arange(0, count, stride)], centre) if stride > 1 else None
    if inverse is None:
        inverse = _invert_moments(rows, centre)
    totals = float(np.add.reduce(events)), float(np.add.reduce(others))
    describe = partial(Problem, sample, used, signs, rows, idle, to_caller, 0.0)
    if inverse is not None:
        return describe(inverse, *totals)
    problem = describe(count * np.eye(size), *totals)
    return whiten(problem, _checked_inverse_root(problem, centre))


def typical_row(x: Array, has_intercept: bool) -> Array:
    """The centre: a median, which no outlier drags and which leaves a sparse column sparse."""
    if not has_intercept:
        return np.zeros(len(x))
    some = np.sort(x[:, :: max(1, x.shape[1] // CENTRE_ROWS)])
    centre = some[:, some.shape[1] // 2]
    centre[0] = 0.0
    return centre


def whiten(problem: Problem, root: Array) -> Problem:
    """Change to the coordinates Rx, for a triangular R. A point θ becomes R'⁻¹θ."""
    return replace(
        problem,
        rows=replace(problem.rows, x=root @ problem.rows.x, levels=None),
        idle=root @ problem.idle,
        to_caller=problem.to_caller @ root.T,
        penalty_shift=problem.penalty_shift - float(np.log(np.abs(root.diagonal())).sum()),
    )


def _centre_and_fold(x: Array, centre: Array, signs: Array) -> Array:
    folded = np.empty(x.shape)
    step = max(1, BLOCK_CELLS // x.shape[1])

    def fill(first: int) -> None:
        part = slice(first, first + step)
        np.subtract(x[part], centre[part, None], out=folded[part])
        folded[part] *= signs

    map_blocks(fill, range(0, len(x), step))
    return folded


def _invert_moments(rows: Rows, centre: Array) -> Array | None:
    """The inverse of X'X / n, or None if it is badly conditioned."""
    moments = (rows.gram(np.ones(len(rows))) if rows.levels else rows.x @ rows.x.T) / len(rows)
    inverse = invert(moments)
    # A column's variation must also stand clear of the rounding in its raw values.
    clearance = moments.diagonal() + (RANK_TOLERANCE * centre) ** 2
    return inverse if np.maximum.reduce(clearance * inverse.diagonal()) < MAX_INFLATION else None


def _checked_inverse_root(problem: Problem, centre: Array) -> Array:
    """The R that makes the design orthonormal, unless its columns are dependent."""
    factor = triangular_factor(problem.rows.x)
    lengths = np.hypot.reduce(factor, axis=0)
    roundings = ROUNDING * np.abs(centre) * np.sqrt(len(problem.rows))
    constant = lengths <= roundings
    factor[:, constant], lengths[constant] = 0.0, 1.0
    _, singular_values, directions = np.linalg.svd(factor / lengths)
    noise = np.abs(directions) @ (roundings / lengths)
    dependences = directions[singular_values <= RANK_TOLERANCE + noise]
    if len(dependences) == 0:
        return np.linalg.inv(factor).T
    involved = np.abs(dependences) > 1e-6
    # Centring moved the intercept's part in each dependence; this moves it back.
    constants = dependences * involved / lengths * problem.to_caller[0]
    involved[:, 0] = np.abs(constants.sum(axis=1)) > 1e-9 * np.abs(constants).sum(axis=1)
    raise RankDeficientError(tuple(np.flatnonzero(involved.any(axis=0)).tolist()))
