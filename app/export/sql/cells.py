"""A feature's cells in SQL, read by the same rules as in `app.design.feature`."""

import math
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import is_normalized, normalize

from sqlglot import exp

from app.design.feature import DOMAIN_FLOORS, UNSEEN, Feature
from app.design.levels import NUMBER, PADDING
from app.export.sql.dialects import FLAVOURS, Flavour, non_ascii_folds
from app.tables import number_text

HELPER_PREFIX = "_firth_"
# SQLite's parser gives up at about thirty nested calls.
_REPLACEMENTS_PER_STEP = 8
# Near zero, 1 + x would round x away.
_LOG1P = """
    CASE WHEN ABS(:value) < 1e-5 THEN :value * (1 - :value * (0.5 - :value / 3))
         ELSE LN(1 + :value)
    END"""
_TRANSFORMS = {"log": "LN(:value)", "log1p": _LOG1P, None: ":value"}


class Steps:
    """Named values, in steps that may each use the values of those before."""

    def __init__(self) -> None:
        self.values: list[list[exp.Expr]] = []
        self._step_of: dict[str, int] = {}

    def name(self, label: str, value: exp.Expr) -> exp.Expr:
        """Compute the value in the earliest step that can, and refer to it."""
        name = f"{HELPER_PREFIX}{label}_{len(self._step_of) + 1}"
        inputs = (column.name for column in value.find_all(exp.Column) if not column.table)
        step = max((self._step_of.get(other, -1) for other in inputs), default=-1) + 1
        if step == len(self.values):
            self.values.append([])
        self.values[step].append(exp.alias_(value, name, copy=False))
        self._step_of[name] = step
        return exp.column(name)


class SqlCells(NamedTuple):
    """Each is NULL for a cell that the service would refuse."""

    amount: exp.Expr | None
    code: exp.Expr | None


def case(
    subject: exp.Expr | None,
    branches: Iterable[tuple[exp.Expr, exp.Expr]],
    default: exp.Expr | None = None,
) -> exp.Expr:
    ifs = [exp.If(this=when, true=then) for when, then in branches]
    if not ifs:
        return default or exp.Null()
    return exp.Case(this=subject and subject.copy(), ifs=ifs, default=default)


class CellReader:
    """Adds the steps that read one column of the table."""

    def __init__(self, feature: Feature, cell: exp.Expr, flavour: Flavour, steps: Steps) -> None:
        self._feature, self._cell, self._flavour, self._steps = feature, cell, flavour, steps

    def read(self) -> SqlCells:
        feature, fill, name = self._feature, self._flavour.fill, self._steps.name
        if feature.type == "categorical":
            return SqlCells(None, name("level", self._level_code()))
        number = name("number", fill(self._flavour.number, cell=self._cell))
        if feature.is_plain:
            return SqlCells(number, None)
        code = name("level", self._number_code(number))
        if feature.type == "binned":
            return SqlCells(None, code)
        amount = fill(
            "CASE WHEN :code = :ordinary THEN :amount WHEN :code >= 0 THEN :fill END",
            code=code,
            ordinary=self._code(feature.amount_code),
            amount=fill(_TRANSFORMS[feature.transform], value=number),
            fill=self._flavour.literal(feature.description.get("fill") or 0.0),
        )
        return SqlCells(name("amount", amount), code)

    def _code(self, code: int) -> exp.Expr:
        code = self._feature.stand_in_code if code == UNSEEN else code
        return exp.Literal.number(code) if code >= 0 else exp.Null()

    def _text(self) -> exp.Expr:
        text = self._flavour.fill(
            self._flavour.text, cell=self._cell, padding=exp.Literal.string(PADDING)
        )
        return self._steps.name("text", self._flavour.fill("COALESCE(:text, '')", text=text))

    def _number_code(self, number: exp.Expr) -> exp.Expr:
        feature, literal = self._feature, self._flavour.literal

        def compare(operator: str, value: float) -> exp.Expr:
            return self._flavour.fill(
                f":number {operator} :value", number=number, value=literal(value)
            )

        branches = [(compare("=", value), code) for value, code in feature.special_codes.items()]
        if feature.description["missing"] == "level":
            branches.append((self._text().eq(""), feature.missing_code))
        if feature.type == "binned":
            breaks = feature.description["breaks"]
            bins = [*(compare("<", edge) for edge in breaks), compare(">=", breaks[-1])]
            branches += zip(bins, feature.bin_codes.tolist(), strict=True)
        elif feature.transform:
            branches.append((compare(">", DOMAIN_FLOORS[feature.transform]), feature.amount_code))
        else:
            branches.append((number.is_(exp.Null()).not_(), feature.amount_code))
        return case(None, [(when, self._code(code)) for when, code in branches])

    def _key(self) -> exp.Expr:
        """The text in one case. Only the letters that could lead to a known level are folded."""
        keys = "\0".join(self._feature.index)
        targets = keys + "\0" + normalize("NFD", keys)
        folds = [(char, folded) for char, folded in non_ascii_folds().items() if folded in targets]
        accented = (char for char in sorted(set(keys)) if not is_normalized("NFD", char))
        folds += [(normalize("NFD", char), char) for char in accented]
        key = self._flavour.fill("LOWER(:text)", text=self._text())
        for count, pair in enumerate(folds):
            if count and count % _REPLACEMENTS_PER_STEP == 0:
                key = self._steps.name("key", key)
            old, new = map(exp.Literal.string, pair)
            key = exp.Replace(this=key, expression=old, replacement=new)
        return self._steps.name("key", key)

    def _level_code(self) -> exp.Expr:
        feature, key, text = self._feature, self._key(), exp.Literal.string
        code = self._code(UNSEEN)
        # 1.50 is the level 1.5, and 1981.0 the level 1981.
        decimals = {
            level if "." in level else f"{level}.": position
            for level, position in feature.index.items()
            if NUMBER.fullmatch(level)
        }
        trimmed = exp.Trim(this=key.copy(), expression=text("0"), position="TRAILING")
        code = case(trimmed, [(text(k), self._code(c)) for k, c in decimals.items()], code)
        known = {"": feature.missing_code, **feature.index}
        code = case(key, [(text(k), self._code(c)) for k, c in known.items()], code)
        return self._match_floats(code) if self._flavour is FLAVOURS["sqlite"] else code

    def _match_floats(self, by_text: exp.Expr) -> exp.Expr:
        """SQLite writes only 15 digits of a float, so floats are matched as numbers."""
        numbers = [
            (self._flavour.literal(float(level)), self._code(position))
            for level, position in self._feature.index.items()
            if _is_number_text(level)
        ]
        if not numbers:
            return by_text
        is_float = self._flavour.fill("TYPEOF(:cell) = 'real'", cell=self._cell)
        return case(None, [(is_float, case(self._cell, numbers, self._code(UNSEEN)))], by_text)


def _is_number_text(level: str) -> bool:
    try:
        return level == number_text(float(level)) and math.isfinite(float(level))
    except ValueError:
        return False
