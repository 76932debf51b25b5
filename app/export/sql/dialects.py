"""The few expressions that differ between databases, and the way to fill them in."""

from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

from app.design.levels import PADDING, fold_case
from app.schemas.export import Dialect

LARGEST = "1.797e308"
_NUMBER_TEXT = r"^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?\s*$"
_PADDING_POINTS = ", ".join(str(ord(character)) for character in PADDING)
_PADDING_ESCAPES = "".join(f"\\{ord(character):04x}" for character in PADDING)


@dataclass(frozen=True)
class Flavour:
    """Templates of SQL, in which `:cell` and the like stand for expressions."""

    written_in: str = ""
    text: str = "TRIM(CAST(:cell AS TEXT), :padding)"
    """A cell as text without padding, in a collation that compares code points."""
    number: str = (
        f"CASE WHEN ABS(CAST(:cell AS DOUBLE)) <= {LARGEST} THEN CAST(:cell AS DOUBLE) END"
    )
    """A cell as a finite number, or NULL."""
    double: str = ":value"
    """A result of the arithmetic on such numbers, as a float."""
    float_suffix: str = "e0"
    """What makes a literal a float rather than a decimal of limited size."""
    is_correlated: bool = False
    """Whether the steps can be a subquery for each row, which hides their columns."""
    has_star_except: bool = False

    def fill(self, template: str, **values: exp.Expr) -> exp.Expr:
        return _parse(template, self.written_in).transform(
            lambda node: values[node.name].copy() if isinstance(node, exp.Placeholder) else node
        )

    def literal(self, value: float) -> exp.Expr:
        text = repr(abs(value))
        number = exp.Literal(
            this=text if "e" in text else text + self.float_suffix, is_string=False
        )
        return exp.Neg(this=number) if value < 0 else number


@cache
def _parse(template: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(template, read=dialect)


_WAREHOUSE = Flavour(has_star_except=True)
FLAVOURS: dict[Dialect, Flavour] = {
    # Any column can hold text, which a cast would turn into 0.
    "sqlite": Flavour(
        written_in="sqlite",
        text=f"TRIM(CAST(:cell AS TEXT), CHAR({_PADDING_POINTS}))",
        number=(
            "CASE WHEN (TYPEOF(:cell) = 'integer' OR CAST(:cell AS REAL) = :cell) "
            f"AND ABS(CAST(:cell AS REAL)) <= {LARGEST} THEN CAST(:cell AS REAL) END"
        ),
        float_suffix="",
        is_correlated=True,
    ),
    # A float that overflows or underflows stops the whole query, and a decimal does neither.
    # The way through text keeps every digit, and shuts out NaN and infinity.
    "postgres": Flavour(
        written_in="postgres",
        text=f"""TRIM(CAST(:cell AS TEXT) COLLATE "C", U&'{_PADDING_ESCAPES}')""",
        number=(
            f"CASE WHEN CAST(:cell AS TEXT) ~ '{_NUMBER_TEXT}' "
            "THEN CAST(CAST(:cell AS TEXT) AS DECIMAL) END"
        ),
        double="CAST(ROUND(:value, 20) AS DOUBLE PRECISION)",
        float_suffix="",
        is_correlated=True,
    ),
    "mysql": Flavour(
        written_in="mysql",
        text=(
            "REGEXP_REPLACE(CAST(:cell AS CHAR) COLLATE utf8mb4_bin, "
            "CONCAT('^[', :padding, ']+|[', :padding, ']+$'), '')"
        ),
    ),
    "duckdb": _WAREHOUSE,
    "bigquery": _WAREHOUSE,
    "snowflake": _WAREHOUSE,
    "databricks": _WAREHOUSE,
    "trino": Flavour(),
}


@cache
def non_ascii_folds() -> dict[str, str]:
    """Each character whose case SQL's LOWER may fail to fold, with its folded form."""
    # No letter beyond the first two planes of Unicode has a case.
    characters = map(chr, range(0x80, 0x20000))
    return {char: folded for char in characters if (folded := fold_case(char)) != char}
