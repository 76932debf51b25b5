"""The rows that have no say in a fit: those dropped for missing cells, and those of no trials."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from app.design.faults import Fault, among, no_trials_error, refusal
from app.design.feature import Floats
from app.design.learning import Exposure
from app.design.outcome import Counts
from app.design.source import Source
from app.design.wording import counted, names, notice
from app.schemas.base import Notice
from app.tables import Table


def drop_rows(
    sources: Sequence[Source], counts: Counts, warnings: list[Notice]
) -> NDArray[np.intp]:
    holes = {s.name: s.missing() for s in sources if s.encoding.missing == "drop"}
    holes = {name: is_missing for name, is_missing in holes.items() if is_missing.any()}
    if not holes:
        return np.empty(0, dtype=np.intp)
    rows = np.flatnonzero(np.any(list(holes.values()), axis=0))
    events, trials = counts.events[rows].sum(), counts.trials[rows].sum()
    other_events, other_trials = counts.events.sum() - events, counts.trials.sum() - trials
    message = (
        f"Dropped {counted(len(rows), 'row')} with {counted(events, 'event')}, "
        f"for missing cells in {names(list(holes))}."
    )
    if trials > 0 and other_trials > 0:
        message += (
            f" Their event rate is {events / trials:.1%}, against "
            f"{other_events / other_trials:.1%} in the rest."
        )
    message += ' To keep them, and to score such applicants, set encoding.missing to "level".'
    warnings.append(notice("rows_dropped", message, columns=holes, rows=rows))
    return rows


def expose(trials: Floats, dropped: NDArray[np.intp]) -> Exposure:
    if len(dropped):
        trials = trials.copy()
        trials[dropped] = 0
    count = np.count_nonzero(trials)
    if not count:
        raise no_trials_error()
    return Exposure(trials, None if count == len(trials) else trials > 0)


def keep_rows(
    faults: Sequence[Fault],
    exposure: Exposure,
    dropped: NDArray[np.intp],
    table: Table,
    warnings: list[Notice],
) -> NDArray[np.intp] | None:
    """Refuse unusable cells, except in rows that have no say in the fit: those are left out."""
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
            f"The probability is null in {counted(len(unscored), 'row')} of zero weight or trials, "
            "where a cell is missing or has a value that the model cannot score. "
            "The fit is the same without these rows, so they can be removed."
        )
        warnings.append(notice("rows_not_scored", message, rows=unscored))
    is_left_out[dropped] = True
    return np.flatnonzero(~is_left_out)
