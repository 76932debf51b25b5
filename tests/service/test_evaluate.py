import numpy as np
import pytest
from scipy.stats import beta, ks_2samp
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from tests.calls import evaluate, fit, loans, refusal, score, take, warnings, with_cells

TRAINING, DATA = loans(), loans(500, seed=1)
METRICS = ("auc", "gini", "ks", "brier", "log_loss", "observed_events", "expected_events")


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
    assert result["warnings"] == [] or list(warnings(result)) == ["out_of_range"]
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
