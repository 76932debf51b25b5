"""A real service meets a shortage or a cleaner, and carries on without a restart."""

import json
import shutil
from contextlib import contextmanager
from resource import RLIMIT_NOFILE

import orjson
import psutil
import pytest

from benchmarks.harness import JSON, wait_until
from tests.api.calls import APPLICANT, FIVE_LOANS, assert_fits_five_loans, assert_problem
from tests.api.processes import is_gone, spooled

LARGE = {"content": orjson.dumps(FIVE_LOANS).ljust(1_000_000), "headers": JSON}


@contextmanager
def no_file_descriptors(service):
    """Those that are open stay usable, and the client's connection is one of them."""
    process = psutil.Process(service.process.pid)
    soft, hard = process.rlimit(RLIMIT_NOFILE)
    process.rlimit(RLIMIT_NOFILE, (3, hard))
    try:
        yield
    finally:
        process.rlimit(RLIMIT_NOFILE, (soft, hard))


def kill_helpers(service):
    helpers = service.family()[1:]
    for process in helpers:
        process.kill()
    wait_until(lambda: all(map(is_gone, helpers)))


def test_a_shortage_of_file_descriptors_is_a_503_and_leaves_no_trace(make_server, tmp_path):
    service = make_server(FIRTH_MODELS_DIR=tmp_path, FIRTH_WORKERS=1)
    client = service.client
    (tmp_path / "cards.json").write_text(json.dumps(client.post("/v1/fit", json=FIVE_LOANS).json()))

    with no_file_descriptors(service):
        score = client.post("/v1/models/cards/score", json=APPLICANT)
        assert_problem(score, 503, "out_of_resources")
        assert_problem(client.get("/v1/models"), 503, "out_of_resources")
        assert_problem(client.post("/v1/fit", **LARGE), 503, "spool_unavailable")
        assert_problem(client.get("/readyz"), 503, "not_ready")
        assert_fits_five_loans(client)
        kill_helpers(service)
        assert_problem(client.post("/v1/fit", json=FIVE_LOANS), 503, "out_of_resources")

    score = client.post("/v1/models/cards/score", json=APPLICANT)
    assert score.json()["probabilities"] == pytest.approx([11 / 12])
    assert_fits_five_loans(client, **LARGE)
    assert client.get("/readyz").status_code == 200
    wait_until(lambda: not spooled(service))


def test_the_temporary_folder_may_have_a_long_path_and_be_cleaned_away(make_server, tmp_path):
    folder = tmp_path / ("long" * 50)
    folder.mkdir()
    service = make_server(TMPDIR=folder, FIRTH_WORKERS=1)
    assert_fits_five_loans(service.client, **LARGE)

    shutil.rmtree(folder)
    assert_fits_five_loans(service.client, **LARGE)
    kill_helpers(service)
    assert_fits_five_loans(service.client, **LARGE)


def test_a_service_that_cannot_write_temporary_files_is_not_ready(make_server, tmp_path):
    service = make_server(TMPDIR=tmp_path, FIRTH_WORKERS=1)

    shutil.rmtree(tmp_path)
    tmp_path.touch()
    assert_problem(service.client.get("/readyz"), 503, "not_ready")
    assert_problem(service.client.post("/v1/fit", **LARGE), 503, "spool_unavailable")

    tmp_path.unlink()
    assert service.client.get("/readyz").status_code == 200
    assert_fits_five_loans(service.client, **LARGE)
