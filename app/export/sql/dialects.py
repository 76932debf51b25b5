"""The few expressions that differ between databases, and how each one quotes text."""

from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from app.design.levels import PADDING
from app.errors import InvalidError
from app.schemas.export import Dialect
from app.wording import quoted

# Casts accept more than this, such as 1_000, 1d or inf, and MySQL turns any text into 0.
_NUMBER = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{{1,3}})?$'"

# A number with a point. A leading zero would make it a code, as in 01.10.
_DECIMAL = "'^-?(0|[1-9][0-9]*)[.][0-9]*$'"


def _padding(escape: str, separator: str = "") -> str:
    """The padding characters by their code points, since an editor might change the real ones."""
    return separator.join(escape.format(ord(character)) for character in PADDING)


_BACKSLASH_U_PADDING = "'" + _padding("\\u{:04x}") + "'"
_STANDARD_PADDING = "U&'" + _padding("\\{:04x}") + "'"


@dataclass(frozen=True)
class Flavour:
    """One database's SQL. In the templates, `{cell}` and the like stand for expressions."""

    dialect: Dialect
    text: str
    """A cell as text without padding, in a collation that compares code points."""
    number: str
    """A cell as a number, or NULL. It is read from its `text`, in which a single-precision 13.99
    is still 13.99; cast directly, it would be 13.98999977 and fall below a break at 13.99."""
    is_decimal: str
    """Whether some text is a number with a point, whose last zeros do not count."""
    is_text: str
    """This and the next two ask about a cell's type."""
    is_float: str
    is_boolean: str
    truth_texts: tuple[str, str] = ("true", "false")
    """The `text` of the two booleans."""
    exact: str = "{text}"
    """Text from the query itself, in a collation that compares code points."""
    trim_end: str = "RTRIM({text}, {character})"
    lowers_unicode: bool = True
    """Whether LOWER knows more letters than those of ASCII."""
    has_translate: bool = True
    float_suffix: str = "e0"
    """What makes a literal a float rather than a decimal of limited size."""
    float_cast: str = "{digits}"
    """The same, where an exponent is not enough."""
    double: str = "{value}"
    """A result of arithmetic on numbers, as a float."""
    round: str = (
        "CASE WHEN {value} - FLOOR({value}) = 0.5 THEN 2 * ROUND({value} / 2) "
        "ELSE ROUND({value}) END"
    )
    """The nearest whole number. As in the service, a half goes to the even one."""
    integer: str = "INTEGER"
    layout: Literal["chain", "lateral", "subquery"] = "chain"
    """How the steps of the computation are joined to the table: see `steps.py`."""
    star_except: str | None = None
    """The keyword that leaves columns out of `*`."""
    step_ending: str = ""

    def literal(self, value: float) -> str:
        text = repr(float(value) + 0.0)
        return self.float_cast.format(digits=text if "e" in text else text + self.float_suffix)

    def string(self, text: str) -> str:
        sql = exp.Literal.string(_without_nul(text)).sql(self.dialect)
        # Spark replaces ${x} with a setting before it parses the query, even inside quotes.
        return sql.replace("${", "\\u0024{") if self.dialect == "databricks" else sql

    def name(self, text: str) -> str:
        if self.dialect == "databricks" and "${" in text:
            detail = f"Spark would read a part of the name {quoted(text)} as a variable. Rename it."
            raise InvalidError("not_exportable", detail)
        if self.dialect == "bigquery":
            # Its names take the escapes of its strings, and a doubled backtick is not one of them.
            return "`" + self.string(text)[1:-1].replace("`", "\\`") + "`"
        return exp.Identifier(this=_without_nul(text), quoted=True).sql(self.dialect)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InvalidError(
            "not_exportable", "A name or level holds a NUL character, which SQL cannot. Rename it."
        )
    return text


_SQLITE = Flavour(
    "sqlite",
    text=f"TRIM(CAST({{cell}} AS TEXT), CHAR({_padding('{}', ', ')}))",
    # Its text has only 15 digits, and it has no single precision. A cast turns any text into a
    # number, but the comparison does so only if the text is one.
    number=(
        "CASE WHEN TYPEOF({cell}) = 'real' THEN {cell} "
        "WHEN TYPEOF({cell}) = 'integer' OR CAST({text} AS REAL) = {text} "
        "THEN CAST({text} AS REAL) END"
    ),
    is_decimal=(
        "{text} GLOB '*.*' AND {text} NOT GLOB '*e*' AND CAST({text} AS REAL) = {text} "
        "AND (LTRIM({text}, '-') GLOB '[1-9]*' OR LTRIM({text}, '-') GLOB '0.*')"
    ),
    is_text="TYPEOF({cell}) = 'text'",
    is_float="TYPEOF({cell}) = 'real'",
    is_boolean="TYPEOF({cell}) = 'integer'",
    truth_texts=("1", "0"),
    lowers_unicode=False,
    has_translate=False,
    float_suffix="",
    layout="subquery",
)
# It computes in decimals, because a float that underflows would stop the whole query.
_POSTGRES = Flavour(
    "postgres",
    text=f'TRIM(CAST({{cell}} AS TEXT) COLLATE "C", {_STANDARD_PADDING})',
    number=f"CASE WHEN {{text}} ~ {_NUMBER} THEN CAST({{text}} AS NUMERIC) END",
    is_decimal=f"{{text}} ~ {_DECIMAL}",
    is_text="CAST(PG_TYPEOF({cell}) AS TEXT) IN ('text', 'character varying', 'character')",
    is_float="CAST(PG_TYPEOF({cell}) AS TEXT) IN ('real', 'double precision', 'numeric')",
    is_boolean="CAST(PG_TYPEOF({cell}) AS TEXT) = 'boolean'",
    lowers_unicode=False,
    float_suffix="",
    double="CAST(ROUND({value}, 20) AS DOUBLE PRECISION)",
    layout="lateral",
)
_DUCKDB = Flavour(
    "duckdb",
    text=f'TRIM(CAST({{cell}} AS TEXT) COLLATE "binary", {_padding("CHR({})", " || ")})',
    number=f"CASE WHEN {{text}} ~ {_NUMBER} THEN TRY_CAST({{text}} AS DOUBLE) END",
    is_decimal=f"{{text}} ~ {_DECIMAL}",
    is_text="TYPEOF({cell}) = 'VARCHAR'",
    is_float="TYPEOF({cell}) IN ('FLOAT', 'DOUBLE')",
    is_boolean="TYPEOF({cell}) = 'BOOLEAN'",
    round="ROUND_EVEN({value}, 0)",
    star_except="EXCLUDE",
)
_MYSQL_PADDING = "[" + _padding("\\\\u{:04x}") + "]+"
_MYSQL_SEVEN_DIGITS = "ROUND({cell}, 6 - FLOOR(LOG10(ABS({cell}))))"
_MYSQL = Flavour(
    "mysql",
    text=(
        "REGEXP_REPLACE(CAST({cell} AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_bin, "
        f"'^{_MYSQL_PADDING}|{_MYSQL_PADDING}$', '')"
    ),
    # The text of a single-precision number has six digits, but the number can hold seven.
    number=(
        f"CASE WHEN NOT REGEXP_LIKE({{text}}, {_NUMBER}) THEN NULL "
        "WHEN COLLATION({cell}) <> 'binary' OR CAST({text} AS DOUBLE) = {cell} "
        "OR CAST({text} AS FLOAT) = {cell} THEN CAST({text} AS DOUBLE) "
        f"WHEN CAST({_MYSQL_SEVEN_DIGITS} AS FLOAT) = {{cell}} THEN {_MYSQL_SEVEN_DIGITS} "
        "ELSE CAST({cell} AS DOUBLE) END"
    ),
    is_decimal=f"REGEXP_LIKE({{text}}, {_DECIMAL})",
    # It cannot name a column's type, but numbers have the binary collation.
    is_text="COLLATION({cell}) <> 'binary'",
    is_float="COLLATION({cell}) = 'binary'",
    is_boolean="COLLATION({cell}) = 'binary'",
    truth_texts=("1", "0"),
    exact="CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin",
    trim_end="TRIM(TRAILING {character} FROM {text})",
    has_translate=False,
    round="ROUND({value})",
    integer="SIGNED",
    # Without a limit it merges the steps, and computes each value again wherever it is used.
    step_ending="\n  LIMIT 18446744073709551615",
)
_BIGQUERY = Flavour(
    "bigquery",
    text=f"TRIM(COLLATE(CAST({{cell}} AS STRING), ''), {_BACKSLASH_U_PADDING})",
    number=f"IF(REGEXP_CONTAINS({{text}}, {_NUMBER}), SAFE_CAST({{text}} AS FLOAT64), NULL)",
    is_decimal=f"REGEXP_CONTAINS({{text}}, {_DECIMAL})",
    is_text="TYPEOF({cell}) = 'STRING'",
    is_float="TYPEOF({cell}) = 'FLOAT64'",
    is_boolean="TYPEOF({cell}) = 'BOOL'",
    integer="INT64",
    star_except="EXCEPT",
)
_SNOWFLAKE = Flavour(
    "snowflake",
    text=f"TRIM(COLLATE(CAST({{cell}} AS VARCHAR), ''), {_BACKSLASH_U_PADDING})",
    # The text of a float loses digits, and it has no single precision.
    number=(
        f"IFF(REGEXP_LIKE({{text}}, {_NUMBER}), "
        "COALESCE(AS_DOUBLE(TO_VARIANT({cell})), TRY_TO_DOUBLE({text})), NULL)"
    ),
    is_decimal=f"REGEXP_LIKE({{text}}, {_DECIMAL})",
    is_text="IS_VARCHAR(TO_VARIANT({cell}))",
    is_float="IS_DOUBLE(TO_VARIANT({cell}))",
    is_boolean="IS_BOOLEAN(TO_VARIANT({cell}))",
    float_suffix="",
    float_cast="'{digits}'::FLOAT",
    star_except="EXCLUDE",
)
_DATABRICKS = Flavour(
    "databricks",
    text=f"BTRIM(CAST({{cell}} AS STRING), {_BACKSLASH_U_PADDING})",
    number=f"CASE WHEN {{text}} RLIKE {_NUMBER} THEN TRY_CAST({{text}} AS DOUBLE) END",
    is_decimal=f"{{text}} RLIKE {_DECIMAL}",
    is_text="TYPEOF({cell}) LIKE 'string%'",
    is_float="TYPEOF({cell}) IN ('float', 'double')",
    is_boolean="TYPEOF({cell}) = 'boolean'",
    trim_end="TRIM(TRAILING {character} FROM {text})",
    round="BROUND({value})",
    star_except="EXCEPT",
)
_TRINO = Flavour(
    "trino",
    # A cast to text would drop the eighth digit of a single-precision number.
    text=f"IF({{cell}} IS NOT NULL, TRIM(BOTH {_STANDARD_PADDING} FROM FORMAT('%s', {{cell}})))",
    number=f"CASE WHEN REGEXP_LIKE({{text}}, {_NUMBER}) THEN TRY_CAST({{text}} AS DOUBLE) END",
    is_decimal=f"REGEXP_LIKE({{text}}, {_DECIMAL})",
    is_text="TYPEOF({cell}) LIKE '%char%'",
    is_float="TYPEOF({cell}) IN ('real', 'double')",
    is_boolean="TYPEOF({cell}) = 'boolean'",
    trim_end="TRIM(TRAILING {character} FROM {text})",
)
FLAVOURS = {
    flavour.dialect: flavour
    for flavour in (
        _SQLITE,
        _POSTGRES,
        _DUCKDB,
        _MYSQL,
        _BIGQUERY,
        _SNOWFLAKE,
        _DATABRICKS,
        _TRINO,
    )
}
