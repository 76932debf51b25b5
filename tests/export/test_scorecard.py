"""The scorecard, applied by hand, against /v1/score."""

import csv
import io
import json
import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.model.prepared import load_model
from tests.calls import LIMITS, call, dumps, fit, loans, refusal, score, with_cells

SCALE = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20}
WHOLE = SCALE | {"rounding": "attribute"}
BAD = {"column": "y", "event_is": "bad"}
TRANSFORMS = {"log": math.log, "log1p": math.log1p, None: float}
VERSION_1 = json.loads((Path(__file__).parents[1] / "model/handmade_version_1.json").read_text())


def scorecard(model, points=WHOLE, accept=None):
    return call("exportScorecard", {"model": model, "points": points}, accept=accept)


def holds(level, cell):
    """Whether a level, read as a person would read its name, holds a cell."""
    if cell is None or isinstance(cell, str):
        return level == (cell or "(missing)")
    if level[0] in "<>[":
        edges = [float(edge) for edge in level.strip("<>=[)").split(",")]
        low, high = {"<": (-math.inf, *edges), ">": (*edges, math.inf)}.get(level[0], edges)
        return cell >= 0 and low <= cell < high  # The special values here are negative.
    return level == str(cell)


def attribute_points(attributes, cell, rounded):
    for attribute in attributes:
        names = attribute.get("members") or [attribute["level"]]
        if attribute["level"] and any(holds(name, cell) for name in names):
            return attribute["points"]
    for attribute in attributes:
        if attribute["level"] is None:
            amount = TRANSFORMS[attribute.get("transform")](cell)
            return rounded(attribute["points_per_unit"] * (amount - attribute["origin"]))
    (stand_in,) = (attribute for attribute in attributes if attribute.get("takes_unseen"))
    return stand_in["points"]


def by_hand(card, data):
    rounded = round if card["rounding"] == "attribute" else float
    features = {}
    for attribute in card["attributes"]:
        features.setdefault(attribute["feature"], []).append(attribute)
    return [
        round(
            card["base_points"]
            + sum(attribute_points(lines, data[f][row], rounded) for f, lines in features.items())
        )
        for row in range(len(data["y"]))
    ]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    event_is=st.sampled_from(["bad", "good"]),
    rounding=st.sampled_from(["total", "attribute"]),
    transform=st.sampled_from([None, "log", "log1p"]),
    intercept=st.booleans(),
    offset=st.sampled_from([None, "exposure"]),
    doubling=st.floats(1, 100),
)
def test_the_table_gives_every_applicant_the_points_of_the_service(
    seed, event_is, rounding, transform, intercept, offset, doubling
):
    data = loans(seed=seed)
    data = with_cells(
        with_cells(data, "income", None, range(0, 400, 9)), "age", -1, range(1, 400, 7)
    )
    data = with_cells(with_cells(data, "grade", "D", range(2, 400, 8)), "grade", "E", [3, 4])
    encoding = {
        "income": {"transform": transform, "missing": "level"},
        "age": {"bins": 4, "special_values": [-1]},
        "grade": {"groups": {"weak": ["C", "D"]}, "min_trials": 5},
    }
    fields = {"intercept": intercept, "offset": offset, "inference": "wald"}
    outcome = {"column": "y", "event_is": event_is}
    features = ["grade", "income", "age", "copies"]
    model = fit(data, features, encoding=encoding, outcome=outcome, **fields)["model"]
    data = with_cells(data, "grade", "never seen", [5])
    points = SCALE | {"rounding": rounding, "points_to_double_odds": doubling}
    assert by_hand(scorecard(model, points), data) == score(model, data, points=points)["points"]


@pytest.fixture(scope="module")
def grades():
    """Firth's odds of default are (events + 1/2) / (the rest + 1/2): 1 to 3, 1 to 1 and 3 to 1."""
    data = {"grade": ["=A", "B", "C"], "bad": [1, 2, 4], "loans": [5, 4, 5]}
    outcome = {"events": "bad", "trials": "loans", "event_is": "bad"}
    fields = {"encoding": {"grade": {"reference": "B"}}, "calibration": {"method": "none"}}
    return fit(data, ["grade"], outcome=outcome, **fields)["model"]


def test_points_and_counts_of_a_model_with_a_closed_form(grades):
    card = scorecard(grades)
    assert card["base_points"] == round(600 - 20 * math.log2(50))
    step = round(20 * math.log2(3))
    assert [
        [a[key] for key in ("level", "trials", "events", "points")] for a in card["attributes"]
    ] == [
        ["=A", 5, 1, step],
        ["B", 4, 2, 0],
        ["C", 5, 4, -step],
    ]
    assert scorecard(grades, SCALE)["attributes"][0]["points"] == pytest.approx(20 * math.log2(3))


def test_the_csv_starts_with_the_base_and_holds_no_formula(grades):
    lines = list(csv.DictReader(io.StringIO(scorecard(grades, accept="text/csv").decode())))
    assert [(line["feature"], line["level"], line["trials"], line["points"]) for line in lines] == [
        ("(base)", "", "", "487"),
        ("grade", "'=A", "5", "32"),
        ("grade", "B", "4", "0"),
        ("grade", "C", "5", "-32"),
    ]


def test_an_origin_is_a_round_number_near_the_training_mean():
    data = loans()
    data["late"] = [age + 1_700_000_000.25 for age in data["age"]]
    data["flag"] = [age % 2 for age in data["age"]]
    model = fit(data, ["income", "late", "flag"], outcome=BAD)["model"]
    card = scorecard(model)
    assert [attribute["origin"] for attribute in card["attributes"]] == [
        round(sum(data["income"]) / 400, -3),
        round(sum(data["late"]) / 400),
        0,
    ]
    assert by_hand(card, data) == score(model, data, points=WHOLE)["points"]


def test_a_level_without_events_is_marked_as_thin():
    data = {"grade": ["A", "B"], "bad": [0, 40], "loans": [30, 200]}
    outcome = {"events": "bad", "trials": "loans", "event_is": "bad"}
    card = scorecard(fit(data, ["grade"], outcome=outcome)["model"])
    assert [attribute.get("is_thin") for attribute in card["attributes"]] == [True, None]


def test_a_named_model_follows_a_change_of_scale(grades):
    named = load_model(dumps(grades), LIMITS)
    for base in (600, 600, 700):
        request = {"data": {"grade": ["B"]}, "points": WHOLE | {"base": base}}
        points = call("scoreNamed", request, named_model=named)["points"]
        assert points == [round(base - 20 * math.log2(50))]


def test_an_interaction_cannot_be_tabled():
    data = loans()
    model = fit(data, ["age", "grade", "term"], interactions=[["age", "grade"]], outcome=BAD)[
        "model"
    ]
    for error in refusal(scorecard, model), refusal(score, model, data, points=WHOLE):
        assert (error.code, error.columns) == ("no_scorecard", ["age", "grade"])
    assert score(model, data, points=SCALE)["points"]


def test_a_version_1_model_is_told_to_be_fitted_again():
    error = refusal(scorecard, VERSION_1)
    assert error.code == "model_too_old"
    assert "Fit the model again" in error.detail
