"""From a table and a fit request to everything that the solver needs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from app.design.clusters import read_clusters
from app.design.exclusions import drop_rows, keep_rows
from app.design.exposure import Exposure
from app.design.feature import Cells, Codes, Feature, Floats
from app.design.learning import Learner
from app.design.matrix import Design, lay_out
from app.design.outcome import Counts, read_complete, read_outcomes
from app.design.roles import check_columns, check_roles, columns_used, pools_levels, repeated
from app.design.sharing import Sharing, find_sharing
from app.design.source import Labels, Source, check_level_count, read_source
from app.design.weights import scale_sampling_weights
from app.design.wording import counted, names, quoted
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.base import Notice
from app.schemas.fit_request import FitOptions
from app.schemas.table import ColumnReading
from app.tables import Table, read_all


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

    def spread(self, values: Floats) -> Floats:
        """One value for each row of the table, with NaN for a row that was left out."""
        if self.kept is None:
            return np.ascontiguousarray(values)
        spread = np.full(self.row_count, np.nan)
        spread[self.kept] = values
        return spread


def build_training(
    options: FitOptions, table: Table, limits: Limits, claim: Callable[[int, int], None]
) -> Training:
    """Read, learn and encode. `claim` is told the rows and coefficients before they take memory."""
    check_roles(options, limits)
    check_columns(options, table)
    claim(table.row_count, len(options.features) + 1)
    warnings: list[Notice] = []
    counts, undecided = read_outcomes(table, options.outcome, options.weights, warnings)
    offset = None
    if options.offset is not None:
        offset = read_complete(table, options.offset, "offset", undecided)
    sources = _read_sources(options, table, limits)

    dropped = drop_rows(sources.values(), counts, undecided, warnings)
    clusters = None
    if options.cluster is not None:
        clusters = read_clusters(table, options.cluster, dropped.remaining_trials)
    data_hash = _hash_data(sources.values(), [counts.events, counts.trials, offset, clusters])
    weight_scale = sampling_weights = None
    if options.weights_are == "sampling":
        counts, weight_scale = scale_sampling_weights(counts, dropped.remaining_trials)
        dropped, sampling_weights = dropped.scaled(weight_scale), counts.weights
    exposure = Exposure.of(dropped.remaining_trials, sampling_weights)
    learner = Learner(exposure, warnings)
    features, cells = _learn_features(sources, learner, limits)

    kept = keep_rows(features, cells, exposure, dropped.rows, table, warnings)
    if kept is not None:
        counts = Counts(counts.events[kept], counts.trials[kept], _take(counts.weights, kept))
        exposure = Exposure.of(counts.trials, _take(sampling_weights, kept))
        offset = _take(offset, kept)
        clusters = None if clusters is None else clusters[kept]
        for name in cells:
            cells[name] = cells[name].take(kept)
        sources = {name: source.take(kept) for name, source in sources.items()}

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
        exposure=exposure,
        weight_scale=weight_scale,
        offset=offset,
        clusters=clusters,
        level_codes=level_codes,
        sources=sources,
        row_count=table.row_count,
        kept=kept,
        dropped=dropped.rows,
        events_dropped=dropped.events,
        trials_dropped=dropped.trials_by_feature,
        stand_in_trials=learner.stand_in_trials,
        data_hash=data_hash,
        reading=table.reading(columns_used(options)),
        warnings=warnings,
    )


def _read_sources(options: FitOptions, table: Table, limits: Limits) -> dict[str, Source]:
    encodings = options.encoding or {}

    def read(name: str) -> Source:
        return read_source(table, name, encodings.get(name), limits)

    return {source.name: source for source in read_all(read, options.features)}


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


def _take(values: Floats | None, rows: NDArray[np.intp]) -> Floats | None:
    return None if values is None else values[rows]


def _hash_data(sources: Collection[Source], others: Sequence[Floats | Codes | None]) -> str:
    """A fingerprint of the cells, the same whatever kind of file they came in."""
    digest = xxhash.xxh3_128()
    for cells in [*others, *(source.cells for source in sources)]:
        if isinstance(cells, Labels):
            digest.update("\0".join(cells.keys).encode())
            digest.update(cells.codes().data)
        elif cells is not None:
            digest.update(np.ascontiguousarray(cells).data)
    return digest.hexdigest()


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
