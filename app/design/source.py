"""A feature's column as the table holds it, before the fit has settled its levels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Codes, Floats
from app.design.levels import level_key, level_order
from app.design.roles import FeatureType, check_encoding, declared_type
from app.design.wording import quoted
from app.errors import TooLargeError
from app.limits import Limits
from app.schemas.fit_request import Encoding
from app.tables import Table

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


def merge_spellings(positions: Codes, spellings: list[str]) -> Labels:
    spelling_keys = [level_key(spelling) for spelling in spellings]
    keys = sorted(set(spelling_keys) - {""}, key=level_order)
    index = {key: position for position, key in enumerate(keys)}
    key_positions = np.array([index.get(key, -1) for key in [*spelling_keys, ""]], dtype=np.int32)
    return Labels(positions, spellings, keys, key_positions)


def read_source(table: Table, name: str, encoding: Encoding | None, limits: Limits) -> Source:
    feature_type: FeatureType
    if encoding is None:
        encoding, feature_type = _DEFAULT_ENCODING, table.kind(name)
    else:
        feature_type = declared_type(encoding) or table.kind(name)
        check_encoding(name, encoding, feature_type)

    if feature_type != "categorical":
        values, unreadable = table.numbers(name)
        if len(unreadable):
            raise table.unreadable_error(name)
        return Source(name, feature_type, encoding, values)

    positions, spellings = table.levels(name, known=encoding.levels)
    level_count = len(encoding.levels or spellings)
    if level_count > limits.max_levels:
        raise TooLargeError(
            "too_many_levels",
            f"{quoted(name)} has {level_count:,} distinct values, and a feature may have "
            f"{limits.max_levels:,}. If it is an id, take it out of `features`. Otherwise list "
            "the common values in its encoding.levels, and pool the rest with encoding.unseen.",
            columns=[name],
        )
    return Source(name, feature_type, encoding, merge_spellings(positions, spellings))
