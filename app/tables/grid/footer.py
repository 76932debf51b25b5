"""The totals and notes below a table."""

import re

import numpy as np
import polars as pl

from app.errors import InvalidError
from app.schemas.table import DecimalMark
from app.tables import numerals
from app.tables.columns import Indices
from app.tables.grid.cells import NUMBER_LIKE, looks, trimmed
from app.tables.text_column import SAMPLE_ROWS

TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt):?", re.IGNORECASE)
TERMS_TO_PROVE_A_SUM = 4


def drop_footer(cells: pl.DataFrame, filled: Indices, count: int) -> Indices:
    """Leave off the last `count` lines, counted up from the last one that holds anything.

    Blank lines among them count. Where blank lines make the count doubtful and it reaches a row
    of data, it is refused.
    """
    if not count or not len(filled):
        return filled
    kept: Indices = filled[filled <= filled[-1] - count]
    if len(kept) and len(kept) < len(filled):
        first = filled[len(kept)]
        has_blanks = cells.height - first > len(filled) - len(kept)
        if has_blanks and first == kept[-1] + 1 and _is_like_the_rest(cells, kept, first):
            raise InvalidError(
                "ambiguous_footer",
                f"`file.footer_rows` is {count}, which would leave out line {first + 1}, and that "
                "looks like a row of data. Count up from the last line that holds anything, with "
                "the blank lines between, or delete the footer.",
            )
    return kept


def _is_like_the_rest(cells: pl.DataFrame, rest: Indices, line: int) -> bool:
    texts = trimmed(cells[np.append(rest[-SAMPLE_ROWS:], line)])
    look = looks(texts)
    return not _is_labelled_total(list(texts[-1])) and (look[:-1] == look[-1]).all(axis=1).any()


def _is_labelled_total(row: list[str]) -> bool:
    return bool(TOTAL.fullmatch(next(filter(None, row), "")))


def refuse_totals(cells: pl.DataFrame, last_line: int, mark: DecimalMark) -> None:
    """Refuse a last row that is labelled as a total, or is the sum of the others."""
    last = list(trimmed(cells.tail(1))[0])
    if cells.height > 1 and (_is_labelled_total(last) or _ends_in_sums(cells, last, mark)):
        raise InvalidError(
            "totals_row",
            f"Line {last_line} looks like a row of totals. Delete it and any subtotals, or set "
            "`file.footer_rows` to the number of lines from there to the end, or to 0 to keep it "
            "as data.",
            rows=[cells.height - 1],
            lines=[last_line],
        )


def _ends_in_sums(cells: pl.DataFrame, last: list[str], mark: DecimalMark) -> bool:
    proofs = 0
    for cell, column in zip(last, cells, strict=True):
        if NUMBER_LIKE.fullmatch(cell):
            values = numerals.read_plain(column, mark).to_numpy()
            if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0):
                return False
            proofs += int(np.count_nonzero(np.nan_to_num(values)) > TERMS_TO_PROVE_A_SUM)
    return proofs >= 2
