"""The exported query against /v1/score, in real databases."""

import math
import os
import sqlite3
from contextlib import closing
from typing import get_args

import numpy as np
import pytest
import sqlglot

from app.schemas.export import Dialect
from tests.calls import export_sql, fit, loans, score, take, with_cells

DATA = loans()
TABLE = 'new "loans"; --'


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def column_type(cells):
    kinds = {type(cell) for cell in cells if cell is not None}
    return "TEXT" if str in kinds else "BOOLEAN" if bool in kinds else "DOUBLE PRECISION"


@pytest.fixture(params=["sqlite", "postgres"])
def run(request):
    """Load a table, and give the probabilities that the model's query finds for it."""
    if request.param == "sqlite":
        connection, mark = sqlite3.connect(":memory:"), "?"
    elif dsn := os.environ.get("TEST_POSTGRES_DSN"):
        import psycopg

        connection, mark = psycopg.connect(dsn), "%s"
    else:
        pytest.skip("set TEST_POSTGRES_DSN to test against PostgreSQL")

    def run(model, data):
        data = {"row": range(len(next(iter(data.values())))), **data}
        columns = ", ".join(f"{quote(name)} {column_type(cells)}" for name, cells in data.items())
        cursor = connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE {quote(TABLE)} ({columns})")
        insert = f"INSERT INTO {quote(TABLE)} VALUES ({', '.join([mark] * len(data))})"
        cursor.executemany(insert, list(zip(*data.values(), strict=True)))
        rows = cursor.execute(export_sql(model, request.param, TABLE)).fetchall()
        assert [entry[0] for entry in cursor.description] == [*data, "probability"]
        cursor.execute(f"DROP TABLE {quote(TABLE)}")
        return [row[-1] for row in sorted(rows)]

    with closing(connection):
        yield run


def assert_agrees(run, model, data, refused=0):
    expected = score(model, data, invalid_rows="skip")["probabilities"]
    assert expected.count(None) == refused
    assert run(model, data) == pytest.approx(expected, abs=1e-12)


def fit_levels(levels, **encoding):
    """A model in which every level has a probability of its own."""
    data = {"g": levels, "e": list(range(len(levels))), "n": [len(levels)] * len(levels)}
    fields = {"outcome": {"events": "e", "trials": "n"}, "inference": "wald"}
    return fit(data, ["g"], encoding={"g": {"type": "categorical", **encoding}}, **fields)["model"]


@pytest.mark.parametrize("intercept", [True, False])
def test_every_kind_of_feature_and_every_kind_of_refusal(run, intercept):
    data = with_cells(
        with_cells(DATA, "income", None, range(0, 400, 9)), "age", -1, range(0, 400, 7)
    )
    data = with_cells(
        with_cells(data, "grade", None, range(0, 400, 11)), "age", None, range(1, 400, 13)
    )
    model = fit(
        data,
        ["income", "age", "grade", "term", "copies"],
        encoding={
            "income": {"transform": "log", "missing": "level"},
            "age": {"breaks": [35, 50, 90], "special_values": [-1], "missing": "level"},
            "grade": {"missing": "level"},
            "term": {"type": "categorical"},
            "copies": {"transform": "log1p"},
        },
        interactions=[["income", "grade"], ["term", "age"], ["income", "copies"]],
        offset="exposure",
        intercept=intercept,
        inference="wald",
    )["model"]
    faults = {"income": 0, "age": 90, "grade": "Z", "term": None, "copies": -1, "exposure": None}
    for row, (name, cell) in enumerate(faults.items()):
        data = with_cells(data, name, cell, [row])
    assert_agrees(run, model, data, refused=len(faults))


def test_names_and_levels_stay_text(run):
    levels = [
        "O'Neil",
        'say "no"',
        "back\\slash",
        "'); DROP TABLE x; --",
        "50%_",
        "a\nb",
        ":cell",
        "?",
    ]
    for name in ("a \"b\" 'c'", "select", "two\nlines", "_firth_key_2", "x.y"):
        data = {name: levels * 50, "y": DATA["y"]}
        assert_agrees(run, fit(data, [name], inference="wald")["model"], take(data, range(8)))


def test_levels_match_whatever_their_case_and_padding(run):
    alphabet = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
    levels = ["Évry", "Straße", "İzmir", "ΟΔΟΣ", alphabet, "New York", "\u13a0"]
    spellings = [f(level) for level in levels for f in (str, str.upper, "\t{}\u00a0 ".format)]
    others = ["évry", "STRAẞE", "izmir", "οδος", "\uab70", "E\u0301VRY"]
    unseen = ["Evry", "New  York", "", " ", None]
    assert_agrees(run, fit_levels(levels), {"g": spellings + others + unseen}, refused=5)
    assert_agrees(run, fit_levels(levels, unseen="Évry"), {"g": unseen}, refused=3)


def test_numeric_and_truth_levels_match_however_they_are_stored(run):
    model = fit_levels([0, 10, 100, 1.5, 1 / 3, 1e-5])
    assert_agrees(run, model, {"g": [0.0, 10.0, 100, 1.5, 1 / 3, 1e-5, 1.0]}, refused=1)
    assert_agrees(run, model, {"g": ["0.00", "10.0", "100", "1.50", "010", "1", "1000"]}, refused=3)
    assert_agrees(run, fit_levels(["007", "7"]), {"g": ["007", "7", "07"]}, refused=1)
    assert_agrees(run, fit_levels([True, False]), {"g": [True, False, None]}, refused=1)


def test_extreme_numbers_raise_no_error(run):
    data = {"a": (np.array(DATA["age"]) / 1e4).tolist(), "b": DATA["exposure"], "y": DATA["y"]}
    model = fit(data, ["a", "b"], interactions=[["a", "b"]], inference="wald")["model"]
    extremes = [5e-324, 1e-300, 30.0, -30.0, 1e100, -1e100, 1e300]
    assert_agrees(run, model, {"a": extremes, "b": extremes}, refused=1)


def test_what_is_not_a_number_gives_null(run):
    model = fit(DATA, ["age"], encoding={"age": {"breaks": [40]}})["model"]
    assert run(model, {"age": [math.inf, -math.inf, math.nan]}) == [None] * 3
    assert_agrees(run, model, {"age": ["41", " 39.5 ", "forty", "4x", ""]}, refused=3)


def test_epoch_seconds_keep_their_digits(run):
    data = {**DATA, "age": [age + 1_700_000_000.123456 for age in DATA["age"]]}
    assert_agrees(run, fit(data, ["age"])["model"], data)


@pytest.mark.parametrize("unit", [1e-7, 1e-20])
def test_log1p_keeps_tiny_amounts(run, unit):
    data = {**DATA, "age": [age * unit for age in DATA["age"]]}
    assert_agrees(run, fit(data, ["age"], encoding={"age": {"transform": "log1p"}})["model"], data)


def test_a_model_of_the_intercept_alone_and_one_of_many_columns(run):
    assert run(fit({"y": [1] * 5}, [])["model"], {"id": [1.0]}) == pytest.approx([11 / 12])
    random = np.random.default_rng(0)
    data = {f"x{i}": random.normal(size=400).tolist() for i in range(50)}
    model = fit({**data, "y": DATA["y"]}, list(data), inference="wald")["model"]
    assert_agrees(run, model, take(data, range(5)))


def test_a_column_that_the_table_lacks_is_an_error(run):
    with pytest.raises(Exception, match="column"):
        run(fit_levels(["a", "b"], unseen="a"), {"other": ["a"]})


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_every_dialect_gives_one_query_that_keeps_its_literals(dialect):
    level = "o'neil \\ `x`"
    sql = export_sql(fit_levels([level, "b"]), dialect, table_schema="lending")
    (query,) = sqlglot.parse(sql, read=dialect)
    assert query.named_selects[-1] == "probability"
    assert level in {literal.this for literal in query.find_all(sqlglot.exp.Literal)}
    assert ("lending", "applicants") in {(t.db, t.name) for t in query.find_all(sqlglot.exp.Table)}
