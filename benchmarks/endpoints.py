"""Time and peak memory of every endpoint, in every format, on a real service.

    python -m benchmarks.endpoints sizes    # 1,000 to 1,000,000 rows, and how the cost grows
    python -m benchmarks.endpoints memory   # 1,000,000 x 50 from Parquet against its design matrix
    python -m benchmarks.endpoints kinds    # rare events, many levels, grouped counts and so on

`sizes` sends Parquet to every endpoint, and every format to `score`; Excel stops at 100,000 rows.
With `--formats`, each of those goes to each endpoint. `--rows`, `--endpoints` and `--kinds` make a
run shorter. The output is Markdown, and progress goes to standard error.
"""

import argparse
import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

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
USUAL_FORMAT = "parquet"
# A sheet of a million rows takes minutes to write.
MOST_EXCEL_ROWS = 100_000
POINTS = {
    "points": {
        "base": 600,
        "good_to_bad_odds": 50,
        "points_to_double_odds": 20,
        "rounding": "attribute",
    }
}
EVERYTHING = POINTS | {"keep": ["loan_id"], "reasons": {}, "confidence_level": 0.95}


class Endpoint(NamedTuple):
    """A kind of call. An export sends no table, but a model that was fitted on it."""

    path: str
    needs: Literal["fit", "model", "named model"] | None
    fields: Mapping[str, Any] = {}
    accept: str = "*/*"


ENDPOINTS = {
    "columns": Endpoint("columns", None),
    "fit": Endpoint("fit", "fit"),
    "fit+validation": Endpoint("fit", "fit", {"validation": {}}),
    "fit/segments": Endpoint("fit/segments", "fit", {"segment_by": "segment"}),
    "report": Endpoint("report", "fit"),
    "score": Endpoint("score", "model"),
    "score+all": Endpoint("score", "model", EVERYTHING),
    "score+all.csv": Endpoint("score", "model", EVERYTHING, "text/csv"),
    "score+all.parquet": Endpoint("score", "model", EVERYTHING, "application/vnd.apache.parquet"),
    "evaluate": Endpoint("evaluate", "model"),
    "stability": Endpoint("stability", "model"),
    "named/score": Endpoint("models/benchmark/score", "named model"),
    "named/evaluate": Endpoint("models/benchmark/evaluate", "named model"),
    "named/stability": Endpoint("models/benchmark/stability", "named model"),
    "export/scorecard": Endpoint("export/scorecard", "model", POINTS),
    "export/scorecard.csv": Endpoint("export/scorecard", "model", POINTS, "text/csv"),
    "export/sql": Endpoint("export/sql", "model", POINTS | {"table": "loans", "dialect": "duckdb"}),
}
KINDS_ENDPOINTS = ["fit", "fit/segments", "score", "report"]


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
    accept: str = "*/*"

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
        headers["accept"] = self.accept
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


def start(models: Path) -> AbstractContextManager[Service]:
    return start_service(FIRTH_MODELS_DIR=models)


def chosen_calls(options: argparse.Namespace, rows: int) -> list[tuple[str, str]]:
    """The endpoints and formats to measure. All endpoints share the readers of the formats."""
    if options.formats:
        return [(name, form) for form in options.formats for name in options.endpoints]
    calls = [(name, USUAL_FORMAT) for name in options.endpoints]
    if "score" in options.endpoints:
        skipped = {USUAL_FORMAT, "excel"} if rows > MOST_EXCEL_ROWS else {USUAL_FORMAT}
        calls += [("score", form) for form in FORMATS if form not in skipped]
    return calls


def measure_table(
    service: Service, table: Synthetic, options: argparse.Namespace
) -> dict[tuple[str, str], Measure]:
    """Measure the chosen endpoints in the chosen formats."""
    frame = pl.DataFrame(table.columns)
    segments = np.clip(frame.height // (SEGMENT_ROWS_PER_COLUMN * frame.width), 2, MAX_SEGMENTS)
    frame = frame.with_columns(
        segment=np.arange(frame.height) % segments,
        loan_id=pl.int_range(frame.height).cast(pl.String).str.zfill(8),
    )
    fit = table.fields | {"inference": options.inference}

    @lru_cache(maxsize=1)
    def data(form: str) -> bytes:
        return FORMATS[form](frame)

    @cache
    def model() -> dict[str, Any]:
        call = Call.of("fit", fit | {"inference": "wald"}, USUAL_FORMAT, data(USUAL_FORMAT))
        document = orjson.loads(call.send(service))["model"]
        (options.models / "benchmark.json").write_bytes(orjson.dumps(document))
        return document

    def call_of(endpoint: Endpoint, form: str) -> Call:
        fields = dict(endpoint.fields)
        if endpoint.needs == "fit":
            fields |= fit
        elif endpoint.needs == "model":
            fields["model"] = model()
        elif endpoint.needs == "named model":
            model()
        if endpoint.path.startswith("export/"):
            return Call(endpoint.path, "application/json", [orjson.dumps(fields)], endpoint.accept)
        return replace(Call.of(endpoint.path, fields, form, data(form)), accept=endpoint.accept)

    measures = {}
    for name, form in chosen_calls(options, frame.height):
        call = call_of(ENDPOINTS[name], form)
        fresh = frame.height >= FRESH_SERVICE_ROWS and not name.startswith("export/")
        with start(options.models) if fresh else nullcontext(service) as target:
            measures[name, form] = call.measure(target)
        print(frame.shape, name, form, measures[name, form], file=sys.stderr)
    return measures


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


def _growth(small: Measure | None, large: Measure | None) -> str:
    if small is None or large is None:
        return "-"
    memory = f"{large.memory / small.memory:.1f}x" if small.memory > MB else "-"
    return f"{large.seconds / small.seconds:.1f}x, {memory}"


def sizes(service: Service, options: argparse.Namespace) -> None:
    options.endpoints = options.endpoints or list(ENDPOINTS)
    counts = options.rows or [1_000, 100_000, 1_000_000]
    runs = [measure_table(service, ordinary(n, options.coefficients), options) for n in counts]
    header = ["Endpoint", "Format", *(f"{count:,} rows" for count in counts)]
    rows: list[list[object]] = [[*key, *(run.get(key, "-") for run in runs)] for key in runs[0]]
    if len(runs) > 1:
        header.append(f"Cost of {counts[-1] / counts[-2]:g}x the rows: time, memory")
        for row, key in zip(rows, runs[0], strict=True):
            row.append(_growth(runs[-2].get(key), runs[-1].get(key)))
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
    options.endpoints = options.endpoints or KINDS_ENDPOINTS
    options.formats = options.formats or ["columns"]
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
    parser.add_argument("--endpoints", choices=ENDPOINTS, nargs="+")
    parser.add_argument("--formats", choices=FORMATS, nargs="+")
    parser.add_argument("--kinds", choices=KINDS, nargs="+", default=list(KINDS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, start(Path(folder)) as service:
        options.models = Path(folder)
        benchmarks[options.benchmark](service, options)


if __name__ == "__main__":
    main()
