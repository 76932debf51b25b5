"""Numbers and users' text, as the report shows them."""

import math
import re

ABSENT = "n/a"
MINUS = "\N{MINUS SIGN}"

# Control characters, marks that reorder the text around them, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LARGEST_LOG = 300 * math.log(10)


def printable(text: str) -> str:
    """Spell out the characters that would be invisible or do harm, as in `\\x00`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def number(value: float | None, digits: int = 4) -> str:
    """To so many significant digits."""
    if value is None or math.isnan(value):
        return ABSENT
    text = f"{value + 0.0:#.{digits}g}"
    if "e+" in text and abs(value) < 1e7:
        text = f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0?", r"e\1", text).removesuffix(".").replace("-", MINUS)


def round_number(value: float) -> str:
    """Such as 10,000 or 0.01."""
    return f"{value:,.10g}".replace("-", MINUS)


def odds_ratio(log: float, digits: int = 3) -> str:
    """The exponential, without overflow, and with the digits that tell it from 1."""
    if abs(log) > _LARGEST_LOG:
        return "> 1e300" if log > 0 else f"< 1e{MINUS}300"
    if 1e-7 < abs(log) < 0.01:
        return f"{math.exp(log):.{1 - math.floor(math.log10(abs(log)))}f}"
    return number(math.exp(log), digits)


def formatted(value: float | None, pattern: str) -> str:
    """By a pattern such as `{:.2f}`."""
    return ABSENT if value is None else pattern.format(value).replace("-", MINUS)


def p_value(value: float | None) -> str:
    if value is None:
        return ABSENT
    return "< 0.0001" if value < 0.0001 else f"{value:.4f}"


def percent(share: float) -> str:
    """With enough digits that a rare event does not read as 0%, nor a near certainty as 100%."""
    rarer = min(share, 1 - share)
    if rarer <= 0:
        return f"{share:.0%}"
    if rarer < 1e-6:
        return "< 0.0001%" if share < 0.5 else "> 99.9999%"
    return f"{share:.{max(1, -1 - math.floor(math.log10(rarer)))}%}"
