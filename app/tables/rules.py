"""The settings that give a column's cells their values: the request's, and a model's."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from app.limits import Limits
from app.schemas.table import NO_FILE_OPTIONS, ColumnReading, DecimalMark, FileOptions, PercentUnit


def word_key(text: str) -> str:
    """Give the form in which a cell is compared with the words for a missing cell."""
    return text.strip().lower()


def _numbers_among(words: Iterable[str]) -> tuple[float, ...]:
    numbers = []
    for word in words:
        with suppress(ValueError):
            numbers.append(float(word))
    return tuple(numbers)


class Rules(NamedTuple):
    """How to read one column."""

    options: FileOptions
    limits: Limits
    fitted: ColumnReading | None = None
    """How a model's fit read the column. None while fitting, and for a version 1 model."""
    missing: frozenset[str] = frozenset()
    """The words that the request or the model names as missing cells."""
    missing_numbers: tuple[float, ...] = ()
    """Those of the words that are numbers, such as -999."""

    @classmethod
    def of(
        cls, options: FileOptions, limits: Limits, fitted: ColumnReading | None = None
    ) -> "Rules":
        """Join the request's options with what a fit recorded."""
        if not options.missing and not fitted:
            return cls(options, limits, fitted)
        words = [*(options.missing or ()), *((fitted or {}).get("missing") or ())]
        return cls(options, limits, fitted, frozenset(map(word_key, words)), _numbers_among(words))

    @property
    def fitted_decimal(self) -> DecimalMark | None:
        return self.fitted.get("decimal") if self.fitted else None

    @property
    def fitted_percent(self) -> PercentUnit | None:
        return self.fitted.get("percent") if self.fitted else None

    def is_declared_missing(self, label: str) -> bool:
        """Tell whether a label is one of the named words, as -999.0 is if -999 is named."""
        if word_key(label) in self.missing:
            return True
        return "." in label and any(n in self.missing_numbers for n in _numbers_among([label]))

    def declared(self) -> ColumnReading:
        """Start a column's record with what the request declares."""
        reading: ColumnReading = {}
        if self.options is NO_FILE_OPTIONS:
            return reading
        if self.options.decimal:
            reading["decimal"] = self.options.decimal
        if self.options.percent:
            reading["percent"] = self.options.percent
        if self.missing:
            reading["missing"] = sorted(self.missing)
        return reading


NO_RULES = Rules(NO_FILE_OPTIONS, Limits())
