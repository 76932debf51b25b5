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


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.2:1", "[::1]:8000"])
def test_with_no_keys_loopbacks_names_are_answered(server, host):
    assert server.client.get("/v1/models", headers={"host": host}).status_code == 200


@pytest.mark.parametrize("host", ["page.test", "localhost.page.test", "127.0.0.1.page.test", "["])
def test_with_no_keys_a_page_cannot_reach_loopback_by_a_name_of_its_own(server, host):
    headers = {"host": host, "origin": f"http://{host}"}
    for method, path in [
        ("GET", "/v1/models"),
        ("POST", "/v1/models/a/score"),
        ("GET", "/metrics"),
    ]:
        assert_problem(
            server.client.request(method, path, headers=headers), 403, "host_not_allowed"
        )
    assert server.client.get("/healthz", headers=headers).status_code == 200


def test_with_no_keys_another_sites_form_starts_no_work(server):
    def post(site):
        headers = {"origin": "http://page.test", "sec-fetch-site": site}
        return server.client.post("/v1/fit", json=FIVE_LOANS, headers=headers)

    assert_problem(post("cross-site"), 403, "origin_not_allowed")
    assert post("same-origin").status_code == 200


def test_with_keys_any_host_is_answered(service):
    assert_fits_five_loans(
        service.client, json=FIVE_LOANS, headers={**AUTHORIZED, "host": "a.test"}
    )


def test_listed_hosts_replace_the_default(make_client):
    client = make_client(allowed_hosts="Scores.test, *.bank.test, [::1]", workers=1)
    hosts = ["scores.test:1", "a.bank.test", "[::1]", "localhost", "databank.test", "a.scores.test"]
    statuses = [client.get("/v1/models", headers={"host": host}).status_code for host in hosts]
    assert statuses == [200, 200, 200, 403, 403, 403]
