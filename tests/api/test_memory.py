"""Small requests that ask for much memory or time, sent to a real service with little memory."""

import io
import json
import zipfile

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from benchmarks.harness import JSON, peak_memory, start_service
from tests.api.calls import FIVE_LOANS, assert_fits_five_loans, assert_problem
from tests.api.processes import seconds_used

MIB = 2**20
BUDGET = 64 * MIB
# For what a job takes between two readings on a busy machine, and for a replaced worker's start.
SLACK = 96 * MIB
FIELDS = {"outcome": {"column": "y"}, "features": []}


@pytest.fixture(scope="module")
def service():
    with start_service(FIRTH_MEMORY_BYTES=BUDGET, FIRTH_WORKERS=2) as service:
        yield service


def as_json(request):
    return {"content": orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY), "headers": JSON}


def as_upload(file):
    return {"files": {"data": ("loans", file)}, "data": {"request": json.dumps(FIELDS)}}


def with_levels(rows, levels, **fields):
    random = np.random.default_rng(0)
    data = {"y": (random.random(rows) < 0.2).astype(int), "level": np.arange(rows) % levels}
    encoding = {"level": {"type": "categorical"}}
    return {**FIELDS, "data": data, "features": ["level"], "encoding": encoding, **fields}


def many_levels():
    return "/v1/fit", as_json(with_levels(1000, 100))


def many_segments():
    request = with_levels(15_000, 150, segment_by="branch", inference="wald")
    request["data"]["branch"] = np.arange(15_000) // 150
    return "/v1/fit/segments", as_json(request)


def repeated_text_in_parquet():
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


def repeated_text_in_a_workbook():
    plain, renamed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", *[0, 1] * 5000])
        sheet.write_column(0, 1, ["notes", *["x" * 32_000] * 10_000])
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(renamed, "w") as target:
        for name in source.namelist():
            indented = source.read(name).replace(b"><", b">\n  <")
            target.writestr(name.replace("sharedStrings", "SharedStrings"), indented)
    return "/v1/fit", as_upload(renamed.getvalue())


@pytest.mark.parametrize(
    "make", [many_levels, many_segments, repeated_text_in_parquet, repeated_text_in_a_workbook]
)
def test_a_request_stays_within_the_budget_or_is_refused(service, make):
    path, request = make()

    with peak_memory(service) as peak:
        response = service.client.post(path, **request)

    assert peak.bytes < BUDGET + SLACK
    if response.status_code != 200:
        assert response.status_code == 413, response.text
        assert "FIRTH_" in response.json()["detail"]
    assert_fits_five_loans(service.client)


def test_a_long_list_of_faults_is_refused_at_its_first(make_server):
    service = make_server(FIRTH_WORKERS=1)
    model = service.client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
    request = as_json({"model": {**model, "coefficients": [{}] * 800_000}, "data": [{"x": 1}]})

    with peak_memory(service) as peak:
        response = service.client.post("/v1/score", **request)

    assert "coefficients[0]" in assert_problem(response, 422, "invalid_request")["detail"]
    assert peak.bytes < 300 * MIB


@pytest.mark.parametrize("count", [15_000, 80_000])
def test_a_long_baseline_does_not_hold_the_event_loop(service, count):
    request = with_levels(600, 12, inference="wald", outcome={"column": "y", "event_is": "bad"})
    request["encoding"]["level"]["missing"] = "level"
    request["data"]["level"] = [None, *request["data"]["level"].tolist()[1:]]
    model = service.client.post("/v1/fit", **as_json(request)).json()["model"]
    scoring = {"model": model, "data": [{"level": 1}], "reasons": {"baseline": [{}] * count}}
    before = seconds_used(service)

    response = service.client.post("/v1/score", **as_json(scoring))

    assert response.status_code < 500
    assert seconds_used(service) - before < 0.2


@pytest.mark.parametrize("accents", [30_000, 60_000])
def test_a_cell_of_endless_accents_is_refused_for_its_length(service, accents):
    loans = {**FIVE_LOANS, "features": ["town"]}
    loans["data"] = {**loans["data"], "town": ["a", "a", "b", "b", "b"]}
    model = service.client.post("/v1/fit", json=loans).json()["model"]
    # Accents in the wrong order take quadratic time to normalise.
    cell = "a" + "\u0301" * (accents // 2) + "\u0316" * (accents // 2)
    before = seconds_used(service)

    response = service.client.post(
        "/v1/score", **as_json({"model": model, "data": [{"town": cell}]})
    )

    assert "FIRTH_MAX_CELL_LENGTH" in response.json()["detail"]
    assert seconds_used(service) - before < 0.2
