import json
from mmap import mmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import ServiceError
from app.limits import Limits
from app.tables import from_json
from app.tables.json import blocks, packed, syntax
from app.tables.json.packed import PackedCells
from tests.calls import refusal

TEXT = st.text('ab"\\[]{},: é', max_size=4)
CELL = st.none() | st.integers(-9, 9) | st.floats(-9, 9) | TEXT | st.booleans()
RECORDS = st.lists(st.dictionaries(st.sampled_from(["x", "data", '"]']), CELL), min_size=1)


def in_blocks(text, limits=None):
    mapped = mmap(-1, len(text))
    mapped.write(text)
    return blocks.parse(mapped, limits or Limits())


def outcome(parse, text):
    try:
        fields, data = parse(text)
        table = from_json(data)
        levels = {name: table.levels(name) for name in table.names}
    except ServiceError as error:
        return error.code, error.columns, error.rows
    return fields, {
        name: [None if code < 0 else labels[code] for code in codes]
        for name, (codes, labels) in levels.items()
    }


def whole(text):
    return syntax.parse(text, Limits())


@settings(derandomize=True, deadline=None, max_examples=150)
@given(RECORDS, st.booleans(), st.sampled_from([None, 1]), st.integers(0, 10**6))
def test_blocks_read_as_the_whole_does_even_when_broken(records, as_columns, indent, damage):
    data = records * (40 // len(records) + 1)
    if as_columns:
        data = {name: [record.get(name) for record in data] for name in ("x", '"]')}
    request = {"before": {"data": [1]}, "data": data, "after": '"data": ['}
    text = json.dumps(request, indent=indent).encode()
    assert outcome(in_blocks, text) == outcome(whole, text)
    at = damage % len(text)
    broken = text[:at] + text[at + 1 :]
    assert (len(outcome(in_blocks, broken)) == 3) == (len(outcome(whole, broken)) == 3)


@pytest.mark.parametrize(
    "data", [[{"x": "],", "y": [{}]}] * 99, {"x": ['\\"],'] * 99, "y": [[1, 2]] * 99}]
)
def test_awkward_text_and_nested_cells_still_go_by_blocks(data):
    columns = in_blocks(json.dumps({"data": data}).encode())[1]
    assert [(type(cells), len(cells)) for cells in columns.values()] == [(PackedCells, 99)] * 2


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ('{"x": [' + "1," * 200 + "NaN]}", ("not_finite", ["x"], [200])),
        ("[" + '{"x":1},' * 200 + '{"x":1e999}]', ("not_finite", ["x"], [200])),
        ("[" + '{"x":1},' * 200 + '{"x":1,"x":2}]', ("duplicate_key", ["x"], [])),
        ("[" + '{"x":1},' * 200 + "2]", ("invalid_table", [], [200])),
        ('{"x": [' + "1," * 200 + '1], "x": [1]}', ("duplicate_key", ["x"], [])),
        *(
            ('{"x": [' + "1," * 200 + fault + "1," * 200 + "1]}", ("invalid_json", [], []))
            for fault in (":,", "/,", "1;", "1 1,", "01,", ",,")
        ),
        ('{"x": [' + "1," * 200 + "true]}", ("mixed_column", ["x"], [200])),
        ('{"x": [' + "1.5," * 200 + "false]}", ("mixed_column", ["x"], [200])),
        ('{"x": [' + "1," * 200 + "]}", ("invalid_json", [], [])),
        ('{"x": [' + "1," * 200 + "1}}", ("invalid_json", [], [])),
        ('{"x": [' + "1," * 200 + '"', ("invalid_json", [], [])),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_faults_in_a_late_block_keep_their_rows(data, expected):
    assert outcome(in_blocks, f'{{"data": {data}}}'.encode()) == expected


def test_too_many_rows_are_refused_before_the_rest_is_read():
    text = b'{"data": {"x": [' + b"1," * 1000 + b"never parsed"
    assert refusal(lambda: in_blocks(text, Limits(max_rows=100))).code == "too_many_rows"


@pytest.fixture(params=["as installed", "without simdjson"])
def each_parser(request, monkeypatch):
    if request.param == "without simdjson":
        monkeypatch.setattr(packed, "Parser", None)


@pytest.mark.usefixtures("each_parser")
@pytest.mark.parametrize("huge_bytes", [0, 1 << 20], ids=["on disk", "in memory"])
@pytest.mark.parametrize(
    "cells",
    [
        [0, 1, 9],
        [0, 1, 1, 0, 0, 10],
        [-0.5, 1e-300, 7],
        [2**53 + 1, -3],
        [2**53 + 1, 0.5],
        [2**63 + 1, 5],
        [2**63 + 1, None, 5],
        [None, 4],
    ],
)
def test_blocks_keep_every_number(monkeypatch, huge_bytes, cells):
    monkeypatch.setattr(blocks, "HUGE_BYTES", huge_bytes)
    cells = cells * 200
    for data in ({"x": cells}, [{"x": cell} for cell in cells]):
        table = from_json(in_blocks(json.dumps({"data": data}).encode())[1])
        assert table.sent_values("x") == cells
        np.testing.assert_array_equal(table.numbers("x").values, np.array(cells, float))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.floats(allow_nan=False, allow_infinity=False).map(repr)
    | st.from_regex(r"-?[0-9]{1,22}(\.[0-9]{0,30})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)
    | st.sampled_from(["-0", "+1", ".5", "1 2", "", "[1]", "[]", "null", str(2**53 + 1)]),
    st.sampled_from(["12", "0.25"]),
)
def test_a_cell_among_numbers_is_read_or_refused_as_in_a_small_body(cell, usual):
    text = ('{"data": {"x": [' + ",".join([usual] * 99 + [cell] + [usual] * 99) + "]}}").encode()
    assert outcome(in_blocks, text) == outcome(whole, text)


def test_a_misspelt_key_is_found_among_blocks():
    text = json.dumps({"data": [{"Income": 1}] * 200 + [{"income": 2}]}).encode()
    assert outcome(in_blocks, text) == ("inconsistent_keys", ["Income", "income"], [200])


@pytest.mark.usefixtures("each_parser")
@pytest.mark.parametrize("ids", [[1.0, 2.0], [1.0, None], [17, None], [2**60 + 1, None], [1, 2]])
def test_cells_are_given_back_as_they_were_written(ids):
    _, data = in_blocks(json.dumps({"data": {"id": ids * 200}}).encode())
    assert json.dumps(from_json(data).sent_values("id")) == json.dumps(ids * 200)
