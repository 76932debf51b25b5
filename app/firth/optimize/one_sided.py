"""The moves that shift some rows far, while at most one row resists.

Lowering a level with no events is one. Most are moves of a single coefficient, but a reference
level or a cell of an interaction has no coefficient of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.matrices import inverse_root
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.suspects import SUSPECTS, loose_rows
from app.firth.sample import Array, Indices, Mask
from app.firth.separation.cones import Hull
from app.firth.separation.overlap import find_space

# A part of a move that is this much smaller than its largest is only rounding.
NEGLIGIBLE = 1e-9


class OneSided(NamedTuple):
    moves: Array
    """In working coordinates (m x p). None shifts any row's log-odds by more than 1."""
    resisters: Indices
    """The row that resists each, or -1."""
    inverse_moments: Array

    def shifts(self, x: Array) -> Array:
        """Of the folded log-odds of these rows (r x m). A row resists a shift that is positive."""
        return _without_rounding(x @ self.moves.T, 1.0)

    def allowed(self, held: Constraints) -> Mask:
        """The moves that leave each problem's constraint as it is (k x m)."""
        errors = held.std_errors(self.inverse_moments)[:, None]
        changes = _without_rounding(held.directions @ self.moves.T, errors)
        is_allowed: Mask = (changes == 0) & (held.joint < 0)[:, None]
        return is_allowed


def find_one_sided(problem: Problem, maximum: Point) -> OneSided:
    """The moves of single coefficients, and one for each outlier that none of those shifts."""
    sample = problem.sample
    x = sample.x[:, problem.used]
    moves, resisters = _keep_one_sided(problem, np.eye(len(x)), x)
    outliers = _outliers(problem, maximum)
    outliers = outliers[~(moves @ x[:, outliers]).any(axis=0)]
    if found := list(_moves_of(outliers, problem, maximum)):
        rounded = np.array(found) @ x
        shifts = _without_rounding(rounded, np.abs(rounded).max(axis=1, keepdims=True))
        distinct = list({line.tobytes(): at for at, line in enumerate(shifts != 0)}.values())
        others, rows = _keep_one_sided(problem, np.array(found)[distinct], shifts[distinct])
        moves, resisters = np.vstack([moves, others]), np.append(resisters, rows)
    working = np.linalg.solve(problem.to_caller, moves.T).T
    return OneSided(working, resisters, problem.inverse_moments)


def _outliers(problem: Problem, maximum: Point) -> Indices:
    """The loose rows and, if there is a wild value, each small set of twins or short tail."""
    found, loose = problem.outliers, loose_rows(problem, maximum)
    if not found.has_wild_values:
        return loose
    sets = [rows for rows in found.twins + found.tails if len(rows) <= SUSPECTS]
    return np.unique(np.concatenate([loose, *sets]))


def _keep_one_sided(problem: Problem, moves: Array, shifts: Array) -> tuple[Array, Indices]:
    """Each of these moves and their opposites that at most one row resists, and that row."""
    events, trials = problem.sample.events[problem.used], problem.sample.trials[problem.used]
    ways = np.array([shifts > 0, shifts < 0])
    resists = ways & (trials > events) | ways[::-1] & (events > 0)
    counts = np.count_nonzero(resists, axis=-1)
    # A row that is alone in its level resists one way only, and pins nothing.
    is_opposite, at = ((counts <= 1) & (counts.sum(axis=0) > 1)).nonzero()
    scales = (1 - 2 * is_opposite) * np.maximum(shifts.max(axis=1), -shifts.min(axis=1))[at]
    resisters = np.where(counts[is_opposite, at], resists[is_opposite, at].argmax(axis=1), -1)
    return moves[at] / scales[:, None], resisters


def _moves_of(outliers: Indices, problem: Problem, maximum: Point) -> Iterator[Array]:
    """For each row, the move that shifts the others least and that none of them resists."""
    if not len(outliers) or (space := find_space(problem, maximum, outliers)) is None:
        return
    root = inverse_root(space.z @ space.z.T)
    is_shifted = space.shifts(slice(None))
    for row in outliers[is_shifted[outliers]] if np.isfinite(root[0, 0]) else ():
        others = space.z[:, is_shifted & (np.arange(len(is_shifted)) != row)]
        hull, own = Hull(root @ others, NEGLIGIBLE), root @ space.z[:, row]
        for target in (own, -own) if others.size else ():
            if (remainder := hull.reach(target / np.linalg.norm(own)).remainder) is not None:
                move = space.basis @ (remainder @ root)
                yield space.to_caller @ _without_rounding(move, np.abs(move).max())


def _without_rounding(values: Array, largest: Array | float) -> Array:
    return np.where(np.abs(values) > NEGLIGIBLE * largest, values, 0.0)
