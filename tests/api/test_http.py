import json
import re
from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest

from app.api.openapi import document
from app.api.protocol import MAX_HEAD_BYTES
from app.jobs import SMALL_BYTES
from app.runner.inline import MAX_BODY_BYTES
from benchmarks.harness import JSON, ROOT
from tests.api.calls import (
    APPLICANT,
    FIVE_LOANS,
    assert_fits_five_loans,
    assert_problem,
    begin_post,
    connect,
    fit_request,
    read_problem,
    upload,
)


def padded(request):
    """The same request, too long for the event loop."""
    return {"content": orjson.dumps(request).ljust(SMALL_BYTES + 1), "headers": JSON}


def test_the_committed_openapi_document_is_the_served_one(client):
    committed = json.loads((ROOT / "openapi/openapi.json").read_text())
    assert client.get("/openapi.json").json() == committed, "run `make openapi`"


def test_the_openapi_document_has_every_v1_route(client):
    served = {getattr(route, "path", "") for route in client.app.routes}
    assert {path for path in served if path.startswith("/v1")} <= set(document()["paths"])


def test_the_docs_page_loads_only_from_the_service(client):
    page = client.get("/docs").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)

    assert len(links) >= 2
    assert "://" not in page
    assert all(client.get(link).status_code == 200 for link in links)


@pytest.mark.parametrize("path", ["/nowhere", "/v1/fit/", "/docs/static/nothing.js"])
def test_an_unknown_path_is_a_problem(client, path):
    assert_problem(client.get(path), 404, "not_found")


def test_an_offer_of_http2_is_declined_and_the_body_kept(server):
    as_java_sends = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", **JSON}
    for body in (orjson.dumps(FIVE_LOANS), padded(FIVE_LOANS)["content"]):
        assert_fits_five_loans(server.client, content=body, headers=as_java_sends)
        assert_fits_five_loans(server.client, content=iter([body]), headers=as_java_sends)


def test_broken_http_is_a_problem(server):
    with begin_post(server, "Content-Length: many") as connection:
        assert read_problem(connection) == (400, "invalid_http")


def test_endless_headers_are_refused(server):
    with connect(server) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_wrong_method_is_a_problem_that_names_the_right_one(client):
    response = client.get("/v1/fit")
    assert_problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"


@pytest.mark.parametrize(
    "request_", [{"json": FIVE_LOANS}, padded(FIVE_LOANS), upload(FIVE_LOANS), {"json": {}}]
)
def test_server_timing_has_exactly_the_five_phases(client, request_):
    entries = client.post("/v1/fit", **request_).headers["server-timing"].split(", ")
    names = [re.fullmatch(r"(\w+);dur=\d+\.\d+", entry)[1] for entry in entries]
    assert names == ["decode", "fit", "separation", "inference", "encode"]


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_worker_gives_the_same_bytes_as_the_event_loop(server, is_sound):
    training = fit_request(100, 5)
    model = server.client.post("/v1/fit", json=training).json()["model"]
    request = {"model": model, "data": training["data"] if is_sound else {"other": [1]}}

    inline = server.client.post("/v1/score", json=request)
    in_worker = server.client.post("/v1/score", **padded(request))

    assert inline.status_code == (200 if is_sound else 422)
    assert (inline.status_code, inline.content) == (in_worker.status_code, in_worker.content)


def test_a_score_that_arrives_in_pieces_is_read_whole(server):
    model = server.client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
    for size in (0, MAX_BODY_BYTES, MAX_BODY_BYTES + 1, 2 * SMALL_BYTES):
        body = orjson.dumps({"model": model, **APPLICANT}).rjust(size)
        pieces = (body[start : start + 500] for start in range(0, len(body), 500))
        response = server.client.post("/v1/score", content=pieces, headers=JSON)
        assert response.json()["probabilities"] == pytest.approx([11 / 12])


def test_the_number_of_cores_changes_no_byte(client, make_client):
    request = fit_request(60_000, 12)
    alone = make_client(cpus=1).post("/v1/fit", json=request)

    assert len(alone.json()["leverages"]) == 60_000
    assert client.post("/v1/fit", json=request).content == alone.content


def test_a_burst_of_small_fits_is_answered_in_full(server):
    request = fit_request(100, 5)
    with ThreadPoolExecutor(40) as threads:
        replies = list(
            threads.map(lambda _: server.client.post("/v1/fit", json=request), range(120))
        )
    assert {(reply.status_code, reply.content) for reply in replies} == {(200, replies[0].content)}


def test_segments_are_the_same_on_any_number_of_workers(make_client):
    one, three = make_client(workers=1), make_client(workers=3)
    for count in (1, 2, 7):
        request = fit_request(350, 3, segment_by="branch")
        request["data"]["branch"] = [row % count for row in range(350)]

        spread = three.post("/v1/fit/segments", **padded(request))

        assert [each["segment"] for each in spread.json()["segments"]] == list("0123456"[:count])
        assert spread.content == one.post("/v1/fit/segments", json=request).content


def test_a_small_body_that_hides_a_large_job_is_held_to_the_memory_budget(make_client):
    rows = range(20_000)
    data = {"y": [row % 3 // 2 for row in rows], "branch": [row % 400 for row in rows]}
    request = {
        "data": data,
        "outcome": {"column": "y"},
        "features": ["branch"],
        "encoding": {"branch": {"type": "categorical"}},
    }
    response = make_client(memory_bytes=50 * 2**20).post("/v1/fit", json=request)
    assert "FIRTH_MEMORY_BYTES" in assert_problem(response, 413, "memory_limit")["detail"]
