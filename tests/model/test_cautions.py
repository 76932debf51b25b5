"""Scoring says which applicants fall in a level of which the fit knew little."""

import pytest

from tests.calls import fit, refusal, score, warnings

COUNTS = {
    "common": (40, 400),
    "no defaults": (0, 30),
    "one default": (1, 50),
    "two defaults": (2, 50),
    "all defaults": (12, 12),
    "nine loans": (4, 9),
    "ten loans": (4, 10),
}
DATA = {
    "g": list(COUNTS),
    "e": [events for events, _ in COUNTS.values()],
    "n": [trials for _, trials in COUNTS.values()],
}
GROUPS = {"events": "e", "trials": "n"}


@pytest.fixture(scope="module")
def model():
    return fit(DATA, ["g"], outcome=GROUPS)["model"]


def test_separated_and_very_thin_levels_are_named_with_their_counts(model):
    warning = warnings(score(model, DATA))["thin_levels"]
    assert (warning["columns"], warning["rows"]) == (["g"], [1, 2, 4, 5])
    assert "'g' = 'no defaults' (0 events in 30 trials)" in warning["message"]


def test_only_the_levels_of_these_applicants_count(model):
    assert score(model, {"g": ["common", "two defaults"]})["warnings"] == []
    assert "no defaults" not in str(score(model, {"g": ["one default"]})["warnings"])


def test_a_row_that_is_skipped_is_not_flagged():
    model = fit({key: cells[1:] for key, cells in DATA.items()}, ["g"], outcome=GROUPS)["model"]
    assert model["encoding"][0]["levels"][0] == "all defaults"
    assert list(warnings(score(model, {"g": ["new"]}, invalid_rows="skip"))) == ["rows_skipped"]


def test_sampling_weights_do_not_make_a_level_thick():
    data = {
        "g": ["thin"] * 4 + ["common"] * 40,
        "y": [1, 1, 1, 0] + [1, 0] * 20,
        "w": [1, 1, 1, 50] + [1, 50] * 20,
    }
    model = fit(data, ["g"], weights="w", weights_are="sampling")["model"]
    assert warnings(score(model, {"g": ["common", "thin"]}))["thin_levels"]["rows"] == [1]


def test_every_column_at_fault_is_listed():
    data = {"a": [1, 2, 3, 5], "b": list("uvuv"), "c": [2, 1, 7, 5], "y": [0, 1, 1, 0]}
    model = fit(data, ["a", "b", "c"], inference="wald")["model"]
    for applicant in ({"id": 1}, {"a": "x", "b": "w", "c": None}):
        error = refusal(score, model, [applicant])
        assert sorted(error.columns) == ["a", "b", "c"]
        assert all(f"'{name}'" in error.detail for name in "abc")
