"""A computation as named values in steps, and the query that runs those steps on a table."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from app.export.sql.dialects import Flavour

ROW = "applicant"
"""The name of the table within the query."""

_PREFIX = "_firth_"
_NAME = re.compile(rf"{_PREFIX}\w+")
# PostgreSQL cuts a name at 63 bytes.
_LABEL_LENGTH = 48
# Every value stands at the same depth, so text that holds a line break is never indented.
_VALUE_LINE = "\n    "
_INNER_LINE = _VALUE_LINE + "  "


def case(subject: str, branches: Iterable[tuple[str, str]], default: str = "NULL") -> str:
    """A CASE with one branch on each line. With a blank subject, the branches are conditions."""
    lines = [f"WHEN {when} THEN {then}" for when, then in branches]
    if not lines:
        return default
    if default != "NULL":
        lines.append(f"ELSE {default}")
    return _INNER_LINE.join([f"CASE {subject}".rstrip(), *lines]) + _VALUE_LINE + "END"


def one_per_line(operator: str, terms: Iterable[str]) -> str:
    return f"{_INNER_LINE}{operator} ".join(terms)


class _Value(NamedTuple):
    sql: str
    step: int
    inputs: frozenset[str]
    """The values that it uses, directly or through others."""


class Steps:
    """Named values, in steps that may each use the values of those before."""

    def __init__(self, flavour: Flavour) -> None:
        self._flavour = flavour
        self._values: dict[str, _Value] = {}

    def name(self, subject: str, role: str, sql: str) -> str:
        """Compute a value in the earliest step that can, and return a name such as `income_bin`."""
        words = re.findall("[a-z0-9]+", f"{subject[:_LABEL_LENGTH]} {role}".lower())
        name = _PREFIX + "_".join(words)[-_LABEL_LENGTH:]
        while name in self._values:
            name = f"{_PREFIX}{len(self._values)}_{name.removeprefix(_PREFIX)}"
        inputs = self._inputs(sql)
        step = max((self._values[other].step for other in inputs), default=-1) + 1
        self._values[name] = _Value(sql, step, inputs)
        return name

    def select(self, table: str, keep: list[str] | None, results: Mapping[str, str]) -> str:
        """The query for the columns in `keep`, or for all of the table's, and then `results`."""
        source = f"{table} AS {ROW}"
        kept = [f"{ROW}.*"] if keep is None else [f"{ROW}.{name}" for name in keep]
        if self._flavour.layout == "chain":
            return self._chain(source, kept if keep is not None else None, results)
        # The steps are a subquery for each row, which hides their columns. SQLite's subqueries
        # give one column each.
        if self._flavour.layout == "subquery":
            columns = [f"({self._for_one_row([sql])}) AS {name}" for name, sql in results.items()]
            return _select([*kept, *columns], source)
        scores = self._for_one_row([f"{sql} AS {name}" for name, sql in results.items()])
        return _select([*kept, "score.*"], f"{source}\nCROSS JOIN LATERAL ({scores}) AS score")

    def _chain(self, source: str, kept: list[str] | None, results: Mapping[str, str]) -> str:
        """Each step adds its columns to those of the table."""
        columns = [f"{sql} AS {name}" for name, sql in results.items()]
        if kept is None:
            kept = ["*"]
            if keyword := self._flavour.star_except:
                working = ("," + _INNER_LINE).join(self._needed(columns))
                kept = [f"* {keyword} ({_INNER_LINE}{working}{_VALUE_LINE})"]
        steps, last = self._write_steps(columns, source, "AS", f" AS {ROW}")
        return steps + _select([*kept, *columns], last)

    def _for_one_row(self, columns: list[str]) -> str:
        # Materialised, or a value would be computed again wherever it is used.
        steps, last = self._write_steps(columns, "", "AS MATERIALIZED", "")
        return f"\n{steps}{_select(columns, last)}\n"

    def _write_steps(
        self, columns: list[str], source: str, keyword: str, alias: str
    ) -> tuple[str, str]:
        """The WITH clause of the values that `columns` need, and the name of its last step."""
        by_step: dict[int, list[str]] = {}
        for name in self._needed(columns):
            sql, step, _ = self._values[name]
            by_step.setdefault(step, []).append(f"{sql} AS {name}")
        clauses = []
        for step, values in sorted(by_step.items()):
            name = f"{_PREFIX}step_{step + 1}"
            body = _select(["*", *values] if source else values, source, indent="  ")
            clauses.append(f"{name} {keyword} (\n{body}{self._flavour.step_ending}\n)")
            source = name + alias
        return f"WITH {', '.join(clauses)}\n" if clauses else "", source

    def _inputs(self, sql: str) -> frozenset[str]:
        direct = [name for name in _NAME.findall(sql) if name in self._values]
        return frozenset(direct).union(*(self._values[name].inputs for name in set(direct)))

    def _needed(self, columns: list[str]) -> list[str]:
        needed = self._inputs(" ".join(columns))
        return [name for name in self._values if name in needed]


def _select(columns: list[str], source: str, indent: str = "") -> str:
    listed = f"{indent}SELECT" + ",".join(_VALUE_LINE + column for column in columns)
    return f"{listed}\n{indent}FROM {source}" if source else listed
