"""The population stability index, and the bins of the score and of a feature that it is taken over.

With shares p then and q now, the index is the sum over the bins of (q - p) log(q / p). Between two
samples of sizes n and m from one population it is not zero, but about (1/n + 1/m) times a
chi-square with one degree of freedom fewer than there are bins.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit

from app.design.feature import MISSING, UNSEEN, Codes, Feature, Floats
from app.design.levels import MISSING_LEVEL, bin_names
from app.model.applicants import Applicants
from app.schemas.model import FeatureTraining, Histogram
from app.schemas.stability import Shift

# An empty bin would make the index infinite, so it is taken to hold this much of an applicant.
_EMPTY_BIN_COUNT = 0.5
_UNSEEN_LEVEL, _INVALID_LEVEL, _ALL = "(unseen)", "(invalid)", "(all)"


class BinCounts(NamedTuple):
    """Trials in bins."""

    trials: Floats
    size_per_trial: float
    """1, unless sampling weights make the sample smaller than its trials."""


class Bins(NamedTuple):
    names: list[str]
    training_trials: Floats
    positions: Codes
    """The bin of each new applicant."""


def score_bins(histogram: Histogram, log_odds: Floats) -> Bins:
    """The training data's bins of the log-odds, named by their probabilities."""
    names = _range_names(_round_apart(expit(histogram["breaks"]).tolist()))
    return Bins(names, np.array(histogram["trials"]), _bin_of(log_odds, histogram))


def feature_bins(feature: Feature, training: FeatureTraining, applicants: Applicants) -> Bins:
    """A feature's levels, the bins of its amounts, and bins for the cells that have neither."""
    names, trials = list(feature.levels), training["trials"][: len(feature.levels)]
    values, codes = applicants.cells[feature.name]
    values = applicants.untransformed.get(feature.name, values)
    positions = np.zeros(applicants.row_count, np.intp) if codes is None else codes.astype(np.intp)
    if values is not None and (amounts := training.get("amounts")):
        bins = _bin_of(values, amounts)
        positions += bins * (positions == feature.amount_code)
        names += _range_names(amounts["breaks"])
        trials += amounts["trials"]

    missing, unseen, invalid = range(len(names), len(names) + 3)
    names += [MISSING_LEVEL, _UNSEEN_LEVEL, _INVALID_LEVEL]
    trials += [training.get("dropped_trials") or 0.0, 0.0, 0.0]
    # The pool of rare levels is meant for new ones too. Any other stand-in would hide them.
    if feature.stand_in_code not in (UNSEEN, feature.pool_code):
        positions[applicants.stand_ins.get(feature.name, [])] = unseen
        trials[unseen] = min(training.get("stand_in_trials") or 0.0, trials[feature.stand_in_code])
        trials[feature.stand_in_code] -= trials[unseen]
    for fault in applicants.faults:
        if fault.feature is feature:
            positions[fault.rows] = {MISSING: missing, UNSEEN: unseen}.get(fault.kind, invalid)
    return Bins(names, np.array(trials), positions)


def measure_shift(names: list[str], then: BinCounts, now: BinCounts) -> Shift:
    """The index and its p-value. Bins that are empty in both samples are left out."""
    if not (now.trials.sum() > 0 and then.trials.sum() > 0):
        return {"psi": None, "p_value": None, "bins": []}
    used = np.flatnonzero(then.trials + now.trials)
    shares = np.array([sample.trials[used] / sample.trials.sum() for sample in (then, now)])
    sizes = np.array([[sample.trials.sum() * sample.size_per_trial] for sample in (then, now)])
    # Never more than the other sample's share: a bin too rare to be expected shows no shift.
    p, q = np.where(shares > 0, shares, np.minimum(_EMPTY_BIN_COUNT / sizes, shares[::-1]))
    parts = (q - p) * np.log(q / p)
    psi = float(parts.sum())
    p_value = chdtrc(len(used) - 1, psi / (1 / sizes).sum()) if len(used) > 1 else 1.0
    rows = zip(used.tolist(), *shares.tolist(), parts.tolist(), strict=True)
    return {
        "psi": psi,
        "p_value": float(p_value),
        "bins": [{"level": names[i], "then": a, "now": b, "psi": part} for i, a, b, part in rows],
    }


def _bin_of(values: Floats, histogram: Histogram) -> Codes:
    """With ten bins, counting the breaks at or below each value is quicker than a search."""
    bins = np.zeros(len(values), np.min_scalar_type(len(histogram["breaks"])))
    for edge in histogram["breaks"]:
        bins += values >= edge
    return bins


def _range_names(breaks: list[float]) -> list[str]:
    return bin_names(breaks) if breaks else [_ALL]


def _round_apart(edges: list[float]) -> list[float]:
    """Round to three significant digits, or to as many more as tell the edges apart."""
    for digits in range(3, 17):
        rounded = [float(f"{edge:.{digits}g}") for edge in edges]
        if len(set(rounded)) == len(edges):
            return rounded
    return edges
