"""How hard to search a table for other local solutions."""

from typing import NamedTuple

import numpy as np

from app.firth.likelihood.objective import PROVEN_VARIANCE
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.optimize.aimed_starts import Aim
from app.firth.optimize.suspects import loose_rows

# The penalty's *pull* at a maximum is g'I⁻¹g / p for the ordinary score g. It is near 0 with many
# events, and 1/3 where each coefficient rests on one row. Under a strong pull rows move together,
# which no start that is aimed at one row foresees. The estimate is guarded from a weaker one.
STRONG_PULL, NOTABLE_PULL = 0.25, 0.2
# The penalty pulls hard on each of many thin levels, but one by one and harmlessly. There, rows
# move together only if the rarer outcome has fewer trials than this for each other column.
FEW_EVENTS = 2
# In a table with fewer rows than this, even a mild outlier can give a profile another branch.
FEW_ROWS = 100
# Multiples of the Newton step for the ordinary likelihood. One would undo the penalty's shrinkage
# if the likelihood were quadratic, but under a strong pull it is far flatter than that. The one
# step back finds a maximum that captures more rows.
UNSHRINKING = (-3.0, 3.0, 6.0, 12.0, 24.0, 48.0)
# The narrow aim is for the limits and tests of most tables. The wide one would take twice the
# starts there, and seldom finds more.
NARROW_AIM = Aim(np.array([1.0, 2.0]), modes=2)
WIDE_AIM = Aim(np.array([1.0, 2, 4, 8, 32]), modes=4)
# Each doubtful row can double the number of maxima. So a search has only so many rounds, and
# starts from only so many of the highest maxima at a time.
MAX_ROUNDS, MAX_RIVALS = 8, 4


class Effort(NamedTuple):
    aim: Aim
    is_hard: bool
    """Whether the table needs the rarer kinds of start too."""
    exchanges: bool
    """Whether to hold outliers by one-sided moves."""
    unshrinking: tuple[float, ...]


EASY = Effort(NARROW_AIM, False, False, ())
HARD = Effort(WIDE_AIM, True, True, ())
BROAD = HARD._replace(unshrinking=UNSHRINKING)


def effort_for_branches(
    problem: Problem, maximum: Point, least_pull: float = STRONG_PULL
) -> Effort:
    if rows_move_together(problem, maximum, least_pull):
        return BROAD
    return HARD if problem.outliers.has_wild_values or len(problem.rows) < FEW_ROWS else EASY


def effort_for_fit(problem: Problem, maximum: Point) -> Effort:
    """The estimate matters most and is only one problem, so it gets more than a limit does."""
    effort = effort_for_branches(problem, maximum, NOTABLE_PULL)
    if effort.is_hard:
        return effort
    return HARD._replace(is_hard=len(loose_rows(problem, maximum)) > 0)


def rows_move_together(problem: Problem, maximum: Point, least_pull: float = STRONG_PULL) -> bool:
    if levels := problem.rows.levels:
        return min(problem.total_events, problem.total_others) < FEW_EVENTS * len(levels.others)
    step = maximum.ordinary_step()
    return bool(step.dot(maximum.information).dot(step) > least_pull * len(step))


def doubtful_variance(problem: Problem) -> float:
    """A solution is searched from if some row's q, with that row left out, is over this."""
    # Outliers that lie together share their information, so each has a modest q.
    is_shared = problem.outliers.twins or problem.outliers.has_wild_values
    return PROVEN_VARIANCE if is_shared else NARROW_AIM.least_variance


def needs_search(problem: Problem, max_variance: float) -> bool:
    """From `Solutions.max_variances`. The outliers are looked for only if nothing is proven."""
    if max_variance <= PROVEN_VARIANCE or max_variance <= doubtful_variance(problem):
        return False
    return not problem.is_saturated()
