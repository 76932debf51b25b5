"""The model document's record of its training trials agrees with counts made by hand."""

import numpy as np
import pytest

from tests.calls import call, dumps, fit, loans, score, with_cells

DATA = with_cells(with_cells(loans(), "income", None, range(40)), "income", -1, range(40, 50))
ENCODING = {"income": {"transform": "log", "missing": "level", "special_values": [-1]}}
EVENTS, COPIES = np.array(DATA["y"]), np.array(DATA["copies"])


def counts_in(histogram, values, weights=None):
    return np.histogram(values, [-np.inf, *histogram["breaks"], np.inf], weights=weights)[
        0
    ].tolist()


def test_each_level_and_the_raw_amounts_are_counted():
    model = fit(DATA, ["grade", "income"], encoding=ENCODING, weights="copies")["model"]
    grade, income = model["training"]["features"]
    in_grade = [np.array(DATA["grade"]) == level for level in "ABC"]
    assert grade["trials"] == [COPIES[rows].sum() for rows in in_grade]
    assert grade["events"] == [(COPIES * EVENTS)[rows].sum() for rows in in_grade]
    assert income["trials"] == [COPIES[40:50].sum(), COPIES[:40].sum(), COPIES[50:].sum()]
    amounts = income["amounts"]
    assert amounts["trials"] == counts_in(amounts, DATA["income"][50:], COPIES[50:])


@pytest.mark.parametrize("features", [["grade"], ["grade", "age"]])
@pytest.mark.parametrize("method", ["flic", "none"])
def test_the_training_rows_score_into_the_recorded_bins(features, method):
    model = fit(DATA, features, calibration={"method": method})["model"]
    histogram = model["training"]["log_odds"]
    assert len(histogram["trials"]) > 2
    assert histogram["trials"] == counts_in(histogram, score(model, DATA)["log_odds"])


def test_no_break_lies_on_a_score_even_one_of_exactly_zero():
    data = {"g": ["a"] * 20 + ["b"] * 20, "y": [0, 1] * 10 + [0] * 17 + [1] * 3}
    model = fit(data, ["g"], calibration={"method": "none"})["model"]
    (edge,) = model["training"]["log_odds"]["breaks"]
    assert np.abs(np.array(score(model, data)["log_odds"]) - edge).min() > 1e-6


def test_dropped_trials_and_the_effective_size_are_recorded():
    fields = {"weights": "copies", "weights_are": "sampling"}
    model = fit(DATA, ["income"], encoding={"income": {"missing": "drop"}}, **fields)["model"]
    training, kept = model["training"], COPIES[40:]
    assert training["sample_size"] == pytest.approx(kept.sum() ** 2 / (kept**2).sum())
    dropped = training["features"][0]["dropped_trials"]
    assert dropped / training["trials"] == pytest.approx(COPIES[:40].sum() / kept.sum())


def test_the_document_shows_no_value_but_the_least_and_the_greatest():
    values = np.random.default_rng(0).lognormal(10, 1, 400).round(2) + 0.001
    text = dumps(fit({"x": values, "y": EVENTS}, ["x"])["model"]).decode()
    assert {value for value in values.tolist() if repr(value) in text} == {
        values.min(),
        values.max(),
    }


def test_a_file_scores_as_it_was_read_in_the_fit():
    rows = "".join(f"{y},{age / 4}%\n" for y, age in zip(EVENTS, DATA["age"], strict=True))
    file = f"y,rate\n{rows}".encode()
    request = {"outcome": {"column": "y"}, "features": ["rate"], "file": {"percent": "fraction"}}
    result = call("fit", request, file=file)
    scores = call("score", {"model": result["model"]}, file=file)
    assert scores["probabilities"] == pytest.approx(result["calibration"]["probabilities"])


def test_trials_outside_the_declared_levels_are_recorded():
    model = fit(DATA, ["grade"], encoding={"grade": {"levels": ["A", "B"], "unseen": "B"}})["model"]
    assert model["training"]["features"][0]["stand_in_trials"] == DATA["grade"].count("C")
