"""A sample in the coordinates that the solver works in, with its rank checked.

Firth's estimate follows any invertible linear change of the design, so the solver may choose its
own. Cholesky factors ignore scale; what costs digits is a large mean or near collinearity.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.firth.errors import RankDeficientError
from app.firth.matrices import invert, triangular_factor
from app.firth.rows import Rows
from app.firth.sample import Array, Indices, Sample
from app.firth.threads import map_blocks

CENTRE_ROWS = 32
PREVIEW_ROWS = 4096
COPY_BLOCK_CELLS = 250_000
MAX_INFLATION = 1e5
# Columns closer than this to a dependence would leave fewer than seven digits in the estimates.
RANK_TOLERANCE = 1e-9
ROUNDING = 4 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, slots=True)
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
    spread: Array
    """Roughly the inverse of X'X / n: enough to choose a first step."""
    total_trials: float
    rate: float
    """Firth's estimate of one probability for all the rows."""

    def log_odds(self, theta: Array) -> Array:
        """For every row of the sample. The caller's units would lose digits to a large mean."""
        log_odds = (theta @ self.rows.x) * self.signs
        if self.idle.size:
            used, log_odds = log_odds, np.empty(len(self.sample.trials))
            log_odds[self.used], log_odds[self.sample.trials == 0] = used, theta @ self.idle
        return log_odds if self.sample.offset is None else log_odds + self.sample.offset


def prepare(sample: Sample) -> Problem:
    """Drop rows without trials, centre, fold, and whiten if the columns are nearly dependent."""
    used = (
        slice(None)
        if np.count_nonzero(sample.trials) == len(sample.trials)
        else np.flatnonzero(sample.trials)
    )
    x, events, trials = sample.x[:, used], sample.events[used], sample.trials[used]
    size, count = x.shape
    if count == 0:
        raise RankDeficientError(tuple(range(size)))
    others = trials - events
    signs = np.copysign(1.0, others - events)
    minority = np.minimum(events, others)
    centre = typical_row(x, sample.has_intercept)
    rows = Rows(
        _centre_and_fold(x, centre, signs),
        trials if np.count_nonzero(trials != 1.0) else None,
        minority if np.count_nonzero(minority) else None,
        None if sample.offset is None else sample.offset[used] * signs,
    )
    idle = (
        x[:, :0] if isinstance(used, slice) else sample.x[:, sample.trials == 0] - centre[:, None]
    )
    to_caller = np.eye(size)
    to_caller[0] -= centre
    # Adding rows cannot lower the rank, so a few of them usually settle it.
    stride = count // max(PREVIEW_ROWS, 20 * size)
    spread = _spread_if_well_conditioned(rows.x[:, ::stride].copy(), centre) if stride > 1 else None
    if spread is None:
        spread = _spread_if_well_conditioned(rows.x, centre)
    total = float(count if rows.trials is None else np.add.reduce(trials))
    rate = min((float(np.add.reduce(events)) + 0.5) / (total + 1), 1 - ROUNDING)
    describe = partial(Problem, sample, used, signs, rows, idle, to_caller, 0.0)
    if spread is not None:
        return describe(spread, total, rate)
    problem = describe(count * np.eye(size), total, rate)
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
        rows=replace(problem.rows, x=root @ problem.rows.x),
        idle=root @ problem.idle,
        to_caller=problem.to_caller @ root.T,
        penalty_shift=problem.penalty_shift - float(np.log(np.abs(root.diagonal())).sum()),
    )


def _centre_and_fold(x: Array, centre: Array, signs: Array) -> Array:
    folded = np.empty(x.shape)
    step = max(1, COPY_BLOCK_CELLS // x.shape[1])

    def fill(first: int) -> None:
        part = slice(first, first + step)
        np.subtract(x[part], centre[part, None], out=folded[part])
        folded[part] *= signs

    map_blocks(fill, range(0, len(x), step))
    return folded


def _spread_if_well_conditioned(x: Array, centre: Array) -> Array | None:
    products = x @ x.T / x.shape[1]
    spread = invert(products)
    # A column's spread must also stand clear of the rounding in its raw values.
    clearance = products.diagonal() + (RANK_TOLERANCE * centre) ** 2
    return spread if np.maximum.reduce(clearance * spread.diagonal()) < MAX_INFLATION else None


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
