"""Numbers as people write them: 1.234,5 and 1,234.5, 8.9%, $12, (12) and 12-."""

from typing import Literal

import polars as pl

Mark = Literal["point", "comma"]

USUAL_MISSING = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "."})
CURRENCY = r"\p{Sc}"
# Groups of three, or of two before the last as in India.
_GROUPED = r"[1-9][0-9]{{0,2}}(?:{0}[0-9]{{2,3}})*{0}[0-9]{{3}}"
_NUMBER = r"^[+-]?(?:(?:[0-9]+|{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?$"
NUMBER: dict[Mark, str] = {
    "point": _NUMBER.format(whole=_GROUPED.format("[, '\u2019]"), mark=r"\."),
    "comma": _NUMBER.format(whole=_GROUPED.format("[. '\u2019]"), mark=","),
}
EITHER_MARK = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def undecorate(cells: pl.Series) -> pl.Series:
    """Remove currency and percent signs, and put any minus sign first."""
    text = (
        pl.first()
        .str.normalize("NFKC")
        .str.replace_all(rf"\s*{CURRENCY}\s*|\s*%|^\s+|\s+$", "")
        .str.replace("[\u2212\u2013]", "-")
        .str.replace(r"^\(([0-9.,' ]+)\)$|^([0-9.,' ]+)-$", "-${1}${2}")
    )
    return cells.to_frame().select(text).to_series()


def marks_shown(cells: pl.Series) -> dict[Mark, int]:
    """Count the cells that are a number with one decimal mark and not with the other."""
    bare = undecorate(cells.filter(cells.str.contains("[.,]")))
    point, comma = (bare.str.contains(NUMBER[mark]) for mark in NUMBER)
    counts: dict[Mark, int] = {
        "point": int((point & ~comma).sum()),
        "comma": int((comma & ~point).sum()),
    }
    return {mark: count for mark, count in counts.items() if count}


def read_plain(cells: pl.Series, mark: Mark) -> pl.Series:
    """Read the numbers that have no grouping, padding or sign of a unit. This is the fast way."""
    if mark == "comma":
        cells = cells.str.replace_many([".", ","], ["!", "."])
    return cells.cast(pl.Float64, strict=False)


def read_decorated(cells: pl.Series, mark: Mark) -> pl.Series:
    """Read any number, and give null for other text."""
    bare = undecorate(cells)
    digits = bare.str.replace_all("[, '\u2019]" if mark == "point" else "[. '\u2019]", "")
    return read_plain(digits, mark).set(~bare.str.contains(NUMBER[mark]), None)
