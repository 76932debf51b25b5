"""How well log-odds rank and predict outcomes, with every trial counted once."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from app.design.feature import Codes, Floats
from app.schemas.fit_response import Metrics
from app.service.validation.clusters import ClusteredRows

# In a fit, equal rows can differ in the last digits of their log-odds, and must still tie.
_DECIMALS = 10
# Newton's method for the calibration slope stops after a step that gains this little per trial.
_LAST_GAIN = 1e-13
_MAX_STEPS = 200


def _totals(groups: Codes, values: Floats, count: int = 0) -> Floats:
    return np.bincount(groups, values, minlength=count).astype(np.float64, copy=False)


def _share_below(counts: Floats) -> Floats:
    """At each position, the share of the counts that come before it, with half of its own."""
    shares: Floats = (np.cumsum(counts) - counts / 2) / counts.sum()
    return shares


def _log_loss(log_odds: Floats, events: Floats, others: Floats) -> float:
    """The negative log-likelihood. The less likely outcome costs |log-odds| more than the other."""
    sizes = np.abs(log_odds)
    unlikely = np.where(log_odds < 0, events, others)
    return float((events + others) @ np.log1p(np.exp(-sizes)) + unlikely @ sizes)


class Ranking(NamedTuple):
    """The events and non-events at each distinct log-odds, in increasing order."""

    log_odds: Floats
    events: Floats
    others: Floats

    @classmethod
    def of(cls, log_odds: Floats, events: Floats, trials: Floats) -> "Ranking":
        distinct, ranks = np.unique(log_odds, return_inverse=True)
        return cls(distinct, _totals(ranks, events), _totals(ranks, trials - events))

    @classmethod
    def of_fitted(cls, log_odds: Floats, events: Floats, trials: Floats) -> "Ranking":
        """For the log-odds that a fit gives. Rows without trials are left out."""
        used = np.flatnonzero(trials)
        return cls.of(log_odds[used].round(_DECIMALS), events[used], trials[used])

    @classmethod
    def pooled(cls, rankings: Sequence["Ranking"]) -> "Ranking":
        log_odds, events, others = map(np.concatenate, zip(*rankings, strict=True))
        return cls.of(log_odds, events, events + others)

    def metrics(self) -> Metrics:
        auc, ks = self.auc_and_ks() or (None, None)
        brier, log_loss = self.brier_and_log_loss()
        return {
            "auc": auc,
            "gini": None if auc is None else 2 * auc - 1,
            "ks": ks,
            "brier": brier,
            "log_loss": log_loss,
            "calibration_slope": self.calibration_slope(),
            "observed_events": float(self.events.sum()),
            "expected_events": float((self.events + self.others) @ expit(self.log_odds)),
        }

    def roc_curve(self) -> tuple[Floats, Floats]:
        """The shares of non-events and of events at or above each cut-off, from (0, 0)."""
        others = np.cumulative_sum(self.others[::-1], include_initial=True)
        events = np.cumulative_sum(self.events[::-1], include_initial=True)
        return others / others[-1], events / events[-1]

    def auc_and_ks(self) -> tuple[float, float] | None:
        """None unless both outcomes occur. A tie counts as half a pair in order."""
        if not self.events.any() or not self.others.any():
            return None
        others, events = self.others.cumsum(), self.events.cumsum()
        pairs_in_order = self.events @ (others - self.others / 2)
        gaps = np.abs(events / events[-1] - others / others[-1])
        return min(float(pairs_in_order / (events[-1] * others[-1])), 1.0), float(gaps.max())

    def auc_limits(
        self, confidence_level: float, squared: "Ranking", rows: ClusteredRows | None
    ) -> tuple[float, float] | None:
        """Limits from DeLong's variance, on the logit scale. None without two of each outcome.

        `squared` counts each trial with the square of its sampling weight. Without such weights
        it is this ranking itself. `rows` are those of this ranking, if they are in clusters.
        """
        outcomes = [(self.events, squared.events), (self.others, squared.others)]
        if not all(counts.any() for counts, _ in outcomes):
            return None
        sizes = [counts.sum() ** 2 / squares.sum() for counts, squares in outcomes]
        if min(sizes) <= 1:
            return None
        # At each log-odds, the share of the other outcome that is ranked rightly against it.
        placements = [_share_below(self.others), 1 - _share_below(self.events)]
        auc = float(self.events @ placements[0] / self.events.sum())
        tail = (1 - confidence_level) / 2
        if not self._outcomes_overlap(with_ties=True):
            # DeLong's variance is 0. But k separate pairs are all ranked rightly with chance AUC^k.
            if rows is not None:
                sizes.append(rows.clusters_with_rarer_outcome())
            bound = float(tail ** (1 / min(sizes)))
            return (bound, 1.0) if auc > 0.5 else (0.0, 1 - bound)
        variance = sum(
            squares @ (placement - auc) ** 2 / (counts.sum() ** 2 - squares.sum())
            for (counts, squares), placement in zip(outcomes, placements, strict=True)
        )
        quantile = ndtri(tail)
        if rows is not None:
            # Each row's pull on the AUC is summed within its cluster (Obuchowski, 1997).
            ranks = np.searchsorted(self.log_odds, rows.log_odds)
            pulls = rows.events * (placements[0][ranks] - auc) / self.events.sum()
            pulls += (rows.trials - rows.events) * (placements[1][ranks] - auc) / self.others.sum()
            variance = max(variance, rows.variance_of_sum(pulls))
            quantile = stdtrit(rows.cluster_count - 1, tail)
        margin = -quantile * math.sqrt(variance) / (auc * (1 - auc))
        return float(expit(logit(auc) - margin)), float(expit(logit(auc) + margin))

    def _outcomes_overlap(self, with_ties: bool) -> bool:
        """Whether some event is above some non-event, and some non-event above some event."""
        events, others = np.flatnonzero(self.events), np.flatnonzero(self.others)
        if not len(events) or not len(others):
            return False
        return bool(min(events[-1] - others[0], others[-1] - events[0]) + with_ties > 0)

    @np.errstate(all="ignore")
    def calibration_slope(self) -> float | None:
        """The slope in an ordinary logistic regression of the outcome on the log-odds (Cox, 1958).

        None where it has no finite value, as when the log-odds separate the outcomes.
        """
        if not self._outcomes_overlap(with_ties=False):
            return None
        total = self.events.sum() + self.others.sum()
        events, others = self.events / total, self.others / total
        trials = events + others
        # Newton's method starts from a slope of 0, where no row has a weight that has vanished.
        fitted, slope = np.full(len(trials), logit(events.sum())), 0.0
        loss = _log_loss(fitted, events, others)
        for _ in range(_MAX_STEPS):
            probabilities = expit(fitted)
            residuals = events - trials * probabilities
            weights = trials * probabilities * (1 - probabilities)
            # About the weighted mean, the steps of the intercept and the slope are independent.
            centred = self.log_odds - weights @ self.log_odds / weights.sum()
            step = float(residuals @ centred / (weights @ centred**2))
            change = residuals.sum() / weights.sum() + step * centred
            gain = residuals @ change
            if not gain > _LAST_GAIN:
                return slope + step if math.isfinite(step) else None
            while (new_loss := _log_loss(fitted + change, events, others)) > loss + _LAST_GAIN:
                change, step = change / 2, step / 2
            fitted, slope, loss = fitted + change, slope + step, new_loss
        return None

    def brier_and_log_loss(self) -> tuple[float, float]:
        total = self.events.sum() + self.others.sum()
        log_loss = _log_loss(self.log_odds, self.events / total, self.others / total)
        return float(self._squared_errors().sum() / total), log_loss

    def _squared_errors(self) -> Floats:
        missed, raised = expit(-self.log_odds), expit(self.log_odds)
        errors: Floats = self.events * missed**2 + self.others * raised**2
        return errors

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

    def squared_errors_by_band(self, cuts: Floats) -> Floats:
        """The sum of (outcome - probability)² over the trials of each band."""
        bands = np.searchsorted(cuts, expit(self.log_odds), side="right")
        return _totals(bands, self._squared_errors(), len(cuts) + 1)
