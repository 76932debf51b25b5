"""Cross-validation as a user would write it around firthmodels. It runs in the peer's environment.

It is given the design matrix ready made, and measures only the AUC.
"""

import json
import sys

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import rankdata

from benchmarks.peers.baseline import fit_alone
from benchmarks.stopwatch import measure

FOLDS, REPEATS = 5, 10


def held_out_auc(x: np.ndarray, y: np.ndarray, is_held_out: np.ndarray) -> float:
    x = x[:, x[~is_held_out].any(axis=0)]  # Leave out the levels that this fold lacks.
    model = fit_alone(x[~is_held_out], y[~is_held_out])
    log_odds = x @ model.coef_ + model.intercept_
    trained, events = log_odds[~is_held_out], y[~is_held_out].sum()
    log_odds += brentq(lambda shift: expit(trained + shift).sum() - events, -50, 50)  # FLIC
    ranks, is_event = rankdata(log_odds[is_held_out]), y[is_held_out] == 1
    return (ranks[is_event].mean() - ranks[~is_event].mean()) / len(ranks) + 0.5


def cross_validate(x: np.ndarray, y: np.ndarray) -> float:
    random, areas = np.random.default_rng(0), []
    for _ in range(REPEATS):
        folds = np.empty(len(y), dtype=int)
        folds[np.lexsort((random.random(len(y)), y))] = np.arange(len(y)) % FOLDS
        areas += [held_out_auc(x, y, folds == fold) for fold in range(FOLDS)]
    return float(np.mean(areas))


def time_table(path: str) -> tuple[float, object]:
    """The seconds and the AUC. A saved table has the outcome in its first column."""
    table = np.load(path)
    return measure(lambda: cross_validate(table[:, 1:], table[:, 0].copy()))


if __name__ == "__main__":
    print(json.dumps([time_table(path) for path in sys.argv[1:]]))
