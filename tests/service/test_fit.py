import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from app.schemas.fit_request import FitOptions
from app.service.bodies.decoding import decode
from app.service.fit import fit_model
from app.service.timing import Timer
from tests.calls import JSON, LIMITS, by_name, column, dumps, fit, loans, score, take

FEATURES = ["age", "grade"]
FIELDS = ("estimate", "std_error", "ci_lower", "ci_upper", "statistic")
seeds = st.integers(0, 10_000)
quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)


def assert_same_coefficients(left, right):
    assert list(by_name(left)) == list(by_name(right))
    for field in FIELDS:
        assert column(left, field) == pytest.approx(column(right, field), rel=1e-4, abs=1e-5)


def test_five_repaid_loans():
    result = fit({"y": [1] * 5}, [])
    assert by_name(result) == {"(Intercept)": pytest.approx(math.log(11))}
    assert by_name(result, "odds_ratio") == {"(Intercept)": pytest.approx(11)}
    assert result["fitted_probabilities"] == pytest.approx([11 / 12] * 5)
    assert result["leverages"] == pytest.approx([1 / 5] * 5)
    assert result["covariance"] == [[pytest.approx(144 / 55)]]
    assert result["fit"]["log_likelihood"] == pytest.approx(5 * math.log(11 / 12))
    assert result["fit"]["expected_events"] == pytest.approx(55 / 12)
    assert result["separation"]["rows"] == [0, 1, 2, 3, 4]
    assert result["tests"] == []


@quick
@given(seeds)
def test_the_adjusted_score_is_zero_and_leverages_sum_to_p(seed):
    data = loans(50, seed)
    result = fit(data, ["age", "income"], offset="exposure", weights="copies")
    x = np.array([np.ones(50), data["age"], data["income"]])
    p, h = np.array(result["fitted_probabilities"]), np.array(result["leverages"])
    assert p == pytest.approx(expit(column(result) @ x + data["exposure"]))
    gradient = x @ (data["copies"] * (data["y"] - p) + h * (0.5 - p))
    assert gradient @ result["covariance"] @ gradient < 1e-12
    assert h.sum() == pytest.approx(3)


@quick
@given(seeds)
def test_weights_are_repeated_rows(seed):
    data = loans(50, seed)
    rows = np.repeat(np.arange(50), data["copies"])
    weighted, repeated = fit(data, FEATURES, weights="copies"), fit(take(data, rows), FEATURES)
    assert_same_coefficients(weighted, repeated)
    assert weighted["leverages"] == pytest.approx(
        np.bincount(rows, repeated["leverages"]), rel=1e-5
    )


@quick
@given(seeds)
def test_groups_are_their_rows(seed):
    data = loans(80, seed)
    keys = [f"{grade}{term}" for grade, term in zip(data["grade"], data["term"], strict=True)]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    groups = {**take(data, first), "e": np.bincount(group, data["y"]), "n": np.bincount(group)}
    grouped = fit(groups, ["grade", "term"], outcome={"events": "e", "trials": "n"})
    rows = fit(data, ["grade", "term"])
    assert_same_coefficients(grouped, rows)
    assert grouped["leverages"] == pytest.approx(np.bincount(group, rows["leverages"]), rel=1e-5)
    assert grouped["separation"]["causes"] == rows["separation"]["causes"]


@quick
@given(seeds)
def test_row_order_changes_nothing(seed):
    data, order = loans(50, seed), np.random.default_rng(seed).permutation(50)
    result, shuffled = fit(data, FEATURES), fit(take(data, order), FEATURES)
    assert_same_coefficients(result, shuffled)
    assert shuffled["leverages"] == pytest.approx(np.array(result["leverages"])[order], rel=1e-5)


@quick
@given(seeds, st.sampled_from([1e-9, -3.0, 1e7]), st.sampled_from([0, 2000, 1e6]))
def test_units_change_only_the_slope_and_the_intercept(seed, scale, shift):
    data = loans(50, seed)
    result = fit(data, FEATURES)
    moved = fit({**data, "age": (np.array(data["age"]) + shift) * scale}, FEATURES)
    assert moved["fitted_probabilities"] == pytest.approx(result["fitted_probabilities"], rel=1e-5)
    assert by_name(moved)["age"] * scale == pytest.approx(
        by_name(result)["age"], rel=1e-5, abs=1e-8
    )
    assert column(moved, "statistic")[1:] == pytest.approx(
        column(result, "statistic")[1:], abs=1e-4
    )


@quick
@given(seeds)
def test_swapping_the_labels_flips_the_signs(seed):
    data = loans(50, seed)
    result, swapped = fit(data, FEATURES), fit(data, FEATURES, outcome={"column": "y", "event": 0})
    assert column(swapped) == pytest.approx(-column(result), rel=1e-5, abs=1e-7)
    assert column(swapped, "ci_lower") == pytest.approx(
        -column(result, "ci_upper"), rel=1e-4, abs=1e-5
    )
    assert [w["code"] for w in swapped["warnings"]] == [w["code"] for w in result["warnings"]]


def test_wald_limits_and_joint_tests_follow_from_the_covariance():
    result = fit(loans(), FEATURES, inference="wald", confidence_level=0.9)
    estimates, covariance = column(result), np.array(result["covariance"])
    assert column(result, "ci_upper") == pytest.approx(
        estimates + 1.644853627 * column(result, "std_error")
    )
    statistic = estimates[2:] @ np.linalg.solve(covariance[2:, 2:], estimates[2:])
    assert result["tests"][1] == {
        "name": "grade",
        "feature": "grade",
        "df": 2,
        "statistic": pytest.approx(statistic),
        "p_value": pytest.approx(math.exp(-statistic / 2)),
    }


def test_an_odds_ratio_that_overflows_is_null():
    data = loans()
    result = fit({**data, "age": -np.array(data["age"]) * 1e-6}, ["age"])
    assert by_name(result)["age"] > 710
    assert by_name(result, "odds_ratio")["age"] is None


@pytest.mark.parametrize(
    "calibration",
    [{"method": "flic"}, {"method": "flac"}, {"method": "target_rate", "target_rate": 0.03}],
)
def test_the_document_scores_with_the_calibration_and_the_rest_stays_plain(calibration):
    data, fields = loans(80), {"weights": "copies", "offset": "exposure"}
    plain, result = (
        fit(data, FEATURES, calibration={"method": "none"}, **fields),
        fit(data, FEATURES, calibration=calibration, **fields),
    )
    assert result["coefficients"] == plain["coefficients"]
    assert "calibration" not in plain
    probabilities = score(result["model"], data)["probabilities"]
    assert probabilities == pytest.approx(result["calibration"]["probabilities"], abs=1e-9)
    rate = calibration.get("target_rate", np.average(data["y"], weights=data["copies"]))
    assert np.average(probabilities, weights=data["copies"]) == pytest.approx(rate)
    assert result["calibration"]["expected_events"] == pytest.approx(rate * sum(data["copies"]))


def test_every_phase_is_timed():
    timer = Timer()
    body = dumps({"data": loans(), "outcome": {"column": "y"}, "features": FEATURES})
    fit_model(*decode(JSON, body, FitOptions, LIMITS), LIMITS, timer)
    timer.enter("encode")
    assert list(timer.seconds) == ["decode", "fit", "separation", "inference", "encode"]
    assert min(timer.seconds.values()) > 0


def test_the_model_scores_with_flic_by_default_and_says_so():
    data = loans(80)
    result, asked = fit(data, FEATURES), fit(data, FEATURES, calibration={"method": "flic"})
    assert result["calibration"] == asked["calibration"]
    assert (result["model"]["calibration"], result["model_reproduces"]) == (
        "flic",
        "calibration.probabilities",
    )
    assert sum(score(result["model"], data)["probabilities"]) == pytest.approx(sum(data["y"]))


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        ({"y": [1] * 5, "age": [30, 40, 50, 60, 70]}, {}),
        (loans(80), {"intercept": False}),
        (loans(80), {"calibration": {"method": "none"}}),
    ],
)
def test_without_flic_the_model_scores_with_the_plain_fit(data, fields):
    result = fit(data, ["age"], **fields)
    assert (result["model"].get("calibration"), result["model_reproduces"]) == (
        None,
        "fitted_probabilities",
    )
    assert score(result["model"], data)["probabilities"] == pytest.approx(
        result["fitted_probabilities"]
    )


def test_levels_count_the_trials_and_events_of_every_level_and_bin():
    data = {"grade": list("AAAB"), "age": [20, 30, 50, 60], "y": [0, 1, 0, 1], "w": [1, 2, 3, 4]}
    levels = fit(data, ["grade", "age"], weights="w", encoding={"age": {"breaks": [40]}})["levels"]
    assert [tuple(level.values()) for level in levels] == [
        ("grade", "A", 6, 2),
        ("grade", "B", 4, 4),
        ("age", "<40", 3, 2),
        ("age", ">=40", 7, 4),
    ]
