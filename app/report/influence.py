"""The rows that have most say in a fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from app.design.feature import Floats
from app.design.training import Training
from app.firth import Fit
from app.report.numbering import Numbering

LISTED = 10
BY_LEVERAGE = 5
# A row with no more than this left of its leverage has a coefficient to itself.
_ALONE = 1e-8


class Row(NamedTuple):
    number: int
    """As the reader is to find it."""
    events: float
    trials: float
    probability: float
    """Of the plain Firth fit."""
    scored: float
    """The probability after any calibration."""
    leverage: float
    distance: float | None
    """Cook's; None if the model cannot be fitted without the row."""


class Influence(NamedTuple):
    """The arrays cover the rows that have trials."""

    probabilities: Floats
    leverages: Floats
    rows: list[Row]


@np.errstate(all="ignore")
def find_influence(
    training: Training, fit: Fit, scored: Floats, numbering: Numbering
) -> Influence | None:
    """None if the rows cannot be told apart by their leverage or by their probability."""
    used = np.flatnonzero(training.counts.trials)
    events, trials = training.counts.events[used], training.counts.trials[used]
    probabilities, leverages = fit.probabilities[used], fit.leverages[used]
    if any(np.ptp(values) <= 1e-8 * values.max() for values in (leverages, probabilities)):
        return None
    variances = trials * probabilities * expit(-fit.log_odds[used])
    pearson = (events - trials * probabilities) ** 2 / variances
    distances = np.nan_to_num(pearson * leverages / (1 - leverages) ** 2) / len(fit.estimates)
    distances[leverages > 1 - _ALONE] = np.inf

    # Leverage per trial is what the warning goes by, so the rows that it means are listed too.
    priority = distances.copy()
    priority[_largest(leverages / np.maximum(trials, 1), BY_LEVERAGE)] = np.inf
    listed = _largest(priority, LISTED)
    listed = listed[_largest(distances[listed], LISTED)]
    numbers = numbering.numbers(training.table_rows(used[listed]).tolist())
    columns = (events, trials, probabilities, scored[used], leverages)
    finite = [None if each == np.inf else each for each in distances[listed].tolist()]
    rows = zip(numbers, *(column[listed].tolist() for column in columns), finite, strict=True)
    return Influence(probabilities, leverages, [Row(*row) for row in rows])


def _largest(values: Floats, count: int) -> NDArray[np.intp]:
    """The positions of the largest values, in falling order; among equals, the first."""
    least = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    candidates = np.flatnonzero(values >= least)
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]
