"""An outcome column of one trial a row: which of its values are events, and which undecided."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Floats
from app.design.levels import TRUTH_NUMBERS, level_key
from app.errors import InvalidError
from app.schemas.base import Notice
from app.schemas.fit_request import Outcome
from app.tables import NO_ROWS, Table
from app.wording import counted, listing, names, notice, quoted

_BLANK = ""
_SORT_THEM = "List each value in `outcome.event`, `outcome.non_event` or `outcome.undecided`"


def _key(spelling: str | None) -> str:
    key = level_key(spelling or _BLANK)
    return TRUTH_NUMBERS.get(key, key)


def _keys(spellings: Iterable[str | None] | None) -> set[str]:
    return set(map(_key, spellings or ()))


class _Statuses:
    """The column, with the spellings of one value merged."""

    def __init__(self, table: Table, name: str, known: list[str]) -> None:
        self.name = name
        self._positions, labels = table.levels(name, known=known or None)
        # The last entry serves position -1, a missing cell.
        self._keys = [*map(_key, labels), _BLANK]
        self.labels = dict(zip(self._keys, [*labels, _BLANK], strict=True))
        counts = np.bincount(self._positions % len(self._keys), minlength=len(self._keys))
        self.row_counts: dict[str, int] = {}
        """Of each value that occurs, by its key."""
        for key, count in zip(self._keys, counts.tolist(), strict=True):
            if count:
                self.row_counts[key] = self.row_counts.get(key, 0) + count

    def is_among(self, keys: set[str]) -> NDArray[np.bool_]:
        return np.array([key in keys for key in self._keys])[self._positions]

    def commonest_first(self, keys: set[str]) -> list[str]:
        found = [key for key in self.row_counts if key in keys]
        return sorted(found, key=lambda key: -self.row_counts[key])

    def tally(self, keys: set[str]) -> str:
        """Such as "'Current' in 12 rows, a blank in 1 row"."""
        return listing(
            [
                f"{quoted(self.labels[key]) if key else 'a blank'} in "
                f"{counted(self.row_counts[key], 'row')}"
                for key in self.commonest_first(keys)
            ]
        )

    def error(self, code: str, detail: str, keys: set[str]) -> InvalidError:
        rows = np.flatnonzero(self.is_among(keys))
        return InvalidError(code, detail, columns=[self.name], rows=rows)


def read_statuses(
    table: Table, outcome: Outcome, warnings: list[Notice]
) -> tuple[Floats, NDArray[np.intp]]:
    """One for each row that has the event and zero for the rest, and the undecided rows."""
    assert outcome.column is not None
    events = _keys(outcome.event) or {"1"}
    non_events, undecided = _keys(outcome.non_event), _keys(outcome.undecided)
    _check_lists(outcome.column, events, non_events, undecided)
    is_usual = events == {"1"} and not non_events and not undecided
    if is_usual and (values := _zeros_and_ones(table, outcome.column)) is not None:
        return values, NO_ROWS

    listed = [*(outcome.event or ()), *(outcome.non_event or ()), *(outcome.undecided or ())]
    statuses = _Statuses(table, outcome.column, [value for value in listed if value])
    _check_values(statuses, outcome, events, non_events, undecided)
    rows = NO_ROWS
    if undecided and len(rows := np.flatnonzero(statuses.is_among(undecided))):
        message = (
            f"Left out {counted(len(rows), 'row')} whose outcome is undecided: "
            f"{statuses.tally(undecided)}."
        )
        warnings.append(notice("rows_undecided", message, columns=[statuses.name], rows=rows))
    return statuses.is_among(events).astype(np.float64), rows


def _check_lists(name: str, events: set[str], non_events: set[str], undecided: set[str]) -> None:
    if _BLANK in events | non_events:
        detail = "A blank is neither an event nor a non-event. List null in `outcome.undecided`."
        raise InvalidError("invalid_outcome", detail, columns=[name])
    if twice := (events & non_events) | (undecided & (events | non_events)):
        detail = f"{names(sorted(twice))} would have two meanings. {_SORT_THEM}, and in one only."
        raise InvalidError("invalid_outcome", detail, columns=[name])


def _zeros_and_ones(table: Table, name: str) -> Floats | None:
    """The column itself, if it is already the events."""
    try:
        if table.kind(name) != "numeric":
            return None
    except InvalidError:  # An outcome needs no type: it can be read as levels.
        return None
    values = table.numbers(name).values
    return values if np.count_nonzero((values == 0) | (values == 1)) == len(values) else None


def _check_values(
    statuses: _Statuses,
    outcome: Outcome,
    events: set[str],
    non_events: set[str],
    undecided: set[str],
) -> None:
    """Refuse a value whose meaning the request leaves open."""
    name, decided = quoted(statuses.name), statuses.row_counts.keys() - undecided
    if _BLANK in decided:
        detail = (
            f"The outcome must not be missing, but {name} has {statuses.tally({_BLANK})}. Fill "
            "those in, or list null in `outcome.undecided` to leave their rows out."
        )
        raise statuses.error("missing_values", detail, {_BLANK})

    others = decided - events
    if outcome.event is None:
        non_events = {"0"}
    elif not non_events:
        non_events = set(statuses.commonest_first(others)[:1])
    if not (strays := others - non_events):
        return
    if len(decided) == 2 and not outcome.non_event and decided == others:
        choices = names([statuses.labels[key] for key in statuses.commonest_first(decided)])
        fault = (
            f"The event {names(outcome.event)} is not a value of {name}"
            if outcome.event
            else f"{name} is not 0/1 or true/false, so its event must be named"
        )
        detail = f"{fault}. Set `outcome.event` to one of {choices}."
        raise statuses.error("invalid_outcome", detail, set())
    if outcome.non_event:
        detail = f"{name} has values that are not listed: {statuses.tally(strays)}. {_SORT_THEM}."
    else:
        detail = (
            f"An outcome is the event or one other value, but {name} has "
            f"{statuses.tally(decided)}. {_SORT_THEM}, or correct the cells."
        )
    if all(key.isdigit() for key in decided):
        detail += " If it counts the events of groups, use `outcome.events` and `outcome.trials`."
    raise statuses.error("invalid_outcome", detail, strays)
