"""Call the use cases as the service does, JSON in and JSON out, and check each answer's schema."""

from functools import cache

import numpy as np
import orjson
import pytest
from pydantic import TypeAdapter
from scipy.special import expit

from app.errors import ServiceError
from app.limits import Limits
from app.schemas.fit_request import SegmentsOptions
from app.schemas.fit_response import SegmentsResponse
from app.service.bodies.decoding import decode, decode_options
from app.service.call import Call
from app.service.operation import JSON
from app.service.operations import BY_NAME
from app.service.segments import fit_segments
from app.service.timing import Timer

LIMITS = Limits()
adapter = cache(TypeAdapter)


def dumps(value):
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=np.ndarray.tolist)


def checked(response, schema):
    is_encoded = isinstance(response, bytes)
    body = response if is_encoded else orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    adapter(schema).validate_json(body)
    return orjson.loads(body)


def call(name, request, *, file=None, accept=None, named_model=None, parts=1, limits=LIMITS):
    """Perform the operation of this name. JSON comes back parsed, and anything else as bytes.

    `file` is the bytes of an upload, `named_model` a `PreparedModel`, and `parts` the number of
    shares for an operation that fans out.
    """
    operation = BY_NAME[name]
    media_type = accept or next(iter(operation.use_cases))
    content_type, body = (JSON, dumps(request)) if file is None else _upload(request, file)
    jobs = Call(name, content_type, media_type, limits, named_model)
    if parts == 1:
        content = _content(jobs.perform(body))
    else:
        shares = [_content(jobs.share(part, parts, body)) for part in range(parts)]
        content = _content(jobs.join(body, *shares))
    return checked(content, operation.response) if media_type == JSON else content


def call_use_case(use_case, request_schema, response_schema, request, limits=LIMITS, **extra):
    """Call a function directly. With no `response_schema`, its answer comes back untouched."""
    if "data" in request:
        decoded = decode(JSON, dumps(request), request_schema, limits)
    else:
        decoded = [decode_options(JSON, dumps(request), request_schema, limits)]
    answer = use_case(*decoded, limits, Timer(), **extra)
    return checked(answer, response_schema) if response_schema else answer


def _upload(request, file):
    head = b'--boundary\r\nContent-Disposition: form-data; name="%b"\r\n\r\n'
    pieces = [head % b"request" + dumps(request), head % b"data" + file, b"--boundary--"]
    return "multipart/form-data; boundary=boundary", b"\r\n".join(pieces)


def _content(reply):
    if reply.error:
        raise reply.error
    return reply.content


def _fit_request(data, features, fields):
    return {"data": data, "features": features, "outcome": {"column": "y"}, **fields}


def fit(data, features, limits=LIMITS, **fields):
    """The outcome is the column `y` unless it is given."""
    return call("fit", _fit_request(data, features, fields), limits=limits)


def segments(data, features, limits=LIMITS, part=0, parts=1, **fields):
    request = _fit_request(data, features, fields)
    return call_use_case(
        fit_segments, SegmentsOptions, SegmentsResponse, request, limits, part=part, parts=parts
    )


def score(model, data, **fields):
    return call("score", {"model": model, "data": data, **fields})


def evaluate(model, data, **fields):
    return call("evaluate", {"model": model, "data": data, **fields})


def export_sql(model, dialect, table="applicants", **fields):
    return call("exportSql", {"model": model, "table": table, "dialect": dialect, **fields})["sql"]


def refusal(function, *arguments, **fields):
    with pytest.raises(ServiceError) as caught:
        function(*arguments, **fields)
    return caught.value


def column(result, field="estimate"):
    return np.array([entry[field] for entry in result["coefficients"]])


def by_name(result, field="estimate"):
    return {entry["name"]: entry[field] for entry in result["coefficients"]}


def warnings(result):
    return {warning["code"]: warning for warning in result["warnings"]}


def take(data, rows):
    return {name: [cells[row] for row in rows] for name, cells in data.items()}


def loans(rows=400, seed=0):
    """A healthy table, as columns that are lists."""
    random = np.random.default_rng(seed)
    grade = random.choice(["A", "B", "C"], rows, p=[0.5, 0.3, 0.2])
    income = np.exp(random.normal(10.5, 0.3, rows)).round()
    age = random.integers(20, 70, rows)
    exposure = random.normal(0, 0.3, rows).round(3)
    log_odds = -0.8 + 0.7 * (grade == "C") - (np.log(income) - 10.5) - 0.02 * (age - 45) + exposure
    table = {
        "y": (random.random(rows) < expit(log_odds)).astype(int),
        "grade": grade,
        "term": random.choice([36, 60], rows, p=[0.7, 0.3]),
        "income": income,
        "age": age,
        "exposure": exposure,
        "copies": random.integers(1, 4, rows),
    }
    return {name: cells.tolist() for name, cells in table.items()}


def with_cells(data, name, value, rows):
    """A copy of the table in which some cells of a column hold `value`."""
    return {**data, name: [value if row in rows else cell for row, cell in enumerate(data[name])]}
