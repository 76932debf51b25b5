"""A column, seen either as numbers or as levels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError, TooLargeError
from app.schemas.table import ColumnReading
from app.tables.quantities import find_quantity
from app.tables.rules import NO_RULES, Rules
from app.wording import quoted

Kind = Literal["numeric", "categorical"]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

NO_ROWS: Indices = np.empty(0, np.intp)
EXACT_INTEGERS = 2**53
SMALL_INTEGERS = 1 << 12


class Numbers(NamedTuple):
    """One value per row, NaN where it is missing or in one of the `unreadable` rows."""

    values: Floats
    unreadable: Indices = NO_ROWS


class Levels(NamedTuple):
    """One index into `labels` per row, -1 where it is missing. Every label occurs."""

    codes: Indices
    labels: list[str]


def number_text(number: float) -> str:
    """Write a number as its shortest text, so that 1 and 1.0 name the same level."""
    return repr(float(number) + 0.0).removesuffix(".0")


def relabel(codes: Indices, labels: Sequence[str | None]) -> Levels:
    """Merge the codes whose labels are equal, and mark those labelled None as missing."""
    index: dict[str, int] = {}
    new = [-1 if label is None else index.setdefault(label, len(index)) for label in labels]
    return Levels(np.array([*new, -1], np.intp)[codes], list(index))


def compact(codes: Indices, size: int, label: Callable[[int], str]) -> Levels:
    """Keep those of `size` possible codes that occur."""
    occurs = np.zeros(size + 1, bool)
    occurs[codes] = True
    kept = occurs[:-1].nonzero()[0]
    new = np.full(size + 1, -1, np.intp)
    new[kept] = np.arange(len(kept))
    return Levels(new[codes], list(map(label, kept.tolist())))


class Column(ABC):
    """Its methods raise InvalidError where the cells do not allow the reading asked for."""

    name: str
    reading: ColumnReading
    """What has given the cells their values. It grows as the column is parsed."""

    @abstractmethod
    def kind(self) -> Kind:
        """Tell how to use the column when the request does not say."""

    @abstractmethod
    def numbers(self) -> Numbers:
        """Read every cell as a number."""

    @abstractmethod
    def levels(self, known: Collection[str] | None) -> Levels:
        """Read every cell as a label."""

    @abstractmethod
    def cell(self, row: int) -> str:
        """Spell one cell, for a message."""

    def strays(self) -> str:
        """Describe the cells that are not numbers."""
        rows = self.numbers().unreadable
        first = quoted(self.cell(int(rows[0])))
        return (
            f"{first} is not one"
            if len(rows) == 1
            else f"{len(rows):,} cells are not, such as {first}"
        )

    def error(self, code: str, detail: str, rows: Indices = NO_ROWS) -> InvalidError:
        """Make an error whose detail continues the sentence "Column 'name' ..."."""
        detail = f"Column {quoted(self.name)} {detail}"
        return InvalidError(code, detail, columns=[self.name], rows=rows)

    def mixed_error(self) -> InvalidError:
        """Refuse to guess the kind of a column of numbers and other text."""
        return self.error(
            "mixed_column",
            f"holds numbers, but {self.strays()}. Correct such cells, list their text in "
            "`file.missing` if they mean a missing value, or set the column's `encoding.type` to "
            '"categorical".',
            self.numbers().unreadable,
        )

    def refuse_quantities(self, labels: Iterable[str]) -> None:
        """Refuse to make a level of each amount that has letters around it."""
        if example := find_quantity(labels):
            raise self.error(
                "numbers_as_text",
                f"holds numbers with a unit or other text, such as {quoted(example)}. Write "
                'them as plain numbers, or set its `encoding.type` to "categorical".',
            )

    def refuse_long_cells(self, rows: Indices, limit: int) -> None:
        """Refuse the rows whose text is longer than the limit, if there are any."""
        if len(rows):
            raise TooLargeError(
                "cell_too_long",
                f"Column {quoted(self.name)} has a cell longer than the limit of {limit:,} "
                "characters. Shorten it, or have the operator raise FIRTH_MAX_CELL_LENGTH.",
                columns=[self.name],
                rows=rows,
            )


class NumberColumn(Column):
    """Cells that arrived as numbers."""

    def __init__(
        self, name: str, values: Floats, rules: Rules, unreadable: Indices = NO_ROWS
    ) -> None:
        self.name = name
        self.reading = rules.declared()
        if rules.missing_numbers:
            values = np.where(np.isin(values, rules.missing_numbers), np.nan, values)
        self._numbers = Numbers(values, unreadable)

    def kind(self) -> Kind:
        return "numeric"

    def numbers(self) -> Numbers:
        return self._numbers

    def cell(self, row: int) -> str:
        return "infinity"  # the only number that is unreadable

    def levels(self, known: Collection[str] | None) -> Levels:
        values, infinite = self._numbers
        if len(infinite):
            raise self.error("not_finite", "holds infinity. Correct or empty it.", infinite)
        if values.min() >= 0 and (top := values.max()) < SMALL_INTEGERS:
            # Outcomes and most codes need no sorting.
            codes = values.astype(np.intp)
            if (codes == values).all():
                return compact(codes, int(top) + 1, str)
        if len(huge := (np.abs(values) >= EXACT_INTEGERS).nonzero()[0]):
            raise self.error(
                "number_too_large",
                "has numbers too large to tell apart as levels. Send such codes as text.",
                huge,
            )
        distinct, codes = np.unique(values, return_inverse=True)
        if np.isnan(distinct[-1]):
            distinct = distinct[:-1]
            codes[codes == len(distinct)] = -1
        return Levels(codes, list(map(number_text, distinct.tolist())))


class Subset(Column):
    """Some rows of another column, which does the parsing once for all its subsets."""

    def __init__(self, whole: Column, rows: Indices) -> None:
        self.name = whole.name
        self.reading = whole.reading
        self._whole = whole
        self._rows = rows

    def kind(self) -> Kind:
        try:
            return self._whole.kind()
        except InvalidError as error:
            if error.code != "mixed_column":
                raise
        # A stray word spoils only the subset that holds it.
        if len(self.numbers().unreadable):
            raise self.mixed_error()
        return "numeric"

    def numbers(self) -> Numbers:
        values, unreadable = self._whole.numbers()
        if len(unreadable):
            unreadable = np.isin(self._rows, unreadable).nonzero()[0]
        return Numbers(values[self._rows], unreadable)

    def cell(self, row: int) -> str:
        return self._whole.cell(int(self._rows[row]))

    def levels(self, known: Collection[str] | None) -> Levels:
        if isinstance(self._whole, NumberColumn):
            values, unreadable = self.numbers()
            return NumberColumn(self.name, values, NO_RULES, unreadable).levels(known)
        codes, labels = self._whole.levels(known)
        return compact(codes[self._rows], len(labels), labels.__getitem__)
