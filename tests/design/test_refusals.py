"""Bad requests get an error that names the cause, the columns and the rows."""

import numpy as np
import pytest

from app.errors import TooLargeError
from app.limits import Limits
from tests.calls import column, fit, loans, refusal, with_cells

DATA = loans(60)
GROUPS = {"events": "e", "trials": "n"}


@pytest.mark.parametrize(
    ("data", "fields", "code", "columns", "rows"),
    [
        ({"y": [0, 1, 2]}, {}, "invalid_outcome", ["y"], [2]),
        ({"y": ["good", "bad"]}, {}, "invalid_outcome", ["y"], []),
        ({"y": [0, None, 1]}, {}, "missing_values", ["y"], [1]),
        (
            {"y": ["a", "b"]},
            {"outcome": {"column": "y", "event": "c"}},
            "invalid_outcome",
            ["y"],
            [],
        ),
        (
            {"y": list("aabbc")},
            {"outcome": {"column": "y", "event": "a"}},
            "invalid_outcome",
            ["y"],
            [4],
        ),
        ({"e": [1, 3], "n": [2, 2]}, {"outcome": GROUPS}, "events_exceed_trials", ["e", "n"], [1]),
        ({"e": [-1, 1], "n": [2, 2]}, {"outcome": GROUPS}, "invalid_counts", ["e"], [0]),
        ({"e": [1, 0.05], "n": [2, 2]}, {"outcome": GROUPS}, "invalid_counts", ["e"], [1]),
        ({"y": [0, 1], "w": [1, -1]}, {"weights": "w"}, "invalid_weights", ["w"], [1]),
        ({"y": [0, 1], "w": [0, 0]}, {"weights": "w"}, "no_trials", [], []),
        ({"y": [0, 1], "w": [0.1, 0.1]}, {"weights": "w"}, "weights_too_small", ["w"], []),
        ({"y": [0, 1], "o": [None, 1]}, {"offset": "o"}, "missing_values", ["o"], [0]),
        ({"y": [0, 1]}, {"intercept": False}, "empty_model", [], []),
        ({"y": [1, 1]}, {"calibration": {"method": "flic"}}, "calibration_undefined", [], []),
        ({"y": [0, 1]}, {"outcome": {"column": "y", "trials": "y"}}, "invalid_request", [], []),
        ({"y": [0, 1]}, {"calibration": {"method": "target_rate"}}, "invalid_request", [], []),
        ({"y": [0, 1]}, {"intercept": 1}, "invalid_request", [], []),
    ],
)
def test_bad_outcomes_weights_and_offsets(data, fields, code, columns, rows):
    error = refusal(fit, data, [], **fields)
    assert (error.code, error.columns, error.rows) == (code, columns, rows)


@pytest.mark.parametrize(
    ("features", "fields", "code", "culprit"),
    [
        (["age", "y"], {}, "outcome_as_feature", "y"),
        (["age", "age"], {}, "duplicate_feature", "age"),
        (["age"], {"encoding": {"agee": {}}}, "unknown_feature", "agee"),
        (["age"], {"interactions": [["age", "grade"]]}, "unknown_feature", "grade"),
        (["age"], {"interactions": [["age", "age"]]}, "duplicate_feature", "age"),
        (["term"], {"encoding": {"term": {"reference": 36}}}, "invalid_encoding", "term"),
        (["grade"], {"encoding": {"grade": {"transform": "log"}}}, "invalid_encoding", "grade"),
        (["grade"], {"encoding": {"grade": {"reference": "Z"}}}, "unknown_level", "grade"),
        (["grade"], {"encoding": {"grade": {"unseen": "Z"}}}, "unknown_level", "grade"),
        (["grade"], {"encoding": {"grade": {"levels": ["A", "a"]}}}, "name_collision", "grade"),
        (["grade", "grade[B]"], {}, "name_collision", "grade[B]"),
        (["grade", "twin"], {}, "rank_deficient", "twin"),
        (["huge"], {}, "numeric_overflow", "huge"),
        (["tiny"], {}, "numeric_overflow", "tiny"),
    ],
)
def test_bad_features(features, fields, code, culprit):
    age = np.array(DATA["age"])
    extra = {"grade[B]": age, "twin": DATA["grade"], "huge": age * 1e300, "tiny": age * 1e-300}
    error = refusal(fit, {**DATA, **extra}, features, **fields)
    assert error.code == code
    assert culprit in error.columns


@pytest.mark.parametrize(
    ("values", "event"),
    [
        ((False, True), None),
        ((0.0, 1.0), True),
        ((False, True), 1),
        ((1, 2), "2"),
        (("1", "2.0"), 2),
        ((1, 0), 0),
        (("Good", " BAD "), "bad"),
    ],
)
def test_the_event_matches_as_levels_do(values, event):
    data = {**DATA, "status": [values[y] for y in DATA["y"]]}
    result = fit(data, ["age"], outcome={"column": "status", "event": event})
    assert column(result) == pytest.approx(column(fit(DATA, ["age"])))


def test_a_stray_word_does_not_make_a_number_categorical():
    error = refusal(fit, with_cells(DATA, "age", "forty", [4]), ["age"])
    assert (error.columns, error.rows) == (["age"], [4])


def test_an_id_column_is_refused_by_name():
    data = {"y": [0, 1] * 100_000, "loan": [f"L{row}" for row in range(200_000)]}
    error = refusal(fit, data, ["loan"])
    assert isinstance(error, TooLargeError)
    assert (error.code, error.columns) == ("too_many_levels", ["loan"])


def test_an_interaction_that_explodes_is_refused_without_being_built():
    names = list("abcde")
    data = {"y": [0, 1] * 75, **{name: [f"{name}x{row}" for row in range(150)] for name in names}}
    error = refusal(fit, data, names, Limits(max_coefficients=1000), interactions=[names])
    assert (error.code, error.columns) == ("too_many_coefficients", names)


@pytest.mark.parametrize(
    ("cells", "encoding", "code"),
    [
        ({"age": "forty", "income": "lots"}, {}, "mixed_column"),
        ({"age": 0, "income": None}, {"age": {"transform": "log"}}, "missing_values"),
        ({}, {name: {"unseen": "none"} for name in ("age", "income")}, "unknown_level"),
    ],
)
def test_every_column_at_fault_is_listed(cells, encoding, code):
    data = DATA
    for name, cell in cells.items():
        data = with_cells(data, name, cell, [4])
    error = refusal(fit, data, ["age", "grade", "income"], encoding=encoding)
    assert (error.code, sorted(error.columns)) == (code, ["age", "income"])
    assert "'age'" in error.detail
    assert "'income'" in error.detail


@pytest.mark.parametrize(
    ("years", "code", "rows"),
    [
        ([1999, 1999, "1999.0", 2000], "too_few_clusters", []),
        ([1999, None, 2000, None], "missing_values", [1]),
    ],
)
def test_the_rows_with_trials_need_two_clusters_and_none_missing(years, code, rows):
    data = {"y": [0, 1, 0, 1], "w": [1, 1, 1, 0], "year": years}
    error = refusal(fit, data, [], weights="w", cluster="year")
    assert (error.code, error.columns, error.rows) == (code, ["year"], rows)
