"""What proxies and browsers expect of a real service: gzip, CORS and a path prefix."""

import gzip
import re

import orjson
import pytest

from benchmarks.harness import JSON, start_service
from tests.api.calls import (
    FIVE_LOANS,
    assert_fits_five_loans,
    assert_problem,
    fit_request,
    upload,
)

LIMIT = 2_000_000
PAGE = "https://loans.example.com"
KEY = {"authorization": "Bearer key"}
GZIPPED = {"content-encoding": "gzip", **JSON}
BODY = orjson.dumps(FIVE_LOANS)


@pytest.fixture(scope="module")
def client():
    with start_service(
        FIRTH_API_KEYS="key",
        FIRTH_CORS_ORIGINS=f"https://other.example.com, {PAGE}/",
        FIRTH_ROOT_PATH="/risk/firth/",
        FIRTH_MAX_BODY_BYTES=LIMIT,
    ) as service:
        service.client.headers.update(KEY)
        yield service.client


@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(BODY),
        gzip.compress(BODY.rjust(LIMIT)),
        gzip.compress(BODY.rjust(LIMIT // 2), compresslevel=0),
        gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]),
    ],
    ids=["small", "large once unpacked", "large as sent", "two members"],
)
def test_a_gzipped_body_is_read(client, body):
    assert_fits_five_loans(client, content=body, headers=GZIPPED)


def test_a_gzipped_upload_is_read(client):
    plain = client.build_request("POST", "/v1/fit", **upload(FIVE_LOANS))
    headers = {**GZIPPED, "content-type": plain.headers["content-type"]}
    assert_fits_five_loans(client, content=gzip.compress(plain.read()), headers=headers)


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (gzip.compress(BODY.rjust(LIMIT + 1)), 413, "body_too_large"),
        (BODY, 400, "invalid_gzip"),
        (gzip.compress(BODY)[:-9], 400, "invalid_gzip"),
        (gzip.compress(BODY)[:-8] + bytes(8), 400, "invalid_gzip"),
        (gzip.compress(BODY)[:10] + b"\xff" * 50, 400, "invalid_gzip"),
    ],
    ids=["too large", "plain", "cut short", "wrong checksum", "damaged"],
)
def test_a_bad_gzipped_body_is_refused(client, body, status, code):
    assert_problem(client.post("/v1/fit", content=body, headers=GZIPPED), status, code)


def test_another_compression_is_refused_for_that_reason(client):
    response = client.post("/v1/fit", content=BODY, headers={"content-encoding": "br", **JSON})
    assert "gzip" in assert_problem(response, 415, "unsupported_media_type")["detail"]


@pytest.mark.parametrize("rows", [500, 20_000])
@pytest.mark.parametrize(
    ("accepted", "encoding"),
    [("gzip", "gzip"), ("br, GZIP;q=0.5", "gzip"), ("gzip;q=0", None), ("br", None), ("", None)],
)
def test_a_reply_is_gzipped_if_the_caller_accepts_that(client, rows, accepted, encoding):
    request = fit_request(rows, 2, inference="wald")
    response = client.post("/v1/fit", json=request, headers={"accept-encoding": accepted})

    assert response.headers.get("content-encoding") == encoding
    assert response.content == client.post("/v1/fit", json=request).content


def test_a_short_reply_is_left_plain_and_a_long_page_is_not(client):
    headers = {"accept-encoding": "gzip"}
    assert (
        "content-encoding" not in client.post("/v1/fit", json=FIVE_LOANS, headers=headers).headers
    )
    assert client.get("/openapi.json", headers=headers).headers["content-encoding"] == "gzip"


@pytest.mark.parametrize(("origin", "allowed"), [(PAGE, PAGE), ("https://elsewhere.test", None)])
def test_only_a_listed_origin_may_call_and_read_refusals(client, origin, allowed):
    asking = {
        "origin": origin,
        "authorization": "",
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization, content-type",
    }
    preflight = client.options("/v1/fit", headers=asking)
    answer = client.post("/v1/fit", json=FIVE_LOANS, headers={"origin": origin})
    refusal = client.post("/v1/fit", json={}, headers={"origin": origin, "authorization": ""})

    assert (preflight.is_success, refusal.status_code) == (bool(allowed), 401)
    for response in (preflight, answer, refusal):
        assert response.headers.get("access-control-allow-origin") == allowed


def test_under_a_prefix_the_docs_link_to_what_a_proxy_would_find(client):
    page = client.get("/docs").text
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)

    assert len(links) >= 3
    for link in links:
        assert link.startswith("/risk/firth/")
        assert client.get(link.removeprefix("/risk/firth")).status_code == 200
    assert client.get("/openapi.json").json()["servers"] == [{"url": "/risk/firth"}]
    assert client.get("/").status_code == client.get("/static/page.css").status_code == 200


@pytest.mark.parametrize(("path", "status"), [("/v1/models", 401), ("/risk/firth/v1/models", 404)])
def test_a_prefix_is_no_way_round_the_key(client, path, status):
    assert client.get(path, headers={"authorization": ""}).status_code == status
