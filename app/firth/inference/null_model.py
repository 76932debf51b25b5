"""The test that every slope is zero, which has a closed form if there is no offset.

Every trial then has one probability π, so I = π(1 - π) X'MX for the trials M. With y events in m
trials and p coefficients, the objective is

    (y + p/2) log π + (m - y + p/2) log(1 - π) + ½ log det X'MX,

whose only maximum is at π = (y + p/2) / (m + p).
"""

import math
from collections.abc import Sequence

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import Rows
from app.firth.matrices import inverse_root
from app.firth.sample import Array, Sample
from app.firth.threads import sum_blocks


def is_null_model(sample: Sample, group: Sequence[int]) -> bool:
    """Whether holding this group of coefficients at zero leaves the intercept and nothing else."""
    is_plain = sample.has_intercept and sample.offset is None
    return is_plain and sorted(group) == list(range(1, len(sample.x)))


def fit_null_model(problem: Problem) -> tuple[Array, float]:
    """The working point, and the objective there."""
    size = len(problem.rows.x)
    events, others = problem.total_events + size / 2, problem.total_others + size / 2

    def sweep(rows: Rows) -> tuple[Array]:
        return (rows.gram(rows.times_trials(np.ones(len(rows)))),)

    (moments,) = sum_blocks(sweep, problem.rows.blocks(size))
    value = -events * math.log1p(others / events) - others * math.log1p(events / others)
    theta = np.zeros(size)
    theta[0] = math.log(events / others) / problem.to_caller[0, 0]
    return theta, value + float(objective.penalty(inverse_root(moments)))
