from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO

import numpy as np
import polars as pl
import pytest

from app.limits import Limits
from app.tables.columnar import reader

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


@pytest.mark.parametrize("small_bytes", [0, 1 << 20], ids=["by column", "whole"])
def test_every_usual_type(write, read, cells, monkeypatch, small_bytes):
    monkeypatch.setattr(reader, "SMALL_BYTES", small_bytes)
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


def test_unusable_columns_are_refused_only_when_used(write, read, refusal):
    table = read(
        write(
            {"x": [1.0, np.inf], "list": [[1], []], "code": ["007", "1"]},
        )
    )
    assert table.numbers("x").unreadable.tolist() == [1]
    assert "infinity" in table.unreadable_error("x").detail
    assert refusal(lambda: table.kind("list")).code == "unsupported_column"
    assert refusal(lambda: table.kind("code")).code == "numbers_as_text"
    assert table.levels("code").labels == ["007", "1"]


@pytest.mark.parametrize(
    ("columns", "limits", "code"),
    [
        ({"x": np.zeros(10_001)}, Limits(max_rows=10_000), "too_many_rows"),
        ({"x": [[0] * 10_001]}, Limits(max_cells=10_000), "too_many_cells"),
        ({"x": ["a" * 2_000_000]}, Limits(max_unpacked_bytes=10**6), "too_many_unpacked_bytes"),
    ],
)
def test_limits_are_checked_from_the_metadata(write, read, refusal, columns, limits, code):
    assert refusal(lambda: read(write(columns), limits)).code == code


def test_one_long_text_in_many_rows_is_refused(write, read, refusal):
    content = write({"x": pl.Series(["a" * 10_000] * 1000, dtype=pl.Categorical)})
    limits = Limits(max_unpacked_bytes=10**6)
    assert refusal(lambda: read(content, limits).kind("x")).code == "too_many_unpacked_bytes"


def test_cut_and_empty_files(write, read, refusal):
    content = write({"x": np.arange(1000)})
    assert refusal(lambda: read(content[: len(content) // 2])).code == "unreadable_file"
    assert refusal(lambda: read(write({"x": np.arange(0)}))).code == "empty_table"
