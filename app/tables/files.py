"""An uploaded file, recognised by its content: names and media types are too often wrong."""

import gzip
import re
from typing import IO

from app import spool
from app.errors import UnsupportedMediaError
from app.limits import Limits
from app.schemas.table import FileOptions
from app.tables.columnar.reader import read_arrow, read_arrow_stream, read_parquet
from app.tables.csv.reader import read_csv
from app.tables.damage import reading
from app.tables.excel.reader import read_excel
from app.tables.rules import Rules
from app.tables.table import Table

GZIP = b"\x1f\x8b"
READERS = {
    b"PAR1": read_parquet,
    b"ARROW1": read_arrow,
    b"\xff\xff\xff\xff": read_arrow_stream,
    b"PK\x03\x04": read_excel,
    b"\xd0\xcf\x11\xe0": read_excel,
}
_EXPORT = "Export it as CSV or Parquet"
NOT_READ = {
    "compressed in a way that is not read. Unpack it, or use gzip once": (
        rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY|7z\xbc\xaf|Rar!\x1a"
    ),
    "a PDF": rb"%PDF-",
    f"a Stata file. {_EXPORT}": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    f"a SAS file. {_EXPORT}": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    f"an SPSS file. {_EXPORT}": rb"\$FL[23]@|(?s:.{0,200})SPSS PORT FILE",
    f"an ARFF file, as Weka writes. {_EXPORT}": rb"(?i)(\xef\xbb\xbf)?(\s|%.*+)*+@relation\s",
    f"an R data file. {_EXPORT}": rb"RD[XAB][23]\n|X\n\x00\x00\x00[\x02\x03]",
    f"an SQLite database. {_EXPORT}": rb"SQLite format 3\x00",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "JSON. Send that in the body, as application/json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
}
# An ARFF file can open with pages of comments.
START_BYTES = 1 << 16
UNPACKING_STEP = 1 << 22


def read_file(
    file: IO[bytes], options: FileOptions, limits: Limits, charset: str | None = None
) -> Table:
    """Read a CSV, Excel, Parquet or Arrow file. The table may go on reading from it.

    `charset` is the encoding that the upload declares. `file.encoding` overrides it.
    """
    if _start(file).startswith(GZIP):
        file = _gunzip(file, limits)
    start = _start(file)
    rules = Rules.of(options, limits)
    if read := next((read for magic, read in READERS.items() if start.startswith(magic)), None):
        table = read(file, rules)
    else:
        _refuse_other_formats(start)
        table = read_csv(file, rules, charset)
    limits.check_shape(table.row_count, len(table.names))
    return table


def _start(file: IO[bytes]) -> bytes:
    start = file.read(START_BYTES)
    file.seek(0)
    return start


def _refuse_other_formats(start: bytes) -> None:
    for what, signature in NOT_READ.items():
        if re.match(signature, start):
            raise UnsupportedMediaError(
                "unsupported_file", f"The file must be CSV, Excel, Parquet or Arrow, but is {what}."
            )


def _gunzip(file: IO[bytes], limits: Limits) -> IO[bytes]:
    """Unpack in steps, since the size that a gzip file declares cannot be trusted."""
    unpacked = spool.new_file()
    with reading("gzip"), gzip.GzipFile(fileobj=file, mode="rb") as packed:
        while piece := packed.read(UNPACKING_STEP):
            limits.check("unpacked_bytes", unpacked.tell() + len(piece), "The file")
            spool.append(unpacked, piece)
    unpacked.seek(0)
    return unpacked
