"""Clients that stop sending or reading, against a real service."""

import http.client
import socket
import time
from contextlib import ExitStack, closing

import orjson
import pytest

from benchmarks.harness import JSON, start_service, wait_until
from tests.api.calls import (
    FIVE_LOANS,
    assert_fits_five_loans,
    begin_post,
    connect,
    metric,
    read_problem,
    upload,
)
from tests.api.processes import spooled

IDLE_SECONDS = 2
BODY = orjson.dumps(FIVE_LOANS)


@pytest.fixture(scope="module")
def service():
    with start_service(FIRTH_IDLE_SECONDS=IDLE_SECONDS, FIRTH_WORKERS=1) as service:
        yield service


def stalled_requests(service, stack):
    half_head = stack.enter_context(connect(service))
    half_head.sendall(b"POST /v1/fit HTTP/1.1\r\nHost: loc")
    starts = {
        "Content-Length: 100": b"{",
        "Content-Length: 5000000": b" " * 2_000_000,
        "Transfer-Encoding: chunked": b"1\r\n{\r\n",
    }
    connections = [half_head]
    for header, start in starts.items():
        connections.append(stack.enter_context(begin_post(service, header)))
        connections[-1].sendall(start)
    return connections


def test_a_request_that_stops_arriving_is_refused_and_its_connection_closed(service):
    with ExitStack() as stack:
        silent = stack.enter_context(connect(service))
        for connection in stalled_requests(service, stack):
            assert read_problem(connection) == (408, "request_stalled")
            assert connection.recv(1) == b""
        assert silent.recv(1) == b""

    wait_until(lambda: metric(service.client, "firth_requests_total", code="request_stalled") == 3)
    wait_until(lambda: not spooled(service))


def test_a_head_cannot_be_dripped_for_ever(service):
    with connect(service) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ")
        with pytest.raises(ConnectionError):  # noqa: PT012
            for _ in range(200):
                connection.sendall(b"a")
                time.sleep(IDLE_SECONDS / 10)


def test_a_slow_body_that_keeps_coming_is_answered(service):
    with begin_post(service, f"Content-Length: {len(BODY)}") as connection:
        for start in range(0, len(BODY), 5):
            connection.sendall(BODY[start : start + 5])
            time.sleep(10 * IDLE_SECONDS / len(BODY))
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_a_connection_may_rest_between_requests(service):
    with closing(http.client.HTTPConnection("127.0.0.1", service.client.base_url.port)) as link:
        for pause in (2 * IDLE_SECONDS, 0):
            link.request("POST", "/v1/fit", BODY, JSON)
            assert "coefficients" in orjson.loads(link.getresponse().read())
            time.sleep(pause)


def test_a_client_that_reads_nothing_loses_its_reply(service):
    model = service.client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
    body = orjson.dumps({"model": model, "data": {"id": [1] * 600_000}})
    with begin_post(service, f"Content-Length: {len(body)}", path="/v1/score") as connection:
        connection.sendall(body)
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert spooled(service)

        wait_until(lambda: not spooled(service))


def test_stalled_requests_do_not_hold_up_a_shutdown(make_server):
    service = make_server(FIRTH_IDLE_SECONDS=IDLE_SECONDS, FIRTH_WORKERS=1)
    with ExitStack() as stack:
        stack.enter_context(connect(service))
        _half_head, *begun = stalled_requests(service, stack)
        wait_until(lambda: spooled(service))

        service.process.terminate()

        assert {read_problem(connection) for connection in begun} == {(408, "request_stalled")}
        assert service.process.wait(60) == 0


def test_stalled_and_declared_uploads_keep_no_other_out(make_server):
    service = make_server(FIRTH_WORKERS=1, FIRTH_MAX_PENDING=2, FIRTH_MEMORY_BYTES=300_000_000)
    with ExitStack() as stack:
        stack.enter_context(begin_post(service, "Content-Length: 100000000"))
        for _ in range(32):
            stack.enter_context(begin_post(service, "Content-Length: 1000000")).sendall(
                b" " * 300_000
            )
        wait_until(lambda: len(spooled(service)) == 32)

        assert_fits_five_loans(service.client, **upload(FIVE_LOANS))
        assert_fits_five_loans(service.client, content=BODY.ljust(5_000_000), headers=JSON)


def test_a_refusal_before_100_continue_closes_the_connection(service):
    headers = "Content-Length: 100", "Expect: 100-continue"
    with begin_post(service, *headers, path="/v1/models/absent/score") as connection:
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        assert (reply.status, reply.getheader("connection")) == (404, "close")
        reply.read()
        assert connection.recv(1) == b""


def test_a_body_sent_after_100_continue_keeps_the_connection(service):
    with begin_post(service, f"Content-Length: {len(BODY)}", "Expect: 100-continue") as connection:
        assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"
        connection.sendall(BODY)
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        assert (reply.status, reply.will_close) == (200, False)
