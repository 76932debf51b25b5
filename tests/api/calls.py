"""Requests that the tests of the server share."""

import http.client
import json
import math
import socket
from itertools import combinations

import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.synthetic import ordinary

FIVE_LOANS = {"data": {"repaid": [1] * 5}, "outcome": {"column": "repaid"}, "features": []}
APPLICANT = {"data": [{"id": 1}]}


def fit_request(rows, coefficients, **fields):
    table = ordinary(rows, coefficients)
    return {"data": table.json_columns(), **table.fields, **fields}


def endless_fit():
    """A few megabytes that ask for the profile limits of 466 coefficients: minutes of work."""
    request = fit_request(30_000, 31)
    return orjson.dumps({**request, "interactions": list(combinations(request["features"], 2))})


def upload(request):
    """The same request with its table as a CSV file."""
    columns = request["data"]
    lines = [columns, *zip(*columns.values(), strict=True)]
    csv = "".join(",".join(map(str, line)) + "\n" for line in lines)
    fields = {name: value for name, value in request.items() if name != "data"}
    return {"files": {"data": ("loans.csv", csv)}, "data": {"request": json.dumps(fields)}}


def assert_fits_five_loans(client, **options):
    response = client.post("/v1/fit", **(options or {"json": FIVE_LOANS}))
    assert response.status_code == 200, response.text
    assert response.json()["coefficients"][0]["estimate"] == pytest.approx(math.log(11))


def assert_problem(response, status, code):
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code)
    return problem


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def connect(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), timeout=60)


def read_problem(connection):
    """The status and the code of the refusal that comes next."""
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, json.load(reply)["code"]


def begin_post(server, *headers, path="/v1/fit"):
    """A connection on which the head of a request has been sent, and none of its body."""
    connection = connect(server)
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json", *headers]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection
