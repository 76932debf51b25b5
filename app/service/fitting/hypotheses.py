"""The joint tests and the contrasts of a fit request, as positions among its coefficients."""

from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from app.design.feature import Floats
from app.design.matrix import Design
from app.design.training import Training
from app.errors import InvalidError, shorten
from app.schemas.fit_request import FitOptions
from app.wording import names, quoted

WHOLE_MODEL = "(Model)"


class JointHypothesis(NamedTuple):
    """That the coefficients at `positions` are all zero."""

    name: str
    feature: str | None
    positions: list[int]


def list_hypotheses(options: FitOptions, training: Training) -> list[JointHypothesis]:
    """The whole model, each term that has several coefficients, then the tests asked for."""
    design = training.design
    slopes = list(range(design.has_intercept, len(design.columns)))
    found = [JointHypothesis(WHOLE_MODEL, None, slopes)] if slopes else []
    for term, positions in design.terms.items():
        if len(positions) > 1:
            found.append(JointHypothesis(":".join(term), ":".join(term), positions))
    for test in options.tests or ():
        if not (positions := training.involving(test.features)):
            raise InvalidError(
                "empty_test",
                f"The test {quoted(test.name)} has nothing to test, since no coefficient was "
                f"fitted for {names(test.features)}. Take it out of `tests`.",
                columns=test.features,
            )
        found.append(JointHypothesis(test.name, None, positions))
    return found


def contrast_matrix(options: FitOptions, design: Design) -> Floats | None:
    """A row of multipliers for each contrast, or None if there are no contrasts."""
    if not options.contrasts:
        return None
    positions = {name: position for position, name in enumerate(design.names)}
    matrix = np.zeros((len(options.contrasts), len(positions)))
    for row, contrast in zip(matrix, options.contrasts, strict=True):
        for name, multiplier in contrast.coefficients.items():
            if name not in positions:
                raise _unknown_coefficient(contrast.name, name, design)
            row[positions[name]] = multiplier
    return matrix


def _unknown_coefficient(contrast: str, name: str, design: Design) -> InvalidError:
    references = [
        f"{feature.name}[{feature.description.get('reference')}]"
        for feature in design.features.values()
    ]
    if name in references:
        hint = "That is a reference level, whose coefficient is zero: leave it out of the sum."
    elif close := get_close_matches(shorten(name), map(shorten, design.names), n=1, cutoff=0.8):
        hint = f"Did you mean {quoted(close[0])}?"
    else:
        hint = f"The coefficients are {names(design.names)}."
    return InvalidError(
        "unknown_coefficient",
        f"In `contrasts`, {quoted(contrast)} names {quoted(name)}, which is not a coefficient of "
        f"this model. {hint}",
        columns=[name],
    )
