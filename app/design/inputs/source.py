"""A feature's column as the table holds it, before the fit has settled its levels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Codes, Floats
from app.design.inputs.roles import FeatureType, check_encoding, declared_type, pools_levels
from app.design.levels import level_key, level_order
from app.errors import TooLargeError
from app.limits import Limits
from app.schemas.fit_request import MAX_LISTED_LEVELS, Encoding
from app.tables import Table
from app.wording import quoted

_DEFAULT_ENCODING = Encoding()


class Labels(NamedTuple):
    """A categorical column."""

    positions: Codes
    """Each cell's place in `spellings`, or -1 if it is missing."""
    spellings: list[str]
    keys: list[str]
    """The key of each level, in order."""
    key_positions: Codes
    """Each spelling's place in `keys`, or -1 if it is blank; then -1 again, for a missing cell."""

    def codes(self) -> Codes:
        """Each cell's place in `keys`, or -1."""
        return self.key_positions[self.positions]


class Source(NamedTuple):
    name: str
    type: FeatureType
    encoding: Encoding
    cells: Floats | Labels

    def missing(self) -> NDArray[np.bool_]:
        return self.cells.codes() < 0 if isinstance(self.cells, Labels) else np.isnan(self.cells)

    @property
    def numbers(self) -> Floats | None:
        return None if isinstance(self.cells, Labels) else self.cells

    def take(self, rows: Codes) -> "Source":
        if isinstance(self.cells, Labels):
            return self._replace(cells=self.cells._replace(positions=self.cells.positions[rows]))
        return self._replace(cells=self.cells[rows])


def merge_spellings(
    positions: Codes, spellings: list[str], order: Callable[[str], Any] | None = level_order
) -> Labels:
    spelling_keys = [level_key(spelling) for spelling in spellings]
    keys = sorted(set(spelling_keys) - {""}, key=order)
    index = {key: position for position, key in enumerate(keys)}
    key_positions = np.array([index.get(key, -1) for key in [*spelling_keys, ""]], dtype=np.int32)
    return Labels(positions, spellings, keys, key_positions)


def read_source(table: Table, name: str, encoding: Encoding | None, limits: Limits) -> Source:
    feature_type: FeatureType
    if encoding is None:
        encoding, feature_type = _DEFAULT_ENCODING, table.kind(name)
    else:
        feature_type = declared_type(encoding) or table.kind(name)
        encoding = check_encoding(name, encoding, feature_type)

    if feature_type != "categorical":
        values, unreadable = table.numbers(name)
        if len(unreadable):
            raise table.unreadable_error(name)
        return Source(name, feature_type, encoding, values)

    positions, spellings = table.levels(name, known=encoding.levels)
    count = len(encoding.levels or spellings)
    if count > limits.max_levels and not encoding.levels:
        count = len(set(map(level_key, spellings)) - {""})  # Spellings may merge into fewer levels.
    check_level_count(name, count, _most_before_pooling(encoding, limits))
    return Source(name, feature_type, encoding, merge_spellings(positions, spellings))


def _most_before_pooling(encoding: Encoding, limits: Limits) -> int:
    """The model document lists the levels that were pooled, so their number has a limit too."""
    if pools_levels(encoding):
        return max(limits.max_levels, MAX_LISTED_LEVELS)
    return limits.max_levels


def check_level_count(name: str, count: int, most: int) -> None:
    if count > most:
        raise TooLargeError(
            "too_many_levels",
            f"{quoted(name)} has {count:,} levels, where the limit is {most:,}. If it is an id, "
            "take it out of `features`. Otherwise pool rare levels with a higher "
            f"`encoding.min_trials`, which takes up to {MAX_LISTED_LEVELS:,}, or list the common "
            "ones in `encoding.levels`.",
            columns=[name],
        )
