from io import BytesIO

import polars as pl

from tests.calls import call


def describe(data):
    return call("describeColumns", {"data": data})


def test_each_column_is_described_and_a_bad_one_spoils_no_other():
    answer = describe(
        {
            "id": list(range(100)),
            "default": [1] * 9 + [0] * 90 + [None],
            "grade": ["B"] * 30 + ["A"] * 70,
            "income": [5] * 99 + ["unknown"],
            "notes": [[]] * 100,
        }
    )
    loan_id, default, grade, income, notes = answer["columns"]
    assert answer["rows"] == 100
    assert loan_id == {
        "name": "id",
        "kind": "numeric",
        "missing": 0,
        "distinct": 100,
        "minimum": 0,
        "maximum": 99,
        "whole_numbers": True,
        "levels": list(map(str, range(100))),
    }
    assert (default["missing"], default["levels"]) == (1, ["0", "1"])
    assert (grade["kind"], grade["levels"]) == ("categorical", ["A", "B"])
    assert (income["kind"], income["distinct"], income["problem"]["rows"]) == ("ambiguous", 2, [99])
    assert notes["problem"]["code"] == "nested_cell"


def test_a_long_note_spoils_only_its_own_column():
    notes, x = describe({"notes": ["a" * 1001], "x": [1]})["columns"]
    assert (notes["problem"]["code"], x["kind"]) == ("cell_too_long", "numeric")


def test_lines_are_given_as_runs():
    answer = call("describeColumns", {}, file=b"Loans\n\nx,y\n1,2\n3,4\n\n5,6\n")
    assert answer["lines"] == [{"row": 0, "line": 4}, {"row": 2, "line": 7}]


def test_bytes_that_are_not_text_spoil_only_their_own_column():
    file = BytesIO()
    pl.DataFrame({"key": [b"\xff", b"a"], "x": [1, 2]}).write_parquet(file)
    key, x = call("describeColumns", {}, file=file.getvalue())["columns"]
    assert (key["problem"]["code"], x["kind"]) == ("unsupported_column", "numeric")
