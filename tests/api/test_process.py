"""A real server process meets killed workers, lost clients, deadlines and signals."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.harness import JSON, ROOT, environment, start_service, wait_until
from tests.api.calls import (
    APPLICANT,
    FIVE_LOANS,
    assert_fits_five_loans,
    assert_problem,
    begin_post,
    endless_fit,
    fit_request,
    metric,
    upload,
)
from tests.api.processes import busy_workers, is_gone, main_workers, spooled

ENDLESS = endless_fit()
LARGE = fit_request(40_000, 20, inference="wald")


@pytest.fixture(scope="module")
def service():
    with start_service(FIRTH_WORKERS=2, FIRTH_MAX_PENDING=3) as service:
        yield service


@pytest.fixture
def background():
    with ThreadPoolExecutor() as threads:
        yield threads.submit


def begin_endless_fit(service):
    connection = begin_post(service, f"Content-Length: {len(ENDLESS)}")
    connection.sendall(ENDLESS)
    return connection


def test_a_killed_worker_costs_only_its_own_request(service, background):
    doomed = background(service.client.post, "/v1/fit", content=ENDLESS, headers=JSON)
    (victim,) = busy_workers(service)
    wait_until(lambda: len(main_workers(service)) == 2)
    (bystander,) = set(main_workers(service)) - {victim}
    bystander.suspend()
    spared = background(service.client.post, "/v1/fit", json=LARGE)
    wait_until(lambda: metric(service.client, "firth_running_jobs") == 2)
    bystander.resume()

    victim.kill()

    assert_problem(doomed.result(), 503, "worker_lost")
    assert spared.result().status_code == 200
    wait_until(lambda: len(main_workers(service)) == 2 and not spooled(service))


def test_a_client_that_leaves_frees_its_core(service):
    with begin_endless_fit(service):
        (worker,) = busy_workers(service)

    wait_until(lambda: is_gone(worker) and not spooled(service))
    assert metric(service.client, "firth_requests_total", status="499") >= 1
    assert_fits_five_loans(service.client, **upload(FIVE_LOANS))


def test_a_client_that_leaves_while_sending_leaves_nothing(service):
    with begin_post(service, f"Content-Length: {len(ENDLESS)}") as connection:
        connection.sendall(ENDLESS[:-1])
        wait_until(lambda: spooled(service))

    wait_until(lambda: not spooled(service))
    wait_until(lambda: metric(service.client, "firth_pending_requests") == 0)


def test_a_full_service_refuses_fits_and_still_scores(service):
    client = service.client
    model = client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
    with begin_endless_fit(service), begin_endless_fit(service), begin_endless_fit(service):
        wait_until(lambda: metric(client, "firth_pending_requests", queue="large") == 3)

        refusal = client.post("/v1/fit", json=LARGE)
        assert_problem(refusal, 503, "busy")
        assert int(refusal.headers["retry-after"]) > 0
        assert client.get("/readyz").status_code == 200
        for request in (
            {"json": {"model": model, **APPLICANT}},
            upload({"model": model, "data": {"id": [1]}}),
        ):
            assert client.post("/v1/score", **request).json()["probabilities"] == pytest.approx(
                [11 / 12]
            )
    wait_until(lambda: metric(client, "firth_pending_requests") == 0)


def test_a_short_job_does_not_wait_behind_long_ones(service):
    with begin_endless_fit(service), begin_endless_fit(service):
        wait_until(lambda: metric(service.client, "firth_running_jobs") == 2)
        assert_fits_five_loans(service.client, **upload(FIVE_LOANS), timeout=20)
    wait_until(lambda: metric(service.client, "firth_pending_requests") == 0)


def test_killing_every_idle_helper_costs_no_request(service):
    helpers = service.family()[1:]
    for process in helpers:
        process.kill()
    wait_until(lambda: all(map(is_gone, helpers)))

    assert_fits_five_loans(service.client, **upload(FIVE_LOANS))


def test_the_deadline_stops_the_work_and_a_stalled_upload(make_server, background):
    service = make_server(FIRTH_WORKERS=1, FIRTH_DEADLINE_SECONDS=3)
    wait_until(lambda: main_workers(service))
    (worker,) = main_workers(service)

    with begin_post(service, "Content-Length: 5000000") as stalled:
        response = service.client.post("/v1/fit", content=ENDLESS, headers=JSON)
        assert stalled.recv(100).startswith(b"HTTP/1.1 504")

    assert_problem(response, 504, "deadline_exceeded")
    wait_until(lambda: is_gone(worker))
    wait_until(lambda: main_workers(service))
    assert_fits_five_loans(service.client)


def test_sigterm_finishes_the_fit_in_flight(make_server, tmp_path, background):
    service = make_server(FIRTH_WORKERS=1, TMPDIR=tmp_path)
    wait_until(lambda: main_workers(service))
    family = service.family()
    (worker,) = main_workers(service)
    worker.suspend()  # so that the fit is certain to be in flight
    in_flight = background(service.client.post, "/v1/fit", json=LARGE)
    wait_until(lambda: metric(service.client, "firth_running_jobs") == 1)

    os.killpg(service.process.pid, signal.SIGTERM)  # to every process, as systemd sends it
    wait_until(lambda: "Shutting down" in service.log.read_text())
    worker.resume()

    assert len(in_flight.result().json()["leverages"]) == 40_000
    assert service.process.wait(30) == 0
    wait_until(lambda: all(map(is_gone, family)))
    assert not list(tmp_path.iterdir())


def test_a_killed_service_leaves_no_worker_and_no_table(make_server, tmp_path):
    service = make_server(FIRTH_WORKERS=1, TMPDIR=tmp_path)
    with begin_endless_fit(service):
        busy_workers(service)
        family = service.family()
        assert spooled(service)

        service.process.kill()

        wait_until(lambda: all(map(is_gone, family)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"FIRTH_HOST": "0.0.0.0"}, b"FIRTH_ALLOW_ANONYMOUS=true"),
        ({"FIRTH_API_KEYS": ""}, b"FIRTH_API_KEYS is set but empty"),
    ],
)
def test_a_service_that_would_be_open_by_mistake_refuses_to_start(variables, advice):
    command = [sys.executable, "-m", "app", "--port", "0"]
    ended = subprocess.run(
        command, cwd=ROOT, env=environment(**variables), capture_output=True, timeout=60
    )

    assert ended.returncode == 1
    assert advice in ended.stderr
    assert b"Traceback" not in ended.stderr
