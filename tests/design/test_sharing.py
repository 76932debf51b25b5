"""Features that are missing or special on the same rows share one coefficient."""

import numpy as np
import pytest

from tests.calls import by_name, column, fit, loans, refusal, score, take, warnings, with_cells

WHOLE = loans()
HOLES = range(0, 400, 8)
IS_HOLE = np.arange(400) % 8 == 0
DATA = with_cells(with_cells(WHOLE, "income", None, HOLES), "age", -9, HOLES)
ENCODING = {"income": {"missing": "level"}, "age": {"special_values": [-9]}}
PLAIN = {"method": "none"}


def filled(name, is_hole=IS_HOLE):
    values = np.array(WHOLE[name], dtype=float)
    return np.where(is_hole, values[~is_hole].mean(), values)


def fit_by_hand(**columns):
    data = {name: np.asarray(cells, dtype=float) for name, cells in columns.items()}
    return fit({**data, "y": WHOLE["y"]}, list(columns), calibration=PLAIN)


def assert_fits_and_scores_as(result, data, by_hand):
    expected = by_hand["fitted_probabilities"]
    assert len(result["coefficients"]) == len(by_hand["coefficients"])
    assert result["fitted_probabilities"] == pytest.approx(expected)
    scores = score(result["model"], data)
    assert scores["probabilities"] == pytest.approx(expected)
    assert "partly_missing" not in warnings(scores)


@pytest.fixture(scope="module")
def result():
    return fit(DATA, ["income", "age"], encoding=ENCODING, calibration=PLAIN)


def test_the_coefficient_is_fitted_once_under_the_first_name(result):
    by_hand = fit_by_hand(income=filled("income"), hole=IS_HOLE, age=filled("age"))
    assert list(by_name(result)) == ["(Intercept)", "income", "income[(missing)]", "age"]
    for field in ("estimate", "ci_lower", "p_value"):
        assert column(result, field) == pytest.approx(column(by_hand, field), rel=1e-5)
    assert_fits_and_scores_as(result, DATA, by_hand)
    assert "'age[-9]'" in warnings(result)["shared_coefficient"]["message"]


def test_a_row_that_lacks_one_of_two_gets_half_the_effect_and_is_flagged(result):
    income, age = filled("income")[0], filled("age")[0]
    applicants = {"income": [income, None, income, None], "age": [age, age, -9, -9]}
    scores = score(result["model"], applicants)
    effect = by_name(result)["income[(missing)]"]
    differences = np.array(scores["log_odds"]) - scores["log_odds"][0]
    assert differences == pytest.approx([0, effect / 2, effect / 2, effect])
    warning = warnings(scores)["partly_missing"]
    assert (sorted(warning["columns"]), warning["rows"]) == (["age", "income"], [1, 2])
    reordered = fit(DATA, ["age", "income"], encoding=ENCODING, calibration=PLAIN)
    assert score(reordered["model"], applicants)["log_odds"] == pytest.approx(scores["log_odds"])


def test_the_variance_of_a_score_counts_the_coefficient_once(result):
    x_fitted, x_scored = np.array([1, 3e4, 1, 40]), np.array([1, 3e4, 1, 40, 1])
    expected = x_fitted @ result["covariance"] @ x_fitted
    assert x_scored @ result["model"]["covariance"] @ x_scored == pytest.approx(expected)
    assert result["model"]["coefficients"][4]["mean"] == pytest.approx(1 / 8)


def test_a_test_of_either_feature_includes_the_coefficient():
    tests = [{"name": "age", "features": ["age"]}]
    assert fit(DATA, ["income", "age"], encoding=ENCODING, tests=tests)["tests"][-1]["df"] == 2


@pytest.mark.parametrize("reference", ["A", "(missing)"])
def test_a_categorical_feature_shares_too_even_its_reference(reference):
    data = with_cells(DATA, "grade", None, HOLES)
    encoding = ENCODING | {"grade": {"missing": "level", "reference": reference}}
    result = fit(data, ["income", "grade", "age"], encoding=encoding, calibration=PLAIN)
    grade = np.array(data["grade"])
    by_hand = fit_by_hand(
        income=filled("income"), age=filled("age"), hole=IS_HOLE, b=grade == "B", c=grade == "C"
    )
    assert_fits_and_scores_as(result, data, by_hand)


def test_one_feature_may_have_two_codes_where_another_is_missing():
    data = with_cells(DATA, "age", -8, range(0, 400, 16))
    encoding = ENCODING | {"age": {"special_values": [-9, -8]}}
    result = fit(data, ["income", "age"], encoding=encoding, calibration=PLAIN)
    age = np.array(data["age"])
    by_hand = fit_by_hand(income=filled("income"), age=filled("age"), a=age == -9, b=age == -8)
    assert_fits_and_scores_as(result, data, by_hand)


def test_an_ordinary_level_with_the_same_rows_keeps_the_whole_effect():
    data = {**DATA, "job": np.where(IS_HOLE, "none", "employed").tolist()}
    result = fit(data, ["income", "job"], encoding={"income": ENCODING["income"]})
    assert list(by_name(result)) == ["(Intercept)", "income", "job[none]"]
    assert by_name(result["model"])["income[(missing)]"] == 0
    scores = score(result["model"], {"income": [None, None], "job": ["none", "employed"]})
    assert warnings(scores)["partly_missing"]["rows"] == [1]


def test_rows_that_differ_in_one_loan_keep_their_own_coefficients():
    result = fit(with_cells(DATA, "age", 40, [0]), ["income", "age"], encoding=ENCODING)
    assert "age[-9]" in by_name(result)
    assert "shared_coefficient" not in warnings(result)


def test_a_row_without_trials_has_no_say_and_is_scored_as_an_applicant():
    data = with_cells(with_cells(DATA, "age", 40, [0]), "copies", 0, [0])
    result = fit(data, ["income", "age"], encoding=ENCODING, weights="copies", calibration=PLAIN)
    scores = score(result["model"], take(data, [0]))
    assert "partly_missing" in warnings(scores)
    assert result["fitted_probabilities"][0] == pytest.approx(scores["probabilities"][0])


def test_a_copy_of_a_feature_is_still_refused():
    data = with_cells(DATA, "grade", None, HOLES)
    encoding = {name: {"missing": "level"} for name in ("grade", "twin")}
    error = refusal(fit, {**data, "twin": data["grade"]}, ["grade", "twin"], encoding=encoding)
    assert error.code == "rank_deficient"


@pytest.mark.parametrize("seed", range(15))
def test_any_pattern_of_missing_blocks_fits_as_many_coefficients_as_its_rank(seed):
    random = np.random.default_rng(seed)
    block = random.integers(0, 5, 400)
    holes = np.array([(random.random(5) < [0, 0.5, 0.5, 0.5, 0.5])[block] for _ in range(7)])
    data = {f"x{i}": np.where(h, np.nan, random.normal(size=400)) for i, h in enumerate(holes)}
    encoding = {name: {"missing": "level"} for name in data}
    fields = {"encoding": encoding, "inference": "wald", "calibration": PLAIN}
    result = fit({**data, "y": WHOLE["y"]}, list(data), **fields)
    assert len(result["coefficients"]) == 8 + np.linalg.matrix_rank(holes * 1.0)
    scores = score(result["model"], data)
    assert scores["probabilities"] == pytest.approx(result["fitted_probabilities"])
    assert scores["warnings"] == []


def test_features_that_share_may_also_interact():
    data = with_cells(with_cells(DATA, "grade", None, HOLES), "term", None, HOLES)
    encoding = {name: {"missing": "level"} for name in ("income", "grade", "term")}
    encoding["term"]["type"] = "categorical"
    fields = {"interactions": [["income", "grade"], ["grade", "term"]], "calibration": PLAIN}
    result = fit(data, list(encoding), encoding=encoding, **fields)
    income, long = filled("income"), np.array(data["term"]) == 60
    b, c = (np.array(data["grade"]) == level for level in "BC")
    products = {"ib": income * b, "ic": income * c, "lb": long * b, "lc": long * c}
    by_hand = fit_by_hand(income=income, hole=IS_HOLE, b=b, c=c, long=long, **products)
    assert_fits_and_scores_as(result, data, by_hand)


def test_the_feature_that_stands_in_for_the_intercept_keeps_every_level():
    data = {"a": [None] * 4, "b": [None] * 4, "y": [0, 1, 0, 0]}
    encoding = {name: {"type": "categorical", "missing": "level"} for name in "ab"}
    result = fit(data, ["a", "b"], encoding=encoding, intercept=False)
    assert by_name(result) == {"a[(missing)]": pytest.approx(np.log(1.5 / 3.5))}
