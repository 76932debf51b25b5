"""Number formats that show a stored 0.089 as 8.9%."""

import re

# By column, the rows of its percentages. Both are counted from 0.
PercentCells = dict[int, list[int]]

LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].')


def is_percent_format(code: str) -> bool:
    """A quoted percent sign is only shown. A bare one also multiplies the number by 100."""
    return "%" in LITERAL_TEXT.sub("", code)
