"""Documents of version 1 open whole, keep their id and score as they did when they were written."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from app.model.prepared import load_model
from tests.calls import LIMITS, dumps, refusal, score

HERE = Path(__file__).parent
# The documents and their scores were both written by the first release. Never edit them.
RELEASED = json.loads((HERE / "released_version_1.json").read_text())
CASES = pytest.mark.parametrize("case", RELEASED["cases"].values(), ids=RELEASED["cases"])


@CASES
def test_a_released_document_scores_as_it_did_limits_included(case):
    scores = score(case["model"], **RELEASED["request"])
    assert scores["model_id"] == case["model"]["id"]
    for field, expected in case["scores"].items():
        # The last digit may differ between processors. A row that was skipped becomes NaN.
        found, expected = np.array([scores[field], expected], dtype=float)
        np.testing.assert_allclose(found, expected, rtol=1e-13)
    assert [warning["code"] for warning in scores["warnings"]] == case["warnings"]


@CASES
def test_a_released_document_opens_whole(case):
    assert load_model(dumps(case["model"]), LIMITS).document == case["model"]


@CASES
def test_what_needs_the_training_counts_asks_for_a_new_fit(case):
    error = refusal(load_model(dumps(case["model"]), LIMITS).training, "A scorecard")
    assert error.code == "model_too_old"


def test_a_document_of_round_numbers_scores_as_worked_out_by_hand():
    applicants = [
        {"income": math.exp(11), "age": 30, "grade": "A", "debt": 2, "shift": 0},
        {"income": None, "age": 29.9, "grade": " b", "debt": 5, "shift": 0.5},
        {"income": -999, "age": 50, "grade": "never seen", "debt": 1, "shift": -1},
    ]
    log_odds = np.array(
        [
            4 - 0.5 * 11 + 0.25 * 2,
            4 - 0.5 * 10 + 0.75 + 0.4 + 0.6 + 0.25 * 5 - 0.1 * 5 + 0.5,
            4 - 0.5 * 10 + 1.5 - 0.3 + 0.6 + 0.25 * 1 - 0.1 * 1 - 1,
        ]
    )
    model = json.loads((HERE / "handmade_version_1.json").read_text())
    scores = score(model, applicants, confidence_level=0.95)
    assert scores["log_odds"] == pytest.approx(log_odds, abs=1e-12)
    # Its covariance is 0.01 times the identity, and the first row's columns are 1, 11 and 2.
    assert scores["ci_upper"][0] == pytest.approx(
        expit(-1 + 1.959963985 * 0.1 * math.sqrt(1 + 121 + 4))
    )


@pytest.mark.parametrize("version", [0, 3, "2", None])
def test_an_unknown_format_is_refused_as_such(version):
    model = {"format_version": version, "novelty": True}
    assert refusal(score, model, [{"age": 40}]).code == "unsupported_model_version"
