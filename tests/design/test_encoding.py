"""Each encoding gives the same fit as the columns that a user would have built by hand."""

import math

import numpy as np
import pytest

from tests.calls import by_name, column, fit, loans, refusal, score, take, warnings, with_cells

DATA = loans()
GRADE, AGE, INCOME, TERM = (np.array(DATA[name]) for name in ("grade", "age", "income", "term"))
HOLES = range(0, 400, 9)


def assert_same_as_by_hand(result, columns, **fields):
    data = {name: np.asarray(cells, dtype=float) for name, cells in columns.items()}
    by_hand = fit({**data, "y": DATA["y"]}, list(columns), **fields)
    assert list(by_name(result)) == list(by_name(by_hand))
    assert column(result) == pytest.approx(column(by_hand), rel=1e-7)


def test_text_is_categorical_against_the_level_with_most_trials():
    result = fit(DATA, ["grade"])
    assert_same_as_by_hand(result, {"grade[B]": GRADE == "B", "grade[C]": GRADE == "C"})
    assert [(c["feature"], c["level"]) for c in result["coefficients"]] == [
        (None, None),
        ("grade", "B"),
        ("grade", "C"),
    ]
    weighted = fit({**DATA, "w": 1 + 9 * (GRADE == "C")}, ["grade"], weights="w")
    assert list(by_name(weighted)) == ["(Intercept)", "grade[A]", "grade[B]"]


def test_declared_levels_set_the_order_and_the_spelling():
    encoding = {"grade": {"levels": ["c", "b", "a", "z"], "reference": " B"}}
    result = fit(DATA, ["grade"], encoding=encoding)
    assert_same_as_by_hand(result, {"grade[c]": GRADE == "C", "grade[a]": GRADE == "A"})
    assert "'z'" in warnings(result)["empty_levels"]["message"]


def test_a_value_outside_the_declared_levels_is_refused_or_pooled():
    error = refusal(fit, DATA, ["grade"], encoding={"grade": {"levels": ["A", "B"]}})
    assert (error.code, error.rows[0]) == ("unseen_level", DATA["grade"].index("C"))
    encoding = {"grade": {"levels": ["A", "other"], "unseen": "other", "reference": "A"}}
    assert_same_as_by_hand(fit(DATA, ["grade"], encoding=encoding), {"grade[other]": GRADE != "A"})


@pytest.mark.parametrize("reference", [60, 60.0, "60", "60.0"])
def test_a_numeric_level_matches_as_number_or_text(reference):
    data = with_cells(
        {**DATA, "term": (TERM * 1.0).tolist()}, "term", "36.00", [DATA["term"].index(36)]
    )
    result = fit(data, ["term"], encoding={"term": {"type": "categorical", "reference": reference}})
    assert_same_as_by_hand(result, {"term[36]": TERM == 36})


def test_a_code_keeps_its_zeros():
    data = {**DATA, "code": np.where(TERM == 36, "7", "007")}
    result = fit(data, ["code"], encoding={"code": {"type": "categorical"}})
    assert list(by_name(result)) == ["(Intercept)", "code[007]"]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Lyon", " LYON\u00a0"),
        ("Évry", "éVRY"),
        ("Évry", "E\u0301vry"),
        ("Straße", "STRASSE"),
        ("İzmir", "İZMİR"),
    ],
)
def test_spellings_merge_under_the_commonest_and_are_reported(usual, other):
    city = np.where(GRADE == "C", usual, "Paris").tolist()
    data = with_cells({**DATA, "city": city}, "city", other, [city.index(usual)])
    result = fit(data, ["city"])
    assert_same_as_by_hand(result, {f"city[{usual}]": GRADE == "C"})
    assert other in warnings(result)["levels_merged"]["message"]


@pytest.mark.parametrize("other", ["new car.", "new\u00a0car", "New  car", "\uff4eew car"])
def test_levels_that_only_look_alike_are_refused_until_they_are_declared(other):
    data = {**DATA, "use": np.where(TERM == 36, "new car", other)}
    assert refusal(fit, data, ["use"]).code == "ambiguous_levels"
    result = fit(data, ["use"], encoding={"use": {"levels": ["new car", other]}})
    assert_same_as_by_hand(result, {f"use[{other}]": TERM == 60})


def test_bins_are_closed_on_the_left_and_special_values_stay_out_of_them():
    data = with_cells(DATA, "age", -999, HOLES)
    age = np.array(data["age"])
    encoding = {"age": {"breaks": [30, 50], "special_values": [-999], "reference": "<30"}}
    assert_same_as_by_hand(
        fit(data, ["age"], encoding=encoding),
        {"age[[30, 50)]": (age >= 30) & (age < 50), "age[>=50]": age >= 50, "age[-999]": age < 0},
    )


def test_an_empty_bin_is_reported_and_never_scored_silently():
    result = fit(DATA, ["age"], encoding={"age": {"breaks": [40, 90]}})
    assert "'>=90'" in warnings(result)["empty_levels"]["message"]
    assert refusal(score, result["model"], [{"age": 95}]).code == "unseen_level"


@pytest.mark.parametrize("transform", ["log", "log1p"])
def test_missing_and_special_numbers_are_compared_with_the_mean_amount(transform):
    data = with_cells(with_cells(DATA, "income", None, HOLES), "income", -1, range(1, 400, 9))
    is_missing, is_special = np.arange(400) % 9 == 0, np.arange(400) % 9 == 1
    amount = getattr(np, transform)(INCOME)
    amount[is_missing | is_special] = amount[~(is_missing | is_special)].mean()
    encoding = {"income": {"transform": transform, "missing": "level", "special_values": [-1]}}
    assert_same_as_by_hand(
        fit(data, ["income"], encoding=encoding),
        {"income": amount, "income[-1]": is_special, "income[(missing)]": is_missing},
    )


def test_a_logarithm_of_zero_is_refused():
    data = with_cells(DATA, "income", 0, [7])
    error = refusal(fit, data, ["income"], encoding={"income": {"transform": "log"}})
    assert (error.code, error.columns, error.rows) == ("transform_undefined", ["income"], [7])


def test_interactions_are_products_and_are_tested_jointly():
    result = fit(DATA, ["age", "grade"], interactions=[["age", "grade"]])
    b, c = GRADE == "B", GRADE == "C"
    assert_same_as_by_hand(
        result,
        {
            "age": AGE,
            "grade[B]": b,
            "grade[C]": c,
            "age:grade[B]": AGE * b,
            "age:grade[C]": AGE * c,
        },
    )
    tests = [(test["name"], test["df"]) for test in result["tests"]]
    assert tests == [("(Model)", 5), ("grade", 2), ("age:grade", 2)]


def test_without_an_intercept_the_first_categorical_feature_keeps_every_level():
    fields = {"encoding": {"term": {"type": "categorical"}}}
    result = fit(DATA, ["age", "grade", "term"], intercept=False, **fields)
    assert list(by_name(result)) == ["age", "grade[A]", "grade[B]", "grade[C]", "term[60]"]
    usual = fit(DATA, ["age", "grade", "term"], **fields)
    assert result["fitted_probabilities"] == pytest.approx(usual["fitted_probabilities"], rel=1e-7)


def test_a_saturated_model_adds_half_an_event_to_each_level():
    data = {"g": ["a", "b"], "e": [0, 3], "n": [16, 10]}
    result = fit(data, ["g"], outcome={"events": "e", "trials": "n"}, intercept=False)
    assert column(result) == pytest.approx([math.log(0.5 / 16.5), math.log(3.5 / 7.5)])


def test_missing_cells_are_refused_with_counts_and_choices():
    data = with_cells(with_cells(DATA, "income", None, [3, 5]), "grade", " ", [1])
    error = refusal(fit, data, ["income", "age", "grade"])
    assert (error.code, error.columns, error.rows) == (
        "missing_values",
        ["income", "grade"],
        [1, 3, 5],
    )
    for words in ("2 in 'income'", "1 in 'grade'", '"level"', '"drop"'):
        assert words in error.detail


def test_dropped_rows_are_counted_and_leave_no_level_behind():
    data = with_cells(with_cells(DATA, "income", None, HOLES), "grade", "Z", [0])
    result = fit(data, ["income", "grade"], encoding={"income": {"missing": "drop"}})
    kept = [row for row in range(400) if row not in HOLES]
    assert by_name(result) == pytest.approx(by_name(fit(take(data, kept), ["income", "grade"])))
    for field in ("fitted_probabilities", "leverages"):
        assert [row for row, value in enumerate(result[field]) if value is None] == list(HOLES)
    events = sum(DATA["y"][row] for row in HOLES)
    assert (result["fit"]["rows_dropped"], result["fit"]["events_dropped"]) == (45, events)
    assert f"45 rows with {events} events" in warnings(result)["rows_dropped"]["message"]


def test_rows_of_zero_weight_make_no_levels_and_no_ranges():
    data = with_cells(DATA, "copies", 0, [0, 1])
    data = with_cells(with_cells(data, "age", 150, [0]), "grade", "Z", [1])
    result = fit(data, ["age", "grade"], weights="copies")
    plain = {"weights": "copies", "calibration": {"method": "none"}}
    without = fit(take(data, range(2, 400)), ["age", "grade"], **plain)
    assert by_name(result) == pytest.approx(by_name(without))
    assert result["model"]["encoding"] == without["model"]["encoding"]
    assert result["leverages"][:2] == [0, 0]
    expected = score(without["model"], take(data, [0]))["probabilities"][0]
    assert result["fitted_probabilities"][:2] == [pytest.approx(expected), None]
    assert warnings(result)["rows_not_scored"]["rows"] == [1]
