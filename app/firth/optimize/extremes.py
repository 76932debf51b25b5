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
from app.firth.optimize.effort import HARD
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.optimize.maxima import find_maxima
from app.firth.optimize.search import Search
from app.firth.optimize.starts import join

# The information loses about the square of an outlier's wildness in precision, and more with many
# rows. Up to this wildness, enough is left.
EXTREME = 1e4
# A known maximum, reached again in other coordinates, differs by less than this.
SAME_VALUE = 1e-4


def find_hidden_maxima(
    problem: Problem, top: Point, known: tuple[float, ...]
) -> tuple[Problem, list[Point]] | None:
    """New maxima at which a one-sided move holds an outlier, in coordinates that suit them.

    `known` are the penalised log-likelihoods of the maxima that are not new.
    """
    if top.max_variance <= objective.PROVEN_VARIANCE or problem.outliers.wildness < EXTREME:
        return None

    def is_new(own: Problem, point: Point) -> bool:
        distance = np.abs(np.subtract(known, point.value + own.penalty_shift)).min()
        return distance > SAME_VALUE and point.keeps_its_digits()

    rows, found = problem.rows, []
    for start in join(Search(problem, Batch(rows, 1), top, HARD).exchange()).points:
        weights = objective.weights(objective.Prediction(rows, start))
        factor = triangular_factor(rows.x * np.sqrt(weights))
        if not (np.isfinite(factor).all() and factor.diagonal().all()):
            continue
        own = whiten(problem, np.linalg.inv(factor).T)
        if (end := fisher_scoring(own.rows, factor @ start)) and is_new(own, end.point):
            found.append((own, end.point))
    if not found:
        return None
    own, best = max(found, key=lambda each: each[1].value + each[0].penalty_shift)
    return own, [point for point in find_maxima(own, [best]) if is_new(own, point)] or [best]
