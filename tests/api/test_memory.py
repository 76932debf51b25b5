"""Small requests that ask for much memory or time, sent to a real service with little memory."""

import pytest

from benchmarks import heavy_requests
from benchmarks.harness import peak_memory, start_service
from tests.api.calls import assert_fits_five_loans, assert_problem
from tests.api.processes import seconds_used

MIB = 2**20
BUDGET = 64 * MIB
# For what a job takes between two readings on a busy machine, and for a replaced worker's start.
SLACK = 96 * MIB


@pytest.fixture(scope="module")
def service():
    with start_service(FIRTH_MEMORY_BYTES=BUDGET, FIRTH_WORKERS=2) as service:
        yield service


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    """A service with the usual memory, which holds the model that the scores need."""
    folder = tmp_path_factory.mktemp("models")
    with start_service(FIRTH_MODELS_DIR=folder, FIRTH_WORKERS=1) as service:
        (folder / "wide.json").write_bytes(post(service, heavy_requests.wide_fit()).content)
        assert "id" in service.client.get("/v1/models").json()["models"][0]
        yield service


def post(service, request):
    path, arguments = request
    return service.client.post(path, **arguments)


@pytest.mark.parametrize("make", heavy_requests.TABLES)
def test_a_request_stays_within_the_budget_or_is_refused(service, make):
    request = make()

    with peak_memory(service) as peak:
        response = post(service, request)

    assert peak.bytes < BUDGET + SLACK
    if response.status_code != 200:
        assert response.status_code == 413, response.text
        assert "FIRTH_" in response.json()["detail"]
    assert_fits_five_loans(service.client)


def test_a_long_list_of_faults_is_refused_at_its_first(scorer):
    with peak_memory(scorer) as peak:
        response = post(scorer, heavy_requests.many_faults())

    assert_problem(response, 422, "invalid_request")
    assert peak.bytes < 300 * MIB


@pytest.mark.parametrize("records", [20_000, 80_000])
def test_a_long_baseline_does_not_hold_the_event_loop(scorer, records):
    before = seconds_used(scorer)

    response = post(scorer, heavy_requests.long_baseline(records))

    assert response.status_code == 200, response.text
    assert seconds_used(scorer) - before < 0.2


@pytest.mark.parametrize("accents", [24_000, 60_000])
def test_a_cell_of_endless_accents_is_refused_for_its_length(scorer, accents):
    response = post(scorer, heavy_requests.endless_accents(accents))
    assert "FIRTH_MAX_CELL_LENGTH" in assert_problem(response, 413, "cell_too_long")["detail"]
