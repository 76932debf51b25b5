"""Log odds ratios on comparable scales, for the forest plot."""

import math
from typing import NamedTuple

import numpy as np

from app.design.feature import Floats
from app.design.matrix import Factor, column_name
from app.design.training import Training
from app.firth import Inference


class Effect(NamedTuple):
    position: int
    label: str
    step: float | None
    """The rise in a number that the effect is for; None for a level."""
    logs: Floats
    """The estimate and its two limits, times `step`. A limit that did not converge is NaN."""


class Term(NamedTuple):
    """A feature or an interaction."""

    name: str
    reference: str | None
    effects: list[Effect]


def find_effects(training: Training, inference: Inference, means: Floats) -> list[Term]:
    design, trials = training.design, training.counts.trials
    shares = trials / trials.sum()
    numbers = np.column_stack([inference.estimates, inference.lower, inference.upper])
    terms = []
    for names, positions in design.terms.items():
        feature = design.features[names[0]]
        reference = feature.description.get("reference") if len(names) == 1 else None
        if reference is not None and (Factor(feature.name, reference),) in design.position:
            continue  # These levels stand in for the intercept: they are odds, not ratios.
        effects = []
        for position in positions:
            column = design.columns[position]
            has_amount = any(factor.level is None for factor in column)
            step = _step(training.x[position], means[position], shares) if has_amount else None
            label = column_name(column)
            if reference is not None:
                label = column[0].level or label
            elif has_amount and len(names) == 1 and feature.transform:
                label = f"{feature.transform}({label})"
            effects.append(Effect(position, label, step, numbers[position] * (step or 1.0)))
        terms.append(Term(":".join(names), reference, effects))
    return terms


def _step(amounts: Floats, mean: float, shares: Floats) -> float:
    """The power of ten nearest to the mean deviation, and at least one for whole numbers.

    Per unit, an income's odds ratio would sit on 1 and that of a small ratio far off the page.
    """
    deviation = float(np.abs(amounts - mean) @ shares)
    step = 10.0 ** round(math.log10(deviation)) if deviation > 0 else 1.0
    return 1.0 if step < 1 and np.array_equal(amounts, amounts.round()) else step
