"""The table that every use case reads, whatever format it came in."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from unicodedata import normalize

from app.errors import MAX_LISTED, InvalidError, shorten
from app.tables.columns import Column, Indices, Kind, Levels, Numbers, Subset


def tidy_name(name: str) -> str:
    """Remove what a reader cannot see in a file's column name: padding and line breaks."""
    return " ".join(normalize("NFC", name).replace("\ufeff", "").split())


class Table:
    """Named columns of equal length. A column is converted only when it is first used.

    `load` takes a column's position. With `keep` false, only the latest column is held, so
    that a large table is never in memory beside its design matrix. A CSV or a sheet has a
    `header_line`, and its names, which were typed by hand, match in any letter case.
    """

    def __init__(
        self,
        names: Sequence[str],
        row_count: int,
        load: Callable[[int], Column],
        keep: bool = True,
        header_line: int | None = None,
    ) -> None:
        if not row_count or not names:
            raise InvalidError("empty_table", "The table has no rows. Send at least one.")
        self.names = names
        self.row_count = row_count
        self._load = load
        self._keep = keep
        self._header_line = header_line
        self._kept: dict[int, Column] = {}
        self._positions = dict(zip(names, range(len(names)), strict=True))
        self._repeated: Collection[str] = ()
        if len(self._positions) < len(names):
            self._repeated = {name for name, count in Counter(names).items() if count > 1}

    def __contains__(self, name: str) -> bool:
        return name in self._positions or self._match(name) is not None

    def kind(self, name: str) -> Kind:
        """Tell a column's type, or refuse it if that would be a guess."""
        return self.column(name).kind()

    def numbers(self, name: str) -> Numbers:
        """Read a column as numbers. The array is shared: do not write to it."""
        return self.column(name).numbers()

    def levels(self, name: str, known: Collection[str] | None = None) -> Levels:
        """Read a column as labels. The `known` levels settle whether a file's `NA` is one."""
        return self.column(name).levels(known)

    def unreadable_error(self, name: str) -> InvalidError:
        """Make the error for a column whose `numbers` has unreadable rows."""
        column = self.column(name)
        return column.error(
            "not_a_number",
            f"must be numbers, but {column.strays()}. Correct or empty those cells.",
            column.numbers().unreadable,
        )

    def take(self, rows: Indices) -> "Table":
        """View some rows as a table of their own, numbered from 0."""
        self._keep = True

        def load(position: int) -> Column:
            return Subset(self._at(position), rows)

        return Table(self.names, len(rows), load, header_line=self._header_line)

    def release(self) -> None:
        """Free the cells and the file behind them. No column can be read afterwards."""
        self._kept.clear()
        del self._load

    def column(self, name: str) -> Column:
        """Find a column by its name."""
        position = self._positions.get(name)
        if position is None and (position := self._match(name)) is None:
            raise self._unknown(name)
        if self.names[position] in self._repeated:
            raise InvalidError(
                "duplicate_column",
                f"Several columns are named '{shorten(name)}'. Rename all but one.",
                columns=[name],
            )
        return self._at(position)

    def _match(self, name: str) -> int | None:
        if not self._header_line:
            return None
        wanted = tidy_name(name).casefold()
        matches = [at for other, at in self._positions.items() if other.casefold() == wanted]
        return matches[0] if len(matches) == 1 else None

    def _at(self, position: int) -> Column:
        column = self._kept.get(position)
        if column is None:
            if not self._keep:
                self._kept.clear()
            column = self._kept[position] = self._load(position)
        return column

    def _unknown(self, name: str) -> InvalidError:
        folded = {shorten(other).casefold(): shorten(other) for other in self.names}
        if close := get_close_matches(shorten(name).casefold(), folded, n=1, cutoff=0.8):
            hint = f"Did you mean '{folded[close[0]]}'?"
        else:
            listed = ", ".join(f"'{shorten(other)}'" for other in self.names[:MAX_LISTED])
            hint = f"Its columns are {listed}{', …' if len(self.names) > MAX_LISTED else '.'}"
            if self._header_line:
                hint += (
                    f" They were read from line {self._header_line}; if that is wrong, set "
                    "`file.header_row`, `file.delimiter` or `file.sheet`."
                )
        return InvalidError(
            "unknown_column", f"The table has no column '{shorten(name)}'. {hint}", columns=[name]
        )
