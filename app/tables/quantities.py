"""Text that is a measurement, such as 12 kg or XOF 1,250, and so should not become levels."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

# A few terms, '36 months' and '60 months', are levels. More than a year's months are a measurement.
MAX_LEVELS_WITH_A_UNIT = 12
# Amounts have more digits than the names of levels do, so fewer of them give a column away.
MAX_AMOUNTS_AS_LEVELS = 4
# More labels than a feature may have levels tell nothing new.
MAX_LABELS_SEEN = 1000

_NUMBER = r"\d(?:[\d.,'\u2019\s]*\d)?"
AFFIXED_NUMBER = re.compile(rf"\s*(\D{{0,6}}?)({_NUMBER})(\D{{0,20}})")
MARK_IN_NUMBER = re.compile(r"\d(?:[.,]\d|['\u2019\s]\d{3})")
SHORT_PREFIX = re.compile(r"[^\W\d]{1,3}(\.|\.?\s)")


def find_quantity(labels: Iterable[str]) -> str | None:
    """If many of these distinct labels are numbers with letters around them, give one."""
    amounts: list[str] = []
    units: Counter[str] = Counter()
    for match in filter(None, map(AFFIXED_NUMBER.fullmatch, islice(labels, MAX_LABELS_SEEN))):
        prefix, number, unit = match[1], match[2], match[3].strip()
        if not (prefix or unit):
            continue
        # 'B101' and 'Branch 12' are names, but 'R 1250' and 'Rp1.250' are amounts.
        if MARK_IN_NUMBER.search(number) or (len(number) > 2 and SHORT_PREFIX.fullmatch(prefix)):
            amounts.append(match[0])
            if len(amounts) > MAX_AMOUNTS_AS_LEVELS:
                return amounts[0]
        # A dash makes a date, as in 13-Jan.
        if unit[:1] not in ("", "-") and not prefix.strip("+-"):
            units[unit] += 1
            if units[unit] > MAX_LEVELS_WITH_A_UNIT:
                return match[0]
    return None
