"""The service under load, over loopback and with default settings. Needs wrk.

    python -m benchmarks.load [isolation] [overload] [throughput] [limits] [--smoke]

isolation   a one-row score's latency while large fits, and then many small ones, run or wait
overload    ten times the capacity: every reply must be right or a 503, and memory bounded
throughput  one-row scoring with a named model, against /healthz
limits      small requests that ask for much, against a budget of 64 MiB, with scores beside them
"""

import argparse
import http.client
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson

from benchmarks import heavy_requests
from benchmarks.harness import JSON, Service, peak_memory, start_service
from benchmarks.synthetic import ordinary

MIB = 2**20


def fit_body(rows: int, coefficients: int) -> bytes:
    table = ordinary(rows, coefficients)
    return orjson.dumps({"data": table.json_columns(), **table.fields})


def applicant() -> dict:
    table = ordinary(2000, 20)
    return {"data": [{name: table.columns[name][0].item() for name in table.features}]}


def post(service: Service, path: str, body: bytes) -> tuple[int, bytes]:
    """On a new connection, with the standard library, which takes the least from the service."""
    with closing(http.client.HTTPConnection("127.0.0.1", service.client.base_url.port)) as link:
        link.request("POST", path, body, JSON)
        response = link.getresponse()
        return response.status, response.read()


def answer(service: Service, path: str, body: bytes) -> bytes:
    status, content = post(service, path, body)
    assert status == 200, content
    return content


def wrk(url: str, seconds: int, body: bytes | None = None, connections: int = 32) -> float:
    """Requests a second, all of which must have succeeded."""
    with tempfile.NamedTemporaryFile() as script:
        if body:
            script.write(b'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n')
            script.write(b"wrk.body = [==[%b]==]" % body)
            script.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script.name, url]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])


def score_latencies(service: Service, model: dict, is_over: Callable[[], bool]) -> np.ndarray:
    """Milliseconds for each of a steady stream of one-row scores."""
    body = orjson.dumps({"model": model, **applicant()})
    seconds = []
    while not is_over():
        started = time.perf_counter()
        answer(service, "/v1/score", body)
        seconds.append(time.perf_counter() - started)
        time.sleep(0.005)
    return 1000 * np.array(seconds)


def report_latencies(label: str, latencies: np.ndarray) -> bool:
    median, p99 = np.percentile(latencies, [50, 99])
    print(
        f"one-row score {label}: median {median:.1f} ms, p99 {p99:.1f} ms, "
        f"slowest {latencies.max():.1f} ms, of {len(latencies):,}"
    )
    return bool(p99 < 50)


def isolation(service: Service, model: dict, smoke: bool) -> bool:
    rows, seconds = (20_000, 2) if smoke else (200_000, 20)
    large, small = fit_body(rows, 20), fit_body(100, 5)
    end = time.monotonic() + seconds

    def analyst() -> None:
        while time.monotonic() < end:
            answer(service, "/v1/fit", large)

    with ThreadPoolExecutor(4) as threads:
        analysts = [threads.submit(analyst) for _ in range(4)]
        under_large = score_latencies(service, model, lambda: time.monotonic() > end)
        for each in analysts:
            each.result()
        flood = threads.submit(wrk, f"{service.url}/v1/fit", seconds // 2, small, 100)
        under_small = score_latencies(service, model, flood.done)
    return report_latencies(f"under four fits of {rows:,} x 20", under_large) & report_latencies(
        f"under 100 callers' fits of 100 x 5 ({flood.result():,.0f} a second)", under_small
    )


def overload(service: Service, model: dict, smoke: bool) -> bool:
    seconds = 4 if smoke else 60
    body = fit_body(10_000, 20)
    right = answer(service, "/v1/fit", body)
    capacity = wrk(f"{service.url}/v1/fit", 2 if smoke else 5, body, connections=8)

    def call() -> str:
        status, content = post(service, "/v1/fit", body)
        return "right" if content == right else "503" if status == 503 else f"wrong ({status})"

    def offer(seconds: float) -> Counter:
        """Requests go out on a timetable, whether or not earlier ones have been answered."""
        calls, started = [], time.monotonic()
        with ThreadPoolExecutor(256) as threads:
            for number in range(int(10 * capacity * seconds)):
                time.sleep(max(0, started + number / (10 * capacity) - time.monotonic()))
                calls.append(threads.submit(call))
        rate = len(calls) / (time.monotonic() - started)
        replies = Counter(each.result() for each in calls)
        print(f"  offered {rate:.0f} a second: {dict(replies)}", end="")
        return replies

    print(f"overload: capacity {capacity:.1f} fits of 10,000 x 20 a second")
    replies, peaks = Counter(), []
    for _half in range(2):
        with peak_memory(service, every=0.25) as peak:
            replies += offer(seconds / 2)
        peaks.append(peak.before + peak.bytes)
        print(f", peak memory {peaks[-1] / MIB:,.0f} MiB")
    return set(replies) <= {"right", "503"} and peaks[1] < 1.25 * peaks[0]


def throughput(service: Service, model: dict, smoke: bool) -> bool:
    body = orjson.dumps(applicant())
    rounds = [
        (wrk(f"{service.url}/healthz", 2), wrk(f"{service.url}/v1/models/loans/score", 2, body))
        for _ in range(1 if smoke else 5)
    ]
    health, scoring = np.median(rounds, axis=0)
    print(
        f"/healthz {health:,.0f} a second; named scoring of one row of {len(model['encoding'])} "
        f"features {scoring:,.0f} a second, or {scoring / health:.2f} of it"
    )
    return bool(scoring >= health / 2)


def limits(roomy: Service, model: dict, _smoke: bool) -> bool:
    """Each must be answered, or be refused within two seconds. It needs a service of its own."""
    is_met = True
    with (
        tempfile.TemporaryDirectory() as folder,
        start_service(FIRTH_MEMORY_BYTES=64 * MIB, FIRTH_MODELS_DIR=folder) as service,
        ThreadPoolExecutor(1) as thread,
    ):
        path, arguments = heavy_requests.wide_fit()
        Path(folder, "wide.json").write_bytes(roomy.client.post(path, **arguments).content)
        for make in (*heavy_requests.TABLES, *heavy_requests.SCORES):
            path, arguments = make()
            time.sleep(3)  # for a worker that was killed to be replaced
            with peak_memory(service) as peak:
                heavy = thread.submit(service.client.post, path, **arguments)
                slowest = score_latencies(service, model, heavy.done).max(initial=0)
            status, seconds = heavy.result().status_code, heavy.result().elapsed.total_seconds()
            print(
                f"{make.__name__}: {status} in {seconds:.2f} s, {peak.bytes / MIB:.0f} MiB; "
                f"the slowest score beside it took {slowest:.0f} ms"
            )
            is_met &= bool(slowest < 50) and (status == 200 or (status < 500 and seconds < 2))
    return is_met


def main() -> None:
    checks = {check.__name__: check for check in (isolation, overload, throughput, limits)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--smoke", action="store_true", help="a few seconds, on small tables")
    options = parser.parse_args()
    chosen = {name: checks[name] for name in options.names}

    with tempfile.TemporaryDirectory() as folder, start_service(FIRTH_MODELS_DIR=folder) as service:
        model = orjson.loads(answer(service, "/v1/fit", fit_body(2000, 20)))["model"]
        Path(folder, "loans.json").write_bytes(orjson.dumps(model))
        missed = [name for name, run in chosen.items() if not run(service, model, options.smoke)]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
