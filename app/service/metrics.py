"""How well log-odds rank and predict outcomes, with every trial counted once."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from app.design.feature import Codes, Floats


def _totals(groups: Codes, values: Floats, count: int = 0) -> Floats:
    return np.bincount(groups, values, minlength=count).astype(np.float64, copy=False)


class Ranking(NamedTuple):
    """The events and non-events at each distinct log-odds, in increasing order."""

    log_odds: Floats
    events: Floats
    others: Floats

    @classmethod
    def of(cls, log_odds: Floats, events: Floats, trials: Floats) -> "Ranking":
        distinct, ranks = np.unique(log_odds, return_inverse=True)
        return cls(distinct, _totals(ranks, events), _totals(ranks, trials - events))

    def roc_curve(self) -> tuple[Floats, Floats]:
        """The shares of non-events and of events at or above each cut-off, from (0, 0)."""
        others = np.cumulative_sum(self.others[::-1], include_initial=True)
        events = np.cumulative_sum(self.events[::-1], include_initial=True)
        return others / others[-1], events / events[-1]

    def auc_and_ks(self) -> tuple[float, float] | None:
        """None unless both outcomes occur. The trapezoids count a tie as one half."""
        if not self.events.any() or not self.others.any():
            return None
        others, events = self.roc_curve()
        return float(np.trapezoid(events, others)), float(np.abs(events - others).max())

    def brier_and_log_loss(self) -> tuple[float, float]:
        total = self.events.sum() + self.others.sum()
        events, others = self.events / total, self.others / total
        brier = events @ expit(-self.log_odds) ** 2 + others @ expit(self.log_odds) ** 2
        log_loss = -events @ log_expit(self.log_odds) - others @ log_expit(-self.log_odds)
        return float(brier), float(log_loss)

    def quantile_cuts(self, bands: int) -> Floats:
        """Probabilities that cut the trials into equal bands, or fewer where scores are tied."""
        trials = np.cumsum(self.events + self.others)
        ends = np.searchsorted(trials, trials[-1] * np.arange(1, bands) / bands)
        probabilities = expit(self.log_odds)
        cuts = probabilities[ends[ends + 1 < len(trials)] + 1]
        return np.unique(cuts[cuts > probabilities[0]])

    def by_band(self, cuts: Floats) -> tuple[Floats, Floats, Floats]:
        """The trials, events and expected events of each band `[a, b)` of probability."""
        probabilities, trials = expit(self.log_odds), self.events + self.others
        bands = np.searchsorted(cuts, probabilities, side="right")
        total = partial(_totals, bands, count=len(cuts) + 1)
        return total(trials), total(self.events), total(trials * probabilities)
