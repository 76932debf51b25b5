"""A feature's cells in SQL, read by the same rules as in `app.design.feature`."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from app.design.feature import DOMAIN_FLOORS, UNREADABLE, UNSEEN, Feature
from app.design.levels import MISSING_LEVEL, NUMBER, OTHER_LEVEL, level_key
from app.export.sql.dialects import Flavour
from app.export.sql.folding import needed_folding, sql_key
from app.export.sql.steps import ROW, Steps, case
from app.tables import number_text
from app.tables.columns import EXACT_INTEGERS
from app.tables.missing import USUAL_MISSING
from app.tables.rules import Rules

_LARGEST_FLOAT = 1.797e308
# SQLite's parser gives up at about thirty nested calls.
_REPLACEMENTS_PER_STEP = 8
_TRANSFORMS = {
    None: "{value}",
    "log": "LN({value})",
    # Near zero, 1 + x would round x away.
    "log1p": (
        "CASE WHEN ABS({value}) < 1e-5 THEN {value} * (1 - {value} * (0.5 - {value} / 3)) "
        "ELSE LN(1 + {value}) END"
    ),
}
# The pairs of words that a database may turn into booleans when it loads a file.
_TRUTH_WORDS = (("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"), ("1", "0"))

# A condition or a value in SQL, and the code of the cells that meet it.
Branch = tuple[str, int]


class SqlCells(NamedTuple):
    """A feature's values in the query. Each is NULL for a cell that the service would refuse."""

    amount: str | None
    level: str | None
    """The name of the cell's level."""
    level_names: list[str]
    """What `level` can be, by code. A number has one more, for its ordinary amounts."""


class CellReader:
    """Adds the steps that read one column of the table."""

    def __init__(self, feature: Feature, rules: Rules, flavour: Flavour, steps: Steps) -> None:
        self._feature, self._rules, self._flavour, self._steps = feature, rules, flavour, steps
        # Qualified, since SQLite reads an unknown bare name as a string.
        self._cell = f"{ROW}.{flavour.name(feature.name)}"
        self._has_decimal_commas = (rules.fitted or {}).get("decimal") == "comma"
        names = list(feature.levels)
        if feature.type == "numeric":
            names.append("(number)")
            while names[-1] in feature.levels:
                names[-1] = f"({names[-1]})"
        self._level_names = [flavour.string(name) for name in names]

    def read(self, largest_amount: float) -> SqlCells:
        """Read the column. An amount beyond `largest_amount` counts as an overflow."""
        feature, names = self._feature, self._level_names
        if feature.type == "categorical":
            return SqlCells(None, self._category(), names)
        if feature.type == "binned":
            return SqlCells(None, self._level([*self._special_numbers(), *self._bins()]), names)

        number, literal = self._number, self._flavour.literal
        if feature.transform:
            floor = DOMAIN_FLOORS[feature.transform]
            is_ordinary = f"{number} > {literal(floor)} AND {number} <= {literal(_LARGEST_FLOAT)}"
        else:
            is_ordinary = f"ABS({number}) <= {literal(largest_amount)}"
        amount = _TRANSFORMS[feature.transform].format(value=number)
        special = list(self._special_numbers())
        if not feature.levels:
            branches = [*((when, "NULL") for when, _ in special), (is_ordinary, amount)]
            return SqlCells(self._name("amount", case("", branches)), None, [])
        level = self._level([*special, (is_ordinary, feature.amount_code)])
        fill = literal(feature.description.get("fill") or 0.0)
        branches = [(f"{level} = {names[-1]}", amount), (f"{level} IS NOT NULL", fill)]
        return SqlCells(self._name("amount", case("", branches)), level, names)

    def _name(self, role: str, sql: str) -> str:
        return self._steps.name(self._feature.name, role, sql)

    def _level(self, branches: Iterable[Branch], default: str = "NULL") -> str:
        names = self._choose("", branches, default)
        return self._name("level", self._flavour.exact.format(text=names))

    def _choose(self, subject: str, branches: Iterable[Branch], default: str) -> str:
        return case(subject, [(when, self._level_name(code)) for when, code in branches], default)

    def _level_name(self, code: int) -> str:
        code = self._feature.stand_in_code if code == UNSEEN else code
        return self._level_names[code] if code >= 0 else "NULL"

    @cached_property
    def _text(self) -> str:
        return self._name("text", f"COALESCE({self._flavour.text.format(cell=self._cell)}, '')")

    @cached_property
    def _number(self) -> str:
        flavour = self._flavour
        number = flavour.number.format(cell=self._cell, text=self._text)
        # After a fit with decimal commas, the text 1.250 may well be over a thousand.
        if self._has_decimal_commas:
            is_text = flavour.is_text.format(cell=self._cell)
            number = f"CASE WHEN NOT ({is_text} AND {self._text} LIKE '%.___') THEN {number} END"
        # A flag that was fitted as 0 and 1 may be a boolean in the database.
        if self._feature.training_range == (0, 1) and flavour.truth_texts != ("1", "0"):
            number = case("", [(self._is_truth(0), "1"), (self._is_truth(1), "0")], number)
        return self._name("number", number)

    def _is_truth(self, position: int) -> str:
        """The condition that the cell is the boolean true (at position 0) or false."""
        is_boolean = self._flavour.is_boolean.format(cell=self._cell)
        return f"{is_boolean} AND {self._text} = '{self._flavour.truth_texts[position]}'"

    def _is_one_of(self, subject: str, values: Iterable[str] | Iterable[float]) -> str:
        flavour = self._flavour
        listed = [flavour.string(v) if isinstance(v, str) else flavour.literal(v) for v in values]
        if len(listed) == 1:
            return f"{subject} = {listed[0]}"
        return f"{subject} IN ({', '.join(listed)})"

    def _special_numbers(self) -> Iterator[Branch]:
        """The cells of a numeric column that are missing or special."""
        feature, rules = self._feature, self._rules
        if numbers := list(filter(math.isfinite, rules.missing_numbers)):
            yield self._is_one_of(self._number, numbers), feature.missing_code
        for value, code in feature.special_codes.items():
            yield self._is_one_of(self._number, [value]), code
        if self._level_name(feature.missing_code) != "NULL":
            # The usual words include the text of a float's NaN.
            words = sorted({"", *USUAL_MISSING, *map(level_key, rules.missing)})
            yield self._is_one_of(self._folded(words), map(sql_key, words)), feature.missing_code

    def _bins(self) -> Iterator[Branch]:
        number, literal = self._number, self._flavour.literal
        yield f"{number} < {literal(-_LARGEST_FLOAT)}", UNREADABLE
        edges = [*self._feature.description["breaks"], _LARGEST_FLOAT]
        for edge, code in zip(edges, self._feature.bin_codes.tolist(), strict=True):
            yield f"{number} < {literal(edge)}", code

    def _category(self) -> str:
        """Try the cell as a float and as text, and else take it to be unseen."""
        feature, flavour, string = self._feature, self._flavour, self._flavour.string
        missing = ["", *sorted(map(level_key, self._rules.missing))]
        codes = feature.index | dict.fromkeys(missing, feature.missing_code)
        key, is_float = self._folded(codes), flavour.is_float.format(cell=self._cell)
        spelling = self._without_zeros(key) if any(map(NUMBER.fullmatch, codes)) else key

        # Each CASE is the ELSE of the next. One list of conditions would be too deep for Trino.
        texts = [(string(sql_key(text)), code) for text, code in codes.items()]
        level = self._choose(spelling, texts, self._level_name(UNSEEN))
        # Floats are matched by value, since databases spell 36 as 36, 36.0 or 3.6E1.
        if floats := [(flavour.literal(float(k)), c) for k, c in codes.items() if _is_float(k)]:
            number = self._name("float", f"CASE WHEN {is_float} THEN {self._number} END")
            level = self._choose(number, floats, level)

        first = list(self._booleans(codes))
        if self._level_name(feature.missing_code) != self._level_name(UNSEEN):
            first.append((f"{is_float} AND {key} = 'nan'", feature.missing_code))
        return self._level(first, level)

    def _without_zeros(self, key: str) -> str:
        """The text 1.50 is the level 1.5, and 1981.0 the level 1981."""
        flavour = self._flavour
        text = f"REPLACE({key}, ',', '.')" if self._has_decimal_commas else key
        trimmed = flavour.trim_end.format(text=text, character="'0'")
        trimmed = flavour.trim_end.format(text=trimmed, character="'.'")
        return self._name("code", case("", [(flavour.is_decimal.format(text=text), trimmed)], key))

    def _booleans(self, codes: dict[str, int]) -> Iterator[Branch]:
        """A column of yes and no may have been loaded as booleans."""
        categories = self._feature.index.keys() - {MISSING_LEVEL, OTHER_LEVEL}
        for words in _TRUTH_WORDS:
            # One word of a pair is enough only if it is the only one: F and M are no booleans.
            if categories >= set(words) or categories < set(words):
                for position, word in enumerate(words):
                    if word in codes and self._flavour.truth_texts[position] not in codes:
                        yield self._is_truth(position), codes[word]
                return

    def _folded(self, keys: Iterable[str]) -> str:
        """The text in lower case, folded as far as is needed to match these keys."""
        flavour, feature = self._flavour, self._feature
        # Where unseen text is scored as another level, a spelling that the query failed to match
        # would get a wrong score instead of NULL.
        is_thorough = feature.type == "categorical" and feature.stand_in_code != UNSEEN
        folding = needed_folding(
            keys, "".join(feature.spellings), flavour.lowers_unicode, is_thorough
        )
        lowered = f"LOWER({self._replaced(self._text, folding.before_lower)})"
        return self._name("key", self._replaced(lowered, folding.after_lower))

    def _replaced(self, text: str, pairs: list[tuple[str, str]]) -> str:
        string = self._flavour.string
        singles = [(old, new) for old, new in pairs if len(old) == len(new) == 1]
        if self._flavour.has_translate and len(singles) > 1:
            olds, news = map("".join, zip(*singles, strict=True))
            text = f"TRANSLATE({text}, {string(olds)}, {string(news)})"
            pairs = [pair for pair in pairs if pair not in singles]
        for count, (old, new) in enumerate(pairs):
            if count and count % _REPLACEMENTS_PER_STEP == 0:
                text = self._name("key", text)
            text = f"REPLACE({text}, {string(old)}, {string(new)})"
        return text


def _is_float(key: str) -> bool:
    """Whether a level names a float that no other level could name."""
    try:
        return key == number_text(float(key)) and abs(float(key)) < EXACT_INTEGERS
    except ValueError:
        return False
