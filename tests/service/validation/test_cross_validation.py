import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression

from app import firth
from app.design.inputs.outcome import Counts
from app.schemas.fit_request import FitOptions
from app.service.fitting.analysis import analysing
from app.service.validation.cross_validation import validate_if_cheap
from app.service.validation.splits import Splitter
from tests.calls import (
    call,
    call_use_case,
    evaluate,
    fit,
    loans,
    refusal,
    score,
    take,
    warnings,
    with_cells,
)

DATA = loans(240)
TWICE = {"folds": 3, "repeats": 2, "seed": 7}


def validated(data, features, validation=TWICE, **fields):
    return fit(data, features, validation=validation, inference="wald", **fields)


def folds_of(data, repeat):
    """The held-out rows of each fold, for one trial a row."""
    counts = Counts(np.array(data["y"], dtype=float), np.ones(len(data["y"])), None)
    splitter = Splitter(counts, None, None, TWICE["folds"])
    return [fold.events + fold.others > 0 for fold in splitter.split(TWICE["seed"], repeat)]


def plain_loop(data, features, repeat, **fields):
    """One repeat's metrics, from a fit, an evaluation and a score for each fold."""
    results, y, p = [], np.array(data["y"]), np.empty(len(data["y"]))
    for is_held_out in folds_of(data, repeat):
        model = fit(take(data, np.flatnonzero(~is_held_out)), features, **fields)["model"]
        held_out = take(data, np.flatnonzero(is_held_out))
        results.append(evaluate(model, held_out))
        p[is_held_out] = score(model, held_out)["probabilities"]
    column = {
        name: np.array([result[name] for result in results])
        for name in results[0].keys() - {"grades", "warnings"}
    }
    regression = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    return {
        "auc": column["auc"].mean(),
        "gini": column["gini"].mean(),
        "ks": ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic,
        "brier": np.average(column["brier"], weights=column["trials"]),
        "log_loss": np.average(column["log_loss"], weights=column["trials"]),
        "calibration_slope": regression.fit(logit(p)[:, None], y).coef_.item(),
        "observed_events": column["observed_events"].sum(),
        "expected_events": column["expected_events"].sum(),
    }


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"calibration": {"method": "none"}, "offset": "exposure"},
        {"calibration": {"method": "flac"}, "interactions": [["age", "grade"]]},
        {"calibration": {"method": "target_rate", "target_rate": 0.05}},
        {"encoding": {"income": {"bins": 4}, "grade": {"min_trials": 55}}},
    ],
)
def test_it_agrees_with_a_plain_loop_on_the_same_folds(fields):
    features = ["age", "income", "grade"]
    result = validated(DATA, features, **fields)
    found = result["validation"]
    repeats = [plain_loop(DATA, features, repeat, inference="wald", **fields) for repeat in (0, 1)]
    in_sample = evaluate(result["model"], DATA)
    for name in repeats[0]:
        values = [metrics[name] for metrics in repeats]
        assert found[name] == pytest.approx(np.mean(values), rel=1e-5)
        assert found["spread"][name] == pytest.approx(np.std(values, ddof=1), rel=1e-3, abs=1e-6)
        assert found["in_sample"][name] == pytest.approx(in_sample[name], rel=1e-6)


def test_noise_scores_one_half_though_it_looks_good_in_sample():
    results = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        noise = {f"x{i}": random.normal(size=200) for i in range(10)}
        results.append(validated({**noise, "y": [1] * 25 + [0] * 175}, list(noise)))
    assert np.mean([r["validation"]["auc"] for r in results]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([r["validation"]["in_sample"]["auc"] for r in results]) > 0.65
    assert sum("no_better_than_chance" in warnings(r) for r in results) >= 11
    assert sum("overfitting" in warnings(r) for r in results) >= 11


def test_a_sound_model_gets_no_warning():
    assert validated(loans(2000), ["age", "income", "grade"])["warnings"] == []


def test_a_real_model_with_too_many_features_is_overfitted_yet_better_than_chance():
    random = np.random.default_rng(0)
    noise = {f"x{i}": random.normal(size=400) for i in range(40)}
    result = validated({**noise, "y": noise["x0"] + random.logistic(size=400) > 0}, list(noise))
    assert list(warnings(result)) == ["few_events", "overfitting"]


def test_the_intercept_alone_ranks_nothing_and_is_not_blamed():
    result = validated(DATA, [])
    found = result["validation"]
    assert (found["auc"], found["ks"], found["calibration_slope"]) == (0.5, 0, None)
    assert result["warnings"] == []


def test_groups_and_frequencies_are_split_as_their_loans_would_be():
    data, settings = loans(600), {"repeats": 20}
    keys = [f"{grade}{term}" for grade, term in zip(data["grade"], data["term"], strict=True)]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    events, trials = np.bincount(group, data["y"]), np.bincount(group)
    groups = {**take(data, first), "e": events, "n": trials}
    pairs = {
        **take(data, [*first] * 2),
        "y": [1] * 6 + [0] * 6,
        "w": np.r_[events, trials - events],
    }
    expected = validated(data, ["grade", "term"], settings)["validation"]
    for found in (
        validated(groups, ["grade", "term"], settings, outcome={"events": "e", "trials": "n"}),
        validated(pairs, ["grade", "term"], settings, weights="w"),
    ):
        for name in ("auc", "log_loss", "calibration_slope", "observed_events"):
            assert found["validation"][name] == pytest.approx(
                expected[name], abs=1.5 * expected["spread"][name]
            )


def test_copies_of_a_borrower_flatter_a_model_unless_they_are_a_cluster():
    random = np.random.default_rng(0)
    noise = {f"x{i}": random.normal(size=80) for i in range(12)}
    data = take({**noise, "y": [0, 1] * 40, "borrower": np.arange(80)}, [*range(80)] * 8)
    leaked = validated(data, list(noise))["validation"]["auc"]
    assert leaked > 0.65
    assert validated(data, list(noise), cluster="borrower")["validation"]["auc"] < leaked - 0.1


def test_no_row_is_lost_to_a_level_or_a_flag_that_a_fold_lacks():
    rare = DATA["y"].index(1)
    data = with_cells({**DATA, "flag": [0] * 240, "twin": DATA["age"]}, "grade", "Z", [rare])
    data = with_cells(with_cells(data, "flag", 1, [rare + 1]), "twin", 0, [rare + 2])
    found = validated(data, ["grade", "flag", "age", "twin"])["validation"]
    assert (found["observed_events"], found["spread"]["observed_events"]) == (sum(DATA["y"]), 0)
    assert found["expected_events"] == pytest.approx(sum(DATA["y"]), rel=0.05)


@pytest.mark.parametrize("parts", [2, 3, 7])
def test_any_number_of_workers_gives_the_same_answer(parts):
    request = {"data": DATA, "outcome": {"column": "y"}, "features": ["age"], "weights": "copies"}
    request["validation"] = {"repeats": 4}
    assert call("fit", request, parts=parts) == call("fit", request)


def test_shares_report_the_fault_that_one_worker_would():
    request = {"data": {"x": [1, 1, 1], "y": [0, 1, 0]}, "outcome": {"column": "y"}}
    request |= {"features": ["x"], "validation": {}}
    assert refusal(call, "fit", request, parts=2).code == "rank_deficient"


def test_the_seed_changes_the_folds_and_not_the_model():
    first, second = (validated(DATA, ["age"], {"seed": seed, "repeats": 1}) for seed in (0, 1))
    assert first["validation"]["brier"] != second["validation"]["brier"]
    assert first["coefficients"] == second["coefficients"]


@pytest.mark.parametrize(
    ("outcomes", "fields", "supply"),
    [
        ([1] * 4 + [0] * 236, {}, "4 events. Set `validation.folds` to 4"),
        ([1] * 239 + [0], {}, "1 non-event. Leave"),
        ([0] * 240, {}, "0 events"),
        (DATA["y"], {"cluster": "grade"}, "events in 3 clusters"),
    ],
)
def test_more_folds_than_events_are_refused(outcomes, fields, supply):
    error = refusal(validated, {**DATA, "y": outcomes}, ["age"], {}, **fields)
    assert error.code == "too_many_folds"
    assert supply in error.detail


def test_a_fold_that_cannot_be_fitted_is_an_error_not_a_gap():
    data = {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1], "w": [0.6] * 4}
    error = refusal(validated, data, ["x"], {"folds": 2}, weights="w")
    assert error.code == "validation_failed"


@pytest.mark.parametrize(
    ("rows", "events", "is_done"), [(200, 50, True), (200, 4, False), (60_000, 900, False)]
)
def test_unasked_it_is_done_only_where_it_is_possible_and_cheap(rows, events, is_done):
    noise = {
        f"x{i}": x for i, x in enumerate(np.random.default_rng(0).normal(size=(15, rows)).round(2))
    }
    request = {"data": {**noise, "y": np.arange(rows) < events}, "outcome": {"column": "y"}}
    request |= {"features": list(noise)[: rows // 100], "inference": "wald"}
    analysis = firth.run(call_use_case(analysing, FitOptions, None, request))
    assert (validate_if_cheap(analysis) is not None) == is_done
