"""The design matrix under the recipe that one fold of a cross-validation would learn."""

import numpy as np

from app.design.exposure import Exposure
from app.design.feature import Cells, Feature, Floats
from app.design.inputs.source import Source
from app.design.learning.learner import Learner, fill_with_mean
from app.design.matrix import lay_out
from app.design.sharing import find_sharing
from app.design.training import Training


class FoldDesigns:
    """Learns again only the features whose encoding a fold's trials would change."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self._design = training.scoring_design
        self._interactions = [term for term in self._design.terms if len(term) > 1]
        self._sources = {
            name: _with_settled_groups(source, self._design.features[name])
            for name, source in training.sources.items()
            if name in training.level_codes
        }
        # A level's own coefficient absorbs the mean that fills its amounts, but not in a product.
        filled = {name for name, source in self._sources.items() if source.type == "numeric"}
        self._has_filled_interaction = any(map(filled.intersection, self._interactions))

    def matrix(self, trials: Floats) -> Floats:
        """The (p, n) matrix of every training row, as a fit of these `trials` would encode it.

        `trials` is on the scale of `training.counts.trials`, with none in a held-out row. The
        result is `training.x` itself if nothing changes.
        """
        training = self._training
        exposure = Exposure.of(trials, training.exposure.sampling_weights)
        learner = Learner(exposure, [], is_strict=False)
        features, cells = dict(self._design.features), {}
        for name, source in self._sources.items():
            if self._depends_on_fold(source, exposure):
                features[name], cells[name] = learner.learn(source)
                _place_unseen_rows(features[name], cells[name], trials)

        design = self._design
        if cells:
            design = lay_out(list(features.values()), self._interactions, design.has_intercept)
        codes = training.level_codes | {
            name: learnt.codes for name, learnt in cells.items() if learnt.codes is not None
        }
        sharing = find_sharing(design, codes, trials)
        relations = [found.relations if found else [] for found in (sharing, training.sharing)]
        if not cells and not self._has_filled_interaction and relations[0] == relations[1]:
            return training.x
        encoded = ((name, cells.get(name) or self._refill(name, trials)) for name in features)
        x = design.matrix(len(trials), encoded)
        return sharing.reduce(x, trials) if sharing else x

    def _refill(self, name: str, trials: Floats) -> Cells:
        """A feature's cells in the whole table, with the fold's mean for any missing amount."""
        cells = self._training.cells(name)
        if cells.amounts is not None and cells.codes is not None:
            cells = Cells(cells.amounts.copy(), cells.codes)
            fill_with_mean(self._design.features[name], cells, trials)
        return cells

    def _depends_on_fold(self, source: Source, exposure: Exposure) -> bool:
        """Whether the fold would learn other bins, lack a level, or pool one more.

        Another reference level would not matter: Firth's probabilities are the same with any.
        """
        encoding, feature = source.encoding, self._design.features[source.name]
        if encoding.bins:
            return True
        codes = self._training.level_codes[source.name]
        totals = np.bincount(codes, exposure.as_sampled(exposure.trials))[: len(feature.levels)]
        if not totals.all():
            return True
        if encoding.min_trials is None:
            return False
        rare = np.flatnonzero(totals < encoding.min_trials).tolist()
        return any(code != feature.pool_code for code in rare)


def _with_settled_groups(source: Source, feature: Feature) -> Source:
    """Groups name bins by their breaks, so a grouped feature keeps those of the whole table."""
    if not (source.encoding.bins and source.encoding.groups):
        return source
    settled = {"bins": None, "breaks": feature.description["breaks"]}
    return source._replace(encoding=source.encoding.model_copy(update=settled))


def _place_unseen_rows(feature: Feature, cells: Cells, trials: Floats) -> None:
    """Score a level that the fold lacks as the reference, or as the mean amount of a number."""
    if cells.codes is None or not len(rows := np.flatnonzero(cells.codes < 0)):
        return
    if feature.type == "numeric":
        fill_with_mean(feature, cells, trials)
        cells.codes[rows] = feature.amount_code
    else:
        cells.codes[rows] = feature.code_of(feature.description.get("reference") or "")
