import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import beta, ks_2samp, norm, t
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from app.model.prepared import load_model
from tests.calls import (
    LIMITS,
    call,
    dumps,
    evaluate,
    fit,
    loans,
    refusal,
    score,
    take,
    warnings,
    with_cells,
)

TRAINING, DATA = loans(), loans(500, seed=1)
METRICS = ("auc", "gini", "ks", "brier", "log_loss", "observed_events", "expected_events")


def delong_limits(y, p, level):
    wins = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2
    auc = wins.mean()
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    return expit(
        norm.ppf([(1 - level) / 2, (1 + level) / 2]) * np.sqrt(variance) / auc / (1 - auc)
        + logit(auc)
    )


def slope_of(y, log_odds):
    regression = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    return regression.fit(np.array(log_odds)[:, None], y).coef_.item()


@pytest.fixture(scope="module")
def model():
    return fit(TRAINING, ["grade", "term"])["model"]


@pytest.mark.parametrize("features", [["age", "income"], ["grade", "term"], []])
@pytest.mark.parametrize("weights", [None, "copies"])
def test_metrics_agree_with_scikit_learn(features, weights):
    model = fit(TRAINING, features, weights=weights)["model"]
    expanded = take(DATA, np.repeat(np.arange(500), DATA["copies"] if weights else 1))
    y, p = np.array(expanded["y"]), np.array(score(model, expanded)["probabilities"])
    auc, ks = roc_auc_score(y, p), ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic
    expected = [auc, 2 * auc - 1, ks, brier_score_loss(y, p), log_loss(y, p), y.sum(), p.sum()]
    result = evaluate(model, DATA)
    assert [result[name] for name in METRICS] == pytest.approx(expected, rel=1e-10)
    assert set(warnings(result)) <= {"out_of_range"}
    assert result["jeffreys_p_value"] == pytest.approx(
        beta.cdf(p.mean(), y.sum() + 0.5, (1 - y).sum() + 0.5)
    )
    limits = [result["auc_ci_lower"], result["auc_ci_upper"]]
    assert limits == pytest.approx(delong_limits(y, p, 0.95))
    assert result["calibration_slope"] == (
        pytest.approx(slope_of(y, logit(p))) if features else None
    )
    assert sum(grade["trials"] for grade in result["grades"]) == len(y)


def test_groups_are_their_rows(model):
    keys = [f"{grade}{term}" for grade, term in zip(DATA["grade"], DATA["term"], strict=True)]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    groups = {**take(DATA, first), "e": np.bincount(group, DATA["y"]), "n": np.bincount(group)}
    assert evaluate(model, groups, outcome={"events": "e", "trials": "n"}) == evaluate(model, DATA)


def test_null_turns_off_the_weights_of_the_fit():
    model = fit(TRAINING, ["age"], weights="copies")["model"]
    assert evaluate(model, DATA, weights=None)["trials"] == 500


def test_grades_are_closed_on_the_left_and_get_the_jeffreys_test(model):
    y, p = np.array(DATA["y"]), np.array(score(model, DATA)["probabilities"])
    cut = np.unique(p)[2]
    result = evaluate(model, DATA, grades=[cut, 0.99])
    for grade, rows in zip(result["grades"], (p < cut, p >= cut), strict=False):
        events, trials, mean = y[rows].sum(), rows.sum(), p[rows].mean()
        assert (grade["events"], grade["trials"]) == (events, trials)
        assert grade["mean_probability"] == pytest.approx(mean)
        assert grade["jeffreys_p_value"] == pytest.approx(
            beta.cdf(mean, events + 0.5, trials - events + 0.5)
        )
    assert (result["grades"][2]["trials"], result["grades"][2]["jeffreys_p_value"]) == (0, None)
    assert "empty_grades" in warnings(result)


def test_the_default_grades_are_deciles():
    grades = evaluate(fit(TRAINING, ["age", "income"])["model"], DATA)["grades"]
    assert [grade["trials"] for grade in grades] == [50] * 10


def test_one_outcome_has_no_ranking_metrics(model):
    result = evaluate(model, {**DATA, "y": [0] * 500})
    assert (result["auc"], result["gini"], result["ks"]) == (None, None, None)
    assert "one_outcome" in warnings(result)


def test_rows_are_dropped_only_if_the_fit_dropped_them():
    data = with_cells(DATA, "age", None, [0, 1])
    assert refusal(evaluate, fit(TRAINING, ["age"])["model"], data).code == "missing_values"
    model = fit(TRAINING, ["age"], encoding={"age": {"missing": "drop"}})["model"]
    result = evaluate(model, data)
    assert result["auc"] == evaluate(model, take(DATA, range(2, 500)))["auc"]
    assert warnings(result)["rows_dropped"]["rows"] == [0, 1]


def test_rows_that_cannot_be_scored_may_be_skipped_and_are_counted(model):
    data = with_cells(DATA, "grade", "Z", [3, 4])
    assert "`invalid_rows`" in refusal(evaluate, model, data).detail
    result = evaluate(model, data, invalid_rows="skip")
    skipped = warnings(result)["rows_skipped"]
    assert (skipped["rows"], skipped["columns"]) == ([3, 4], ["grade"])
    rest = evaluate(model, take(DATA, [row for row in range(500) if row not in (3, 4)]))
    assert {**result, "warnings": []} == rest
    assert refusal(evaluate, model, take(data, [3, 4]), invalid_rows="skip").code == "unseen_level"


def test_a_named_model_gives_the_same_answer(model):
    request = {"data": DATA, "confidence_level": 0.5}
    result = call("evaluateNamed", request, named_model=load_model(dumps(model), LIMITS))
    assert result == call("evaluate", {**request, "model": model})
    y, p = np.array(DATA["y"]), np.array(score(model, DATA)["probabilities"])
    assert [result["auc_ci_lower"], result["auc_ci_upper"]] == pytest.approx(
        delong_limits(y, p, 0.5)
    )


def test_a_perfect_ranking_of_few_events_is_not_certain():
    model = fit({"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]}, ["x"])["model"]
    result = evaluate(model, {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 0, 1, 1]})
    assert (result["auc"], result["calibration_slope"]) == (1, None)
    assert (result["auc_ci_lower"], result["auc_ci_upper"]) == (pytest.approx(0.025**0.5), 1)
    assert evaluate(model, {"x": [1, 2, 3], "y": [0, 1, 0]})["auc_ci_lower"] is None


@pytest.mark.parametrize("outcome", [0, 1])
def test_the_slope_is_found_beside_a_wild_log_odds(outcome):
    model = fit(TRAINING, ["age"])["model"]
    data = with_cells(with_cells(DATA, "age", 90_000, [0]), "y", outcome, [0])
    expected = slope_of(data["y"], score(model, data)["log_odds"])
    assert evaluate(model, data)["calibration_slope"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("events", "trials", "way"),
    [(40, 200, "low"), (4, 200, "high"), (26, 200, None), (105_000, 1_000_000, None)],
)
def test_only_a_plain_disagreement_is_warned_of(events, trials, way):
    outcome = {"events": "e", "trials": "n"}
    model = fit({"e": [10], "n": [100]}, [], outcome=outcome)["model"]
    found = evaluate(model, {"e": [events], "n": [trials]})["warnings"]
    assert [(w["code"], f"too {way}" in w["message"]) for w in found] == [
        ("miscalibrated", True)
    ] * bool(way)


def test_equal_sampling_weights_add_no_certainty(model):
    plain = evaluate(model, DATA)
    result = evaluate(model, {**DATA, "w": [50] * 500}, weights="w", weights_are="sampling")
    for name in ("auc_ci_lower", "auc_ci_upper", "jeffreys_p_value"):
        assert result[name] == pytest.approx(plain[name])
    assert result["trials"] == 50 * 500


def test_another_model_than_the_pinned_one_is_refused(model):
    assert evaluate(model, DATA, model_id=model["id"])["model_id"] == model["id"]
    assert refusal(evaluate, model, DATA, model_id="another").code == "model_mismatch"


def test_the_outcome_is_read_as_in_the_fit_with_its_undecided_loans_left_out():
    statuses = [["Paid", "Late", "Lost"][y + y * (row % 2)] for row, y in enumerate(DATA["y"])]
    data = with_cells({**DATA, "y": statuses}, "y", "Current", range(50))
    outcome = {"column": "y", "event": ["Late", "Lost"], "undecided": ["Current"]}
    result = evaluate(fit(data, ["age"], outcome=outcome)["model"], data)
    assert (result["trials"], result["observed_events"]) == (450, sum(DATA["y"][50:]))
    assert "rows_undecided" in warnings(result)


def years(count, seed, shift=0.0):
    """Five grades in each year. A year moves both the level of risk and its slope."""
    random = np.random.default_rng(seed)
    year, x = np.repeat(np.arange(count), 5), np.tile(np.arange(-2, 3), count)
    level, slope = random.normal(shift - 3, 0.5, count), random.normal(0.7, 0.25, count)
    events = random.binomial(400, expit(level[year] + slope[year] * x))
    return {"year": year, "x": x, "e": events, "n": np.full(len(x), 400)}


@pytest.fixture(scope="module")
def yearly_model():
    outcome = {"events": "e", "trials": "n"}
    return fit(years(2000, seed=0), ["x"], outcome=outcome, cluster="year")["model"]


def test_limits_and_tests_hold_their_level_among_clusters(yearly_model):
    truth = evaluate(yearly_model, years(2000, seed=0))["auc"]

    def rates(**options):
        results = [evaluate(yearly_model, years(10, seed), **options) for seed in range(1, 201)]
        covered = [r["auc_ci_lower"] < truth < r["auc_ci_upper"] for r in results]
        return np.mean(covered), np.mean(["miscalibrated" in warnings(r) for r in results])

    coverage, alarms = rates()
    assert coverage > 0.9
    assert alarms < 0.04
    coverage, alarms = rates(cluster=None)
    assert coverage < 0.7
    assert alarms > 0.3


@pytest.mark.parametrize("shift", [-1.5, 1.5])
def test_a_gap_that_all_clusters_share_is_warned_of(yearly_model, shift):
    assert "miscalibrated" in warnings(evaluate(yearly_model, years(10, 1, shift)))


def test_copies_of_a_loan_in_its_cluster_add_no_certainty(model):
    plain = evaluate(model, DATA)
    copies = take({**DATA, "loan": list(range(500))}, np.repeat(np.arange(500), 9))
    result = evaluate(model, copies, cluster="loan")
    for name in ("auc_ci_lower", "auc_ci_upper"):
        assert result[name] == pytest.approx(plain[name], abs=1e-3)
    assert result["jeffreys_p_value"] == pytest.approx(plain["jeffreys_p_value"], abs=0.02)


def test_clusters_that_agree_by_chance_add_no_certainty(model):
    twice = {**take(DATA, np.tile(np.arange(500), 2)), "half": [0] * 500 + [1] * 500}
    plain, result = evaluate(model, twice), evaluate(model, twice, cluster="half")
    assert result["jeffreys_p_value"] == pytest.approx(
        t.cdf(norm.ppf(plain["jeffreys_p_value"]), 1)
    )
    assert result["auc_ci_lower"] < plain["auc_ci_lower"]


def test_a_perfect_ranking_counts_the_clusters_with_events(yearly_model):
    data = {"year": [1, 2, 3, 3], "x": [2, 2, 0, 1], "e": [9, 9, 0, 0], "n": [9] * 4}
    assert evaluate(yearly_model, data)["auc_ci_lower"] == pytest.approx(0.025)


def test_one_unusual_cluster_does_not_condemn_the_model(yearly_model):
    data = years(1, seed=1, shift=1.0)
    assert list(warnings(evaluate(yearly_model, data))) == ["one_cluster"]
    assert list(warnings(evaluate(yearly_model, data, cluster=None))) == ["miscalibrated"]


def test_a_table_without_the_clusters_of_the_fit_is_refused(yearly_model):
    data = years(3, seed=1)
    assert (
        refusal(evaluate, yearly_model, {**data, "year": [None] + [1] * 14}).code
        == "missing_values"
    )
    del data["year"]
    assert "`cluster`" in refusal(evaluate, yearly_model, data).detail
    assert evaluate(yearly_model, data, cluster=None)["trials"] == 6000
