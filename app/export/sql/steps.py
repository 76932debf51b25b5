"""A computation as named values in steps, and the query that runs those steps on a table."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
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
    inputs: set[str]
    """The names of the values that it uses."""


class Steps:
    """Named values, in steps that may each use the values of those before."""

    def __init__(self, flavour: Flavour) -> None:
        self._flavour = flavour
        self._values: dict[str, _Value] = {}

    def name(self, subject: str, role: str, sql: str) -> str:
        """Compute a value in the earliest step that can, and return its name in the query."""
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
        steps, clauses = self._steps_for(columns), []
        for name, values in steps.items():
            body = _select(["*", *self._define(values)], source, indent="  ")
            clauses.append(f"{name} AS (\n{body}{self._flavour.step_ending}\n)")
            source = f"{name} AS {ROW}"
        if kept is None:
            kept = ["*"]
            if keyword := self._flavour.star_except:
                working = f",{_INNER_LINE}".join(chain(*steps.values()))
                kept = [f"* {keyword} ({_INNER_LINE}{working}{_VALUE_LINE})"]
        return f"WITH {', '.join(clauses)}\n{_select([*kept, *columns], source)}"

    def _for_one_row(self, columns: list[str]) -> str:
        """A step has at most 1,664 columns in PostgreSQL, so spent values are not passed on."""
        steps, clauses, source = self._steps_for(columns), [], ""
        last_uses = dict.fromkeys(self._inputs(" ".join(columns)), len(steps))
        for step, values in reversed(list(enumerate(steps.values()))):
            last_uses = {name: step for v in values for name in self._values[v].inputs} | last_uses
        passed_until = 0
        for step, (name, values) in enumerate(steps.items()):
            earlier = ["*"] if passed_until > step else []
            body = _select([*earlier, *self._define(values)], source, indent="  ")
            # Materialised, or a value would be computed again wherever it is used.
            clauses.append(f"{name} AS MATERIALIZED (\n{body}\n)")
            source, passed_until = name, max(passed_until, *map(last_uses.__getitem__, values))
        return f"\nWITH {', '.join(clauses)}\n{_select(columns, source)}\n"

    def _steps_for(self, columns: list[str]) -> dict[str, list[str]]:
        """The steps that `columns` need, in order, each with the names of its values."""
        needed = self._inputs(" ".join(columns))
        for name in reversed(self._values):
            if name in needed:
                needed |= self._values[name].inputs
        steps: dict[str, list[str]] = {}
        for name, value in sorted(self._values.items(), key=lambda item: item[1].step):
            if name in needed:
                steps.setdefault(f"{_PREFIX}step_{value.step + 1}", []).append(name)
        return steps

    def _define(self, names: list[str]) -> list[str]:
        return [f"{self._values[name].sql} AS {name}" for name in names]

    def _inputs(self, sql: str) -> set[str]:
        return {name for name in _NAME.findall(sql) if name in self._values}


def _select(columns: list[str], source: str, indent: str = "") -> str:
    listed = f"{indent}SELECT" + ",".join(_VALUE_LINE + column for column in columns)
    return f"{listed}\n{indent}FROM {source}" if source else listed
