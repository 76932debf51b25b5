"""From a table and a fit request to everything that the solver needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import xxhash
from numpy.typing import NDArray

from app.design.clusters import read_clusters
from app.design.exclusions import drop_rows, expose, keep_rows
from app.design.faults import find_faults
from app.design.feature import Codes, Feature, Floats
from app.design.learning import learn_feature
from app.design.matrix import Design, list_columns
from app.design.outcome import Counts, read_complete, read_counts
from app.design.roles import check_roles, repeated
from app.design.source import Labels, Source, read_source
from app.design.wording import counted, names, quoted
from app.errors import InvalidError, TooLargeError
from app.limits import Limits
from app.schemas.base import Notice
from app.schemas.fit_request import FitOptions
from app.tables import Table


@dataclass(frozen=True)
class Training:
    """The rows to fit. Every array but `dropped` has one entry for each of them."""

    design: Design
    x: Floats
    counts: Counts
    offset: Floats | None
    clusters: Codes | None
    """Each row's cluster, from 0. There are at least two, and each has trials."""
    level_codes: dict[str, Codes]
    """Each row's level, for the features that have levels."""
    row_count: int
    """Of the whole table."""
    kept: NDArray[np.intp] | None
    """The table's number for each row; None if no row was left out."""
    dropped: NDArray[np.intp]
    """The table's rows that were left out for missing cells."""
    events_dropped: float
    data_hash: str
    warnings: list[Notice]

    def table_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows if self.kept is None else self.kept[rows]

    def levels(self) -> list[tuple[str, str, float, float]]:
        """The feature, name, trials and events of each level and bin, the reference too."""
        found: list[tuple[str, str, float, float]] = []
        for name, codes in self.level_codes.items():
            levels = self.design.features[name].levels
            trials = np.bincount(codes, self.counts.trials).tolist()
            events = np.bincount(codes, self.counts.events).tolist()
            found += [(name, level, trials[i], events[i]) for i, level in enumerate(levels)]
        return found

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
    claim(table.row_count, len(options.features) + 1)
    counts = read_counts(table, options.outcome, options.weights)
    offset = None if options.offset is None else read_complete(table, options.offset, "offset")
    encodings = options.encoding or {}
    sources = [read_source(table, name, encodings.get(name), limits) for name in options.features]
    data_hash = _hash_data(sources, [counts.events, counts.trials, offset])

    warnings: list[Notice] = []
    dropped = drop_rows(sources, counts, warnings)
    events_dropped = float(counts.events[dropped].sum()) if len(dropped) else 0.0
    exposure = expose(counts.trials, dropped)
    clusters = None
    if options.cluster is not None:
        clusters = read_clusters(table, options.cluster, exposure.trials)
    features, cells, faults = [], {}, []
    while sources:
        feature, cells[feature.name] = learn_feature(sources.pop(0), exposure, warnings)
        features.append(feature)
        if (codes := cells[feature.name].codes) is not None:
            faults += find_faults(feature, codes)
    kept = keep_rows(faults, exposure, dropped, table, warnings)

    design = _lay_out(features, options, limits)
    row_count = table.row_count if kept is None else len(kept)
    _check_size(design, row_count, limits)
    claim(row_count, len(design.columns))
    if kept is not None:
        counts = Counts(counts.events[kept], counts.trials[kept], _take(counts.weights, kept))
        offset = _take(offset, kept)
        clusters = None if clusters is None else clusters[kept]
        for name in cells:
            cells[name] = cells[name].take(kept)
    level_codes = {
        name: codes
        for name, (_, codes) in cells.items()
        if codes is not None and design.features[name].levels
    }
    x = design.matrix(row_count, ((name, cells.pop(name)) for name in design.features))
    return Training(
        design,
        x,
        counts,
        offset,
        clusters,
        level_codes,
        table.row_count,
        kept,
        dropped,
        events_dropped,
        data_hash,
        warnings,
    )


def _take(values: Floats | None, rows: NDArray[np.intp]) -> Floats | None:
    return None if values is None else values[rows]


def _hash_data(sources: Sequence[Source], others: Sequence[Floats | None]) -> str:
    """A fingerprint of the cells, the same whatever kind of file they came in."""
    digest = xxhash.xxh3_128()
    for cells in [*others, *(source.cells for source in sources)]:
        if isinstance(cells, Labels):
            digest.update("\0".join(cells.keys).encode())
            digest.update(cells.codes().data)
        elif cells is not None:
            digest.update(np.ascontiguousarray(cells).data)
    return digest.hexdigest()


def _lay_out(features: Sequence[Feature], options: FitOptions, limits: Limits) -> Design:
    by_name = {feature.name: feature for feature in features}
    interactions = [[by_name[name] for name in term] for term in options.interactions or ()]
    columns = list_columns(features, interactions, options.intercept)
    design = Design(features, list(islice(columns, limits.max_coefficients + 1)))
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
    return design


def _check_size(design: Design, row_count: int, limits: Limits) -> None:
    allowed = min(limits.max_coefficients, limits.max_cells // row_count)
    if len(design.columns) > allowed:
        largest = max(design.terms, key=lambda term: len(design.terms[term]), default=())
        raise TooLargeError(
            "too_many_coefficients",
            f"A model of {counted(row_count, 'row')} may have {allowed:,} coefficients, and this "
            f"one has more. {quoted(':'.join(largest))} adds the most: pool its levels, "
            "or fit fewer features.",
            columns=largest,
        )
