import numpy as np
import orjson
import polars as pl
import pytest

from app.schemas.table import FileOptions
from app.tables import from_json, read_all
from tests.calls import refusal


@pytest.fixture
def record(cells):
    def record(table):
        cells(table)
        return table.reading(table.names)

    return record


def test_a_clean_table_records_nothing(read, record):
    assert record(read("x,g\n1.5,a\nNA,\n")) == record(from_json({"x": [1.5], "g": ["a"]})) == {}


def test_what_was_inferred_is_recorded(read, record):
    assert record(read("rate;home;n\n8,9%;rent;a\n7%;n/a;b\n")) == {
        "rate": {"decimal": "comma", "percent": "points"},
        "home": {"missing": ["n/a"]},
    }


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,g\n8.9%,a\n", {"percent": "fraction"}),
        ("x,g\n8.9%,a\n0.05,a\n", {"percent": "fraction"}),
        ("x;g\n1.250;a\n", {"decimal": "comma"}),
        ("x\n1.250\n", {"decimal": "comma"}),
        ('x,g\n"1,250",a\n', {"decimal": "point"}),
        ("x,g\n1,a\n-999.0,Unknown\nnone,b\n", {"missing": ["unknown", "none", "-999"]}),
    ],
)
def test_the_record_replaces_the_options(read, cells, record, text, options):
    fitted = read(text, **options)
    assert cells(read(text).read_as(record(fitted))) == cells(fitted)


def test_missing_words_and_numbers_apply_to_json(read, cells, record):
    reading = record(read("x,g\n1,rent\n-999,NA\n", missing=["-999"]))
    table = from_json({"x": [-999, 2], "g": ["rent", " NA"]})
    assert cells(table.read_as(reading)) == {"x": [None, 2], "g": ["rent", None]}
    assert cells(table) == {"x": [-999, 2], "g": ["rent", " NA"]}
    declared = from_json({"g": ["a", "none"]}, FileOptions(missing=["None"]))
    assert cells(declared) == {"g": ["a", None]}


def test_a_new_file_may_show_its_own_decimal_mark(read, cells):
    german = {"X": {"decimal": "comma"}}
    assert cells(read("x,y\n1.250,0.5\n").read_as(german))["x"] == [1.25]
    assert cells(read("x;y\n1.250;1\n").read_as(german))["x"] == [1250]
    disputed = read("x,y\n1.250,1\n").read_as(german)
    assert refusal(disputed.numbers, "x").code == "ambiguous_decimal"


@pytest.mark.parametrize(
    ("reading", "options"), [({}, {}), ({"x": {"percent": "fraction"}}, {"percent": "points"})]
)
def test_percentages_in_a_unit_that_the_model_may_not_know_are_refused(read, reading, options):
    table = read("x\n8.9%\n", **options).read_as(reading)
    assert refusal(table.numbers, "x").code == "ambiguous_percent"


def test_cells_come_back_as_they_were_sent(read):
    ids = ["007", 2**53 + 1, 1.0, None, True]
    table = from_json({"id": ids, "n": [1, 2, 3, None, 2**53 + 1]})
    assert table.sent_values("id") == ids
    assert table.sent_series("id").to_list() == ["007", str(2**53 + 1), "1.0", None, "true"]
    assert table.sent_series("n").dtype == pl.Int64
    wide = from_json({"id": [-1, 2**63]})
    assert wide.sent_series("id").to_list() == ["-1", str(2**63)]
    file = read("id,x\n007,1\n NA,2\n,3\n")
    assert file.take(np.array([2, 1, 0])).sent_values("ID") == [None, " NA", "007"]


def test_a_large_table_reads_the_same_although_it_caches_one_column(cells, monkeypatch):
    monkeypatch.setattr("app.tables.table.MAX_CACHED_CELLS", 0)
    data = {"x": [1, 2], "g": ["a", "b"]}
    table = from_json(data)
    assert cells(table) == cells(table) == data


def test_every_column_at_fault_is_listed(read):
    table = read("a,b,c\n1,1,007\n2,2,008\nx,3,009\n")
    error = refusal(read_all, table.kind, ["a", "b", "c", "d"])
    assert (error.code, error.columns, error.rows) == ("mixed_column", ["a", "c", "d"], [2])


@pytest.mark.parametrize("last", [4, None, "4", True, -999])
def test_several_columns_read_as_each_does_alone(last):
    records = [{"a": 1, "b": 2.5}, {"a": 3, "b": last}]
    for data in (records, {"a": [1, 3], "b": [2.5, last]}):
        for reading in ({}, {"b": {"missing": ["-999"]}}):
            table = from_json(data).read_as(reading)
            alone = [table.numbers("b"), table.numbers("a")]
            np.testing.assert_equal(table.numbers_of(["b", "a"]), alone)
            assert refusal(table.numbers_of, ["c"]).code == "unknown_column"


def test_an_id_that_the_parser_has_rounded_is_not_given_back():
    table = from_json(orjson.loads('{"id": [7, 12345678901234567890123]}'))
    for give in (table.sent_values, table.sent_series):
        error = refusal(give, "id")
        assert (error.code, error.rows) == ("number_too_large", [1])
