"""Settle a feature's breaks, levels, reference and range from the rows that have trials."""

import math

import numpy as np

from app.design.exposure import Exposure, total_by_code
from app.design.feature import Cells, Codes, Feature, Floats, without_special_values
from app.design.inputs.roles import repeated
from app.design.inputs.source import Labels, Source
from app.design.learning.breaks import equal_breaks
from app.design.learning.groups import add_pool, grouped_levels, read_groups
from app.design.learning.spellings import name_levels, refuse_lookalikes
from app.design.levels import MISSING_LEVEL, OTHER_LEVEL, bin_names, level_key, level_name
from app.errors import InvalidError
from app.schemas.base import Notice
from app.schemas.model import ModelFeature
from app.tables import NO_ROWS, number_text
from app.wording import counted, names, notice, quoted


class Learner:
    """Learns features from one set of trials, and collects what the user should be told.

    A fold of a cross-validation is not `is_strict`: the whole table has passed the checks, and a
    level that the request names may be among the held-out rows.
    """

    def __init__(self, exposure: Exposure, warnings: list[Notice], is_strict: bool = True) -> None:
        self._exposure = exposure
        self._warnings = warnings
        self._is_strict = is_strict
        self.stand_in_trials: dict[str, float] = {}

    def learn(self, source: Source) -> tuple[Feature, Cells]:
        """The feature and its cells. Cells that cannot be used are left with negative codes."""
        encoding, cells = source.encoding, source.cells
        description: ModelFeature = {
            "name": source.name,
            "type": source.type,
            "missing": encoding.missing,
            "levels": [],
            "breaks": encoding.breaks or [],
            "special_values": sorted({value + 0.0 for value in encoding.special_values or ()}),
        }
        if not isinstance(cells, Labels):
            return self._learn_number(description, source, cells)
        if encoding.levels:
            return self._learn_levels(description, source, list(map(level_name, encoding.levels)))
        found = name_levels(source.name, cells, self._exposure.trials, self._warnings)
        feature, encoded = self._learn_levels(description, source, found)
        if self._is_strict:
            refuse_lookalikes(source, feature, found)
        return feature, encoded

    def _learn_number(
        self, description: ModelFeature, source: Source, values: Floats
    ) -> tuple[Feature, Cells]:
        encoding = source.encoding
        if encoding.transform:
            description["transform"] = encoding.transform
        ordinary = without_special_values(values, description["special_values"])
        training = self._exposure.among(ordinary)
        least, greatest = float(np.fmin.reduce(training)), float(np.fmax.reduce(training))
        if not math.isnan(least):
            description["minimum"], description["maximum"] = least, greatest
        if encoding.bins:
            description["breaks"] = equal_breaks(ordinary, self._exposure.trials, encoding.bins)
            if len(description["breaks"]) + 1 < encoding.bins:
                self._warn_of_fewer_bins(source)
        if description["breaks"]:
            return self._learn_levels(description, source, bin_names(description["breaks"]))

        feature = Feature(description)
        is_settled = feature.is_plain and not encoding.unseen and not encoding.groups
        if is_settled and not np.count_nonzero(np.isnan(values)):
            return feature, Cells(values, None)
        feature, cells = self._learn_levels(description, source, [])
        if feature.levels:
            description["fill"] = fill_with_mean(feature, cells, self._exposure.trials)
        return feature, cells

    def _learn_levels(
        self, description: ModelFeature, source: Source, regular: list[str]
    ) -> tuple[Feature, Cells]:
        """Try every possible level, then pool the rare ones and keep those that have trials.

        The `regular` levels are the categories or the bins.
        """
        encoding = source.encoding
        self._list_possible_levels(description, source, regular)
        feature = Feature(description)
        codes = self._code(feature, source.cells)
        trials = self._trials_by_level(feature, codes, self._exposure.trials)
        if encoding.min_trials:
            self._pool(feature, codes, trials, encoding.min_trials)
        if not all(trials.values()):
            self._keep_levels_with_trials(description, source, trials)
            feature = Feature(description)
            codes = self._code(feature, source.cells)
            self._warn_of_empty_levels(feature, regular)

        unseen = description.pop("unseen", None)
        if unseen := self._find_level(feature, unseen, "unseen"):
            description["unseen"] = unseen
        if source.type != "numeric" and feature.levels:
            reference = self._find_level(feature, encoding.reference, "reference")
            description["reference"] = reference or _commonest(feature, regular, trials)
        return feature, feature.cells(source.numbers, codes)

    def _list_possible_levels(
        self, description: ModelFeature, source: Source, regular: list[str]
    ) -> None:
        encoding = source.encoding
        levels = regular + [number_text(value) for value in description["special_values"]]
        if encoding.missing == "level":
            levels.append(MISSING_LEVEL)
        if clashes := repeated([level_key(level) for level in levels]):
            raise InvalidError(
                "name_collision",
                f"{quoted(source.name)} has more than one level called {names(clashes)}. "
                "Rename one.",
                columns=[source.name],
            )
        if encoding.groups:
            groups = description["groups"] = read_groups(source, levels, self._warnings)
            levels = grouped_levels(levels, groups)
        description["levels"] = levels
        if encoding.min_trials and Feature(description).pool_code is None:
            levels.append(OTHER_LEVEL)
        unseen = encoding.unseen or (OTHER_LEVEL if encoding.min_trials else "error")
        if unseen != "error":
            description["unseen"] = unseen

    def _code(self, feature: Feature, cells: Floats | Labels) -> Codes:
        if isinstance(cells, Labels):
            codes = feature.code_labels(cells.positions, cells.spellings)
        else:
            codes = feature.code_numbers(cells, NO_ROWS)
        if len(rows := feature.stand_in(codes)):
            self.stand_in_trials[feature.name] = float(self._exposure.trials[rows].sum())
        return codes

    @staticmethod
    def _trials_by_level(feature: Feature, codes: Codes, trials: Floats) -> dict[str, float]:
        totals = total_by_code(codes, trials, len(feature.levels))
        return dict(zip(feature.levels, totals, strict=True))

    def _pool(
        self, feature: Feature, codes: Codes, trials: dict[str, float], min_trials: float
    ) -> None:
        """Make the rare levels a group in the description, and move their `trials` to it."""
        pool = feature.levels[feature.code_of(OTHER_LEVEL)]
        evidence = self._exposure.as_sampled(self._exposure.trials)
        sampled = self._trials_by_level(feature, codes, evidence)
        if rare := [level for level in sampled if sampled[level] < min_trials and level != pool]:
            groups = feature.description.get("groups") or []
            feature.description["groups"] = add_pool(groups, pool, rare)
            trials[pool] += sum(trials[level] for level in rare)
            trials |= dict.fromkeys(rare, 0.0)
        if 0 < (pooled := sum(sampled[level] for level in (*rare, pool))) < min_trials:
            message = (
                f"Even when pooled as {quoted(pool)}, the rare levels of {quoted(feature.name)} "
                f"have only {counted(pooled, 'trial')}, fewer than `encoding.min_trials`. Raise "
                f"that, or join {names(rare or [pool])} to a larger level in `encoding.groups`."
            )
            self._warnings.append(notice("small_pool", message, columns=[feature.name]))

    @staticmethod
    def _keep_levels_with_trials(
        description: ModelFeature, source: Source, trials: dict[str, float]
    ) -> None:
        description["levels"] = [level for level, total in trials.items() if total]
        if groups := [g for g in description.pop("groups", None) or () if trials[g["name"]]]:
            description["groups"] = groups
        if not source.encoding.unseen and Feature(description).pool_code is None:
            description.pop("unseen", None)  # No level was rare, so there is no pool to take any.

    def _find_level(self, feature: Feature, spelling: str | None, setting: str) -> str | None:
        if spelling is None:
            return None
        if (code := feature.code_of(spelling)) >= 0:
            return feature.levels[code]
        if not self._is_strict:
            return None
        raise InvalidError(
            "unknown_level",
            f"The `encoding.{setting}` of {quoted(feature.name)} is {quoted(spelling)}, but no "
            f"such level has trials. Its levels are: {names(feature.levels) or 'none'}.",
            columns=[feature.name],
        )

    def _warn_of_empty_levels(self, feature: Feature, regular: list[str]) -> None:
        if empty := [level for level in regular if feature.code_of(level) < 0]:
            message = (
                f"{quoted(feature.name)} has no trials in {names(empty)}, so the model has no "
                "coefficient there and will treat such values as unseen. Change its "
                "`encoding.levels` or `encoding.breaks`, or set its `encoding.unseen`."
            )
            self._warnings.append(notice("empty_levels", message, columns=[feature.name]))

    def _warn_of_fewer_bins(self, source: Source) -> None:
        message = (
            f"{quoted(source.name)} has too few distinct values for "
            f"{counted(source.encoding.bins or 0, 'bin')}, so each value has a bin of its own."
        )
        self._warnings.append(notice("fewer_bins", message, columns=[source.name]))


def fill_with_mean(feature: Feature, cells: Cells, trials: Floats) -> float:
    """Give the mean amount, in place, to a numeric feature's rows that have none. Return it."""
    assert cells.amounts is not None
    has_amount = cells.codes == feature.amount_code
    shares = trials * has_amount
    mean = float(cells.amounts @ (shares / (shares.sum() or 1.0)))
    cells.amounts[~has_amount] = mean
    return mean


def _commonest(feature: Feature, regular: list[str], trials: dict[str, float]) -> str:
    """The level with most trials. One of missing or special cells alone is the last resort."""
    codes = sorted({feature.code_of(level) for level in regular})
    candidates = [feature.levels[code] for code in codes if code >= 0] or feature.levels
    return max(candidates, key=trials.__getitem__)
