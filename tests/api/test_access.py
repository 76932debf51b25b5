import json
import urllib.error
import urllib.request

import pytest

from app.api.openapi import document
from benchmarks.harness import JSON, start_service
from tests.api.calls import FIVE_LOANS, assert_fits_five_loans, assert_problem, begin_post

LIMIT = 1_000_000
KEY = "Authorization: Bearer second"
AUTHORIZED = {"authorization": "Bearer second", **JSON}


@pytest.fixture(scope="module")
def service():
    with start_service(FIRTH_API_KEYS="first, second,", FIRTH_MAX_BODY_BYTES=LIMIT) as service:
        yield service


def test_every_v1_path_needs_a_key_and_no_other_does(service):
    for path, methods in document()["paths"].items():
        response = service.client.request(*methods, path)
        if path.startswith("/v1"):
            assert_problem(response, 401, "unauthorized")
            assert response.headers["www-authenticate"] == "Bearer"
        else:
            assert response.status_code == 200


@pytest.mark.parametrize("header", ["Bearer first", "bearer second"])
def test_each_key_is_accepted(service, header):
    assert_fits_five_loans(service.client, json=FIVE_LOANS, headers={"authorization": header})


@pytest.mark.parametrize(
    "header",
    [b"", b"Bearer", b"Bearer firs", b"Bearer first, second", b"Basic first", b"Bearer \xe9"],
)
def test_anything_else_is_refused(service, header):
    response = service.client.post("/v1/fit", json=FIVE_LOANS, headers={"authorization": header})
    assert_problem(response, 401, "unauthorized")


def test_the_key_is_checked_before_the_body_is_read(service):
    with begin_post(service, "Content-Length: 100", "Expect: 100-continue") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_a_declared_size_is_refused_before_the_body_is_read(service):
    with begin_post(service, KEY, f"Content-Length: {LIMIT + 1}") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_chunked_body_is_refused_before_it_ends(service):
    with begin_post(service, KEY, "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n%b\r\n" % (LIMIT + 1, b" " * (LIMIT + 1)))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("size", [1_000, LIMIT])
def test_a_chunked_body_within_the_limit_is_read_whole(service, size):
    body = json.dumps(FIVE_LOANS).encode().rjust(size)
    chunks = (body[start : start + 999] for start in range(0, size, 999))
    assert_fits_five_loans(service.client, content=chunks, headers=AUTHORIZED)


def test_a_client_that_sends_everything_first_still_reads_the_refusal(service):
    request = urllib.request.Request(f"{service.url}/v1/fit", b" " * 30 * LIMIT, AUTHORIZED)
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert json.load(refusal.value)["code"] == "body_too_large"
