"""A column that arrived as text, and may hold numbers, codes or words."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from app.errors import shorten
from app.tables import numerals
from app.tables.columns import NO_ROWS, Column, Indices, Kind, Levels, Numbers, relabel
from app.tables.numerals import Mark
from app.tables.rules import Rules

SAMPLE_ROWS = 200
FEW_QUANTITIES = 12
DECLARE = "set the column's `type` to `numeric` or `categorical` in `encoding`"
DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")
COUNTRY_CODE = re.compile("[A-Z]{2}")
ACRONYM = re.compile("[A-Z]{2,5}")


@dataclass(frozen=True)
class Spelling:
    """What the whole source says about its cells."""

    typed: bool = False
    """The format has numbers and nulls of its own, so text was meant as text."""
    mark: Mark | None = None
    """The decimal mark that the file's cells show, if they agree."""
    assume_point: bool = True
    """With no sign of a decimal comma, 1.234 is below two."""


def rows_where(mask: pl.Series) -> Indices:
    """List the rows where a mask is true."""
    return mask.arg_true().to_numpy().astype(np.intp)


class TextColumn(Column):
    """Each cell is read by rules that do not change with the other rows, or is refused.

    So one applicant scores as the same row did in training.
    """

    def __init__(self, name: str, cells: pl.Series, spelling: Spelling, rules: Rules) -> None:
        self.name = name
        self.reading = rules.declared()
        self._cells = cells
        self._spelling = spelling
        self._options = rules.options
        self._declared_missing = rules.missing

    @classmethod
    def from_levels(cls, name: str, levels: Levels, rules: Rules) -> "TextColumn":
        """Spell out a column of JSON."""
        labels = pl.Series([*levels.labels, None], dtype=pl.String)
        return cls(name, labels.gather(levels.codes), Spelling(typed=True), rules)

    def cell(self, row: int) -> str:
        return str(self._cells[row])

    def kind(self) -> Kind:
        return self._kind

    def numbers(self) -> Numbers:
        return self._numbers

    def levels(self, known: Collection[str] | None) -> Levels:
        key = None if known is None else frozenset(known)
        if key not in self._levels:
            self._levels[key] = self._read_levels(key)
        return self._levels[key]

    @cached_property
    def _levels(self) -> dict[frozenset[str] | None, Levels]:
        return {}

    @cached_property
    def _distinct(self) -> pl.Series:
        return self._cells.drop_nulls().unique(maintain_order=True)

    @cached_property
    def _kind(self) -> Kind:
        values, unreadable = self._numbers
        readable = np.count_nonzero(~np.isnan(values))
        if readable < len(unreadable) or (self._spelling.typed and not readable):
            self._refuse_quantities()
            return "categorical"
        if len(unreadable):
            raise self.mixed_error()
        if self._spelling.typed:
            detail = f"is numbers written as text. Send them as numbers, or {DECLARE}."
            raise self.error("numbers_as_text", detail)
        if len(codes := rows_where(self._cells.str.contains(r"^ *0[0-9]+ *$"))):
            example = shorten(self.cell(int(codes[0])))
            detail = (
                f"has leading zeros, as in '{example}', so it may hold codes. Please {DECLARE}."
            )
            raise self.error("numbers_as_text", detail, codes)
        return "numeric"

    def _refuse_quantities(self) -> None:
        """Two terms, '36 months' and '60 months', are levels. Dozens are a measurement."""
        if len(self._distinct) > FEW_QUANTITIES and not self._spelling.typed:
            units = self._distinct.str.extract(r"^\s*-?[0-9][0-9.,]*\s*(\p{L}+)\s*$")
            if units.n_unique() == 1 and not units.has_nulls():
                raise self.error(
                    "numbers_as_text",
                    f"has the unit '{shorten(units[0])}' after each number. Remove it, or set the "
                    "column's `type` to `categorical` in `encoding`.",
                )

    @cached_property
    def _numbers(self) -> Numbers:
        cells, mark = self._cells, self._mark()
        plain = numerals.read_plain(cells, mark)
        values = plain.to_numpy(writable=True)
        rest = (~np.isfinite(values)).nonzero()[0]
        unreadable = NO_ROWS
        if len(rest) > cells.null_count():
            others = cells.gather(rest)
            distinct = others.drop_nulls().unique()
            read = numerals.read_decorated(distinct, mark)
            if self._options.percent == "fraction":
                read = read.zip_with(~distinct.str.contains("%"), (read / 100).round_sig_figs(15))
            missing = ["", *numerals.USUAL_MISSING, *self._declared_missing]
            blank = distinct.str.strip_chars().str.to_lowercase().is_in(missing)
            # From here on, infinity stands for an unreadable cell.
            read = read.fill_null(np.inf).set(blank, None)
            values[rest] = others.replace_strict(distinct, read, default=None).to_numpy()
            unreadable = rest[np.isinf(values[rest])]
            values[unreadable] = np.nan
            self._refuse_mixed_signs(distinct.filter(read.is_finite()), values)
        if self._declared_missing:
            declared = cells.str.strip_chars().is_in(list(self._declared_missing))
            values[rows_where(declared)] = np.nan
        return Numbers(values, unreadable)

    def _refuse_mixed_signs(self, decorated: pl.Series, values: np.ndarray) -> None:
        if decorated.str.extract(f"({numerals.CURRENCY})").drop_nulls().n_unique() > 1:
            raise self.error("ambiguous_number", "has several currencies. Convert them to one.")
        if self._options.percent is None and decorated.str.contains("%").any():
            bare = rows_where(~self._cells.str.contains("%"))
            if len(bare := bare[np.abs(values[bare]) > 0]):
                raise self.error(
                    "ambiguous_percent",
                    "has numbers both with and without a percent sign. Set `file.percent` to "
                    "`points` if 8.9% is written 8.9 there, or to `fraction` if it is 0.089.",
                    bare,
                )

    def _mark(self) -> Mark:
        """Find the decimal mark from the request, else the column's cells, else the file's."""
        if self._options.decimal:
            return self._options.decimal
        cells, of_file = self._cells, self._spelling.mark
        if of_file == "point" and not cells.str.contains(",", literal=True).any():
            return "point"
        shown = numerals.marks_shown(cells.head(SAMPLE_ROWS)) or numerals.marks_shown(
            self._distinct
        )
        own = max(shown, key=shown.__getitem__, default=None)
        if (mark := own or of_file) and of_file in (None, mark) and len(shown) < 2:
            return mark
        doubtful = self._distinct.filter(
            numerals.undecorate(self._distinct).str.contains(numerals.EITHER_MARK)
        )
        if self._spelling.assume_point and own != "comma":
            doubtful = doubtful.filter(doubtful.str.contains(",", literal=True))
        if len(doubtful):
            raise self.error(
                "ambiguous_decimal",
                f"holds '{shorten(doubtful[0])}', whose mark could separate decimals or thousands. "
                "Set `file.decimal` to `point` (1,234.5) or `comma` (1.234,5).",
                rows_where(cells.is_in(doubtful.implode())),
            )
        return own or "point"

    def _read_levels(self, known: Collection[str] | None) -> Levels:
        distinct = self._distinct
        codes = self._cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1)
        labels: list[str] = (
            distinct if self._spelling.typed else distinct.str.strip_chars()
        ).to_list()
        if (self._options.decimal or self._spelling.mark) == "comma":
            labels = [
                text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text for text in labels
            ]
        missing = {"", *self._missing_labels(labels, known)}
        return relabel(
            codes.to_numpy(),
            [None if text.strip().lower() in missing else text for text in labels],
        )

    def _missing_labels(self, labels: list[str], known: Collection[str] | None) -> Collection[str]:
        if self._options.missing is not None or self._spelling.typed:
            return self._declared_missing
        usual = numerals.USUAL_MISSING
        if known is not None:
            return usual - {level.strip().lower() for level in known}
        if "NA" in labels:
            others = [text for text in labels if text and text.lower() not in usual]
            if others and all(map(COUNTRY_CODE.fullmatch, others)):
                return usual - {"na"}  # Namibia
            if any(map(ACRONYM.fullmatch, set(others) - {"TRUE", "FALSE", "YES", "NO"})):
                raise self.error(
                    "ambiguous_missing",
                    "holds 'NA' among other codes, so it may be a level or a missing cell. Set "
                    '`file.missing` to ["NA"] if it is missing, or to [] if it is a level.',
                    rows_where(self._cells.str.strip_chars() == "NA"),
                )
        return usual
