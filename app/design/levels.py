"""When two spellings are the same level, and what levels are called."""

import re
from collections.abc import Sequence
from itertools import pairwise
from unicodedata import normalize

from app.schemas.model import ModelGroup
from app.tables import number_text

MISSING_LEVEL = "(missing)"
OTHER_LEVEL = "(other)"
PADDING = " \t\r\n\u00a0\u202f\u3000"
TRUTH_NUMBERS = {"true": "1", "false": "0"}

# A leading zero makes a code such as 007, not a number.
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*)?")


def fold_case(text: str) -> str:
    """Fold letter by letter, so that SQL can do the same. Turkish İ and ı both become i."""  # noqa: RUF002
    return text.replace("İ", "i").upper().casefold()


def tidy(spelling: str) -> str:
    """Drop the padding and the zeros that end a decimal number, and join accents to letters."""
    text = normalize("NFC", spelling.strip(PADDING))
    if "." in text and NUMBER.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    return text


def level_key(spelling: str) -> str:
    """What all spellings of one level have in common."""
    if spelling.isascii() and "." not in spelling:  # The usual case, which has little to tidy.
        return spelling.strip(PADDING).lower()
    text = tidy(spelling)
    return text.lower() if text.isascii() else normalize("NFC", fold_case(text))


def appearance(key: str) -> str:
    """What two levels share if they differ only in spacing, letter width or a final full stop."""
    return " ".join(normalize("NFKC", key).split()).rstrip(".")


def level_name(spelling: str) -> str:
    """The name of a level, which for true and false must not depend on the kind of file."""
    key = level_key(spelling)
    return key if key in TRUTH_NUMBERS else tidy(spelling)


def level_order(key: str) -> tuple[bool, float, str]:
    """Sort numbers by size, and text after them."""
    return (False, float(key), key) if NUMBER.fullmatch(key) else (True, 0.0, key)


def index_levels(levels: Sequence[str], groups: Sequence[ModelGroup]) -> dict[str, int]:
    """Each level's position by its key, and each group's by the keys of its members too.

    Many databases hold true and false as 1 and 0.
    """
    index = {level_key(level): position for position, level in enumerate(levels)}
    for group in groups:
        index |= dict.fromkeys(map(level_key, group["members"]), index[level_key(group["name"])])
    for truth, number in TRUTH_NUMBERS.items():
        if truth in index:
            index.setdefault(number, index[truth])
    return index


def bin_names(breaks: Sequence[float]) -> list[str]:
    edges = [number_text(edge) for edge in breaks]
    inner = [f"[{low}, {high})" for low, high in pairwise(edges)]
    return [f"<{edges[0]}", *inner, f">={edges[-1]}"]
