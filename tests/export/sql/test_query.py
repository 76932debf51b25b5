"""The exported query against /v1/score, in real databases."""

import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import sqlglot

from app.model.identity import content_id
from app.schemas.export import Dialect
from tests.calls import export_sql, fit, loans, refusal, score, take, with_cells
from tests.export.sql.compare import assert_agrees, fit_levels, probabilities, run

DATA = loans()
FEATURES = ["income", "age", "grade", "term", "copies"]
SCALE = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20}
FAULTS = {"income": 0, "age": 90, "grade": "Z", "term": None, "copies": -1, "exposure": None}


def every_kind_of_feature(event_is="bad", **fields):
    """A model, and a table whose first rows each have one fault."""
    data = with_cells(DATA, "income", None, range(0, 400, 9))
    data = with_cells(data, "age", -1, range(0, 400, 7))
    data = with_cells(data, "age", None, range(1, 400, 13))
    data = with_cells(data, "grade", None, range(0, 400, 11))
    encoding = {
        "income": {"transform": "log", "missing": "level"},
        "age": {"breaks": [35, 50, 90], "special_values": [-1], "missing": "level"},
        "grade": {"missing": "level"},
        "term": {"type": "categorical"},
        "copies": {"transform": "log1p"},
    }
    fields |= {"outcome": {"column": "y", "event_is": event_is}, "inference": "wald"}
    model = fit(data, FEATURES, encoding=encoding, offset="exposure", **fields)["model"]
    for row, (name, cell) in enumerate(FAULTS.items()):
        data = with_cells(data, name, cell, [row])
    return model, data


def wide_model(count):
    """Copies of one fitted coefficient, since a real fit of so many would be slow."""
    model = fit(DATA, ["exposure"], inference="wald")["model"]
    intercept, slope = model["coefficients"]
    names = [f"x{number}" for number in range(count)]
    model |= {
        "training": None,
        "format_version": 1,
        "encoding": [model["encoding"][0] | {"name": name} for name in names],
        "coefficients": [intercept]
        + [slope | {"name": name, "factors": [{"feature": name}]} for name in names],
        **dict.fromkeys(("covariance", "covariance_root"), np.eye(count + 1)),
    }
    cells = np.random.default_rng(0).normal(0, count**-0.5, (count, 3)).tolist()
    return model | {"id": content_id(model)}, dict(zip(names, cells, strict=True))


@pytest.mark.parametrize("intercept", [True, False])
def test_every_kind_of_feature_and_every_kind_of_refusal(database, intercept):
    interactions = [["income", "grade"], ["term", "age"], ["income", "copies"]]
    model, data = every_kind_of_feature(interactions=interactions, intercept=intercept)
    assert_agrees(database, model, data, refused=len(FAULTS))


@pytest.mark.parametrize(("rounding", "event_is"), [("total", "good"), ("attribute", "bad")])
def test_points_are_those_of_the_service(database, rounding, event_is):
    model, data = every_kind_of_feature(event_is)
    data = with_cells(with_cells(data, "exposure", 1e200, [20]), "exposure", -1e200, [21])
    points = SCALE | {"rounding": rounding}
    expected = score(model, data, points=points, invalid_rows="skip")["points"]
    found = run(database, model, data, points=points, keep=["row", "grade"])
    assert list(found) == ["row", "grade", "probability", "points"]
    assert found["points"] == expected
    assert {type(cell) for cell in found["points"]} == {int, type(None)}


@pytest.mark.parametrize(("base", "points"), [(600.5, 600), (601.5, 602), (-0.5, 0), (-1.5, -2)])
def test_half_a_point_goes_to_the_even_number(database, base, points):
    model = fit({"y": [0, 1]}, [], outcome={"column": "y", "event_is": "bad"})["model"]
    scale = {"base": base, "good_to_bad_odds": 1, "points_to_double_odds": 20}
    assert score(model, {"id": [1]}, points=scale)["points"] == [points]
    assert run(database, model, {"id": [1]}, points=scale)["points"] == [points]


def test_every_column_is_kept_unless_some_are_named(database):
    model, data = fit_levels(["a", "b"]), {"id": ["007"], "g": ["a"]}
    found = run(database, model, data)
    # These two cannot leave columns out of a star.
    has_working_columns = database.dialect in ("mysql", "trino")
    names = [name for name in found if not (has_working_columns and name.startswith("_firth_"))]
    assert names == ["row", "id", "g", "probability"]
    assert found["id"] == ["007"]
    assert list(run(database, model, data, keep=[])) == ["probability"]


def test_a_model_of_the_intercept_alone_and_one_of_many_columns(database):
    model = fit({"y": [1] * 5}, [])["model"]
    assert probabilities(database, model, {"id": [1.0]}) == pytest.approx([11 / 12])
    # These two limit the columns of a step, which three values for each feature would pass.
    count = 700 if database.dialect in ("sqlite", "postgres") else 50
    assert_agrees(database, *wide_model(count))


@pytest.fixture(scope="session")
def many_levels():
    return fit_levels(list(range(500)))


def test_a_feature_of_as_many_levels_as_a_fit_allows(database, many_levels):
    assert_agrees(database, many_levels, {"g": [0.0, 250.0, 499.0, 500.0]}, refused=1)


def test_features_whose_names_differ_only_in_what_a_working_column_drops(database):
    names = ["a b", "a-b", "収入", "年齢", "x" * 59 + "1", "x" * 59 + "2"]
    data = dict(zip(names, np.random.default_rng(0).normal(size=(6, 400)).tolist(), strict=True))
    model = fit({**data, "y": DATA["y"]}, names, inference="wald")["model"]
    assert_agrees(database, model, take(data, range(5)))


def test_a_column_that_the_table_lacks_is_an_error(database):
    with pytest.raises(Exception, match=r"(?i)column"):
        run(database, fit_levels(["a", "b"], unseen="a"), {"other": ["a"]})


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_every_dialect_gives_one_query_that_keeps_its_names_and_literals(dialect):
    level, table = "o'neil \\ `x`", 'it\'s \\ `x` "y"'
    sql = export_sql(fit_levels([level, "36"]), dialect, table, table_schema="lending")
    (query,) = sqlglot.parse(sql, read=dialect)
    assert level in {literal.this for literal in query.find_all(sqlglot.exp.Literal)}
    assert ("lending", table) in {(t.db, t.name) for t in query.find_all(sqlglot.exp.Table)}


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_only_the_folding_that_the_levels_need_is_written(dialect):
    sql = export_sql(fit_levels(["rent", "owner", "staff", "bank"]), dialect)
    assert sql.isascii()
    assert "TRANSLATE" not in sql
    assert "REPLACE(" not in sql.replace("REGEXP_REPLACE(", "")
    is_folded_by_hand = "Ж" in export_sql(fit_levels(["жилье", "авто"]), dialect)
    assert is_folded_by_hand == (dialect in ("sqlite", "postgres"))


def test_what_a_query_cannot_hold_is_refused():
    model = fit_levels(["a", "b"])
    assert refusal(export_sql, model, "sqlite", "a\0b").code == "not_exportable"
    assert refusal(export_sql, model, "databricks", "${x}").code == "not_exportable"
    assert refusal(export_sql, model, "sqlite", keep=["Probability"]).code == "duplicate_column"
    assert refusal(export_sql, model, "sqlite", points=SCALE).code == "event_is_required"


def test_a_version_1_model(database):
    model = json.loads((Path(__file__).parents[2] / "model/handmade_version_1.json").read_text())
    data = {
        "income": [6e4, None, -999.0],
        "age": [30, 29.9, 50],
        "grade": ["A", " b", "never seen"],
        "debt": [2, 5, 1],
        "shift": [0, 0.5, -1],
    }
    assert_agrees(database, model, data)


def test_groups_and_the_pool_of_rare_levels(database):
    data = with_cells(with_cells(DATA, "grade", "Év", range(0, 400, 9)), "grade", "rare", [1, 2])
    data = with_cells(with_cells(data, "age", -1, range(3, 400, 7)), "age", None, range(4, 400, 9))
    data = with_cells(with_cells(data, "term", 84, range(5, 400, 9)), "term", 12, [6])
    encoding = {
        "grade": {"groups": {"weak": ["C", "Év"]}, "min_trials": 5},
        "term": {"type": "categorical", "groups": {"long": ["60", "84"]}, "min_trials": 5},
        "age": {
            "breaks": [30, 50],
            "special_values": [-1],
            "missing": "level",
            "groups": {"unknown": ["-1", "(missing)", "<30"]},
        },
    }
    model = fit(data, list(encoding), encoding=encoding, inference="wald")["model"]
    data = with_cells(with_cells(data, "grade", "new", [7]), "grade", "weak", [8])
    assert_agrees(
        database, model, with_cells(with_cells(data, "term", 7, [9]), "grade", "ÉV", [10])
    )


def test_features_that_share_a_coefficient(database):
    holes = range(0, 400, 9)
    data = with_cells(with_cells(DATA, "age", None, holes), "grade", None, holes)
    encoding = {name: {"missing": "level"} for name in ("age", "grade")}
    model = fit(data, list(encoding), encoding=encoding, inference="wald")["model"]
    assert_agrees(
        database, model, with_cells(with_cells(data, "age", None, [1]), "grade", None, [2])
    )


def test_the_words_and_numbers_that_meant_missing_in_the_fit(database):
    data = with_cells(with_cells(DATA, "age", -99, range(0, 400, 9)), "term", -99, range(1, 400, 9))
    data = with_cells(data, "grade", "Néant", range(2, 400, 9))
    encoding = {name: {"missing": "level"} for name in ("age", "grade", "term")}
    encoding["term"]["type"] = "categorical"
    file = {"missing": ["néant", "-99"]}
    model = fit(data, list(encoding), encoding=encoding, file=file, inference="wald")["model"]
    assert all("(missing)" in feature["levels"] for feature in model["encoding"])
    data = take(data, range(4))
    assert_agrees(database, model, data)
    assert_agrees(database, model, {**data, "age": ["NÉANT", "-99", "-99.0", "40"]})
