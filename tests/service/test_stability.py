import json
import math
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2, entropy

from app.tables.csv import reader
from tests.calls import call, fit, loans, refusal, score, take, warnings, with_cells

DATA = loans(1000)
FEATURES = ["age", "income", "grade"]
MODEL = fit(DATA, FEATURES)["model"]


def stability(model, data):
    return call("stability", {"model": model, "data": data})


def by_feature(answer):
    return {shift["feature"]: shift for shift in answer["features"]}


def shares(shift, when):
    return {entry["level"]: entry[when] for entry in shift["bins"]}


def symmetric_divergence(then, now):
    """The index is the sum of the two Kullback-Leibler divergences."""
    return entropy(then, now) + entropy(now, then)


def edges_of(shift):
    """The edges in the names of the bins."""
    inner = [float(entry["level"].strip("[>=").split(",")[0]) for entry in shift["bins"][1:]]
    return [-np.inf, *inner, np.inf]


def test_the_index_agrees_with_counting_the_two_tables():
    new = loans(700, seed=1)
    new["income"] = [income * 1.2 for income in new["income"]]
    answer = stability(MODEL, new)
    features = by_feature(answer)

    grades = [[Counter(table["grade"])[grade] for grade in "ABC"] for table in (DATA, new)]
    assert features["grade"]["psi"] == pytest.approx(symmetric_divergence(*grades))
    assert shares(features["grade"], "now")["B"] == pytest.approx(grades[1][1] / 700)
    for name in ("age", "income"):
        counts = [np.histogram(table[name], edges_of(features[name]))[0] for table in (DATA, new)]
        psi = symmetric_divergence(*counts)
        assert features[name]["psi"] == pytest.approx(psi)
        statistic = psi / (1 / 1000 + 1 / 700)
        assert features[name]["p_value"] == pytest.approx(chi2.sf(statistic, len(counts[0]) - 1))

    edges = [-np.inf, *MODEL["training"]["log_odds"]["breaks"], np.inf]
    counts = [np.histogram(score(MODEL, table)["log_odds"], edges)[0] for table in (DATA, new)]
    assert counts[0].tolist() == pytest.approx([100] * 10, abs=20)
    assert answer["psi"] == pytest.approx(symmetric_divergence(*counts))
    assert edges_of(answer)[1:-1] == pytest.approx(1 / (1 + np.exp(-np.array(edges[1:-1]))), 0.01)
    assert list(warnings(answer)) == ["score_shift", "feature_shift"]
    assert warnings(answer)["feature_shift"]["columns"] == ["income"]


@pytest.mark.parametrize(
    "fields",
    [
        {"encoding": {"income": {"missing": "level", "transform": "log"}, "age": {"bins": 4}}},
        {"encoding": {"income": {"missing": "drop"}, "age": {"special_values": [30]}}},
        {"encoding": {"income": {"missing": "level"}, "grade": {"min_trials": 250}}},
        {
            "encoding": {
                "income": {"missing": "level"},
                "grade": {"levels": ["A", "B"], "unseen": "B"},
            }
        },
        {"encoding": {"income": {"missing": "level"}}, "weights": "copies", "offset": "exposure"},
        {
            "encoding": {"income": {"missing": "drop"}},
            "weights": "copies",
            "weights_are": "sampling",
        },
        {
            "encoding": {"income": {"missing": "level"}},
            "outcome": {"events": "y", "trials": "copies"},
        },
    ],
)
def test_the_training_table_has_not_shifted(fields):
    data = with_cells(DATA, "income", None, range(0, 1000, 9))
    answer = stability(fit(data, FEATURES, inference="wald", **fields)["model"], data)
    assert [shift["psi"] for shift in (answer, *answer["features"])] == pytest.approx([0] * 4)


def test_missing_unseen_and_invalid_cells_have_bins_of_their_own():
    new = with_cells(with_cells(DATA, "age", None, range(100)), "age", "old", range(100, 150))
    answer = stability(MODEL, with_cells(new, "grade", "Z", range(800, 1000)))
    age, grade = by_feature(answer)["age"], by_feature(answer)["grade"]
    assert (shares(age, "now")["(missing)"], shares(age, "now")["(invalid)"]) == (0.1, 0.05)
    # A bin that was empty counts as half of one of the 1,000 training loans.
    assert grade["bins"][-1] == {
        "level": "(unseen)",
        "then": 0,
        "now": 0.2,
        "psi": pytest.approx((0.2 - 0.0005) * math.log(400)),
    }
    assert (answer["trials"], answer["scored_trials"]) == (1000, 650)
    assert warnings(answer)["rows_not_scored"]["columns"] == ["age", "grade"]
    assert sorted(warnings(answer)["feature_shift"]["columns"]) == ["age", "grade"]


def test_a_stand_in_does_not_hide_a_new_level():
    model = fit(DATA, ["grade"], encoding={"grade": {"unseen": "C"}})["model"]
    new = {"grade": [grade.replace("C", "Z") for grade in DATA["grade"]]}
    assert list(warnings(stability(model, new))) == ["feature_shift"]


def test_a_value_too_rare_to_have_been_in_the_training_table_is_no_shift():
    model = fit(take(DATA, range(50)), ["grade"])["model"]
    new = {"grade": DATA["grade"][:50] * 400 + ["Z"]}
    assert by_feature(stability(model, new))["grade"]["psi"] < 1e-6


def test_a_table_that_cannot_be_scored_at_all_has_no_index_for_the_score():
    answer = stability(MODEL, with_cells(take(DATA, range(5)), "grade", "Z", range(5)))
    assert (answer["psi"], answer["scored_trials"]) == (None, 0)


@pytest.mark.parametrize("rows", [1, 20, 60])
def test_small_samples_of_the_same_population_seldom_warn(rows):
    answers = [stability(MODEL, loans(rows, seed)) for seed in range(1, 101)]
    assert sum(answer["psi"] > 0.1 for answer in answers) > 50  # The usual rule would warn.
    assert sum(bool(answer["warnings"]) for answer in answers) <= 4


def test_a_certain_but_slight_shift_does_not_warn():
    old, new = loans(20_000), loans(20_000, seed=1)
    new["income"] = [income * 1.04 for income in new["income"]]
    answer = stability(fit(old, ["income"], inference="wald")["model"], new)
    assert answer["p_value"] < 1e-10
    assert answer["warnings"] == []


def test_sampling_weights_do_not_make_a_sample_larger():
    old = {**DATA, "weight": [1000] * 1000}
    model = fit(old, ["grade"], weights="weight", weights_are="sampling")["model"]
    new = loans(50, seed=1)
    plain = stability(fit(DATA, ["grade"])["model"], new)
    weighted = stability(model, {**new, "weight": [1000] * 50})
    assert weighted["p_value"] == pytest.approx(plain["p_value"])
    assert refusal(stability, model, {**new, "weight": [-1] * 50}).code == "invalid_weights"


def test_a_version_1_model_is_told_to_be_fitted_again():
    model = json.loads((Path(__file__).parents[1] / "model/handmade_version_1.json").read_text())
    assert refusal(stability, model, DATA).code == "model_too_old"


def test_a_large_file_is_parsed_once(monkeypatch):
    model = fit(DATA, FEATURES, encoding={"income": {"transform": "log"}})["model"]
    parse = Mock(wraps=reader._parse)
    monkeypatch.setattr(reader, "_parse", parse)
    for module in ("app.tables.table", "app.tables.grid.grid"):
        monkeypatch.setattr(f"{module}.MAX_CACHED_CELLS", 0)
    answer = call("stability", {"model": model}, file=pl.DataFrame(DATA).write_csv().encode())
    assert parse.call_count == 1
    assert by_feature(answer)["income"]["psi"] == 0
