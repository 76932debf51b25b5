import os
from contextlib import closing

import pytest

from tests.export.sql.databases import CONNECT, USUAL


@pytest.fixture(scope="session", params=os.environ.get("TEST_DATABASES", "").split() or USUAL)
def database(request):
    with closing(CONNECT[request.param]()) as database:
        yield database
