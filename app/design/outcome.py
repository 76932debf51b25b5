"""The columns that are not features: the outcome, the weights and the offset."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Floats
from app.design.levels import TRUTH_NUMBERS, level_key
from app.design.wording import counted, names, quoted
from app.errors import InvalidError
from app.schemas.fit_request import Outcome
from app.tables import Table

# Beyond this a float cannot tell one more trial from none.
MAX_TRIALS = 2.0**53


class Counts(NamedTuple):
    """Each row's events and trials, already times its weight."""

    events: Floats
    trials: Floats
    weights: Floats | None


def read_counts(table: Table, outcome: Outcome, weights_column: str | None) -> Counts:
    if outcome.events is not None and outcome.trials is not None:
        events, trials = _read_groups(table, outcome.events, outcome.trials)
    else:
        assert outcome.column is not None
        events = _read_events(table, outcome.column, (outcome.event and outcome.event[0]) or None)
        trials = np.ones(len(events))
    if weights_column is None:
        return Counts(events, trials, None)
    weights = read_complete(table, weights_column, "weight")
    rule = f"A weight must be from 0 to {MAX_TRIALS:.0e}"
    _refuse((weights < 0) | (weights > MAX_TRIALS), "invalid_weights", rule, weights_column)
    return Counts(events * weights, trials * weights, weights)


def read_complete(table: Table, name: str, role: str) -> Floats:
    """A column that must have a number in every row."""
    values, unreadable = table.numbers(name)
    if len(unreadable):
        raise table.unreadable_error(name)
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


def _outcome_key(spelling: str) -> str:
    key = level_key(spelling)
    return TRUTH_NUMBERS.get(key, key)


def _zeros_and_ones(table: Table, name: str) -> Floats | None:
    """The column itself, if it is already the events."""
    try:
        if table.kind(name) != "numeric":
            return None
    except InvalidError:  # An outcome needs no type: it can be read as levels.
        return None
    values = table.numbers(name).values
    return values if np.count_nonzero((values == 0) | (values == 1)) == len(values) else None


def _read_events(table: Table, name: str, event: str | None) -> Floats:
    """One for each row that has the event, and zero for the rest."""
    wanted = "1" if event is None else _outcome_key(event)
    if wanted == "1" and (values := _zeros_and_ones(table, name)) is not None:
        return values

    positions, labels = table.levels(name, known=None if event is None else [event])
    keys = [_outcome_key(label) for label in labels]
    distinct = dict(zip(keys, labels, strict=True))

    def rows_among(*chosen: str) -> NDArray[np.bool_]:
        # The last entry serves position -1, a missing cell.
        return np.array([key in chosen for key in [*keys, ""]])[positions]

    _refuse(rows_among(""), "missing_values", "The outcome must not be missing", name)
    if event is None:
        rule = "Without `outcome.event` to name the event, an outcome must be 0/1 or true/false"
        if len(distinct) <= 2 and not distinct.keys() & {"0", "1"}:
            detail = f"{rule}. Set it to a value of {quoted(name)}: {names([*distinct.values()])}."
            raise InvalidError("invalid_outcome", detail, columns=[name])
        _refuse(~rows_among("0", "1"), "invalid_outcome", rule, name)
    elif len(distinct) > 2:
        by_size = np.argsort(-np.bincount(positions), kind="stable")
        other = next(keys[label] for label in by_size if keys[label] != wanted)
        rule = f"An outcome has two values, the event and one other, but here are {len(distinct):,}"
        _refuse(~rows_among(wanted, other), "invalid_outcome", rule, name)
    elif len(distinct) == 2 and wanted not in distinct:
        detail = (
            f"The event {quoted(event)} is not a value of {quoted(name)}. "
            f"Set `outcome.event` to one of {names([*distinct.values()])}."
        )
        raise InvalidError("invalid_outcome", detail, columns=[name])
    return rows_among(wanted).astype(np.float64)
