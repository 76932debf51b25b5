"""Numbers as people write them: 1.234,5 and 1,234.5, 8.9%, $12, 12 zł, (12) and 12-."""

import polars as pl

from app.schemas.table import DecimalMark
from app.tables.currencies import CURRENCY_WORDS

# No number is longer, and normalising a long text can take seconds.
MAX_NUMBER_BYTES = 400

# A sign with up to three letters, as in R$, or a word. Before a number, a word needs a space or a
# point after it, since RM1 and RM2 are codes.
CURRENCY = (
    rf"\b[A-Z]{{1,3}}\$|\p{{Sc}}(?:\s*(?:{CURRENCY_WORDS})$)?|"
    rf"\b(?:{CURRENCY_WORDS})[.\s]|(?:{CURRENCY_WORDS})\.?$"
)
# Groups of three, or of two before the last as in India.
_GROUPED = r"[1-9][0-9]{{0,2}}(?:{0}[0-9]{{2,3}})*{0}[0-9]{{3}}"
_NUMBER = r"^[+-]?(?:(?:[0-9]+|{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?$"
_GROUP_MARKS: dict[DecimalMark, str] = {"point": "[, '\u2019]", "comma": "[. '\u2019]"}
NUMBER: dict[DecimalMark, str] = {
    "point": _NUMBER.format(whole=_GROUPED.format(_GROUP_MARKS["point"]), mark=r"\."),
    "comma": _NUMBER.format(whole=_GROUPED.format(_GROUP_MARKS["comma"]), mark=","),
}
EITHER_MARK = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# How Excel's accounting format shows zero.
ACCOUNTING_ZERO = rf"^(?:(?:{CURRENCY})\s*-|-\s*(?:{CURRENCY}))$"


def undecorate(cells: pl.Series) -> pl.Series:
    """Remove currency and percent signs, and put any minus sign first."""
    text = (
        pl.when(
            pl.first().str.len_bytes() <= MAX_NUMBER_BYTES,
            ~pl.first().str.contains(r"\p{No}"),  # or the footnote in 1250¹ would become a digit
        )
        .then(pl.first())
        .str.normalize("NFKC")
        .str.strip_chars()
        .str.replace("[\u2212\u2013]", "-")
        .str.replace(ACCOUNTING_ZERO, "0")
        .str.replace_all(rf"\s*(?:{CURRENCY})\s*|\s*%", "")
        .str.replace(r"([0-9][.,])-+$", "${1}")  # 1.250,- is a price with no cents
        .str.replace(r"^\(([0-9.,' ]+)\)$|^([0-9.,' ]+)-$", "-${1}${2}")
    )
    return cells.to_frame().select(text).to_series()


def count_currencies(cells: pl.Series) -> int:
    """Count the currencies that these numbers are in."""
    found = cells.str.strip_chars().str.extract(f"({CURRENCY})").drop_nulls()
    return found.str.replace_all(r"[.\s]", "").n_unique()


def marks_shown(cells: pl.Series) -> dict[DecimalMark, int]:
    """Count the cells that are a number with one decimal mark and not with the other."""
    bare = undecorate(cells.filter(cells.str.contains("[.,]")))
    point, comma = (bare.str.contains(NUMBER[mark]) for mark in NUMBER)
    counts: dict[DecimalMark, int] = {
        "point": int((point & ~comma).sum()),
        "comma": int((comma & ~point).sum()),
    }
    return {mark: count for mark, count in counts.items() if count}


def read_plain(cells: pl.Series, mark: DecimalMark) -> pl.Series:
    """Read the numbers that have no grouping, padding or sign of a unit. This is the fast way."""
    if mark == "comma":
        cells = cells.str.replace_many([".", ","], ["!", "."])
    return cells.cast(pl.Float64, strict=False)


def read_decorated(cells: pl.Series, mark: DecimalMark) -> pl.Series:
    """Read any number, and give null for other text."""
    bare = undecorate(cells)
    digits = bare.str.replace_all(_GROUP_MARKS[mark], "")
    return read_plain(digits, mark).set(~bare.str.contains(NUMBER[mark]).fill_null(False), None)
