"""The use case that fits one model for each value of a column."""

import math
from itertools import groupby

import numpy as np
import orjson

from app import budget, firth
from app.design.inputs.outcome import read_outcomes
from app.design.inputs.roles import check_columns, check_roles, columns_used
from app.design.inputs.source import merge_spellings
from app.design.inputs.weights import refuse_ambiguous_weights
from app.design.learning.spellings import name_levels
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.base import Notice, RowNumbers
from app.schemas.fit_request import SegmentsOptions
from app.schemas.fit_response import Segment, SegmentsResponse
from app.service.bodies.replies import encode
from app.service.fit import fitting_table
from app.service.fitting.document import hash_request
from app.service.problems import as_problem
from app.service.timing import Timer
from app.tables import Table, read_all
from app.wording import counted, notice, quoted

# However few its rows, a fit takes about as long as this many would add, or this long.
_OVERHEAD_IN_ROWS = 1000
_OVERHEAD_SECONDS = 1e-3
# Segments with this much work, in rows, are fitted in step. They are all in memory at once.
_WORK_IN_STEP = 80_000
# Joining the shares holds the whole reply about this many times.
_COPIES_OF_REPLY = 3
# One or two large results may be exceptions, so they say nothing of the reply.
_RESULTS_TO_JUDGE_BY = 3


class _ReplySize:
    """Foresees the reply's memory, so that one too large is refused before all of it is fitted."""

    def __init__(self, segment_count: int, row_count: int) -> None:
        self._segment_count, self._row_count = segment_count, row_count
        self._least, self._results = math.inf, 0

    def claim(self, size: int, rows: int) -> None:
        """Segments differ, so take the least that any result suggests, by segment or by row."""
        self._least = min(self._least, size * self._segment_count, size * self._row_count / rows)
        self._results += 1
        if self._results >= _RESULTS_TO_JUDGE_BY:
            budget.claim_bytes(int(_COPIES_OF_REPLY * self._least))


def fit_segments(
    options: SegmentsOptions,
    table: Table,
    limits: Limits,
    timer: Timer,
    part: int = 0,
    parts: int = 1,
) -> SegmentsResponse:
    """Fit share `part` of `parts`. The shares' segments, joined in order, are the whole answer."""
    _check_request(options, table, limits)
    warnings: list[Notice] = []
    groups = _split(table, options.segment_by, limits, warnings)
    work = np.cumsum([0] + [len(rows) + _OVERHEAD_IN_ROWS for _, rows in groups])
    budget.claim(options.inference, table.row_count // parts, len(options.features) + 1)
    fits = 1 + (options.validation.folds * options.validation.repeats if options.validation else 0)
    budget.claim_seconds(_OVERHEAD_SECONDS * fits * len(groups) / parts)
    # A segment goes to the share that holds the middle of its work. The first is never empty.
    shares = (work[:-1] + work[1:]) * parts // (2 * work[-1])
    shares[0] = 0

    request_hash = hash_request(options)
    reply = _ReplySize(len(groups), table.row_count)

    def fitting_segment(name: str | None, rows: RowNumbers) -> firth.Task[orjson.Fragment]:
        segment: Segment = {"segment": name, "rows": rows}
        try:
            own = table.take(rows)
            segment["result"] = yield from fitting_table(options, own, limits, timer, request_hash)
        except (InvalidError, TooLargeError) as error:
            segment["problem"] = {
                **as_problem(error),
                "columns": error.columns,
                "rows": rows[error.rows].tolist(),
            }
        encoded = encode(segment)
        if "result" in segment:
            reply.claim(len(encoded), len(rows))
        return orjson.Fragment(encoded)

    segments = []
    for _, some in groupby(np.flatnonzero(shares == part), lambda at: work[at] // _WORK_IN_STEP):
        segments += firth.run_together([fitting_segment(*groups[at]) for at in some])
    timer.enter("encode")
    return {"segments": segments, "warnings": warnings}


def _check_request(options: SegmentsOptions, table: Table, limits: Limits) -> None:
    """Refuse once what would be wrong in every segment."""
    check_roles(options, limits)
    check_columns(options, table)
    named = (*columns_used(options), options.cluster)
    # Reading an unknown column raises the table's own error, with its suggestion.
    read_all(table.column, [name for name in named if name is not None and name not in table])
    if options.weights is not None and options.weights_are is None:
        _check_weights(options, options.weights, table)


def _check_weights(options: SegmentsOptions, column: str, table: Table) -> None:
    """A small segment cannot show what its weights are, but the whole table can."""
    try:
        counts, _ = read_outcomes(table, options.outcome, column, [])
    except InvalidError:
        return  # The segment that has the faulty cell reports it.
    refuse_ambiguous_weights(column, counts, np.zeros((1, table.row_count)))


def _split(
    table: Table, name: str, limits: Limits, warnings: list[Notice]
) -> list[tuple[str | None, RowNumbers]]:
    """Each value and its rows. Values match as levels do, and missing cells come last."""
    positions, spellings = table.levels(name)
    if len(spellings) > limits.max_segments:
        raise TooLargeError(
            "too_many_segments",
            f"{quoted(name)} has {len(spellings):,} distinct values, and a request may have "
            f"{limits.max_segments:,} segments. Choose a coarser column, or split the request.",
            columns=[name],
        )
    labels = merge_spellings(positions, spellings)
    values = name_levels(name, labels, np.ones(table.row_count), warnings)
    codes = labels.codes() % (len(values) + 1)
    ends = np.cumsum(np.bincount(codes, minlength=len(values) + 1))
    *rows, missing = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    groups: list[tuple[str | None, RowNumbers]] = list(zip(values, rows, strict=True))
    if len(missing):
        groups.append((None, missing))
        message = (
            f"{quoted(name)} is missing in {counted(len(missing), 'row')}, which form the last "
            "segment, named null. Fill the cells in if the rows belong to other segments."
        )
        warnings.append(notice("segment_missing", message, columns=[name], rows=missing))
    return groups
