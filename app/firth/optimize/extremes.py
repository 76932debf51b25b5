"""Reach a maximum that the present coordinates cannot show.

Where a level holds an outlier, that one row makes the level's column and the slope's nearly
proportional. With an extreme outlier, the information there is singular to every digit.
"""

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem, whiten
from app.firth.matrices import triangular_factor
from app.firth.optimize.effort import effort_for_fit
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.optimize.search import Search

# The information loses about the square of an outlier's wildness in precision, and more with many
# rows. Up to this wildness, enough is left.
EXTREME = 1e4


def find_hidden_maximum(problem: Problem, top: Point) -> tuple[Problem, Point] | None:
    """A higher maximum at which a one-sided move holds an outlier, in coordinates that suit it."""
    if top.max_variance <= objective.PROVEN_VARIANCE or problem.outliers.wildness < EXTREME:
        return None
    rows, highest, found = problem.rows, top.value + problem.penalty_shift, None
    for start in Search(problem, Batch(rows, 1), top, effort_for_fit(problem, top)).exchange(top):
        weights = objective.weights(objective.Prediction(rows, start))
        factor = triangular_factor(rows.x * np.sqrt(weights))
        if not (np.isfinite(factor).all() and factor.diagonal().all()):
            continue
        own = whiten(problem, np.linalg.inv(factor).T)
        end = fisher_scoring(own.rows, factor @ start)
        # The same maximum, reached again, can seem higher by rounding.
        if end and end.point.value + own.penalty_shift > highest + 1e-4:
            highest, found = end.point.value + own.penalty_shift, (own, end.point)
    return found
