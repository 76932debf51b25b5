"""Small requests that ask for much memory or time. Tests use them too."""

import io
import json
import re
import zipfile
from collections.abc import Callable

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from benchmarks.harness import JSON

FIELDS = {"outcome": {"column": "y"}, "features": []}
_AMOUNTS = [f"amount_{number}" for number in range(60)]
_APPLICANT = {"level": 1, **dict.fromkeys(_AMOUNTS, 0.5)}
_SCORE = "/v1/models/wide/score"

Request = tuple[str, dict]
"""A path, and the arguments of a client's `post`."""


def as_json(request: dict) -> dict:
    return {"content": orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY), "headers": JSON}


def as_upload(file: bytes) -> dict:
    return {"files": {"data": ("loans", file)}, "data": {"request": json.dumps(FIELDS)}}


def with_levels(rows: int, levels: int, **fields: object) -> dict:
    random = np.random.default_rng(0)
    data = {"y": (random.random(rows) < 0.2).astype(int), "level": np.arange(rows) % levels}
    encoding = {"level": {"type": "categorical"}}
    return {**FIELDS, "data": data, "features": ["level"], "encoding": encoding, **fields}


def many_levels() -> Request:
    return "/v1/fit", as_json(with_levels(1000, 100))


def many_segments() -> Request:
    request = with_levels(15_000, 150, segment_by="branch", inference="wald")
    request["data"]["branch"] = np.arange(15_000) // 150
    return "/v1/fit/segments", as_json(request)


def repeated_text_in_parquet() -> Request:
    """Half a gigabyte of text, each cell of which is stored as "the same as the last"."""
    notes = pa.chunked_array([pa.array(["x" * 100_000] * 10)] * 500)
    file = io.BytesIO()
    pq.write_table(
        pa.table({"y": [0, 1] * 2500, "notes": notes}),
        file,
        use_dictionary=False,
        column_encoding={"notes": "DELTA_BYTE_ARRAY"},
        compression="zstd",
    )
    return "/v1/columns", {"files": {"data": ("loans", file.getvalue())}}


def repeated_text_in_a_workbook() -> Request:
    def fill(sheet: Worksheet) -> None:
        sheet.write_column(0, 0, ["y", *[0, 1] * 5000])
        sheet.write_column(0, 1, ["notes", *["x" * 32_000] * 10_000])

    def rewrite(name: str, xml: bytes) -> tuple[str, bytes]:
        return name.replace("sharedStrings", "SharedStrings"), xml.replace(b"><", b">\n  <")

    return "/v1/fit", as_upload(_workbook(fill, rewrite))


def far_cell_in_a_workbook() -> Request:
    """The sheet does not declare its size, and its reader asks for half a terabyte at once."""

    def fill(sheet: Worksheet) -> None:
        sheet.write_column(0, 0, ["y", 0, 1])
        sheet.write("XFD1048576", 1)

    def rewrite(name: str, xml: bytes) -> tuple[str, bytes]:
        return name, re.sub(rb"<dimension [^>]*>", b"", xml)

    return "/v1/fit", as_upload(_workbook(fill, rewrite))


def _workbook(
    fill: Callable[[Worksheet], None], rewrite: Callable[[str, bytes], tuple[str, bytes]]
) -> bytes:
    """A workbook of one sheet, with the name and XML of each part rewritten."""
    plain, rewritten = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        fill(book.add_worksheet())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(rewritten, "w") as target:
        for name in source.namelist():
            target.writestr(*rewrite(name, source.read(name)))
    return rewritten.getvalue()


def wide_fit() -> Request:
    """Gives the model that the scores below need, named `wide`. Any of its cells may be missing."""
    request = with_levels(2000, 3, inference="wald", outcome={"column": "y", "event_is": "bad"})
    request["data"]["level"] = [None, *request["data"]["level"].tolist()[1:]]
    random = np.random.default_rng(0)
    for name in _AMOUNTS:
        request["data"][name] = np.where(random.random(2000) < 0.1, np.nan, random.random(2000))
    request["features"] += _AMOUNTS
    for name in request["features"]:
        request["encoding"].setdefault(name, {})["missing"] = "level"
    return "/v1/fit", as_json(request)


def many_faults() -> Request:
    return "/v1/score", as_json({"model": {"coefficients": [{}] * 800_000}, "data": [_APPLICANT]})


def long_baseline(records: int = 80_000) -> Request:
    reasons = {"baseline": [_APPLICANT, *[{}] * records]}
    return _SCORE, as_json({"data": [_APPLICANT], "reasons": reasons})


def endless_accents(accents: int = 60_000) -> Request:
    """Accents in the wrong order take quadratic time to normalise."""
    cell = "a" + "\u0301" * (accents // 2) + "\u0316" * (accents // 2)
    return _SCORE, as_json({"data": [{**_APPLICANT, "level": cell}]})


TABLES = (
    many_levels,
    many_segments,
    repeated_text_in_parquet,
    repeated_text_in_a_workbook,
    far_cell_in_a_workbook,
)
SCORES = (many_faults, long_baseline, endless_accents)
