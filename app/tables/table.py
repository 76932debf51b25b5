"""The table that every use case reads, whatever format it came in."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from unicodedata import normalize

from app.errors import MAX_LISTED, InvalidError, shorten
from app.schemas.table import ColumnReading
from app.tables.columns import NO_ROWS, Column, Floats, Indices, Kind, Levels, Numbers, Subset
from app.tables.rules import Rules
from app.tables.sent import Sent, as_series, as_values, refuse_rounded
from app.wording import listing, quoted

if TYPE_CHECKING:
    import polars as pl

Result = TypeVar("Result")

# A larger table holds only its latest column, so that its numbers are not in memory twice:
# once here and once in the design matrix.
MAX_CACHED_CELLS = 1 << 21
# No request can name a longer column, and normalising a long text can take seconds.
MAX_NAME_CHARACTERS = 1000


def tidy_name(name: str) -> str:
    """Remove what a reader cannot see in a file's column name: padding and line breaks."""
    return " ".join(normalize("NFC", name[:MAX_NAME_CHARACTERS]).replace("\ufeff", "").split())


class Layout(NamedTuple):
    """Where the table is in a CSV or a sheet. Lines are counted from 1."""

    header_line: int
    """0 if there is no header."""
    names_are_sure: bool
    """If not, the names could be a borrower's row, and no message may list them."""
    lines: Indices
    """The line of each row."""
    empty_lines: Indices = NO_ROWS
    """Lines of empty cells that were left out although `file.empty_rows` did not say so."""
    sheet: str | None = None
    sheets: Sequence[str] = ()


class Contents(NamedTuple):
    """What a reader of one format provides. `load` and `sent` take a column's position."""

    names: Sequence[str]
    row_count: int
    load: Callable[[int, Rules], Column]
    sent: Callable[[int], Sent]
    layout: Layout | None = None
    plain_numbers: Callable[[Sequence[str]], Floats | None] | None = None
    """A short cut to the named columns, one in each row, if every cell is plainly a number."""


class Table:
    """Named columns of equal length. A column is converted only when it is first used.

    Using a table never changes what it holds. The names in a CSV or a sheet were typed by hand,
    so they match in any letter case.
    """

    def __init__(
        self, contents: Contents, rules: Rules, fitted: Mapping[str, ColumnReading] | None = None
    ) -> None:
        self.names = names = contents.names
        self.row_count = contents.row_count
        self.layout = contents.layout
        if not self.row_count or not names:
            raise InvalidError("empty_table", "The table has no rows. Send at least one.")
        self._contents = contents
        self._rules = rules
        self._fitted = fitted or {}
        self._caches_all = self.row_count * len(names) <= MAX_CACHED_CELLS
        self._cache: dict[int, Column] = {}
        self._readings: dict[int, ColumnReading] = {}
        self._positions = dict(zip(names, range(len(names)), strict=True))
        self._repeated: Collection[str] = ()
        if len(self._positions) < len(names):
            self._repeated = {name for name, count in Counter(names).items() if count > 1}

    def __contains__(self, name: str) -> bool:
        return self.own_name(name) in self._positions

    def own_name(self, name: str) -> str:
        """Spell a name as the table does. One that it lacks comes back unchanged."""
        if name in self._positions or self.layout is None:
            return name
        wanted = tidy_name(name).casefold()
        matches = [other for other in self._positions if other.casefold() == wanted]
        return matches[0] if len(matches) == 1 else name

    def column(self, name: str) -> Column:
        """Find a column by its name."""
        return self._at(self._position(name))

    def kind(self, name: str) -> Kind:
        """Tell a column's type, or refuse it if that would be a guess."""
        return self.column(name).kind()

    def numbers(self, name: str) -> Numbers:
        """Read a column as numbers. The array is shared: do not write to it."""
        return self.column(name).numbers()

    def numbers_of(self, names: Sequence[str]) -> list[Numbers]:
        """Read several columns as numbers. For a few rows, this is much quicker than one by one."""
        short_cut, fitted = self._contents.plain_numbers, self._fitted
        has_missing_words = self._rules.missing or (
            fitted and any(fitted[name].get("missing") for name in names if name in fitted)
        )
        if short_cut and not has_missing_words and (values := short_cut(names)) is not None:
            return list(map(Numbers, values))
        return list(map(self.numbers, names))

    def levels(self, name: str, known: Collection[str] | None = None) -> Levels:
        """Read a column as labels. The `known` levels settle whether a file's `NA` is one."""
        return self.column(name).levels(known)

    def sent_values(self, name: str) -> list[Any]:
        """Give a column's cells as they were sent, as JSON values."""
        return as_values(self._sent(name))

    def sent_series(self, name: str) -> "pl.Series":
        """Give a column's cells as they were sent, for a file."""
        return as_series(name, self._sent(name))

    def lines(self, rows: Iterable[int]) -> list[int] | None:
        """Number rows as a spreadsheet shows them. Only a CSV or a sheet has lines."""
        return None if self.layout is None else [int(self.layout.lines[row]) for row in rows]

    def unreadable_error(self, name: str) -> InvalidError:
        """Make the error for a column whose `numbers` has unreadable rows."""
        column = self.column(name)
        return column.error(
            "not_a_number",
            f"must be numbers, but {column.strays()}. Correct those cells or, if they mean a "
            "missing value, list their text in `file.missing`.",
            column.numbers().unreadable,
        )

    def reading(self, names: Iterable[str]) -> dict[str, ColumnReading]:
        """Say what gave these columns their values. Ask after they have been read."""
        found = {name: self._readings.get(self._position(name)) for name in names}
        return {name: reading.copy() for name, reading in found.items() if reading}

    def read_as(self, reading: Mapping[str, ColumnReading]) -> "Table":
        """View the table as a model's fit would have read it."""
        fitted = {self.own_name(name): entry for name, entry in reading.items()}
        options, limits = self._rules.options, self._rules.limits
        return Table(self._contents, Rules.of(options, limits, fitted={}), fitted)

    def take(self, rows: Indices) -> "Table":
        """View some rows as a table of their own, numbered from 0."""
        self._caches_all = True  # Each column is then parsed once for all the subsets.

        def load(position: int, rules: Rules) -> Column:
            whole = (
                self._at(position) if rules is self._rules else self._contents.load(position, rules)
            )
            return Subset(whole, rows)

        def sent(position: int) -> Sent:
            cells = self._contents.sent(position)
            return [cells[row] for row in rows] if isinstance(cells, list) else cells.gather(rows)

        layout = self.layout and self.layout._replace(
            lines=self.layout.lines[rows], empty_lines=NO_ROWS
        )
        return Table(Contents(self.names, len(rows), load, sent, layout), self._rules)

    def refuse_empty_rows(self, features: Collection[str], blank_is_scorable: bool) -> None:
        """Refuse to leave out a line of empty cells that could be an applicant.

        Every later score would land on the wrong loan. Lines below the last row shift nothing,
        so they matter only if the model can score an applicant of whom nothing is known.
        """
        if self.layout is None:
            return
        lines = self.layout.empty_lines
        if not blank_is_scorable:
            lines = lines[lines < self.layout.lines[-1]]
        if len(lines) and not self._has_full_column(besides=features):
            raise InvalidError(
                "ambiguous_empty_rows",
                f"Line {lines[0]} has only empty cells, so it may be a gap or an applicant whose "
                "values are all missing. Set `file.empty_rows` to "
                '"skip" to leave such lines out, or to "keep" to score them.',
                lines=lines,
            )

    def _sent(self, name: str) -> Sent:
        cells = self._contents.sent(self._position(name))
        refuse_rounded(name, cells)
        return cells

    def _has_full_column(self, besides: Collection[str]) -> bool:
        """Tell whether every applicant has something that an empty line lacks, such as an id."""
        used = set(map(self.own_name, besides))
        others = (position for name, position in self._positions.items() if name not in used)
        return any(all(as_values(self._contents.sent(position))) for position in others)

    def _position(self, name: str) -> int:
        position = self._positions.get(name)
        if position is None and (position := self._positions.get(self.own_name(name))) is None:
            raise self._unknown(name)
        if self._repeated and self.names[position] in self._repeated:
            raise InvalidError(
                "duplicate_column",
                f"Several columns are named {quoted(name)}. Rename all but one.",
                columns=[name],
            )
        return position

    def _at(self, position: int) -> Column:
        column = self._cache.get(position)
        if column is None:
            if not self._caches_all:
                self._cache.clear()
            rules = self._rules
            if fitted := self._fitted.get(self.names[position]):
                rules = Rules.of(rules.options, rules.limits, fitted)
            column = self._cache[position] = self._contents.load(position, rules)
            self._readings[position] = column.reading
        return column

    def _unknown(self, name: str) -> InvalidError:
        folded = {shorten(other).casefold(): shorten(other) for other in self.names}
        if close := get_close_matches(shorten(name).casefold(), folded, n=1, cutoff=0.8):
            hint = f"Did you mean '{folded[close[0]]}'?"
        elif self.layout and not self.layout.names_are_sure:
            hint = (
                f"Line {self.layout.header_line} was taken for the header. If that is wrong, set "
                "`file.header_row` (0 for none), `file.delimiter` or `file.sheet`."
            )
        else:
            hint = f"Its columns are {listing(list(map(quoted, self.names)))}."
            if self.layout and self.layout.header_line:
                hint += (
                    f" They were read from line {self.layout.header_line}; if that is wrong, set "
                    "`file.header_row`, `file.delimiter`, `file.encoding` or `file.sheet`."
                )
        return InvalidError(
            "unknown_column", f"The table has no column {quoted(name)}. {hint}", columns=[name]
        )


def read_all(read: Callable[[str], Result], names: Iterable[str]) -> list[Result]:
    """Read several columns. If any is refused, the error lists all that are."""
    results, errors = [], []
    for name in names:
        try:
            results.append(read(name))
        except InvalidError as error:
            errors.append((name, error))
    if not errors:
        return results
    (name, first), *others = errors
    if not others:
        raise first
    listed = listing([f"{quoted(name)} ({error.code})" for name, error in others])
    first.detail += f" Other columns are at fault too: {listed}."
    first.columns = [shorten(name) for name, _ in errors[:MAX_LISTED]]
    raise first
