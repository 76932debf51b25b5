"""Random splits of a table's trials into folds, each with its share of both outcomes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.design.feature import Codes, Floats
from app.design.inputs.outcome import Counts
from app.errors import InvalidError
from app.wording import counted

# numpy cannot draw without replacement from this many. Folds so large balance by themselves.
_MOST_TO_DRAW_FROM = 10**9


class Fold(NamedTuple):
    """How many of each row's events and non-events are held out, times the row's weight."""

    events: Floats
    others: Floats


class Splitter:
    """Splits trials one by one, even those of one row, unless they are in clusters.

    A sampled trial moves with its whole sampling weight. A frequency of 3 is three trials, and
    one of 2.4 is three trials of 0.8.
    """

    def __init__(
        self, counts: Counts, sampling_weights: Floats | None, clusters: Codes | None, folds: int
    ) -> None:
        self.whole = Fold(counts.events, counts.trials - counts.events)
        self._clusters, self._folds = clusters, folds
        self._units = [_count_units(outcome, sampling_weights) for outcome in self.whole]
        for outcome, units, noun in zip(
            self.whole, self._units, ("event", "non-event"), strict=True
        ):
            if clusters is None:
                _check_folds(folds, int(units.sum()), counted(int(units.sum()), noun))
            else:
                holders = int(np.count_nonzero(np.bincount(clusters, outcome)))
                _check_folds(folds, holders, f"{noun}s in {counted(holders, 'cluster')}")

    def split(self, seed: int, repeat: int) -> Iterator[Fold]:
        """The folds of one repeat. They depend on no other repeat, so any worker can make them."""
        random = np.random.default_rng([seed, repeat])
        if self._clusters is not None:
            return self._split_clusters(random, self._clusters)
        events, others = (
            _deal(random, outcome, units, self._folds)
            for outcome, units in zip(self.whole, self._units, strict=True)
        )
        return map(Fold, events, others)

    def _split_clusters(self, random: np.random.Generator, clusters: Codes) -> Iterator[Fold]:
        """Rank the clusters by the rarer outcome, and give each fold one of every few in turn."""
        rarer = np.bincount(clusters, min(self.whole, key=np.sum))
        ranking = np.lexsort((random.random(len(rarer)), -rarer))
        rounds = np.tile(np.arange(self._folds), (len(rarer) // self._folds + 1, 1))
        fold_of_cluster = np.empty(len(rarer), dtype=np.intp)
        fold_of_cluster[ranking] = random.permuted(rounds, axis=1).ravel()[: len(rarer)]
        fold_of_row = fold_of_cluster[clusters]
        for fold in range(self._folds):
            yield Fold(*(outcome * (fold_of_row == fold) for outcome in self.whole))


def _count_units(outcome: Floats, sampling_weights: Floats | None) -> Codes:
    """Into how many pieces each row's count of one outcome may be split."""
    if sampling_weights is None:
        return np.ceil(outcome).astype(np.int64)
    sampled = np.divide(outcome, sampling_weights, out=np.zeros(len(outcome)), where=outcome > 0)
    return np.rint(sampled).astype(np.int64)


def _check_folds(folds: int, most: int, supply: str) -> None:
    if most < folds:
        advice = f"Set `validation.folds` to {most} or fewer, or leave" if most > 1 else "Leave"
        raise InvalidError(
            "too_many_folds",
            f"Each of {folds} folds needs both outcomes, but the table has {supply}. "
            f"{advice} `validation` out.",
        )


def _deal(
    random: np.random.Generator, outcome: Floats, units: Codes, folds: int
) -> Iterator[Floats]:
    """Deal one outcome's units evenly to the folds, and yield each fold's count in every row."""
    if units.max() == 1:
        shuffled = random.permutation(np.flatnonzero(units))
        for fold in range(folds):
            held_out, rows = np.zeros(len(units)), shuffled[fold::folds]
            held_out[rows] = outcome[rows]
            yield held_out
        return
    left = units.copy()
    for folds_left in range(folds, 0, -1):
        if (total := int(left.sum())) < _MOST_TO_DRAW_FROM:
            drawn = random.multivariate_hypergeometric(left, total // folds_left)
        else:
            drawn = random.binomial(left, 1 / folds_left)
        left -= drawn
        yield np.where(drawn == units, outcome, drawn * (outcome / np.maximum(units, 1)))
