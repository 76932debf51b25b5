"""What SQL's LOWER lacks to match a feature's levels as `app.design.levels.level_key` does."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple
from unicodedata import is_normalized, normalize

from app.design.levels import fold_case

# Databases know different versions of Unicode, so only the common Latin, Greek and Cyrillic letters
# are left to LOWER. Sigma is not one, since some lower it to its final form at the end of a word.
_COMMON_CAPITAL = re.compile(r"[\u00c0-\u017f\u0386-\u03a1\u03a4-\u03ab\u0400-\u042f]")


class Folding(NamedTuple):
    """Pairs of old and new text."""

    before_lower: list[tuple[str, str]]
    """Letters that LOWER would leave alone, or that databases lower in different ways."""
    after_lower: list[tuple[str, str]]
    """Letters whose accent is a character of its own."""


def sql_key(key: str) -> str:
    """A level's key as the query spells it. Cherokee folds to capitals, which LOWER would undo."""
    return key.lower()


def needed_folding(
    keys: Iterable[str], spellings: str, lowers_unicode: bool, is_thorough: bool
) -> Folding:
    """The replacements that could lead a cell to one of these keys, and no others.

    Ligatures and other typographic forms of ASCII letters are left out, unless they are in
    the levels' own `spellings` or the folding `is_thorough`.
    """
    composed = "\0".join(map(sql_key, keys))
    targets = composed + "\0" + normalize("NFD", composed)
    letters = [
        (letter, folded)
        for letter, folded in _folds().items()
        if folded in targets
        and (is_thorough or letter in spellings or not _is_typographic(letter))
        and not (lowers_unicode and _is_lowered_everywhere(letter, folded))
    ]
    accented = [letter for letter in sorted(set(composed)) if not is_normalized("NFD", letter)]
    return Folding(letters, [(normalize("NFD", letter), letter) for letter in accented])


def _is_typographic(letter: str) -> bool:
    return normalize("NFKC", letter).isascii() and fold_case(letter).isascii()


def _is_lowered_everywhere(letter: str, folded: str) -> bool:
    return letter.lower() == folded and _COMMON_CAPITAL.fullmatch(letter) is not None


@cache
def _folds() -> dict[str, str]:
    """Each letter beyond ASCII that folding changes, with its folded form."""
    # No letter beyond the first two planes of Unicode has a case.
    letters = map(chr, range(0x80, 0x20000))
    return {old: new for old in letters if (new := sql_key(fold_case(old))) != old}
