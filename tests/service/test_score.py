import copy
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from app.model.identity import content_id
from app.model.prepared import load_model
from tests.calls import (
    LIMITS,
    by_name,
    dumps,
    fit,
    loans,
    refusal,
    score,
    take,
    warnings,
    with_cells,
)

DATA = loans()
BAD = {"column": "y", "event_is": "bad"}
POINTS = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20}
VERSION_1 = Path(__file__).parent / "model_v1.json"


@pytest.fixture(scope="module")
def result():
    return fit(DATA, ["age", "income", "grade"], outcome=BAD)


@pytest.fixture(scope="module")
def model(result):
    return result["model"]


def test_a_version_1_document_scores_as_it_always_has():
    """The document has round numbers, so that each score can be worked out here. Never edit it."""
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
    scores = score(json.loads(VERSION_1.read_text()), applicants, confidence_level=0.95)
    assert scores["log_odds"] == pytest.approx(log_odds, abs=1e-12)
    # Its covariance is 0.01 times the identity, and the first row's columns are 1, 11 and 2.
    assert scores["ci_upper"][0] == pytest.approx(
        expit(-1 + 1.959963985 * 0.1 * math.sqrt(1 + 121 + 4))
    )


def test_training_rows_score_as_they_were_fitted_in_any_number_of_blocks():
    data = with_cells(
        with_cells(DATA, "income", None, range(0, 400, 9)), "age", -1, range(0, 400, 7)
    )
    encoding = {
        "income": {"transform": "log", "missing": "level"},
        "age": {"breaks": [35, 50], "special_values": [-1]},
    }
    fields = {"encoding": encoding, "interactions": [["income", "grade"]], "offset": "exposure"}
    result = fit(data, ["income", "age", "grade"], outcome=BAD, **fields)
    few = score(result["model"], data, reasons={})
    assert few["probabilities"] == pytest.approx(result["fitted_probabilities"], abs=1e-12)
    assert few["warnings"] == []
    many = score(result["model"], {name: cells * 80 for name, cells in data.items()}, reasons={})
    assert np.allclose(many["probabilities"], few["probabilities"] * 80, rtol=0, atol=1e-12)
    assert list(map(len, many["reasons"])) == list(map(len, few["reasons"])) * 80


def test_equal_rows_get_exactly_equal_scores():
    data = {f"x{i}": np.random.default_rng(i).normal(size=400) for i in range(20)}
    model = fit({**data, "y": DATA["y"]}, list(data), inference="wald")["model"]
    for row in range(10):
        assert len(set(score(model, take(data, [row] * 39))["log_odds"])) == 1


def test_intervals_are_wald_limits_of_the_log_odds(result):
    scores = score(
        result["model"], [{"age": 40, "income": 3e4, "grade": "C"}], confidence_level=0.9
    )
    x = np.array([1, 40, 3e4, 0, 1])
    margin = 1.644853627 * math.sqrt(x @ result["covariance"] @ x)
    assert scores["ci_lower"] == pytest.approx([expit(scores["log_odds"][0] - margin)])
    assert scores["ci_upper"] == pytest.approx([expit(scores["log_odds"][0] + margin)])


def test_scores_and_intervals_keep_their_digits_for_epoch_seconds():
    late = {**DATA, "age": np.array(DATA["age"]) + 1_700_000_000}
    usual = score(fit(DATA, ["age"])["model"], DATA, confidence_level=0.95)
    result = fit(late, ["age"])
    scores = score(result["model"], late, confidence_level=0.95)
    assert scores["probabilities"] == pytest.approx(result["fitted_probabilities"], abs=1e-12)
    assert scores["ci_upper"] == pytest.approx(usual["ci_upper"], abs=1e-7)


def test_points_and_reasons_are_the_same_whichever_outcome_is_the_event(model):
    good = {"column": "y", "event": 0, "event_is": "good"}
    mirror = fit(DATA, ["age", "income", "grade"], outcome=good)["model"]
    scores, mirrored = (score(m, DATA, points=POINTS, reasons={}) for m in (model, mirror))
    bad = np.array(scores["probabilities"])
    assert scores["points"] == np.rint(600 + 20 * np.log2((1 - bad) / bad / 50)).tolist()
    assert mirrored["points"] == scores["points"]
    for left, right in zip(scores["reasons"], mirrored["reasons"], strict=True):
        assert [reason["feature"] for reason in left] == [reason["feature"] for reason in right]


@pytest.mark.parametrize("baseline_rows", [None, [3, 4, 5]])
def test_reasons_are_the_adverse_contributions_in_order(result, baseline_rows):
    beta, grade = by_name(result), np.array(DATA["grade"])
    effects = {
        "age": beta["age"] * np.array(DATA["age"]),
        "income": beta["income"] * np.array(DATA["income"]),
        "grade": beta["grade[B]"] * (grade == "B") + beta["grade[C]"] * (grade == "C"),
    }
    options = {"top": 2, "baseline": baseline_rows and take(DATA, baseline_rows)}
    for row, reasons in enumerate(score(result["model"], DATA, reasons=options)["reasons"]):
        gaps = [(e[row] - e[baseline_rows or slice(None)].mean(), n) for n, e in effects.items()]
        adverse = [(gap, name) for gap, name in sorted(gaps, reverse=True) if gap > 1e-9][:2]
        assert reasons == [
            {"feature": name, "contribution": pytest.approx(gap)} for gap, name in adverse
        ]


def test_a_model_without_features_has_no_reasons():
    model = fit({"y": [1, 0, 0]}, [], outcome=BAD)["model"]
    assert score(model, {"id": [1, 2]}, reasons={})["reasons"] == [[], []]


@pytest.mark.parametrize("fields", [{"points": POINTS}, {"reasons": {}}])
def test_points_and_reasons_need_to_know_what_the_event_is(fields):
    assert refusal(score, fit(DATA, ["age"])["model"], DATA, **fields).code == "event_is_required"


def test_values_outside_the_training_range_are_flagged(model):
    scores = score(model, with_cells(take(DATA, range(4)), "age", 120, [1, 3]))
    assert scores["out_of_range"] == [
        {"feature": "age", "minimum": 20, "maximum": 69, "rows": [1, 3]}
    ]
    assert warnings(scores)["out_of_range"]["columns"] == ["age"]


@pytest.mark.parametrize(
    ("name", "cell", "code"),
    [
        ("age", None, "missing_values"),
        ("grade", None, "missing_values"),
        ("grade", "Z", "unseen_level"),
        ("age", "forty", "not_a_number"),
    ],
)
def test_an_invalid_row_is_refused_or_skipped(model, name, cell, code):
    clean = take(DATA, range(3))
    data = with_cells(clean, name, cell, [1])
    error = refusal(score, model, data)
    assert (error.code, error.columns, error.rows) == (code, [name], [1])

    extras = {"points": POINTS, "reasons": {}, "confidence_level": 0.95}
    scores, expected = (
        score(model, data, invalid_rows="skip", **extras),
        score(model, clean, **extras),
    )
    for field in ("probabilities", "log_odds", "points", "reasons", "ci_lower", "ci_upper"):
        assert scores[field] == [expected[field][0], None, expected[field][2]]
    assert [entry and entry["code"] for entry in scores["row_errors"]] == [None, code, None]
    assert warnings(scores)["rows_skipped"]["rows"] == [1]


def test_log_odds_that_overflow_are_a_fault_of_the_row():
    model = fit({"x": [0, 0.01, 0.02, 0.03], "y": [0, 0, 1, 1]}, ["x"], outcome=BAD)["model"]
    data = {"x": [1e308, 1e300]}
    assert refusal(score, model, data).code == "numeric_overflow"
    scores = score(model, data, invalid_rows="skip", points=POINTS, confidence_level=0.95)
    assert scores["probabilities"] == [None, 1]
    assert None not in (scores["points"][1], scores["ci_lower"][1], scores["ci_upper"][1])


def test_an_unseen_level_scores_as_the_model_says_with_a_warning():
    model = fit(DATA, ["grade"], encoding={"grade": {"unseen": "c"}})["model"]
    scores = score(model, {"grade": ["C", "Z", "A"]})
    assert scores["log_odds"][0] == scores["log_odds"][1] != scores["log_odds"][2]
    assert warnings(scores)["unseen_levels"]["rows"] == [1]


def test_a_missing_cell_is_refused_if_the_fit_saw_none():
    model = fit(DATA, ["age"], encoding={"age": {"missing": "level"}})["model"]
    assert refusal(score, model, [{"age": None}]).code == "missing_values"


def test_the_offset_is_required():
    model = fit(DATA, ["age"], offset="exposure")["model"]
    assert refusal(score, model, [{"age": 40}]).columns == ["exposure"]
    assert refusal(score, model, [{"age": 40, "exposure": None}]).code == "missing_values"


def as_other_libraries_write_it(value):
    if isinstance(value, dict):
        items = reversed(value.items())
        return {key: as_other_libraries_write_it(item) for key, item in items if item is not None}
    if isinstance(value, list):
        return [as_other_libraries_write_it(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def test_the_id_survives_other_json_libraries():
    encoding = {"age": {"breaks": [-0.0, 40]}}
    model = fit(DATA, ["age", "income", "grade"], encoding=encoding)["model"]
    rewritten = as_other_libraries_write_it(model)
    rewritten["encoding"][0]["transform"] = None
    rewritten["format_version"] = 1.0
    assert dumps(rewritten) != dumps(model)
    assert score(rewritten, DATA) == score(model, DATA)


def test_the_hashes_follow_the_data_and_the_request(model):
    features = ["age", "income", "grade"]
    records = [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]
    assert fit(records, features, outcome=BAD, inference="profile")["model"] == model
    other_data = fit(with_cells(DATA, "age", 33.5, [0]), features, outcome=BAD)["model"]
    other_request = fit(DATA, features, outcome=BAD, inference="wald")["model"]
    hashes = ("id", "data_hash", "request_hash")
    assert [other_data[key] == model[key] for key in hashes] == [False, False, True]
    assert [other_request[key] == model[key] for key in hashes] == [False, True, False]


CHANGES = {
    "estimate": lambda model: model["coefficients"][1].update(estimate=0.5),
    "covariance": lambda model: model["covariance_root"][0].__setitem__(0, 9.0),
    "event_is": lambda model: model["outcome"].update(event_is="good"),
    "level": lambda model: model["encoding"][2]["levels"].append("D"),
    "feature": lambda model: model["encoding"].pop(0),
    "type": lambda model: model["encoding"][0].update(type="binned"),
    "unseen": lambda model: model["encoding"][2].update(unseen="D"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_altered_document_is_refused(model, change):
    altered = copy.deepcopy(model)
    CHANGES[change](altered)
    assert refusal(score, altered, DATA).code == "model_altered"


@pytest.mark.parametrize("change", ["level", "feature", "type", "unseen"])
def test_an_incoherent_document_is_refused_even_with_a_matching_id(model, change):
    altered = copy.deepcopy(model)
    CHANGES[change](altered)
    assert refusal(score, {**altered, "id": content_id(altered)}, DATA).code == "invalid_model"


def test_an_unknown_format_is_refused_as_such(model):
    later = {**model, "format_version": 2, "novelty": True}
    assert refusal(score, later, DATA).code == "unsupported_model_version"


def test_a_model_file_holds_a_document_or_a_fit_response(result):
    for content in (result, result["model"]):
        loaded = pickle.loads(pickle.dumps(load_model(dumps(content), LIMITS)))
        assert loaded.id == result["model"]["id"]
    assert refusal(load_model, b"{", LIMITS).code == "invalid_json"
    assert refusal(load_model, b"[]", LIMITS).code == "invalid_model"
