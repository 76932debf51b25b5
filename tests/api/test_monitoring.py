import json

from app import logs
from benchmarks.harness import wait_until
from tests.api.calls import APPLICANT, FIVE_LOANS, assert_problem, metric, upload

BORROWER = "Borrower-4711"


def test_metrics_count_requests_wherever_they_ran(server):
    def counts():
        return [
            metric(server.client, "firth_requests_total", route="/v1/fit", status="200"),
            metric(server.client, "firth_requests_total", code="invalid_request"),
            metric(server.client, "firth_request_duration_seconds_count", route="/v1/fit"),
        ]

    before = counts()
    for request in ({"json": FIVE_LOANS}, upload(FIVE_LOANS), upload(FIVE_LOANS), {"json": {}}):
        server.client.post("/v1/fit", **request)

    wait_until(
        lambda: [now - was for now, was in zip(counts(), before, strict=True)] == [3, 1, 4], 5
    )


def test_logs_are_json_with_the_request_id_and_nothing_from_the_request(server):
    bad = {**FIVE_LOANS, "data": {"repaid": [BORROWER, "b", "c"]}}
    server.client.post("/v1/fit", json=bad)
    server.client.post("/v1/fit", **upload(bad))
    server.client.get(f"/{BORROWER}")
    server.client.post(f"/v1/models/{BORROWER}/score")
    last = server.client.post(f"/v1/fit?name={BORROWER}", json=FIVE_LOANS)
    request_id = last.headers["x-request-id"]

    wait_until(lambda: f'"{request_id}"' in server.log.read_text())

    text = server.log.read_text()
    entries = {entry.get("request_id"): entry for entry in map(json.loads, text.splitlines())}
    assert entries[request_id].items() >= {"route": "/v1/fit", "status": 200}.items()
    assert BORROWER not in text + server.client.get("/metrics").text


def test_a_callers_request_id_is_kept_only_if_it_is_plain(client):
    def echoed(request_id):
        return client.get("/healthz", headers={"x-request-id": request_id}).headers["x-request-id"]

    assert echoed("trace-1.a") == "trace-1.a"
    assert '"' not in echoed('a "b"')


def test_a_bug_is_a_problem_and_its_log_leaves_out_the_message(client, monkeypatch):
    def fail(*_):
        raise KeyError(BORROWER)

    model = client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
    written = []
    monkeypatch.setattr("app.service.call.decode", fail)
    monkeypatch.setattr(logs, "write", lambda *entry: written.append(entry))

    response = client.post("/v1/score", json={"model": model, **APPLICANT})

    assert (
        response.headers["x-request-id"]
        in assert_problem(response, 500, "internal_error")["detail"]
    )
    ((level, _, fields),) = written
    assert (level, fields["traceback"][-1]) == ("error", "KeyError")
    assert BORROWER not in str(written) + response.text
