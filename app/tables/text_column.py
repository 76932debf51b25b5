"""A column that arrived as text, and may hold numbers, codes or words."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from app.errors import shorten
from app.schemas.table import DecimalMark, PercentUnit
from app.tables import numerals
from app.tables.code_pages import Guess, refuse_two_readings
from app.tables.columns import (
    NO_ROWS,
    Column,
    Floats,
    Indices,
    Kind,
    Levels,
    Numbers,
    number_text,
    relabel,
)
from app.tables.missing import USUAL_MISSING, na_may_be_a_code, usual_words
from app.tables.quantities import MAX_AMOUNTS_AS_LEVELS, MAX_LABELS_SEEN, MAX_LEVELS_WITH_A_UNIT
from app.tables.rules import Rules, word_key
from app.wording import quoted

SAMPLE_ROWS = 200
SMALL_COUNTS = np.arange(100)
DECLARE = 'set its `encoding.type` to "numeric" or "categorical"'
DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+")


@dataclass(frozen=True)
class Spelling:
    """What the whole file says about its cells."""

    typed: bool = False
    """The format has numbers and nulls of its own, so text was meant as text."""
    mark: DecimalMark | None = None
    """The decimal mark that the file's cells show, if they agree."""
    assume_point: bool = True
    """With no sign of a decimal comma, 1.234 is below two."""
    comma_separated: bool = False
    """Such a file rarely has decimal commas, even if the one that was fitted did."""
    guessed_encoding: Guess | None = None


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
        self._rules = rules
        self._levels: dict[frozenset[str] | None, Levels] = {}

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
    def _distinct(self) -> pl.Series:
        return self._distinct_of(self._cells)

    def _distinct_of(self, cells: pl.Series) -> pl.Series:
        """All text but plain numbers passes through here, so here its length is limited."""
        distinct = cells.drop_nulls().unique(maintain_order=True)
        longest = self._rules.limits.max_cell_length
        if (distinct.str.len_chars() > longest).any():
            self.refuse_long_cells(rows_where(self._cells.str.len_chars() > longest), longest)
        return distinct

    @cached_property
    def _kind(self) -> Kind:
        values, unreadable = self.numbers()
        readable = np.count_nonzero(~np.isnan(values))
        if readable < len(unreadable) or (self._spelling.typed and not readable):
            if readable and self._has_many_numbers(values):
                raise self.mixed_error()
            self.refuse_quantities(self._distinct.head(MAX_LABELS_SEEN).to_list())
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

    def _has_many_numbers(self, values: Floats) -> bool:
        """Tell amounts with a word in most cells from levels of which a few are numbers."""
        numbers = np.unique(values[~np.isnan(values)])
        words = len(self._distinct) - len(numbers)
        # 'none', 1, 2, 3 are levels, but 'Exempt', 1250, 980 are not.
        are_counts = np.isin(numbers, SMALL_COUNTS).all()
        most = max(words, MAX_AMOUNTS_AS_LEVELS) if are_counts else words
        return len(numbers) > min(most, MAX_LEVELS_WITH_A_UNIT)

    @cached_property
    def _numbers(self) -> Numbers:
        cells, rules, mark = self._cells, self._rules, self._mark()
        values = numerals.read_plain(cells, mark).to_numpy(writable=True)
        rest = (~np.isfinite(values)).nonzero()[0]
        unreadable = NO_ROWS
        if len(rest) > cells.null_count():
            others = cells.gather(rest)
            distinct = self._distinct_of(others)
            read = self._read_decorated(distinct, mark, values)
            values[rest] = others.replace_strict(distinct, read, default=None).to_numpy()
            unreadable = rest[np.isinf(values[rest])]
            values[unreadable] = np.nan
        if rules.missing:
            values[np.isin(values, self._missing_numbers(mark))] = np.nan
        if mark == "comma" and not np.isnan(values).all():
            self.reading["decimal"] = mark
        return Numbers(values, unreadable)

    def _missing_numbers(self, mark: DecimalMark) -> list[float]:
        """Read the declared words as cells are read, so that -999,0 also stands for -999,00.

        The numbers are recorded too, since a table to score may write them in another way.
        """
        words = pl.Series(sorted(self._rules.missing))
        words = words.filter(words.str.contains("[0-9]"))  # '$ -' is missing without 0 being so
        numbers = numerals.read_decorated(words, mark).drop_nulls().to_list()
        self._record_missing(map(number_text, numbers))
        return [*numbers, *self._rules.missing_numbers]

    def _record_missing(self, words: Iterable[str]) -> None:
        self.reading["missing"] = sorted({*words, *(self.reading.get("missing") or ())})

    def _read_decorated(self, texts: pl.Series, mark: DecimalMark, plain: Floats) -> pl.Series:
        """Read what is not a plain number. Infinity stands for a text that is unreadable."""
        missing = ["", *USUAL_MISSING, *self._rules.missing]
        is_missing = texts.str.strip_chars().str.to_lowercase().is_in(missing)
        read = numerals.read_decorated(texts, mark).fill_null(np.inf).set(is_missing, None)
        is_number = read.is_finite().fill_null(False)
        if not is_number.any():
            return read
        if numerals.count_currencies(texts.filter(is_number)) > 1:
            raise self.error("ambiguous_number", "has several currencies. Convert them to one.")
        is_percent = texts.str.contains("%") & is_number
        if is_percent.any():
            bare = texts.filter(~is_percent & is_number & (read != 0))
            has_bare = self._cells.is_in(bare.implode()).fill_null(False).to_numpy()
            is_bare = has_bare | (np.isfinite(plain) & (plain != 0))
            if self._percent_unit(is_bare.nonzero()[0]) == "fraction":
                read = read.zip_with(~is_percent, (read / 100).round_sig_figs(15))
        return read

    def _percent_unit(self, bare_rows: Indices) -> PercentUnit:
        """Find what 8.9% is worth. `bare_rows` hold numbers with no percent sign."""
        unit = self._settled_percent()
        if len(bare_rows) and unit is None:
            raise self.error(
                "ambiguous_percent",
                "has numbers both with and without a percent sign. Set `file.percent` to "
                '"points" if 8.9% is written 8.9 there, or to "fraction" if it is 0.089.',
                bare_rows,
            )
        self.reading["percent"] = unit = unit or "points"
        return unit

    def _settled_percent(self) -> PercentUnit | None:
        """Find the unit of this column's percentages, which must be the one that a model knows."""
        asked = self._rules.options.percent
        if self._rules.fitted is None:
            return asked
        fitted = self._rules.fitted_percent
        if asked and fitted and asked != fitted:
            raise self.error(
                "ambiguous_percent",
                f"was read as {fitted} in the fit, so the model would misjudge it as {asked}. "
                "Leave `file.percent` out.",
            )
        if not (asked or fitted):
            raise self.error(
                "ambiguous_percent",
                "holds percentages, but the model was fitted on plain numbers. Set `file.percent` "
                'to "points" if 8.9% was written 8.9 there, or to "fraction" if it was 0.089.',
            )
        return asked or fitted

    def _mark(self) -> DecimalMark:
        """Find the decimal mark from the request, else the column, the file or the model."""
        if self._rules.options.decimal:
            return self._rules.options.decimal
        cells, of_file = self._cells, self._spelling.mark
        if of_file == "point" and not cells.str.contains(",", literal=True).any():
            return "point"
        shown = numerals.marks_shown(cells.head(SAMPLE_ROWS)) or numerals.marks_shown(
            self._distinct
        )
        own = max(shown, key=shown.__getitem__, default=None)
        if (mark := own or of_file) and of_file in (None, mark) and len(shown) < 2:
            return mark
        # Nothing settles the mark for certain. That matters only in a cell such as 1.250.
        doubtful = self._distinct.filter(
            numerals.undecorate(self._distinct).str.contains(numerals.EITHER_MARK)
        )
        fitted = None if mark else self._rules.fitted_decimal
        if self._spelling.assume_point and "comma" not in (own, fitted):
            # Here 1.250 is taken as it stands, and only 1,250 is in doubt.
            doubtful = doubtful.filter(doubtful.str.contains(",", literal=True))
        if fitted:
            # The fit's mark holds, unless it is a comma and this file's commas separate cells.
            is_disputed = fitted == "comma" and self._spelling.comma_separated
            doubtful = doubtful.filter(doubtful.str.contains(".", literal=True) & is_disputed)
        if len(doubtful):
            raise self.error(
                "ambiguous_decimal",
                f"holds {quoted(doubtful[0])}, whose mark could separate decimals or thousands. "
                'Set `file.decimal` to "point" (1,234.5) or "comma" (1.234,5).',
                rows_where(cells.is_in(doubtful.implode())),
            )
        return own or fitted or "point"

    def _read_levels(self, known: Collection[str] | None) -> Levels:
        distinct, spelling = self._distinct, self._spelling
        codes = self._cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1)
        labels: list[str] = (distinct if spelling.typed else distinct.str.strip_chars()).to_list()
        if spelling.guessed_encoding:
            refuse_two_readings(self.name, labels, known or (), spelling.guessed_encoding)
        if (self._rules.options.decimal or spelling.mark or self._rules.fitted_decimal) == "comma":
            labels = [self._with_point(text) for text in labels]
        if self._rules.missing:
            labels = ["" if self._rules.is_declared_missing(text) else text for text in labels]
        missing = {"", *self._usual_missing(labels, known)}
        return relabel(
            codes.to_numpy(), [None if word_key(text) in missing else text for text in labels]
        )

    def _with_point(self, label: str) -> str:
        if not DECIMAL_COMMA.fullmatch(label) or label in self._rules.missing:
            return label
        self.reading["decimal"] = "comma"
        return label.replace(",", ".")

    def _usual_missing(self, labels: list[str], known: Collection[str] | None) -> frozenset[str]:
        """Find the usual words for a missing cell among the labels, and record them."""
        if self._spelling.typed:
            return frozenset()
        words = usual_words(self._rules.options, known) - self._rules.missing
        if known is None and "na" in words and na_may_be_a_code(labels):
            raise self.error(
                "ambiguous_missing",
                "holds 'NA' among other codes, so it may be a level or a missing cell. List "
                '"NA" in `file.missing` if it is missing, or in `file.not_missing` if not.',
                rows_where(self._cells.str.strip_chars() == "NA"),
            )
        if found := words.intersection(map(word_key, labels)):
            self._record_missing(found)
        return found
