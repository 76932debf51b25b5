import numpy as np
import pytest

from app.limits import Limits
from app.tables import from_json
from tests.calls import refusal

COLUMNS = {"income": [1.5, None, 3], "grade": ["A", "B", None], "owner": [True, False, True]}
EXPECTED = COLUMNS | {"owner": ["true", "false", "true"]}


def test_columns_and_records_are_the_same_table(cells):
    records = [
        {"grade": "A", "income": 1.5, "owner": True},
        {"owner": False, "grade": "B"},
        {"income": 3, "grade": None, "owner": True},
    ]
    assert cells(from_json(COLUMNS)) == cells(from_json(records)) == EXPECTED


def test_a_key_absent_from_the_first_record_is_still_a_column(cells):
    assert cells(from_json([{"a": 1}, {"b": 2}])) == {"a": [1, None], "b": [None, 2]}


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1981, 1981.0, 7], ["1981", "1981", "7"]),
        ([-0.0, 0, 0.5, None, -3], ["0", "0", "0.5", None, "-3"]),
        (["007", 7, "7", 7.0, " "], ["007", "7", "7", "7", None]),
    ],
)
def test_levels_are_named_by_their_shortest_text(values, labels):
    codes, distinct = from_json({"x": values}).levels("x")
    assert [None if code < 0 else distinct[code] for code in codes] == labels
    assert len(distinct) == len(set(labels) - {None})


@pytest.mark.parametrize(
    ("data", "code", "columns", "rows"),
    [
        ({}, "empty_table", [], []),
        ([], "empty_table", [], []),
        ({"x": []}, "empty_table", [], []),
        ("x", "invalid_table", [], []),
        ({"x": 1}, "invalid_table", ["x"], []),
        ([{"x": 1}, [2]], "invalid_table", [], [1]),
        ({"a": [1, 2], "x": [1], "b": [1, 2]}, "ragged_columns", ["x"], []),
        ({"y": [1]}, "unknown_column", ["x"], []),
        ({"x": [1, [2], {}]}, "nested_cell", ["x"], [1, 2]),
        ({"x": [1, True, 0]}, "mixed_column", ["x"], [1]),
        ({"x": [1, 2, "unknown"]}, "mixed_column", ["x"], [2]),
        ({"x": ["1", "2.5"]}, "numbers_as_text", ["x"], []),
    ],
)
def test_bad_tables_name_their_fault(data, code, columns, rows):
    error = refusal(lambda: from_json(data).kind("x"))
    assert (error.code, error.columns, error.rows) == (code, columns, rows)


def test_integers_that_floats_cannot_tell_apart_are_not_merged_as_levels():
    error = refusal(lambda: from_json({"x": [1, 2**53, 2**53 + 1]}).levels("x"))
    assert (error.code, error.rows) == ("number_too_large", [1, 2])


def test_numbers_mark_unreadable_rows_apart_from_missing_ones():
    values, unreadable = from_json({"x": [1, None, True, "2.5", "many", "inf"]}).numbers("x")
    np.testing.assert_array_equal(values, [1, np.nan, np.nan, 2.5, np.nan, np.nan])
    assert unreadable.tolist() == [2, 4, 5]


def test_columns_with_no_role_are_not_checked():
    assert from_json({"x": [1], "notes": [{"a": []}]}).kind("x") == "numeric"


def test_a_subset_reads_as_if_it_were_sent_alone(cells):
    table = from_json({"x": [1, "oops", 3, 4], "g": ["a", "b", None, "c"]})
    subset = table.take(np.array([3, 2]))
    assert cells(subset) == {"x": [4, 3], "g": ["c", None]}
    assert subset.levels("g").labels == ["c"]
    assert refusal(lambda: table.take(np.array([2, 1])).kind("x")).rows == [1]


@pytest.mark.parametrize(("limit", "allowed"), [("rows", 3), ("columns", 3), ("cells", 9)])
def test_limits_are_inclusive(limit, allowed):
    def read(value):
        return from_json(COLUMNS, limits=Limits(**{f"max_{limit}": value}))

    assert read(allowed).row_count == 3
    assert refusal(read, allowed - 1).code == f"too_many_{limit}"


@pytest.mark.parametrize("other", ["Net_Income", "netIncome", "net income "])
def test_a_record_that_spells_a_key_otherwise_is_not_taken_to_lack_it(other):
    error = refusal(lambda: from_json([{"net_income": 1}, {other: 2}]).numbers("net_income"))
    assert (error.code, error.rows) == ("inconsistent_keys", [1])
    both = from_json([{"net_income": 1, other: 5}, {other: 2}])
    np.testing.assert_array_equal(both.numbers("net_income").values, [1, np.nan])


@pytest.mark.parametrize(
    "data",
    [
        {"x": {"0": 1, "1": 2}},
        {"0": {"x": 1}, "1": {"x": 2}},
        {"columns": ["x"], "index": [0], "data": [[1]]},
        {"schema": {"fields": []}, "data": [{"x": 1}]},
        [[1], [2]],
    ],
    ids=["columns", "index", "split", "table", "values"],
)
def test_the_other_orientations_of_pandas_get_a_hint(data):
    assert 'orient="records"' in refusal(from_json, data).detail
