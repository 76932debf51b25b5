"""How hard to search a table for other local solutions."""

import numpy as np

from app.firth.likelihood.objective import PROVEN_VARIANCE
from app.firth.likelihood.problem import Problem
from app.firth.optimize.aimed_starts import Aim

# In a table with fewer rows than this, several of them easily move together, and no start aimed at
# one row foresees that. The estimate is less prone to it than a limit, where information is thin.
FEW_ROWS, FEW_ROWS_FOR_FIT = 150, 100
# The same happens where the rarer outcome has fewer trials than this for each column.
FEW_EVENTS = 0.75
# For the limits and tests of most tables. A wider aim would take three times the starts, and
# without a wild value in the table it seldom finds more.
NARROW_AIM = Aim(np.array([1.0, 2.0]), modes=2, release_variance=100.0, release_distances=(2.0,))
WIDE_AIM = Aim(
    np.array([1.0, 2, 4, 8, 32]), modes=4, release_variance=9.0, release_distances=(1, 4)
)
# The estimate matters most and is only one problem, so it always gets every stretch.
FIT_AIM = WIDE_AIM._replace(release_distances=(1,))
# Each doubtful row can double the number of maxima. So a search has only so many rounds, and
# starts from only so many of the highest maxima at a time.
MAX_ROUNDS, MAX_RIVALS = 8, 4


def may_have_several_solutions(problem: Problem, max_variance: float) -> bool:
    """False where it is proven, from the largest q at some solutions, that they are the highest."""
    if max_variance <= PROVEN_VARIANCE:
        return False
    return len(problem.rows) >= FEW_ROWS or not problem.is_saturated()


def needs_broad_search(rows: int, rarer_outcomes: float, columns: int, few_rows: int) -> bool:
    """Whether random starts must join the aimed ones."""
    return rows < few_rows or rarer_outcomes < FEW_EVENTS * columns
