"""From a table and a fit request to everything that the solver needs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.design.exposure import Exposure
from app.design.feature import Cells, Codes, Feature, Floats
from app.design.inputs.exclusions import keep_rows
from app.design.inputs.outcome import Counts
from app.design.inputs.reading import read_inputs
from app.design.inputs.roles import check_columns, check_roles, columns_used, pools_levels, repeated
from app.design.inputs.source import Source, check_level_count
from app.design.learning.learner import Learner
from app.design.matrix import Design, lay_out
from app.design.sharing import Sharing, find_sharing
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.base import Notice
from app.schemas.fit_request import FitOptions
from app.schemas.table import ColumnReading
from app.tables import Table, read_all
from app.wording import counted, names, quoted


class LevelTotals(NamedTuple):
    """By code: a feature's levels and then, if it is numeric, its ordinary amounts."""

    trials: list[float]
    events: list[float]


@dataclass(frozen=True)
class Training:
    """The rows to fit. Every array but `dropped` has one entry for each of them."""

    design: Design
    """The columns that are fitted."""
    sharing: Sharing | None
    unshared_means: Floats | None
    """With `sharing`, the mean of each column of its design over the trials."""
    x: Floats
    counts: Counts
    exposure: Exposure
    weight_scale: float | None
    """What sampling weights were multiplied by. Every count here is on the new scale."""
    offset: Floats | None
    clusters: Codes | None
    """Each row's cluster, from 0. There are at least two, and each has trials."""
    level_codes: dict[str, Codes]
    """Each row's level, for the features that have levels."""
    sources: dict[str, Source]
    """The cells as they were read, for the features whose cells are not simply a row of `x`."""
    row_count: int
    """Of the whole table."""
    kept: NDArray[np.intp] | None
    """The table's number for each row; None if no row was left out."""
    dropped: NDArray[np.intp]
    """The table's rows that were left out for missing cells or an undecided outcome."""
    events_dropped: float
    trials_dropped: dict[str, float]
    """By feature, the trials that were left out and lack it."""
    stand_in_trials: dict[str, float]
    """By feature, the trials whose value is no level, and that the `unseen` one took."""
    data_hash: str
    reading: dict[str, ColumnReading]
    warnings: list[Notice]

    @property
    def scoring_design(self) -> Design:
        """The columns of the model document, in which no levels share a coefficient."""
        return self.sharing.design if self.sharing else self.design

    @cached_property
    def level_totals(self) -> dict[str, LevelTotals]:
        """For the features that have levels."""
        events, trials, _ = self.counts
        totals = {}
        for name, codes in self.level_codes.items():
            size = self.design.features[name].code_count
            totals[name] = LevelTotals(
                np.bincount(codes, trials, size).tolist(), np.bincount(codes, events, size).tolist()
            )
        return totals

    def levels(self) -> list[tuple[str, str, float, float]]:
        """The feature, name, trials and events of each level and bin, the reference too."""
        return [
            (name, level, trials[code], events[code])
            for name, (trials, events) in self.level_totals.items()
            for code, level in enumerate(self.design.features[name].levels)
        ]

    def cells(self, name: str) -> Cells:
        """A feature's encoded cells."""
        is_numeric = self.design.features[name].type == "numeric"
        amounts = self.x[self.design.terms[name,][0]] if is_numeric else None
        return Cells(amounts, self.level_codes.get(name))

    def involving(self, features: Collection[str]) -> list[int]:
        """The positions of the coefficients that these features have, share or interact in."""
        positions = self.scoring_design.involving(features)
        if self.sharing is None:
            return positions
        return np.flatnonzero(self.sharing.expansion[positions].any(axis=0)).tolist()

    def table_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows if self.kept is None else self.kept[rows]

    def by_table_row(self, values: Floats) -> Floats:
        """One value for each row of the table, with NaN for a row that was left out."""
        if self.kept is None:
            return np.ascontiguousarray(values)
        by_row = np.full(self.row_count, np.nan)
        by_row[self.kept] = values
        return by_row


def build_training(
    options: FitOptions, table: Table, limits: Limits, claim: Callable[[int, int], None]
) -> Training:
    """Read, learn and encode. `claim` is told the rows and coefficients before they take memory."""
    check_roles(options, limits)
    check_columns(options, table)
    claim(table.row_count, len(options.features) + 1)
    warnings: list[Notice] = []
    inputs = read_inputs(options, table, limits, warnings)
    learner = Learner(inputs.exposure, warnings)
    features, cells = _learn_features(inputs.sources, learner, limits)
    kept = keep_rows(features, cells, inputs.exposure, inputs.dropped.rows, table, warnings)
    if kept is not None:
        inputs = inputs.take(kept)
        for name in cells:
            cells[name] = cells[name].take(kept)

    counts, dropped = inputs.counts, inputs.dropped
    row_count = len(counts.trials)
    design = _check_design(features, options, row_count, limits)
    claim(row_count, len(design.columns))
    level_codes = {
        feature.name: codes
        for feature in features
        if feature.levels and (codes := cells[feature.name].codes) is not None
    }
    x = design.matrix(row_count, ((name, cells.pop(name)) for name in design.features))
    unshared_means = None
    if sharing := find_sharing(design, level_codes, counts.trials):
        unshared_means = x @ (counts.trials / counts.trials.sum())
        design, x = sharing.fitted_design(), sharing.reduce(x, counts.trials)
        warnings.append(sharing.warning())
    return Training(
        design=design,
        sharing=sharing,
        unshared_means=unshared_means,
        x=x,
        counts=counts,
        exposure=inputs.exposure,
        weight_scale=inputs.weight_scale,
        offset=inputs.offset,
        clusters=inputs.clusters,
        level_codes=level_codes,
        sources=inputs.sources,
        row_count=table.row_count,
        kept=kept,
        dropped=dropped.rows,
        events_dropped=dropped.events,
        trials_dropped=dropped.trials_by_feature,
        stand_in_trials=learner.stand_in_trials,
        data_hash=inputs.data_hash,
        reading=table.reading(columns_used(options)),
        warnings=warnings,
    )


def _learn_features(
    sources: dict[str, Source], learner: Learner, limits: Limits
) -> tuple[list[Feature], dict[str, Cells]]:
    """Plain numbers leave `sources`, so that their memory is freed as the matrix is filled."""
    cells: dict[str, Cells] = {}

    def learn(name: str) -> Feature:
        source = sources[name]
        feature, cells[name] = learner.learn(source)
        if feature.type == "categorical" and pools_levels(source.encoding):
            has_missing_level = feature.missing_code >= 0
            check_level_count(name, len(feature.levels) - has_missing_level, limits.max_levels)
        if feature.is_plain:
            del sources[name]
        return feature

    return read_all(learn, list(sources)), cells


def _check_design(
    features: Sequence[Feature], options: FitOptions, row_count: int, limits: Limits
) -> Design:
    """Lay out the columns, and refuse none, too many, or two of one name."""
    interactions = options.interactions or ()
    design = lay_out(features, interactions, options.intercept, limits.max_coefficients + 1)
    if not design.columns:
        raise InvalidError(
            "empty_model", "There is nothing to fit. Add a feature, or set `intercept` to true."
        )
    if clashes := repeated(design.names):
        raise InvalidError(
            "name_collision",
            f"More than one coefficient would be called {names(clashes)}. Rename a column.",
            columns=design.sources(i for i, name in enumerate(design.names) if name in clashes),
        )
    allowed = min(limits.max_coefficients, limits.max_cells // row_count)
    if len(design.columns) > allowed:
        largest = max(design.terms, key=lambda term: len(design.terms[term]), default=())
        raise TooLargeError(
            "too_many_coefficients",
            f"A model of {counted(row_count, 'row')} may have {allowed:,} coefficients, and this "
            f"one has more. {quoted(':'.join(largest))} adds the most: pool its levels with "
            "`encoding.min_trials`, or fit fewer features.",
            columns=largest,
        )
    return design
