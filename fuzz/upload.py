"""Fuzz the upload path: any bytes must give a table or a short ServiceError.

    pip install atheris
    python -m fuzz.upload CORPUS_FOLDER -max_total_time=300

The first byte of an input chooses the `file` options and how the rest is sent.
"""

import io
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import orjson
import polars as pl

with atheris.instrument_imports(include=["app", "python_multipart"]):
    import app.tables.files  # noqa: F401  (the service imports it late)
    from app import spool
    from app.errors import ServiceError
    from app.jobs import Body
    from app.limits import Limits
    from app.schemas.table import TableOptions
    from app.service.bodies import decoding
    from app.service.describe import describe_table
    from app.service.timing import Timer

LIMITS = Limits(max_unpacked_bytes=10_000_000, max_rows=10_000, max_cells=100_000)
FORM = "multipart/form-data; boundary=edge"
FILE_OPTIONS = [
    {},
    {"decimal": "comma", "percent": "fraction"},
    {"delimiter": " ", "header_row": 2, "percent": "points"},
    {"encoding": "utf-16", "footer_rows": 1, "missing": ["NA", "1"]},
]
FILE, JSON, WHOLE_FORM, SHEET = range(4)
SHEET_PATH = "xl/worksheets/sheet1.xml"
SAMPLE = pl.DataFrame(
    {
        "income": [41000.5, None, -3.0] * 9,
        "town": ["Köln", "NA", '"a", b'] * 9,
        "bad": [0, 1, 1] * 9,
    }
)


def written(write) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


WORKBOOK = zipfile.ZipFile(
    io.BytesIO(written(lambda file: SAMPLE.write_excel(file, column_formats={"income": "0%"})))
)


def with_sheet(sheet: bytes) -> bytes:
    """Put fuzzed XML in a sound archive, as a checksum would stop a fuzzed archive at once."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in WORKBOOK.namelist():
            archive.writestr(name, sheet if name == SHEET_PATH else WORKBOOK.read(name))
    return file.getvalue()


def form(file: bytes, options: dict) -> bytes:
    part = b'--edge\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
    request = orjson.dumps({"file": options})
    return part % (b"request", request) + part % (b"data", file) + b"--edge--\r\n"


def seeds() -> list[tuple[int, bytes]]:
    text = SAMPLE.write_csv()
    return [
        (FILE, text.encode()),
        (FILE, text.encode("utf-16")),
        (FILE, "sep=;\nLoans\n\nx;rate\n1.234,5;8,9%\n(€2);?\nTotal;3\n".encode("cp1252")),
        (FILE, written(SAMPLE.write_parquet)),
        (FILE, written(lambda file: SAMPLE.write_parquet(file, compression="uncompressed"))),
        (FILE, written(SAMPLE.write_ipc)),
        (FILE, written(lambda file: SAMPLE.write_ipc_stream(file, compression="lz4"))),
        (FILE, written(SAMPLE.write_excel)),
        (JSON, orjson.dumps({"data": SAMPLE.to_dicts()})),
        (JSON, orjson.dumps({"file": {}, "data": SAMPLE.to_dict(as_series=False)})),
        (WHOLE_FORM, form(b"x\n1", {})),
        (SHEET, WORKBOOK.read(SHEET_PATH)),
    ]


def check(content_type: str, body: Body) -> None:
    try:
        options, table = decoding.decode(content_type, body, TableOptions, LIMITS)
        orjson.dumps(describe_table(options, table, LIMITS, Timer()))
        for name in table.names:
            with suppress(ServiceError):
                assert len(table.numbers(name).values) == table.row_count
            with suppress(ServiceError):
                assert len(table.levels(name).codes) == table.row_count
    except MemoryError:
        pass  # A worker turns this into a 413.
    except ServiceError as error:
        if len(orjson.dumps([error.detail, error.columns])) > 8000:
            raise


def try_input(data: bytes) -> None:
    choice, content = data[0] if data else 0, data[1:]
    way, options = choice % 4, FILE_OPTIONS[choice // 4 % 4]
    if way == JSON:
        with spool.new_file() as file:
            spool.append(file, content + b" ")  # An empty file cannot be mapped.
            check("application/json", spool.mapped(file))
    elif way == WHOLE_FORM:
        check(FORM, content)
    else:
        check(FORM, form(with_sheet(content) if way == SHEET else content, options))


def main() -> None:
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, (way, content) in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(bytes([way]) + content)
    decoding.LARGE_BYTES = 200  # so that small inputs reach the reader of large JSON
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
