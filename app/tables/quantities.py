"""Text that is a measurement, such as 12 kg or XOF 1,250, and so should not become levels."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise
from statistics import median
from typing import NamedTuple
from unicodedata import category

from app.tables.currencies import CURRENCY_WORDS

# A few terms, '36 months' and '60 months', are levels. More than a year's months are a measurement.
MAX_LEVELS_WITH_A_UNIT = 12
# Amounts have more digits than the names of levels do, so fewer of them give a column away.
MAX_AMOUNTS_AS_LEVELS = 4
FEWEST_DIGITS_OF_AN_AMOUNT = 3
# The numbers in codes count up in small steps, as in B101 and B102. Amounts lie further apart.
MAX_STEP_BETWEEN_CODES = 10
# More labels than a feature may have levels tell nothing new.
MAX_LABELS_SEEN = 1000

_NUMBER = r"\d(?:[\d.,'\u2019\s]*\d)?"
AFFIXED_NUMBER = re.compile(rf"(\D{{0,20}})({_NUMBER})(\D{{0,20}})")
MARK_IN_NUMBER = re.compile(r"\d(?:[.,]\d|['\u2019\s]\d{3})")
CURRENCY_PREFIX = re.compile(rf"[^\W\d]{{1,3}}(\.|\.?\s)|(?i:{CURRENCY_WORDS})")
# 'Jan 2020' and 'FY 2020' name vintages.
YEAR = re.compile(r"(19|20)\d\d")
# 'up to 1,000' and '<1.5' name bands, of which a feature has a few.
BAND_PREFIX = re.compile(r"[<>≤≥].*|.{6,}")


class _Affixed(NamedTuple):
    """A label that is one number and the text around it."""

    label: str
    prefix: str
    number: str
    suffix: str


def find_quantity(labels: Iterable[str]) -> str | None:
    """If many of these distinct labels are numbers with letters around them, give one."""
    matches = (AFFIXED_NUMBER.fullmatch(label.strip()) for label in islice(labels, MAX_LABELS_SEEN))
    affixed = [_Affixed(*match.group(0, 1, 2, 3)) for match in matches if match]
    found = _amounts(affixed) or _in_one_unit(affixed) or _scattered(affixed)
    return found[0].label if found else None


def _amounts(labels: list[_Affixed]) -> list[_Affixed]:
    amounts = list(filter(_is_amount, labels))
    return amounts if len(amounts) > MAX_AMOUNTS_AS_LEVELS else []


def _is_amount(label: _Affixed) -> bool:
    """'B101' and 'Branch 12' are names, but 'R 1250', 'KES1250' and 'Gs1.250' are amounts."""
    _, prefix, number, suffix = label
    if not (prefix or suffix) or BAND_PREFIX.fullmatch(prefix):
        return False
    has_currency = CURRENCY_PREFIX.fullmatch(prefix) or "Sc" in map(category, prefix)
    is_long = len(number) >= FEWEST_DIGITS_OF_AN_AMOUNT and not YEAR.fullmatch(number)
    return bool(MARK_IN_NUMBER.search(number) or (has_currency and is_long))


def _in_one_unit(labels: list[_Affixed]) -> list[_Affixed]:
    # A dash after the number makes a date, as in 13-Jan.
    measured = [
        label
        for label in labels
        if label.suffix.strip()[:1] not in ("", "-") and not label.prefix.strip("+-")
    ]
    units = Counter(label.suffix.strip() for label in measured)
    return [label for label in measured if units[label.suffix.strip()] > MAX_LEVELS_WITH_A_UNIT]


def _scattered(labels: list[_Affixed]) -> list[_Affixed]:
    """Many numbers that lie too far apart to be codes, whatever the text or script."""
    # Digits and marks alone are a date, such as 1.2.2020.
    lettered = [one for one in labels if one.prefix or one.suffix or not one.number.isascii()]
    numbers = sorted({float(re.sub(r"\D", "", label.number)) for label in lettered})
    if len(numbers) <= MAX_LEVELS_WITH_A_UNIT:
        return []
    step = median(higher - lower for lower, higher in pairwise(numbers))
    return lettered if step > MAX_STEP_BETWEEN_CODES else []
