"""A fold's design predicts its held-out rows as a fit to the fold's own rows would score them."""

import numpy as np
import pytest

from app import firth
from app.design.folds import FoldDesigns
from app.design.training import build_training
from app.schemas.fit_request import FitOptions
from app.service.bodies.decoding import decode
from tests.calls import LIMITS, dumps, fit, loans, score, take, with_cells

HELD_OUT, REST = range(100), range(100, 400)
DATA = loans()
DATA["state"] = ["WY"] * 3 + (["CA"] * 5 + ["NY"] * 3 + ["TX", "OH"]) * 39 + ["OH"] * 7
DATA["gaps"] = with_cells(DATA, "income", None, range(0, 400, 7))["income"]
DATA["early_gaps"] = with_cells(DATA, "age", None, [5, 6])["age"]
DATA["nearly_same_gaps"] = with_cells(DATA, "age", None, range(7, 400, 7))["age"]
LEVEL = {"missing": "level"}


def training_of(encoding, **fields):
    request = {"data": DATA, "outcome": {"column": "y"}, "features": list(encoding)}
    body = dumps({**request, "encoding": encoding, **fields})
    options, table = decode("application/json", body, FitOptions, LIMITS)
    return build_training(options, table, LIMITS, claim=lambda rows, columns: None)


def fold_trials(training):
    return training.counts.trials * (np.arange(400) >= len(HELD_OUT))


def held_out_log_odds(encoding, **fields):
    training = training_of(encoding, **fields)
    trials = fold_trials(training)
    x = FoldDesigns(training).matrix(trials)
    sample = firth.Sample(x, training.counts.events * (trials > 0), trials, None, True)
    return firth.fit(sample).log_odds[: len(HELD_OUT)]


def scored_by_hand(encoding, applicants=None, **fields):
    fields |= {"encoding": encoding, "calibration": {"method": "none"}, "inference": "wald"}
    model = fit(take(DATA, REST), list(encoding), **fields)["model"]
    return score(model, applicants or take(DATA, HELD_OUT))["log_odds"]


@pytest.mark.parametrize(
    ("encoding", "fields"),
    [
        ({"income": {"bins": 4}, "age": {}}, {}),
        ({"income": {"bins": 4}}, {"weights": "copies"}),
        ({"state": {"min_trials": 35}, "age": {}}, {}),
        ({"state": {"unseen": "NY"}, "income": {"transform": "log"}}, {}),
        ({"state": {"groups": {"west": ["CA", "WY"]}}}, {}),
        ({"gaps": LEVEL, "grade": {}}, {"interactions": [["gaps", "grade"]]}),
        ({"gaps": LEVEL, "nearly_same_gaps": LEVEL}, {}),
    ],
)
def test_the_whole_recipe_is_learnt_again(encoding, fields):
    expected = scored_by_hand(encoding, **fields)
    assert held_out_log_odds(encoding, **fields) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("settings", [{}, {"reference": "WY"}, {"unseen": "WY"}])
def test_a_level_that_the_fold_lacks_is_scored_as_its_commonest(settings):
    expected = scored_by_hand({"state": {"unseen": "CA"}})
    assert held_out_log_odds({"state": settings}) == pytest.approx(expected, abs=1e-6)


def test_a_missing_amount_that_the_fold_lacks_is_scored_as_its_mean():
    applicants = with_cells(take(DATA, HELD_OUT), "age", np.mean(DATA["age"][100:]), [5, 6])
    expected = scored_by_hand({"age": {}}, applicants)
    assert held_out_log_odds({"early_gaps": LEVEL}) == pytest.approx(expected, abs=1e-6)


def test_grouped_bins_keep_the_breaks_that_name_them():
    breaks = training_of({"age": {"bins": 4}}).design.features["age"].description["breaks"]
    groups = {"ends": [f"<{breaks[0]:g}", f">={breaks[-1]:g}"]}
    expected = scored_by_hand({"age": {"breaks": breaks, "groups": groups}})
    found = held_out_log_odds({"age": {"bins": 4, "groups": groups}})
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_fold_that_changes_nothing_costs_no_new_matrix():
    training = training_of({"grade": {"min_trials": 5}, "gaps": LEVEL, "age": {"breaks": [40]}})
    assert FoldDesigns(training).matrix(fold_trials(training)) is training.x
