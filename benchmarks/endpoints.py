"""Time and peak memory of every endpoint, in every format, on a real service.

    python -m benchmarks.endpoints sizes    # 1,000 to 1,000,000 rows, and how the cost grows
    python -m benchmarks.endpoints memory   # 1,000,000 x 50 from Parquet against its design matrix
    python -m benchmarks.endpoints kinds    # rare events, many levels, grouped counts and so on

`--rows`, `--endpoints`, `--formats` and `--kinds` make a run shorter. The output is Markdown,
and progress goes to standard error.
"""

import argparse
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl
import xlsxwriter

from benchmarks.harness import Service, peak_memory, start_service
from benchmarks.synthetic import KINDS, Synthetic, ordinary

MB = 1e6
MAX_SEGMENTS = 10
# Much smaller segments are separated, and would time the search for maxima instead.
SEGMENT_ROWS_PER_COLUMN = 20
QUICK_SECONDS = 3
SLOW_SECONDS = 10
# A used worker keeps freed memory, which would hide the growth of the next large call.
FRESH_SERVICE_ROWS = 50_000
CHUNK_BYTES = 1 << 20
ENDPOINTS = ["columns", "fit", "fit/segments", "score", "evaluate", "report"]


def _written(write: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def _write_excel(frame: pl.DataFrame, file: io.BytesIO) -> None:
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, frame.columns)
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)


FORMATS: dict[str, Callable[[pl.DataFrame], bytes]] = {
    "columns": lambda frame: orjson.dumps(frame.to_dict(as_series=False)),
    "records": lambda frame: frame.write_json().encode(),
    "csv": lambda frame: _written(frame.write_csv),
    "parquet": lambda frame: _written(frame.write_parquet),
    "arrow": lambda frame: _written(frame.write_ipc),
    "excel": lambda frame: _written(lambda file: _write_excel(frame, file)),
}


class Measure(NamedTuple):
    seconds: float
    memory: int

    def __str__(self) -> str:
        return f"{self.seconds * 1000:,.1f} ms, {self.memory / MB:,.0f} MB"


@dataclass
class Call:
    """One request, encoded beforehand so that only the service is timed."""

    endpoint: str
    content_type: str
    parts: list[bytes]

    @classmethod
    def of(cls, endpoint: str, fields: dict[str, Any], form: str, data: bytes) -> "Call":
        if form in ("columns", "records"):
            start = orjson.dumps(fields | {"data": None}).removesuffix(b"null}")
            return cls(endpoint, "application/json", [start, data, b"}"])
        edge = "firth-benchmark-boundary"
        head = f'--{edge}\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'.encode()
        start = head % b"request" + orjson.dumps(fields) + b"\r\n" + head % b"data"
        parts = [start, data, f"\r\n--{edge}--\r\n".encode()]
        return cls(endpoint, f"multipart/form-data; boundary={edge}", parts)

    def _chunks(self) -> Iterator[bytes]:
        for part in self.parts:
            yield from (part[at : at + CHUNK_BYTES] for at in range(0, len(part), CHUNK_BYTES))

    def send(self, service: Service) -> bytes:
        length = sum(map(len, self.parts))
        headers = {"content-type": self.content_type, "content-length": str(length)}
        content = self._chunks() if length > CHUNK_BYTES else b"".join(self.parts)
        reply = service.client.post(f"/v1/{self.endpoint}", content=content, headers=headers)
        if not reply.is_success:
            raise RuntimeError(f"/v1/{self.endpoint}: {reply.status_code} {reply.text}")
        return reply.content

    def measure(self, service: Service) -> Measure:
        """Take the memory from a first call, and the time from later ones if they are quick."""
        with peak_memory(service) as peak:
            seconds = self._time(service)
        repeats = 3 if seconds < QUICK_SECONDS else int(seconds < SLOW_SECONDS)
        seconds = min([seconds, *(self._time(service) for _ in range(repeats))])
        return Measure(seconds, peak.bytes)

    def _time(self, service: Service) -> float:
        started = time.perf_counter()
        self.send(service)
        return time.perf_counter() - started


def measure_table(
    service: Service, table: Synthetic, options: argparse.Namespace
) -> dict[tuple[str, str], Measure]:
    """Measure each endpoint in each format."""
    frame = pl.DataFrame(table.columns)
    segments = np.clip(frame.height // (SEGMENT_ROWS_PER_COLUMN * frame.width), 2, MAX_SEGMENTS)
    frame = frame.with_columns(segment=np.arange(frame.height) % segments)
    fit = table.fields | {"inference": options.inference}

    @cache
    def model() -> dict[str, Any]:
        call = Call.of("fit", fit | {"inference": "wald"}, "arrow", FORMATS["arrow"](frame))
        return {"model": orjson.loads(call.send(service))["model"]}

    def fields(endpoint: str) -> dict[str, Any]:
        if endpoint in ("score", "evaluate"):
            return model()
        return {"columns": {}, "fit/segments": fit | {"segment_by": "segment"}}.get(endpoint, fit)

    measures = {}
    for form in options.formats:
        data = FORMATS[form](frame)
        for endpoint in options.endpoints:
            call = Call.of(endpoint, fields(endpoint), form, data)
            fresh = frame.height >= FRESH_SERVICE_ROWS
            with start_service() if fresh else nullcontext(service) as target:
                measures[endpoint, form] = call.measure(target)
            print(frame.shape, endpoint, form, measures[endpoint, form], file=sys.stderr)
    return measures


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


def sizes(service: Service, options: argparse.Namespace) -> None:
    counts = options.rows or [1_000, 100_000, 1_000_000]
    runs = [measure_table(service, ordinary(n, options.coefficients), options) for n in counts]
    header = ["Endpoint", "Format", *(f"{count:,} rows" for count in counts)]
    rows = [[*key, *(run[key] for run in runs)] for key in sorted(runs[0])]
    if len(runs) > 1:
        header.append(f"Cost of {counts[-1] / counts[-2]:g}x the rows: time, memory")
        for row in rows:
            small, large = row[-2:]
            memory = f"{large.memory / small.memory:.1f}x" if small.memory > MB else "-"
            row.append(f"{large.seconds / small.seconds:.1f}x, {memory}")
    print_table(header, rows)


def memory(service: Service, options: argparse.Namespace) -> None:
    (count,) = options.rows or [1_000_000]
    table = ordinary(count, 50)
    fields = table.fields | {"inference": options.inference}
    call = Call.of("fit", fields, "parquet", FORMATS["parquet"](pl.DataFrame(table.columns)))
    at_rest, matrix = service.memory(), count * 50 * 8
    measure = call.measure(service)
    print_table(
        ["Fit from Parquet", "Time, growth", "Matrix", "Growth / matrix", "Whole service / matrix"],
        [
            [
                f"{count:,} x 50",
                measure,
                f"{matrix / MB:,.0f} MB",
                f"{measure.memory / matrix:.2f}",
                f"{(at_rest + measure.memory) / matrix:.2f}",
            ]
        ],
    )


def kinds(service: Service, options: argparse.Namespace) -> None:
    (count,) = options.rows or [20_000]
    rows: list[list[object]] = []
    for name in options.kinds:
        run = measure_table(service, KINDS[name](count, options.coefficients, 0), options)
        rows += [
            [name, endpoint, *(run[endpoint, form] for form in options.formats)]
            for endpoint in options.endpoints
        ]
    print_table([f"{count:,} rows", "Endpoint", *options.formats], rows)


def main() -> None:
    benchmarks = {run.__name__: run for run in (sizes, memory, kinds)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--coefficients", type=int, default=20)
    parser.add_argument("--inference", choices=["wald", "profile"], default="profile")
    parser.add_argument("--endpoints", choices=ENDPOINTS, nargs="+", default=ENDPOINTS)
    parser.add_argument("--formats", choices=FORMATS, nargs="+", default=list(FORMATS))
    parser.add_argument("--kinds", choices=KINDS, nargs="+", default=list(KINDS))
    options = parser.parse_args()
    with start_service() as service:
        benchmarks[options.benchmark](service, options)


if __name__ == "__main__":
    main()
