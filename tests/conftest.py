from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from app.api.factory import create_app
from app.settings import Settings
from benchmarks.harness import start_service


def _in_process(**settings):
    return TestClient(create_app(Settings(**settings)), base_url="http://localhost")


@pytest.fixture(scope="session")
def client():
    """The application in this process, with default settings and real workers."""
    with _in_process() as client:
        yield client


@pytest.fixture
def make_client():
    """Like `client`, with other settings: `make_client(max_rows=10)`."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(_in_process(**settings))


@pytest.fixture(scope="session")
def server():
    """A real server process with default settings, and its `.url` and `.client`."""
    with start_service() as service:
        yield service


@pytest.fixture
def make_server():
    """Like `server`, for one test and with other settings: `make_server(FIRTH_API_KEYS="a")`."""
    with ExitStack() as stack:
        yield lambda **variables: stack.enter_context(start_service(**variables))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if a test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
