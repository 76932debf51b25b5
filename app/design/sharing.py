"""One coefficient for the levels of features that are missing, or special, on the same rows.

Such levels have equal columns, so the data cannot tell their effects apart. In general, a level
of missing or special cells is redundant if its column is a sum of multiples of other levels'
columns. It is left out of the fit. The model that scores has it again, with its part of the effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.design.feature import Codes, Floats
from app.design.matrix import Column, Design, Factor, factor_name
from app.schemas.base import Notice
from app.wording import listing, notice, quoted

# Multipliers of levels whose indicators then sum to zero in every row with trials.
# The redundant level comes first.
Relation = dict[Factor, float]

# The columns hold zeros and ones, so a sum of squares or a multiplier this small is rounding.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Sharing:
    """The way between the columns that are fitted and those that score."""

    design: Design
    """With a column for every level, redundant or not."""
    relations: list[Relation]
    fitted: list[int]
    """The positions in `design` of the columns that are fitted."""
    expansion: Floats
    """The estimates for `design` are this matrix times the fitted ones."""

    def fitted_design(self) -> Design:
        columns = [self.design.columns[position] for position in self.fitted]
        return Design(list(self.design.features.values()), columns)

    def reduce(self, x: Floats, trials: Floats) -> Floats:
        """Turn the matrix of `design` into that of the fitted columns, in the same memory."""
        # Only a row without trials can lack some of the features and not the others.
        idle = np.flatnonzero(trials == 0)
        idle_columns = self.expansion.T @ x[:, idle]
        for new, old in enumerate(self.fitted):
            if new != old:
                x[new] = x[old]
        x = x[: len(self.fitted)]
        x[:, idle] = idle_columns
        return x

    def warning(self) -> Notice:
        sharers: dict[str, list[str]] = {}
        for redundant, *others in self.relations:
            carriers = listing([quoted(factor_name(level)) for level in others])
            sharers.setdefault(carriers, []).append(quoted(factor_name(redundant)))
        found = [f"{listing(levels)} with {carriers}" for carriers, levels in sharers.items()]
        message = (
            "Some features are missing, or special, on the same rows, so their effects cannot be "
            f"told apart. These share a coefficient, which has the later name: {'; '.join(found)}. "
            "Scoring flags an applicant who lacks only some of them."
        )
        columns = dict.fromkeys(level.feature for relation in self.relations for level in relation)
        return notice("shared_coefficient", message, columns=columns)


def find_sharing(
    design: Design, level_codes: Mapping[str, Codes], trials: Floats
) -> Sharing | None:
    """Find the levels whose columns follow from those of others. None if there are none."""
    features = [design.features[name] for name in level_codes]
    if len(features) < 2 or not any(feature.absence_codes for feature in features):
        return None
    has_absence = np.zeros(len(trials), dtype=bool)
    for feature in features:
        for code in feature.absence_codes:
            has_absence |= level_codes[feature.name] == code
    fixed, removable = _candidates(design, level_codes, np.where(has_absence, 0.0, trials))
    levels = fixed + removable
    if len({level.feature for level in levels}) < 2:
        return None

    rows = np.flatnonzero(has_absence & (trials > 0))
    codes = {name: every[rows] for name, every in level_codes.items()}
    indicators = np.array([codes[level.feature] == design.code(level) for level in levels], float)
    relations = [
        {levels[redundant]: 1.0} | {levels[other]: -multiple for other, multiple in others.items()}
        for redundant, others in _dependent_columns(indicators @ indicators.T).items()
        if redundant >= len(fixed)
    ]
    if not relations:
        return None
    redundant_columns: set[Column] = {(next(iter(relation)),) for relation in relations}
    redundant_columns |= _constant_products(design, relations, codes)
    fitted = [i for i, column in enumerate(design.columns) if column not in redundant_columns]
    return Sharing(design, relations, fitted, _even_split(design, fitted, relations, removable))


def _candidates(
    design: Design, level_codes: Mapping[str, Codes], complete_trials: Floats
) -> tuple[list[Factor], list[Factor]]:
    """The levels that can be in a relation: those that keep their place, and those that may go.

    An ordinary level can be in one only if none of its rows is complete, as when `home` is "rent"
    exactly where `mortgage` is missing.
    """
    fixed: list[Factor] = []
    removable: list[Factor] = []
    for name, codes in level_codes.items():
        feature = design.features[name]
        # Without an intercept, one feature has a column for every level, and needs them all.
        reference = feature.description.get("reference")
        is_baseline = reference is not None and (Factor(name, reference),) in design.position
        totals = np.bincount(codes, complete_trials)[: len(feature.levels)]
        for code in np.flatnonzero(totals == 0).tolist():
            level = Factor(name, feature.levels[code])
            may_go = code in feature.absence_codes and level.level != reference and not is_baseline
            (removable if may_go else fixed).append(level)
    return fixed, removable


def _constant_products(
    design: Design, relations: list[Relation], codes: Mapping[str, Codes]
) -> set[Column]:
    """An interaction of a shared level adds nothing if the other features do not vary in it."""

    def is_constant(name: str, within: Factor) -> bool:
        if name not in codes:
            return False
        found = codes[name][codes[within.feature] == design.code(within)]
        return bool(found.min() == found.max() < design.features[name].amount_code)

    shared = {level for relation in relations for level in relation}
    return {
        column
        for column in design.columns
        if len(column) > 1
        for level in shared.intersection(column)
        if all(is_constant(name, within=level) for name, _ in column)
    }


def _dependent_columns(products: Floats) -> dict[int, dict[int, float]]:
    """Each column that is a sum of multiples of earlier ones, with those multiples.

    This is Gauss-Jordan elimination, in place, on the columns' inner products.
    """
    dependent: dict[int, dict[int, float]] = {}
    for column in range(len(products)):
        multiples = products[:, column].copy()
        if multiples[column] > ROUNDING:
            pivot_row = products[column, column:] / multiples[column]
            products[:, column:] -= np.outer(multiples, pivot_row)
            products[column, column:] = pivot_row
        else:
            others = np.flatnonzero(np.abs(multiples[:column]) > ROUNDING).tolist()
            dependent[column] = {other: round(float(multiples[other]), 9) for other in others}
    return dependent


def _even_split(
    design: Design, fitted: list[int], relations: list[Relation], removable: Sequence[Factor]
) -> Floats:
    """Split each shared effect as evenly as the relations allow: k equal columns get 1/k each.

    Adding a multiple of a relation to the estimates changes no training row's score. The evenest
    split is the one of least squares, which is orthogonal to the relations. An ordinary level keeps
    the whole of its effect.
    """
    expansion = np.eye(len(design.columns))[:, fitted]
    if even := [relation for relation in relations if relation.keys() <= set(removable)]:
        directions = np.zeros((len(even), len(design.columns)))
        for direction, relation in zip(directions, even, strict=True):
            direction[[design.position[level,] for level in relation]] = list(relation.values())
        along = np.linalg.solve(directions @ directions.T, directions @ expansion)
        expansion -= directions.T @ along
    return expansion
