"""The rows that have no say in a fit: undecided, dropped for missing cells, or of no trials."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.exposure import Exposure
from app.design.faults import among, find_faults, no_trials_error, refusal
from app.design.feature import Cells, Feature, Floats
from app.design.inputs.outcome import Counts
from app.design.inputs.source import Source
from app.schemas.base import Notice
from app.tables import Table
from app.wording import counted, names, notice


class Dropped(NamedTuple):
    """The rows that are left out because the request says so."""

    rows: NDArray[np.intp]
    events: float
    trials_by_feature: dict[str, float]
    remaining_trials: Floats
    """Of each row of the table."""

    def scaled(self, scale: float) -> "Dropped":
        by_feature = {name: trials * scale for name, trials in self.trials_by_feature.items()}
        return Dropped(self.rows, self.events * scale, by_feature, self.remaining_trials * scale)


def drop_rows(
    sources: Iterable[Source], counts: Counts, undecided: NDArray[np.intp], warnings: list[Notice]
) -> Dropped:
    """Add the rows that lack a feature whose `missing` is "drop" to the undecided ones."""
    holes = {}
    for source in sources:
        if source.encoding.missing == "drop":
            is_missing = source.missing()
            is_missing[undecided] = False
            if is_missing.any():
                holes[source.name] = is_missing
    dropped = Dropped(undecided, 0.0, {}, counts.trials)
    if holes:
        is_dropped = np.any(list(holes.values()), axis=0)
        rows = np.flatnonzero(is_dropped)
        warnings.append(dropped_warning(list(holes), rows, counts))
        dropped = Dropped(
            np.union1d(rows, undecided),
            float(counts.events[rows].sum()),
            {name: float(counts.trials[is_missing].sum()) for name, is_missing in holes.items()},
            np.where(is_dropped, 0.0, counts.trials),
        )
    if not np.count_nonzero(dropped.remaining_trials):
        raise no_trials_error()
    return dropped


def dropped_warning(columns: Sequence[str], rows: NDArray[np.intp], counts: Counts) -> Notice:
    events, trials = counts.events[rows].sum(), counts.trials[rows].sum()
    other_events, other_trials = counts.events.sum() - events, counts.trials.sum() - trials
    message = (
        f"Dropped {counted(len(rows), 'row')} with {counted(events, 'event')}, "
        f"for missing cells in {names(columns)}."
    )
    if trials > 0 and other_trials > 0:
        message += (
            f" Their event rate is {events / trials:.1%}, against "
            f"{other_events / other_trials:.1%} in the rest."
        )
    message += (
        ' To keep them, and to score such applicants, fit with `encoding.missing` set to "level".'
    )
    return notice("rows_dropped", message, columns=columns, rows=rows)


def keep_rows(
    features: Iterable[Feature],
    cells: Mapping[str, Cells],
    exposure: Exposure,
    dropped: NDArray[np.intp],
    table: Table,
    warnings: list[Notice],
) -> NDArray[np.intp] | None:
    """Refuse unusable cells, except in rows that have no say in the fit: those are left out."""
    faults = [
        fault
        for feature in features
        if (codes := cells[feature.name].codes) is not None
        for fault in find_faults(feature, codes)
    ]
    if not faults and not len(dropped):
        return None
    if serious := among(faults, exposure.trials > 0):
        raise refusal(serious, table)
    is_left_out = np.zeros(table.row_count, dtype=bool)
    for fault in faults:
        is_left_out[fault.rows] = True
    is_left_out[dropped] = False
    if len(unscored := np.flatnonzero(is_left_out)):
        message = (
            f"There is no probability for {counted(len(unscored), 'row')} of zero weight or "
            "trials, where a cell is missing or has a value that the model cannot score. "
            "The fit is the same without these rows, so they can be removed."
        )
        warnings.append(notice("rows_not_scored", message, rows=unscored))
    is_left_out[dropped] = True
    return np.flatnonzero(~is_left_out)
