"""Settle a feature's levels, reference and range from the rows that have trials."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.feature import Cells, Codes, Feature, Floats
from app.design.levels import MISSING_LEVEL, appearance, bin_names, level_key, level_name
from app.design.roles import repeated
from app.design.source import Labels, Source
from app.design.wording import listing, names, notice, quoted
from app.errors import InvalidError
from app.schemas.base import Notice
from app.schemas.model import ModelFeature
from app.tables import number_text

_NO_ROWS = np.empty(0, dtype=np.intp)


class Exposure(NamedTuple):
    """How much each row counts. A dropped row has no trials."""

    trials: Floats
    counted: NDArray[np.bool_] | None
    """The rows that have trials; None if all do."""

    def among(self, values: Floats) -> Floats:
        return values if self.counted is None else values[self.counted]

    def by_code(self, codes: Codes, count: int) -> list[float]:
        """The trials of the codes from 0 to `count` - 1."""
        totals = np.bincount(np.maximum(codes + 1, 0), self.trials, minlength=count + 1)
        return totals[1 : count + 1].tolist()  # type: ignore[no-any-return]


def learn_feature(
    source: Source, exposure: Exposure, warnings: list[Notice]
) -> tuple[Feature, Cells]:
    """The feature and its cells. Cells that cannot be used are left with negative codes."""
    encoding, cells = source.encoding, source.cells
    special_values = sorted({value + 0.0 for value in encoding.special_values or ()})
    description: ModelFeature = {
        "name": source.name,
        "type": source.type,
        "missing": encoding.missing,
        "levels": [],
        "breaks": encoding.breaks or [],
        "special_values": special_values,
    }
    if encoding.transform:
        description["transform"] = encoding.transform

    if isinstance(cells, Labels):
        regular = [level_name(level) for level in encoding.levels or ()]
        if not regular:
            regular = name_levels(source.name, cells, exposure, warnings)
            _refuse_lookalikes(source.name, regular)
        return _learn_levels(description, source, regular, exposure, warnings)

    feature = Feature(description)
    training = exposure.among(feature.without_special_values(cells))
    least, greatest = float(np.fmin.reduce(training)), float(np.fmax.reduce(training))
    if not math.isnan(least):
        description["minimum"], description["maximum"] = least, greatest
    if feature.is_plain and not encoding.unseen and not np.count_nonzero(np.isnan(cells)):
        return feature, Cells(cells, None)
    regular = bin_names(encoding.breaks) if encoding.breaks else []
    return _learn_levels(description, source, regular, exposure, warnings)


def name_levels(name: str, labels: Labels, exposure: Exposure, warnings: list[Notice]) -> list[str]:
    """Name each level that has trials by its commonest spelling, and report the other spellings."""
    trials = exposure.by_code(labels.positions, len(labels.spellings))
    spellings: list[list[tuple[float, str]]] = [[] for _ in labels.keys]
    for position, spelling, total in zip(labels.key_positions.tolist(), labels.spellings, trials):  # noqa: B905
        if total > 0 and position >= 0:
            spellings[position].append((-total, spelling))
    ranked = [[spelling for _, spelling in sorted(level)] for level in spellings if level]
    if merged := [" = ".join(map(quoted, level[:4])) for level in ranked if len(level) > 1]:
        message = (
            f"In {quoted(name)}, spellings that differ only in case, padding or trailing zeros "
            f"are one level: {listing(merged, limit=5)}. Rename any that should stay apart."
        )
        warnings.append(notice("levels_merged", message, columns=[name]))
    return [level_name(level[0]) for level in ranked]


def _refuse_lookalikes(name: str, levels: Sequence[str]) -> None:
    """Such levels are most likely one, typed in two ways, but merging them would be a guess."""
    first_seen: dict[str, str] = {}
    for level in levels:
        if (other := first_seen.setdefault(appearance(level_key(level)), level)) != level:
            raise InvalidError(
                "ambiguous_levels",
                f"In {quoted(name)}, {names([other, level])} differ only in spacing, letter width "
                "or a full stop. Spell them alike or, if they are different levels, list every "
                "level in the feature's encoding.levels.",
                columns=[name],
            )


def _code(feature: Feature, cells: Floats | Labels) -> Codes:
    if isinstance(cells, Labels):
        codes = feature.code_labels(cells.positions, cells.spellings)
    else:
        codes = feature.code_numbers(cells, _NO_ROWS)
    feature.stand_in(codes)
    return codes


def _learn_levels(
    description: ModelFeature,
    source: Source,
    regular: list[str],
    exposure: Exposure,
    warnings: list[Notice],
) -> tuple[Feature, Cells]:
    """Try every possible level, then keep those that have trials."""
    name, encoding = source.name, source.encoding
    possible = regular + [number_text(value) for value in description["special_values"]]
    if encoding.missing == "level":
        possible.append(MISSING_LEVEL)
    if clashes := repeated([level_key(level) for level in possible]):
        detail = f"{quoted(name)} has more than one level called {names(clashes)}. Rename one."
        raise InvalidError("name_collision", detail, columns=[name])
    description["levels"] = possible
    if encoding.unseen not in (None, "error"):
        description["unseen"] = encoding.unseen
    feature = Feature(description)
    codes = _code(feature, source.cells)
    trials = dict(zip(possible, exposure.by_code(codes, len(possible)), strict=True))

    if not all(trials.values()):
        description["levels"] = [level for level in possible if trials[level]]
        feature = Feature(description)
        codes = _code(feature, source.cells)
        _warn_of_empty_levels(name, [level for level in regular if not trials[level]], warnings)
    if (unseen := description.get("unseen")) is not None:
        description["unseen"] = _find_level(feature, unseen, "unseen")
    if encoding.reference is not None:
        description["reference"] = _find_level(feature, encoding.reference, "reference")
    elif source.type != "numeric" and feature.levels:
        candidates = [level for level in regular if trials[level]] or feature.levels
        description["reference"] = max(candidates, key=trials.__getitem__)

    cells = feature.cells(None if isinstance(source.cells, Labels) else source.cells, codes)
    if cells.amounts is not None and feature.levels:
        has_amount = codes == feature.amount_code
        shares = exposure.trials * has_amount
        description["fill"] = float(cells.amounts @ (shares / (shares.sum() or 1.0)))
        cells.amounts[~has_amount] = description["fill"]
    return feature, cells


def _find_level(feature: Feature, spelling: str, setting: str) -> str:
    code = feature.code_of(spelling)
    if code < 0:
        raise InvalidError(
            "unknown_level",
            f"The `{setting}` of {quoted(feature.name)} is {quoted(spelling)}, but no such level "
            f"has trials. Its levels are: {names(feature.levels) or 'none'}.",
            columns=[feature.name],
        )
    return feature.levels[code]


def _warn_of_empty_levels(name: str, empty: Sequence[str], warnings: list[Notice]) -> None:
    if empty:
        message = (
            f"{quoted(name)} has no trials in {names(empty)}, so the model has no coefficient "
            "there and will treat such values as unseen. Change its `levels` or `breaks`, "
            "or set its encoding.unseen."
        )
        warnings.append(notice("empty_levels", message, columns=[name]))
