"""The columns of a table, as a fit would read them."""

from contextlib import suppress

import numpy as np

from app import budget
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.table import ColumnsResponse, ColumnSummary, LineRun, TableOptions
from app.service.timing import Timer
from app.tables import Table, number_text

# Enough for a form to offer every level that a feature may have.
MAX_DESCRIBED_LEVELS = 1000
MAX_LABEL_LENGTH = 200


def describe_table(
    options: TableOptions, table: Table, limits: Limits, timer: Timer
) -> ColumnsResponse:
    """Summarise every column. One that cannot be used says why, and spoils no other."""
    budget.claim("evaluate", table.row_count, len(table.names))
    columns = [_describe(table, name) for name in dict.fromkeys(table.names)]
    response: ColumnsResponse = {"rows": table.row_count, "columns": columns}
    if layout := table.layout:
        response["lines"] = _line_runs(layout.lines)
        if layout.sheet is not None:
            response["sheet"], response["sheets"] = layout.sheet, list(layout.sheets)
    return response


def _line_runs(lines: np.ndarray) -> list[LineRun]:
    starts = np.flatnonzero(np.diff(lines, prepend=-1) > 1)
    return [{"row": row, "line": int(lines[row])} for row in starts.tolist()]


def _describe(table: Table, name: str) -> ColumnSummary:
    summary: ColumnSummary = {"name": name, "kind": "ambiguous"}
    try:
        column = table.column(name)
        try:
            kind = column.kind()
        except InvalidError:
            with suppress(InvalidError):
                _count_levels(summary, *column.levels(None))
            raise
        if kind == "numeric":
            values, unreadable = column.numbers()
            if len(unreadable):
                raise table.unreadable_error(name)
            _count_numbers(summary, values)
        else:
            _count_levels(summary, *column.levels(None))
        summary["kind"] = kind
    except (InvalidError, TooLargeError) as error:
        summary["problem"] = {"code": error.code, "detail": error.detail, "rows": error.rows}
    return summary


def _count_numbers(summary: ColumnSummary, values: np.ndarray) -> None:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    labels = list(map(number_text, distinct)) if len(distinct) <= MAX_DESCRIBED_LEVELS else []
    _record(summary, len(values), counts, labels)
    if len(distinct):
        summary["minimum"], summary["maximum"] = float(distinct[0]), float(distinct[-1])
        summary["whole_numbers"] = bool((distinct == np.floor(distinct)).all())


def _count_levels(summary: ColumnSummary, codes: np.ndarray, labels: list[str]) -> None:
    _record(summary, len(codes), np.bincount(codes + 1)[1:], labels)


def _record(summary: ColumnSummary, rows: int, counts: np.ndarray, labels: list[str]) -> None:
    summary["missing"] = rows - int(counts.sum())
    summary["distinct"] = len(counts)
    if len(counts) <= MAX_DESCRIBED_LEVELS and max(map(len, labels), default=0) <= MAX_LABEL_LENGTH:
        summary["levels"] = [labels[code] for code in np.argsort(-counts, kind="stable")]
