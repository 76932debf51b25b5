"""Every example in the OpenAPI document works unchanged, and its reply is the one shown."""

import json
import re

import pytest

from app.api.openapi import document
from benchmarks.harness import ROOT
from tests.api.examples import JSON, example_service, operations, replies

UPLOAD = "multipart/form-data"
OPERATIONS = operations()
UPLOADS = [
    each for each in OPERATIONS if UPLOAD in each[2].get("requestBody", {}).get("content", {})
]
# A number, or a hash, which follows the last digits of the numbers.
FIGURE = re.compile(r"[0-9a-f]{64}|(-?\d+\.?\d*(?:e[-+]?\d+)?)")
# They describe the way to the maximum, which can differ between machines.
SOLVER_FIELDS = re.compile(r'"(iterations|score_norm)": [^,}]+')


def each_of(cases):
    names = [operation["operationId"] for _, _, operation in cases]
    return pytest.mark.parametrize(("method", "path", "operation"), cases, ids=names)


def shown_replies(operation):
    content = operation["responses"]["200"]["content"]
    return {kind: each["example"] for kind, each in content.items() if "example" in each}


def words_and_numbers(value):
    text = SOLVER_FIELDS.sub("", json.dumps(value))
    return FIGURE.sub("#", text), [float(number) for number in FIGURE.findall(text) if number]


@pytest.fixture(scope="module")
def service():
    fit = document()["paths"]["/v1/fit"]["post"]
    with example_service(shown_replies(fit)[JSON]["model"]) as service:
        yield service


@each_of(OPERATIONS)
def test_an_operation_is_described_and_gives_the_reply_shown(service, method, path, operation):
    assert operation["description"]
    words, numbers = words_and_numbers(replies(service.client, method, path, operation))
    shown_words, shown_numbers = words_and_numbers(shown_replies(operation))
    advice = "run `python -m tests.api.examples`, and then `make openapi`"
    assert words == shown_words, advice
    assert numbers == pytest.approx(shown_numbers, rel=1e-4, abs=1e-6), advice


@each_of(UPLOADS)
def test_an_upload_works_with_its_own_file_and_the_example_loans(service, method, path, operation):
    parts = operation["requestBody"]["content"][UPLOAD]["schema"]["properties"]
    (request,), (own_file,) = parts["request"]["examples"], parts["data"]["examples"]
    for file in (own_file, (ROOT / "examples/loans.csv").read_bytes()):
        form = {"data": {"request": json.dumps(request)}, "files": {"data": ("loans.csv", file)}}
        reply = service.client.request(method, path, **form)
        assert reply.status_code == 200, reply.text


def test_no_schema_has_an_example_of_its_own():
    """Swagger UI would join those of single fields into a request that nobody has sent."""
    assert not re.search(r'"examples?":', json.dumps(document()["components"]["schemas"]))
