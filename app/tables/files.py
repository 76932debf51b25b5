"""An uploaded file, recognised by its content: names and media types are too often wrong."""

import re
from typing import IO

from app.errors import UnsupportedMediaError
from app.limits import Limits
from app.schemas.table import FileOptions
from app.tables.columnar.reader import read_arrow, read_arrow_stream, read_parquet
from app.tables.csv.reader import read_csv
from app.tables.excel.reader import read_excel
from app.tables.table import Table

READERS = {
    b"PAR1": read_parquet,
    b"ARROW1": read_arrow,
    b"\xff\xff\xff\xff": read_arrow_stream,
    b"PK\x03\x04": read_excel,
    b"\xd0\xcf\x11\xe0": read_excel,
}
NOT_READ = {
    "compressed. Unpack it first": rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY|7z\xbc\xaf",
    "a PDF": rb"%PDF-",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "JSON. Send that in the body, as application/json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
}


def read_file(
    file: IO[bytes], options: FileOptions, limits: Limits, charset: str | None = None
) -> Table:
    """Read a CSV, Excel, Parquet or Arrow file. The table may go on reading from it."""
    start = file.read(64)
    file.seek(0)
    for what, signature in NOT_READ.items():
        if re.match(signature, start):
            raise UnsupportedMediaError(
                "unsupported_file", f"The file must be CSV, Excel, Parquet or Arrow, but is {what}."
            )
    reader = next((read for magic, read in READERS.items() if start.startswith(magic)), read_csv)
    table = reader(file, options, limits)
    limits.check_shape(table.row_count, len(table.names))
    return table
