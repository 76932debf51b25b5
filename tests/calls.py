"""Call the use cases as the service does, JSON in and JSON out, and check each answer's schema."""

from functools import cache

import numpy as np
import orjson
import pytest
from pydantic import TypeAdapter
from scipy.special import expit

from app.api.decoding import decode, decode_options
from app.errors import ServiceError
from app.limits import Limits
from app.schemas.evaluate import EvaluateOptions, EvaluateResponse
from app.schemas.export import SqlRequest, SqlResponse
from app.schemas.fit_request import FitOptions, SegmentsOptions
from app.schemas.fit_response import FitResponse, SegmentsResponse
from app.schemas.score import ScoreOptions, ScoreResponse
from app.service import evaluate as evaluating
from app.service import export_sql as exporting
from app.service import score as scoring
from app.service.fit import fit_model
from app.service.segments import fit_segments
from app.service.timing import Timer

JSON = "application/json"
LIMITS = Limits()
adapter = cache(TypeAdapter)


def dumps(value):
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=np.ndarray.tolist)


def checked(response, schema):
    body = orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    adapter(schema).validate_json(body)
    return orjson.loads(body)


def _call(use_case, options_schema, response_schema, request, limits, **extra):
    options, table = decode(JSON, dumps(request), options_schema, limits)
    return checked(use_case(options, table, limits, Timer(), **extra), response_schema)


def _fit_request(data, features, fields):
    return {"data": data, "features": features, "outcome": {"column": "y"}, **fields}


def fit(data, features, limits=LIMITS, **fields):
    """The outcome is the column `y` unless it is given."""
    return _call(fit_model, FitOptions, FitResponse, _fit_request(data, features, fields), limits)


def segments(data, features, limits=LIMITS, part=0, parts=1, **fields):
    request = _fit_request(data, features, fields)
    return _call(
        fit_segments, SegmentsOptions, SegmentsResponse, request, limits, part=part, parts=parts
    )


def score(model, data, **fields):
    request = {"model": model, "data": data, **fields}
    return _call(scoring.score, ScoreOptions, ScoreResponse, request, LIMITS)


def evaluate(model, data, **fields):
    request = {"model": model, "data": data, **fields}
    return _call(evaluating.evaluate, EvaluateOptions, EvaluateResponse, request, LIMITS)


def export_sql(model, dialect, table="applicants", **fields):
    body = dumps({"model": model, "table": table, "dialect": dialect, **fields})
    request = decode_options(JSON, body, SqlRequest, LIMITS)
    return checked(exporting.export_sql(request, LIMITS, Timer()), SqlResponse)["sql"]


def refusal(call, *arguments, **fields):
    with pytest.raises(ServiceError) as caught:
        call(*arguments, **fields)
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
