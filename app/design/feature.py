"""One feature's rule for turning cells into amounts and levels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.levels import MISSING_LEVEL, OTHER_LEVEL, bin_names, index_levels, level_key
from app.schemas.model import ModelFeature
from app.tables import number_text

Floats = NDArray[np.floating[Any]]
Codes = NDArray[np.integer]

# A cell's code is the position of its level, or one of these if it cannot be used.
MISSING, UNSEEN, UNREADABLE, OUTSIDE_DOMAIN, OVERFLOW = -1, -2, -3, -4, -5

TRANSFORMS = {"log": np.log, "log1p": np.log1p}
DOMAIN_FLOORS = {"log": 0.0, "log1p": -1.0}


class Cells(NamedTuple):
    """A column, encoded.

    Only a numeric feature has `amounts`. It has no `codes` if every cell is an ordinary amount.
    """

    amounts: Floats | None
    codes: Codes | None

    def take(self, rows: Codes | slice) -> "Cells":
        amounts, codes = self
        return Cells(
            None if amounts is None else amounts[rows], None if codes is None else codes[rows]
        )


class Feature:
    """A feature of the model document, with its look-ups ready."""

    def __init__(self, description: ModelFeature) -> None:
        self.description = description
        self.name = description["name"]
        self.type = description["type"]
        self.levels = description["levels"]
        self.transform = description.get("transform")
        self.is_plain = self.type == "numeric" and not (
            self.levels or self.transform or description["special_values"]
        )
        self.amount_code = len(self.levels)
        self.code_count = len(self.levels) + (self.type == "numeric")
        groups = description.get("groups") or ()
        self.index = index_levels(self.levels, groups)
        self.spellings = self.levels + [member for group in groups for member in group["members"]]
        """Every level that the feature knows, grouped or not."""
        unseen = description.get("unseen")
        self.missing_code = MISSING
        if description["missing"] == "level":
            fallback = MISSING if unseen is None else UNSEEN
            self.missing_code = self.index.get(MISSING_LEVEL, fallback)
        self.special_codes = {
            value: self.code_of(number_text(value)) for value in description["special_values"]
        }
        if description["breaks"]:
            self._breaks = np.array(description["breaks"])
            bins = bin_names(description["breaks"])
            self.bin_codes = np.array([self.code_of(name) for name in bins], dtype=np.int32)
        self.stand_in_code = UNSEEN if unseen is None else self.code_of(unseen)

    @property
    def training_range(self) -> tuple[float, float]:
        least, greatest = self.description.get("minimum"), self.description.get("maximum")
        return (-np.inf, np.inf) if least is None or greatest is None else (least, greatest)

    @property
    def absence_codes(self) -> set[int]:
        """The levels that hold missing cells or special values."""
        return {code for code in (self.missing_code, *self.special_codes.values()) if code >= 0}

    @property
    def pool_code(self) -> int | None:
        """The level that holds the rare ones."""
        return self.index.get(OTHER_LEVEL)

    def code_of(self, spelling: str) -> int:
        key = level_key(spelling)
        return self.index.get(key, UNSEEN) if key else self.missing_code

    def code_labels(self, positions: Codes, labels: list[str]) -> Codes:
        """Code the cells of a categorical feature, given as positions in `labels` or -1."""
        codes = np.array([*map(self.code_of, labels), self.missing_code], dtype=np.int32)
        return codes.take(positions)

    def code_numbers(self, values: Floats, unreadable: Codes) -> Codes:
        """Code the cells of a numeric or binned feature. Later rules override earlier ones."""
        codes: Codes
        if self.type == "binned":
            codes = self.bin_codes.take(self._breaks.searchsorted(values, side="right"))
        else:
            codes = np.empty(len(values), dtype=np.int32)
            codes.fill(self.amount_code)
        if self.transform:
            codes[values <= DOMAIN_FLOORS[self.transform]] = OUTSIDE_DOMAIN
        for value, code in self.special_codes.items():
            codes[values == value] = code
        codes[np.isnan(values)] = self.missing_code
        if len(unreadable):
            codes[unreadable] = UNREADABLE
        return codes

    def stand_in(self, codes: Codes) -> Codes:
        """Give unseen levels the one that stands in for them, in place, and return their rows."""
        if self.stand_in_code == UNSEEN:
            return np.empty(0, dtype=np.int32)
        rows: Codes = (codes == UNSEEN).nonzero()[0]
        codes[rows] = self.stand_in_code
        return rows

    def cells(self, values: Floats | None, codes: Codes) -> Cells:
        if values is None or self.type != "numeric":
            return Cells(None, codes)
        amounts = np.empty(len(values))
        amounts.fill(self.description.get("fill") or 0.0)
        transform = TRANSFORMS[self.transform] if self.transform else np.positive
        transform(values, out=amounts, where=codes == self.amount_code)
        return Cells(amounts, codes)


def without_special_values(values: Floats, special_values: Iterable[float]) -> Floats:
    """The values that ranges and bins are about. NaN stands for the rest."""
    for special in special_values:
        values = np.where(values == special, np.nan, values)
    return values
