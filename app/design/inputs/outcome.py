"""The columns that are not features: the outcome, the weights and the offset."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Floats
from app.design.inputs.statuses import read_statuses
from app.errors import InvalidError
from app.schemas.base import Notice
from app.schemas.fit_request import Outcome
from app.tables import NO_ROWS, Table
from app.wording import counted, names

# Beyond this a float cannot tell one more trial from none.
MAX_TRIALS = 2.0**53


class Counts(NamedTuple):
    """Each row's events and trials, already times its weight."""

    events: Floats
    trials: Floats
    weights: Floats | None


def read_outcomes(
    table: Table, outcome: Outcome, weights_column: str | None, warnings: list[Notice]
) -> tuple[Counts, NDArray[np.intp]]:
    """The counts, and the rows whose outcome is undecided. Those have no trials."""
    undecided = NO_ROWS
    if outcome.events is not None and outcome.trials is not None:
        events, trials = _read_groups(table, outcome.events, outcome.trials)
    else:
        events, undecided = read_statuses(table, outcome, warnings)
        trials = np.ones(len(events))
        if len(undecided):
            trials[undecided] = 0
    if weights_column is None:
        return Counts(events, trials, None), undecided
    weights = read_complete(table, weights_column, "weight", undecided)
    rule = f"A weight must be from 0 to {MAX_TRIALS:.0e}"
    _refuse((weights < 0) | (weights > MAX_TRIALS), "invalid_weights", rule, weights_column)
    return Counts(events * weights, trials * weights, weights), undecided


def read_complete(table: Table, name: str, role: str, unused: NDArray[np.intp] = NO_ROWS) -> Floats:
    """A column that must have a number in every row but the `unused` ones, which get zero."""
    values, unreadable = table.numbers(name)
    if len(unreadable):
        raise table.unreadable_error(name)
    if len(unused):
        values = values.copy()
        values[unused] = 0
    _refuse(np.isnan(values), "missing_values", f"The {role} must not be missing", name)
    return values


def _refuse(is_wrong: NDArray[np.bool_], code: str, rule: str, *columns: str) -> None:
    if count := np.count_nonzero(is_wrong):
        raise InvalidError(
            code,
            f"{rule}. Correct or remove {counted(int(count), 'row')} of {names(columns)}.",
            columns=columns,
            rows=np.flatnonzero(is_wrong),
        )


def _read_groups(table: Table, events_column: str, trials_column: str) -> tuple[Floats, Floats]:
    events = read_complete(table, events_column, "count of events")
    trials = read_complete(table, trials_column, "count of trials")
    rule = f"A count must be a whole number from 0 to {MAX_TRIALS:.0e} (fractions go in `weights`)"
    for name, counts in ((events_column, events), (trials_column, trials)):
        is_wrong = (counts < 0) | (counts > MAX_TRIALS) | (counts != np.floor(counts))
        _refuse(is_wrong, "invalid_counts", rule, name)
    rule = "A group cannot have more events than trials"
    _refuse(events > trials, "events_exceed_trials", rule, events_column, trials_column)
    return events, trials
