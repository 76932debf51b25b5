"""The use case that fits one model for each value of a column."""

import numpy as np
import orjson

from app import budget
from app.design.outcome import read_outcomes
from app.design.roles import check_columns, check_roles, columns_used
from app.design.source import merge_spellings
from app.design.spellings import name_levels
from app.design.weights import refuse_ambiguous_weights
from app.design.wording import counted, notice, quoted
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.base import Notice, RowNumbers
from app.schemas.fit_request import SegmentsOptions
from app.schemas.fit_response import Segment, SegmentsResponse
from app.service.document import hash_request
from app.service.encoding import encode
from app.service.fit import fit_table
from app.service.problems import as_problem
from app.service.timing import Timer
from app.tables import Table

# However few its rows, a fit takes about as long as this many would add, or this long.
_OVERHEAD_IN_ROWS = 1000
_OVERHEAD_SECONDS = 1e-3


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
    segments = []
    for index in np.flatnonzero(shares == part):
        name, rows = groups[index]
        segment: Segment = {"segment": name, "rows": rows}
        try:
            segment["result"] = fit_table(options, table.take(rows), limits, timer, request_hash)
        except (InvalidError, TooLargeError) as error:
            segment["problem"] = {
                **as_problem(error),
                "columns": error.columns,
                "rows": rows[error.rows].tolist(),
            }
        segments.append(orjson.Fragment(encode(segment)))
    timer.enter("encode")
    return {"segments": segments, "warnings": warnings}


def _check_request(options: SegmentsOptions, table: Table, limits: Limits) -> None:
    """Refuse once what would be wrong in every segment."""
    check_roles(options, limits)
    check_columns(options, table)
    for name in (*columns_used(options), options.cluster):
        if name is not None and name not in table:
            table.column(name)  # Raises the table's own error, with its suggestion.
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
