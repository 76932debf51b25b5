from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO
from uuid import UUID

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.limits import Limits
from tests.calls import refusal

WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "compressed arrow": partial(pl.DataFrame.write_ipc, compression="zstd"),
    "arrow stream": partial(pl.DataFrame.write_ipc_stream, compression="lz4"),
}


@pytest.fixture(params=WRITERS)
def write(request):
    def write(columns):
        file = BytesIO()
        WRITERS[request.param](pl.DataFrame(columns), file)
        return file.getvalue()

    return write


def test_every_usual_type(write, read, cells):
    content = write(
        {
            "^count$": pl.Series([1, None], dtype=pl.UInt8),
            "ratio": [0.1, np.nan],
            "single": pl.Series([13.99, None], dtype=pl.Float32),
            "amount": [Decimal("1234.10"), None],
            "country": pl.Series(["NA", None], dtype=pl.Categorical),
            "owner": [True, None],
            "opened": [date(2024, 1, 31), None],
            "closed": [datetime(2024, 1, 31), datetime(2024, 1, 31, 9, 30)],
        }
    )
    assert cells(read(content)) == {
        "^count$": [1, None],
        "ratio": [0.1, None],
        "single": [13.99, None],
        "amount": [1234.1, None],
        "country": ["NA", None],
        "owner": ["true", None],
        "opened": ["2024-01-31", None],
        "closed": ["2024-01-31", "2024-01-31 09:30:00"],
    }


def test_unusable_columns_are_refused_only_when_used(write, read):
    table = read(
        write(
            {"x": [1.0, np.inf], "list": [[1], []], "code": ["007", "1"]},
        )
    )
    assert table.numbers("x").unreadable.tolist() == [1]
    assert "infinity" in table.unreadable_error("x").detail
    assert refusal(table.kind, "list").code == "unsupported_column"
    assert refusal(table.kind, "code").code == "numbers_as_text"
    assert table.levels("code").labels == ["007", "1"]


def test_too_many_rows_are_refused(write, read):
    content = write({"x": np.zeros(10_001)})
    assert refusal(lambda: read(content, Limits(max_rows=10_000))).code == "too_many_rows"


def test_an_unused_column_is_not_unpacked(write, read):
    content = write({"notes": ["a" * 8_000_000], "x": [1.5]})
    pool = pa.proxy_memory_pool(usual := pa.default_memory_pool())
    pa.set_memory_pool(pool)
    try:
        assert read(content, Limits(max_unpacked_bytes=10**6)).numbers("x").values.tolist() == [1.5]
    finally:
        pa.set_memory_pool(usual)
        POOLS.append(pool)
    assert pool.max_memory() < len(content) + 10**6


# A pool must outlive what was allocated from it.
POOLS = []
LOAN_ID = UUID(int=7)
RARE_TYPES = {
    "offset": (pa.array([0], pa.timestamp("ms", "+05:30")), "1970-01-01 05:30:00"),
    "wide decimal": (pa.array([Decimal("1.25")], pa.decimal256(50, 2)), 1.25),
    "uuid": (pa.array([LOAN_ID.bytes], pa.uuid()), str(LOAN_ID)),
    "coded numbers": (pa.array([10]).dictionary_encode(), "10"),
    "coded text": (pa.array(["10"]).dictionary_encode(), "10"),
}


def as_arrow(table):
    file = BytesIO()
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write(table)
    return file.getvalue()


def as_parquet(table):
    pq.write_table(table, file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("save", [as_arrow, as_parquet])
@pytest.mark.parametrize("name", RARE_TYPES)
def test_rarer_types(read, cells, save, name):
    column, expected = RARE_TYPES[name]
    assert cells(read(save(pa.table({"c": column, "x": [1]})))) == {"c": [expected], "x": [1]}


def test_an_interval_spoils_no_other_column(read):
    term = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    table = read(as_arrow(pa.table({"term": term, "x": [1]})))
    assert table.numbers("x").values.tolist() == [1]
    assert refusal(table.kind, "term").code == "unsupported_column"


def test_kept_cells_keep_their_type(write, read):
    table = read(write({"id": [2**60 + 1, None], "opened": [date(2024, 1, 31), None]}))
    assert table.sent_values("id") == [2**60 + 1, None]
    assert table.sent_values("opened") == ["2024-01-31", None]
    assert table.sent_series("opened").dtype == pl.Date


def test_one_long_text_in_many_rows_is_refused(write, read):
    content = write({"x": pl.Series(["a" * 1000] * 2000, dtype=pl.Categorical)})
    limits = Limits(max_unpacked_bytes=10**6)
    assert refusal(lambda: read(content, limits).kind("x")).code == "too_many_unpacked_bytes"


def test_cut_and_empty_files(write, read):
    content = write({"x": np.arange(1000)})
    assert refusal(lambda: read(content[: len(content) // 2])).code == "unreadable_file"
    assert refusal(lambda: read(write({"x": np.arange(0)}))).code == "empty_table"
