"""The service's messages and the user's names, as markup for a reader who writes no code."""

import re
from collections.abc import Callable, Iterable

from markupsafe import Markup, escape

from app.errors import shorten
from app.report.text import printable

# What the form calls each request field that a warning can name, and each value that it can advise.
FIELD_LABELS = {
    "calibration": "Calibration",
    "calibration.method": "Calibration",
    "cluster": "Rows that belong together",
    "encoding.bins": "Number of bins",
    "encoding.breaks": "Cut at",
    "encoding.groups": "Groups of levels",
    "encoding.min_trials": "Fewest loans in a level",
    "encoding.missing": "Missing cells",
    "encoding.reference": "Reference level",
    "encoding.special_values": "Codes that are not amounts",
    "encoding.transform": "Transform",
    "encoding.type": "Read as",
    "encoding.unseen": "Score a new level as",
    "features": "Features",
    "file.missing": "Words for a missing cell",
    "inference": "Limits and tests",
    "outcome.event_is": "For the lender, the event is",
    "validation": "Cross-validation",
    "validation.folds": "Folds",
    "weights": "Weights",
    "weights_are": "The weights are",
}
VALUE_LABELS = {
    "flac": "FLAC",
    "flic": "FLIC",
    "frequencies": "Counts of equal rows",
    "level": "Keep, as a level",
    "profile": "Profile likelihood",
    "sampling": "Sampling weights",
    "wald": "Wald",
}


class Prose:
    """Sets text in which the given names, of columns and levels, may stand.

    A name is never taken for markup. It is also isolated from its sentence, so that one written
    right to left does not reorder the words and numbers around it.
    """

    def __init__(self, names: Iterable[str]) -> None:
        delicate = {name for name in names if not name.isascii() or "`" in name or '"' in name}
        isolated = {
            spelling: Markup("<bdi>{}</bdi>").format(printable(spelling))
            for name in delicate
            for spelling in (name, shorten(name))
        }
        fields = {
            f"`{field}`": Markup('<span class="field" title="{}">“{}”</span>').format(field, label)
            for field, label in FIELD_LABELS.items()
        }
        values = {f'"{value}"': escape(f"“{label}”") for value, label in VALUE_LABELS.items()}
        self._names = _Replacer(isolated, printable)
        self._messages = _Replacer(fields | values | isolated, _with_code)

    def name(self, text: str) -> Markup:
        """A name, or text made of names, such as a coefficient's."""
        return self._names(text)

    def message(self, text: str) -> Markup:
        """A warning, whose request fields are given the form's labels."""
        return self._messages(text)


def _with_code(text: str) -> Markup:
    """A field that the form lacks is met only by callers of the API, and keeps its name."""
    return Markup(re.sub(r"`([a-z_.]+)`", r"<code>\1</code>", str(escape(printable(text)))))


class _Replacer:
    """Puts markup in place of some parts of a text, the longest first, and escapes the rest."""

    def __init__(self, markups: dict[str, Markup], set_rest: Callable[[str], str]) -> None:
        self._markups, self._set_rest = markups, set_rest
        parts = "|".join(map(re.escape, sorted(markups, key=len, reverse=True)))
        self._pattern = re.compile(f"({parts or '(?!)'})")

    def __call__(self, text: str) -> Markup:
        pieces = self._pattern.split(text)
        return Markup().join(self._markups.get(piece) or self._set_rest(piece) for piece in pieces)
