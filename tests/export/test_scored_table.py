"""A file in gives a file out."""

import csv
import datetime
import io
import json

import polars as pl
import pytest

from app.service.operation import CSV, PARQUET
from tests.calls import call, fit, loans, refusal, take, with_cells

DATA = loans()
MODEL = fit(DATA, ["age", "grade"], outcome={"column": "y", "event_is": "bad"})["model"]
EVERYTHING = {
    "points": {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20},
    "reasons": {"top": 2},
    "confidence_level": 0.9,
    "invalid_rows": "skip",
    "row_warnings": True,
}


def scored(accept, file=None, **fields):
    return call("score", {"model": MODEL, **fields}, file=file, accept=accept)


def with_ids(ids, name="id"):
    return pl.DataFrame({name: ids, **take(DATA, range(len(ids)))})


def as_csv(frame):
    return frame.write_csv().encode()


def as_parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def lines(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


@pytest.mark.parametrize(("accept", "read"), [(CSV, pl.read_csv), (PARQUET, pl.read_parquet)])
def test_a_file_holds_what_the_json_does(accept, read):
    data = with_cells(with_cells(take(DATA, range(60)), "grade", "Z", [1]), "age", 120, [2])
    request = {"data": data, "keep": ["grade"], **EVERYTHING}
    answer, frame = scored(None, **request), read(scored(accept, **request))
    expected = {"grade": data["grade"], "probability": answer["probabilities"]}
    expected |= {name: answer[name] for name in ("ci_lower", "ci_upper", "points")}
    for rank in range(2):
        reasons = [row[rank] if row and len(row) > rank else {} for row in answer["reasons"]]
        for part in ("feature", "level", "contribution"):
            expected[f"reason_{rank + 1}_{part}"] = [reason.get(part) for reason in reasons]
    expected["error"] = [error and error["code"] for error in answer["row_errors"]]
    expected["error_detail"] = [error and error["detail"] for error in answer["row_errors"]]
    expected["warnings"] = answer["row_warnings"]
    assert frame.columns == list(expected)
    assert frame.to_dict(as_series=False) == expected
    assert (expected["error"][1], expected["warnings"][2]) == ("unseen_level", "out_of_range: age")


def test_only_what_was_asked_for_is_there():
    assert lines(scored(CSV, data=take(DATA, [0])))[0] == ["probability"]


def test_ids_are_kept_exactly():
    ids = ["007", "1e5", "1.50", "NA", "12345678901234567890", 'a "b", c', "x\ny", "żółć", "-5"]
    file = as_csv(with_ids(ids))
    assert [line[0] for line in lines(scored(CSV, file, keep=["id"]))] == ["id", *ids]
    assert pl.read_parquet(scored(PARQUET, file, keep=["id"]))["id"].to_list() == ids
    assert scored(None, file, keep=["id"])["kept"] == {"id": ids}


def test_parquet_keeps_the_types_of_its_columns():
    frame = with_ids([2**62 + 1, None]).with_columns(day=datetime.date(2026, 1, 31), tags=[1, 2])
    keep = ["id", "day", "tags"]
    found = pl.read_parquet(scored(PARQUET, as_parquet(frame), keep=keep))
    assert found.select(keep).equals(frame.select(keep))
    assert lines(scored(CSV, as_parquet(frame), keep=keep[:2]))[1][:2] == [
        str(2**62 + 1),
        "2026-01-31",
    ]
    assert refusal(scored, CSV, as_parquet(frame), keep=keep).code == "unsupported_column"


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_that_a_spreadsheet_would_run_stays_text(dtype):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =cmd|'x'!A0", "\uff1d1"]
    harmless = ["-5", "+4412345", "-1.5e3", "-", "a=b"]
    file = as_parquet(with_ids(pl.Series(formulas + harmless, dtype=dtype), name="=id"))
    found = [line[0] for line in lines(scored(CSV, file, keep=["=id"]))]
    assert found == [f"'{text}" for text in ["=id", *formulas]] + harmless
    assert (
        pl.read_parquet(scored(PARQUET, file, keep=["=id"]))["=id"].to_list() == formulas + harmless
    )


def test_a_kept_column_cannot_take_the_name_of_a_score():
    file = as_csv(with_ids([1], name="probability"))
    assert refusal(scored, CSV, file, keep=["probability"]).code == "duplicate_column"


def test_a_file_names_its_model_event_and_warnings(client):
    request = {"model": MODEL, "data": [{"age": 120, "grade": "A"}]}
    reply = client.post("/v1/score", json=request, headers={"accept": PARQUET})
    assert reply.headers["content-type"] == PARQUET
    headers = [reply.headers[name] for name in ("x-model-id", "x-event", "x-warnings")]
    assert headers == [MODEL["id"], "y=1", "out_of_range"]
    metadata = pl.read_parquet_metadata(io.BytesIO(reply.content))
    assert metadata["model_id"] == MODEL["id"]
    assert json.loads(metadata["warnings"])[0]["columns"] == ["age"]
