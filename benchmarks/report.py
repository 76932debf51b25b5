"""What a report adds to its fit, and how large the page is, on a real service.

    python -m benchmarks.report                  # 10,000 and 1,000,000 rows
    python -m benchmarks.report --rows 1000      # a smoke run

Tables have 20 coefficients and go as Parquet. The output is Markdown.
"""

import argparse
import time
from functools import partial

import orjson
import polars as pl

from benchmarks.endpoints import FORMATS
from benchmarks.harness import Service, start_service
from benchmarks.stopwatch import measure
from benchmarks.synthetic import KINDS

COEFFICIENTS = 20


def post(service: Service, path: str, parts: dict[str, bytes]) -> bytes:
    return service.client.post(path, files=parts).raise_for_status().content


def table_row(kind: str, rows: int) -> str:
    table = KINDS[kind](rows, COEFFICIENTS, 0)
    file = FORMATS["parquet"](pl.DataFrame(table.columns))
    parts = {"request": orjson.dumps(table.fields), "data": file}
    with start_service(FIRTH_WORKERS=1) as service:
        fit, _ = measure(partial(post, service, "/v1/fit", parts))
        started = time.perf_counter()
        page = post(service, "/v1/report", parts)  # The first in a worker loads matplotlib.
        first = time.perf_counter() - started
        report, _ = measure(partial(post, service, "/v1/report", parts))
    figures = (fit, report - fit, first - fit, len(page) / 1e6)
    return " | ".join([f"| {rows:,}", kind, *(f"{figure:.2f}" for figure in figures)]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["ordinary", "separated"])
    arguments = parser.parse_args()
    print("| Rows | Table | Fit, s | Report adds, s | A worker's first adds, s | Page, MB |")
    print("|--:|---|--:|--:|--:|--:|")
    for rows in arguments.rows:
        for kind in arguments.kinds:
            print(table_row(kind, rows), flush=True)


if __name__ == "__main__":
    main()
