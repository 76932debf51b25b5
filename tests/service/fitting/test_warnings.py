from dataclasses import replace

import numpy as np
import pytest

from app import firth
from tests.calls import fit, loans, warnings, with_cells

GROUPS = {"events": "e", "trials": "n"}


def causes(data, features, **fields):
    return fit(data, features, **fields)["separation"]["causes"]


@pytest.mark.parametrize("seed", range(10))
def test_healthy_data_gets_no_warning(seed):
    result = fit(loans(300, seed), ["age", "income", "grade", "term"], weights="copies")
    assert result["warnings"] == []
    assert result["separation"] == {"status": "none", "diverging": {}, "rows": [], "causes": []}


def test_a_level_with_one_outcome_is_the_cause():
    data = {"state": ["CA", "NY", "VT", "WY"], "e": [9, 5, 0, 1], "n": [90, 40, 16, 1]}
    result = fit(data, ["state"], outcome=GROUPS)
    assert result["separation"] == {
        "status": "quasi_complete",
        "diverging": {"state[VT]": "-inf", "state[WY]": "+inf"},
        "rows": [2, 3],
        "causes": ["state = VT: 0 events in 16 trials", "state = WY: 1 event in 1 trial"],
    }
    assert warnings(result)["separation"]["columns"] == ["state"]


def test_the_reference_level_can_be_the_cause():
    data = {"grade": ["A", "B", "C"], "e": [0, 5, 9], "n": [90, 40, 30]}
    (cause,) = causes(data, ["grade"], outcome=GROUPS)
    assert cause.startswith("grade = A: 0 events in 90 trials (the reference level")


@pytest.mark.parametrize("encoding", [{}, {"transform": "log"}])
def test_a_threshold_is_the_cause(encoding):
    data = {"debt": [10, 20, 30, 30, 40, 50], "y": [0, 0, 0, 1, 1, 1]}
    assert causes(data, ["debt"], encoding={"debt": encoding}) == [
        "debt <= 20: 0 events in 2 trials",
        "debt >= 40: 2 events in 2 trials",
    ]


def test_a_flag_is_the_cause_and_rows_are_numbered_as_in_the_table():
    data = {"flag": [None, 0, 0, 0, 1, 1], "y": [1, 0, 1, 0, 1, 1]}
    separation = fit(data, ["flag"], encoding={"flag": {"missing": "drop"}})["separation"]
    assert (separation["causes"], separation["rows"]) == (
        ["flag = 1: 2 events in 2 trials"],
        [4, 5],
    )


def test_missing_cells_can_be_the_cause():
    data = {"x": [None, None, 1, 2, 3, 4], "y": [1, 1, 0, 1, 0, 1]}
    found = causes(data, ["x"], encoding={"x": {"missing": "level"}})
    assert found == ["x = (missing): 2 events in 2 trials"]


def test_a_cell_of_an_interaction_is_the_cause():
    data = {"a": list("ppqq"), "b": list("rsrs"), "e": [0, 3, 4, 2], "n": [9, 8, 8, 7]}
    found = causes(data, ["a", "b"], outcome=GROUPS, interactions=[["a", "b"]])
    assert found == ["a = p and b = r: 0 events in 9 trials"]


def test_a_combination_is_the_cause():
    data = {"u": [0, 2, 4, 1, 3, 5], "v": [1, 3, 5, 0, 2, 4], "y": [0, 0, 0, 1, 1, 1]}
    found = causes(data, ["u", "v"])
    assert found == ["a combination of u, v predicts 6 rows perfectly: 3 events in 6 trials"]


def test_a_level_can_have_one_outcome_once_another_cause_is_set_aside():
    data = {
        "job": ["none", "none"] + ["fixed"] * 6,
        "home": ["boat", "rent", "boat", "boat"] + ["rent"] * 4,
        "y": [1, 1, 0, 0, 1, 0, 1, 0],
    }
    assert fit(data, ["home", "job"])["separation"]["causes"] == [
        "job = none: 2 events in 2 trials",
        "home = boat, apart from those rows: 0 events in 2 trials",
    ]


def test_one_outcome_is_the_cause():
    found = causes({"x": [1, 2, 3], "y": [0, 0, 0]}, ["x"])
    assert found == ["every row has the same outcome: 0 events in 3 trials"]


def test_an_outlier_has_high_leverage_but_a_large_group_does_not():
    data = with_cells(with_cells(loans(), "age", 900, [17]), "y", 1, [17])
    assert warnings(fit(data, ["age"]))["high_leverage"]["rows"] == [17]
    groups = {"x": list(range(12)), "e": [30_000] + [3] * 11, "n": [100_000] + [10] * 11}
    result = fit(groups, ["x"], outcome=GROUPS)
    assert result["leverages"][0] > 0.99
    assert result["warnings"] == []


def test_rare_events_are_flagged_until_they_are_calibrated():
    data = {**loans(), "y": [int(row % 50 == 0) for row in range(400)]}
    features = ["age", "income", "term"]
    plain = fit(data, features, calibration={"method": "none"})
    assert list(warnings(plain)) == ["few_events", "probabilities_biased"]
    assert list(warnings(fit(data, features))) == ["few_events"]


def test_groups_that_vary_too_much_are_overdispersed():
    random = np.random.default_rng(0)
    data = {"x": random.normal(size=40), "n": [500] * 40}
    binomial = fit({**data, "e": random.binomial(500, 0.1, 40)}, ["x"], outcome=GROUPS)
    mixed = fit({**data, "e": random.binomial(500, random.beta(5, 45, 40))}, ["x"], outcome=GROUPS)
    assert binomial["warnings"] == []
    assert list(warnings(mixed)) == ["overdispersion"]


def test_a_feature_with_one_level_is_named():
    result = fit({**loans(), "country": ["FR"] * 400}, ["age", "country"])
    assert warnings(result)["constant_feature"]["columns"] == ["country"]


def test_a_limit_that_did_not_converge_is_null_and_named(monkeypatch):
    profiling = firth.profiling

    def failing(*arguments):
        inference = yield from profiling(*arguments)
        return replace(inference, upper=inference.upper * [1, np.nan])

    monkeypatch.setattr(firth, "profiling", failing)
    result = fit(loans(), ["age"])
    assert result["coefficients"][1]["ci_upper"] is None
    assert warnings(result)["inference_not_converged"]["columns"] == ["age"]


def skewed_balances(seed, rows=300):
    random = np.random.default_rng(seed)
    return {"balance": random.lognormal(8, 1.2, rows).round(), "y": random.random(rows) < 0.1}


def test_a_raw_balance_alone_is_no_reason_to_warn_of_leverage():
    results = [fit(skewed_balances(seed), ["balance"], inference="wald") for seed in range(20)]
    assert sum(max(result["leverages"]) > 0.2 for result in results) >= 10
    assert not any("high_leverage" in warnings(result) for result in results)


def test_a_thin_level_is_no_reason_to_warn_of_leverage():
    result = fit(with_cells(loans(), "grade", "Z", [0, 1]), ["grade", "income"])
    assert max(result["leverages"]) > 0.4
    assert "high_leverage" not in warnings(result)


def test_several_mistyped_amounts_are_named_with_their_feature():
    data = with_cells(loans(), "y", 1, [5])
    data["income"][5:8] = -9e6, -8e6, -8.5e6
    warning = warnings(fit(data, ["age", "income"]))["high_leverage"]
    assert (sorted(warning["rows"]), warning["columns"]) == ([5, 6, 7], ["income"])


def test_a_far_off_number_that_decides_nothing_is_not_named():
    data = {"x": [*range(40), 500], "n": [10_000] * 40 + [1]}
    data["e"] = [4000 + 10 * x for x in range(40)] + [1]
    assert "high_leverage" not in warnings(fit(data, ["x"], outcome=GROUPS))


def test_a_number_that_is_nearly_always_zero_has_the_range_of_its_other_values():
    data = {**loans(1000), "arrears": [0] * 988 + list(range(100, 1200, 100)) + [3000]}
    result = fit(data, ["arrears"])
    assert max(result["leverages"]) > 0.2
    assert "high_leverage" not in warnings(result)


def test_several_maxima_name_the_mistyped_row_as_the_table_numbers_it():
    random = np.random.default_rng(5)
    x = random.normal(size=25)
    data = {"x": [None, *x, 300.0], "y": [0, *(x + random.logistic(size=25) > 0).astype(int), 1]}
    result = fit(data, ["x"], encoding={"x": {"missing": "drop"}})
    assert warnings(result)["multiple_maxima"]["rows"] == [26]


@pytest.mark.parametrize(
    ("events", "is_against"),
    [([900, 2], True), ([10, 0], True), ([100, 2], False), ([400, 0], False)],
)
def test_an_estimate_that_points_against_its_data_is_named(events, is_against):
    result = fit({"state": ["CA", "VT"], "e": events, "n": [1000, 2]}, ["state"], outcome=GROUPS)
    warning = warnings(result).get("estimate_against_data")
    assert (warning is not None and "'state[VT]'" in warning["message"]) == is_against


@pytest.mark.parametrize("features", [[], ["x"]])
def test_five_repaid_loans_are_not_told_to_change_features(features):
    found = warnings(fit({"y": [1] * 5, "x": [1, 2, 3, 5, 8]}, features))
    advice = found["separation"]["message"] + found["few_events"]["message"]
    assert not any(words in advice for words in ("fewer features", "leaks", "Pool"))


def test_overdispersion_is_met_by_the_cluster_that_it_advises():
    random = np.random.default_rng(0)
    events = random.binomial(500, random.beta(5, 45, 20).repeat(2))
    data = {"year": np.arange(40) // 2, "rating": ["A", "B"] * 20, "e": events, "n": [500] * 40}
    plain, clustered = (
        fit(data, ["rating"], outcome=GROUPS, cluster=cluster) for cluster in (None, "year")
    )
    assert "`cluster`" in warnings(plain)["overdispersion"]["message"]
    assert (clustered["warnings"], clustered["fit"]["clusters"]) == ([], 20)
    assert clustered["coefficients"][0]["design_effect"] > 4
    assert clustered["model"]["covariance"][0][0] > 4 * plain["model"]["covariance"][0][0]


def test_clusters_that_say_little_are_warned_of():
    data = {**loans(), "branch": list("abcdefghijklmnopqrst") * 20}
    assert (
        "only 3 clusters"
        in warnings(fit(data, ["age"], cluster="grade"))["few_clusters"]["message"]
    )
    assert "is both" in warnings(fit(data, ["branch"], cluster="branch"))["few_clusters"]["message"]


def test_groups_that_were_formed_by_outcome_are_not_overdispersed():
    data = {"owner": [1, 1, 0, 0], "e": [20, 0, 40, 0], "n": [20, 700, 40, 300]}
    assert fit(data, ["owner"], outcome=GROUPS)["warnings"] == []


def test_a_count_with_a_few_values_has_no_usual_range():
    data = {**loans(), "arrears": [0] * 380 + [1] * 10 + [2] * 9 + [12]}
    result = fit(data, ["arrears"])
    assert max(result["leverages"]) > 0.2
    assert "high_leverage" not in warnings(result)


def test_events_are_few_or_enough_for_the_number_of_slopes():
    data = {**loans(), "y": [int(row % 25 == 0) for row in range(400)]}
    assert "few_events" not in warnings(fit(data, ["age", "grade"]))
    advice = warnings(fit(data, ["age", "grade", "term"]))["few_events"]["message"]
    assert "20 or more" in advice
    assert "fewer features" in advice


def test_a_slight_lean_of_the_plain_fit_is_not_warned_of():
    assert fit(loans(), ["age"], calibration={"method": "none"})["warnings"] == []


@pytest.mark.parametrize(
    ("events", "trials"),
    [
        pytest.param([44, 56] * 500, [100] * 1000, id="certain but slight"),
        pytest.param([42, 58, 50], [100] * 3, id="large but doubtful"),
        pytest.param([1] * 3 + [0] * 200 + [2] * 6, [2] * 209, id="groups too small"),
    ],
)
def test_overdispersion_must_be_large_certain_and_measurable(events, trials):
    assert "overdispersion" not in warnings(fit({"e": events, "n": trials}, [], outcome=GROUPS))
