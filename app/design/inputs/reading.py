"""Every column that a fit uses, read and checked, before any level is settled."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from numpy.typing import NDArray

from app.design.exposure import Exposure
from app.design.feature import Codes, Floats
from app.design.inputs.clusters import read_clusters
from app.design.inputs.exclusions import Dropped, drop_rows
from app.design.inputs.outcome import Counts, read_complete, read_outcomes
from app.design.inputs.source import Labels, Source, read_source
from app.design.inputs.weights import scale_sampling_weights
from app.limits import Limits
from app.schemas.base import Notice
from app.schemas.fit_request import FitOptions
from app.tables import Table, read_all


@dataclass(slots=True)
class Inputs:
    """The columns of a fit, before encoding. `Training` explains the fields of the same names."""

    sources: dict[str, Source]
    counts: Counts
    exposure: Exposure
    weight_scale: float | None
    offset: Floats | None
    clusters: Codes | None
    dropped: Dropped
    data_hash: str

    def take(self, rows: NDArray[np.intp]) -> "Inputs":
        events, trials, weights = self.counts
        return replace(
            self,
            sources={name: source.take(rows) for name, source in self.sources.items()},
            counts=Counts(events[rows], trials[rows], _take(weights, rows)),
            exposure=Exposure.of(trials[rows], _take(self.exposure.sampling_weights, rows)),
            offset=_take(self.offset, rows),
            clusters=None if self.clusters is None else self.clusters[rows],
        )


def read_inputs(
    options: FitOptions, table: Table, limits: Limits, warnings: list[Notice]
) -> Inputs:
    counts, undecided = read_outcomes(table, options.outcome, options.weights, warnings)
    offset = None
    if options.offset is not None:
        offset = read_complete(table, options.offset, "offset", undecided)
    encodings = options.encoding or {}
    sources = read_all(
        lambda name: read_source(table, name, encodings.get(name), limits), options.features
    )
    dropped = drop_rows(sources, counts, undecided, warnings)
    clusters = None
    if options.cluster is not None:
        clusters = read_clusters(table, options.cluster, dropped.remaining_trials)
    data_hash = _hash_data([counts.events, counts.trials, offset, clusters], sources)

    weight_scale = sampling_weights = None
    if options.weights_are == "sampling":
        counts, weight_scale = scale_sampling_weights(counts, dropped.remaining_trials)
        dropped, sampling_weights = dropped.scaled(weight_scale), counts.weights
    exposure = Exposure.of(dropped.remaining_trials, sampling_weights)
    by_name = {source.name: source for source in sources}
    return Inputs(by_name, counts, exposure, weight_scale, offset, clusters, dropped, data_hash)


def _take(values: Floats | None, rows: NDArray[np.intp]) -> Floats | None:
    return None if values is None else values[rows]


def _hash_data(others: Iterable[Floats | Codes | None], sources: Iterable[Source]) -> str:
    """A fingerprint of the cells, the same whatever kind of file they came in."""
    digest = xxhash.xxh3_128()
    for cells in [*others, *(source.cells for source in sources)]:
        if isinstance(cells, Labels):
            digest.update("\0".join(cells.keys).encode())
            digest.update(cells.codes().data)
        elif cells is not None:
            digest.update(np.ascontiguousarray(cells).data)
    return digest.hexdigest()
