from io import BytesIO

import pytest

from app.limits import Limits
from app.schemas.table import FileOptions
from app.tables.files import read_file


@pytest.fixture(scope="session")
def read():
    """Read bytes or text as an uploaded file, with `file` options as keywords."""

    def read(content, limits=None, **options):
        content = content.encode() if isinstance(content, str) else content
        return read_file(BytesIO(content), FileOptions(**options), limits or Limits())

    return read


@pytest.fixture(scope="session")
def cells():
    """Every column of a table as plain values, each read as its own kind."""

    def column(table, name):
        if table.kind(name) == "numeric":
            return [None if value != value else value for value in table.numbers(name)[0].tolist()]
        codes, labels = table.levels(name)
        return [None if code < 0 else labels[code] for code in codes]

    return lambda table: {name: column(table, name) for name in table.names}
