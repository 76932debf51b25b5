"""Times each contestant on a case, and checks that its answers are ours."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import orjson
import psutil

from app import firth
from benchmarks.harness import JSON, ROOT, environment, free_port, wait_until
from benchmarks.peers.cases import LIBRARY_JOBS, Case, as_body, as_matrix
from benchmarks.reference import evaluate
from benchmarks.stopwatch import measure

THREAD_SETTINGS = sorted({1, os.cpu_count() or 1})
# Past this n p², the slower R packages take minutes; logistf's limits, past a tenth of it.
MAX_R_COST = 5e7


def check_estimates(case: Case, who: str, fit: firth.Fit, estimates: list[float]) -> None:
    case.compare(f"{who}, estimates", fit.estimates, estimates, fit.std_errors)
    height = evaluate(fit.sample, np.array(estimates))[0]
    assert not height > fit.penalized_log_likelihood + 1e-6, f"{who} found a higher maximum"


def with_threads(count: int) -> dict[str, str]:
    names = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
    return environment(**dict.fromkeys(names, count))


def as_sample(matrix: np.ndarray) -> firth.Sample:
    ones = np.ones(len(matrix))
    return firth.Sample(
        np.vstack([ones, matrix[:, 1:].T]).copy(), matrix[:, 0].copy(), ones, None, True
    )


def time_ours(case: Case) -> list[firth.Fit]:
    def with_limits(sample: firth.Sample) -> firth.Inference:
        return firth.profile_inference(firth.fit(sample), 0.95, [range(1, len(sample.x))])

    fits = [firth.fit(as_sample(as_matrix(table))) for table in case.tables]
    work = {
        "fit": lambda fit: firth.fit(fit.sample),
        "profile": lambda fit: with_limits(fit.sample),
        "separation": firth.find_separation,
    }
    firth.set_threads(THREAD_SETTINGS[-1])
    for job in set(case.jobs) & set(work):
        case.record("ours", job, [measure(partial(work[job], fit))[0] for fit in fits])
    return fits


def run_firthmodels(python: Path, threads: int, jobs: list[str], matrices: list) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.npy") for index in range(len(matrices))]
        for path, matrix in zip(paths, matrices, strict=True):
            np.save(path, matrix)
        command = [python, "-m", "benchmarks.peers.baseline", ",".join(jobs), *paths]
        return json.loads(subprocess.check_output(command, cwd=ROOT, env=with_threads(threads)))


def time_firthmodels(case: Case, fits: list[firth.Fit], python: Path) -> None:
    jobs = [job for job in case.jobs if job in LIBRARY_JOBS]
    for threads in THREAD_SETTINGS:
        results = run_firthmodels(python, threads, jobs, list(map(as_matrix, case.tables)))
        for job in jobs:
            case.record("firthmodels", job, [result[job] for result in results])
    for fit, result in zip(fits, results, strict=True):
        check_estimates(case, "firthmodels", fit, result["estimates"])


def time_r(case: Case, fit: firth.Fit, scripts: dict[str, Path]) -> None:
    """On the case's first table."""
    matrix = as_matrix(case.tables[0])
    cost = matrix.size * matrix.shape[1]
    runs = [(name, "fit") for name in scripts if name == "fastglm" or cost < MAX_R_COST]
    if "logistf" in scripts and cost < MAX_R_COST / 10:
        runs.append(("logistf", "profile"))
    with tempfile.NamedTemporaryFile() as file:
        matrix.tofile(file.name)
        for name, job in runs:
            script = Path(__file__).with_name("peers.R")
            command = [scripts[name], script, name, job, file.name, *map(str, matrix.shape)]
            for threads in THREAD_SETTINGS:
                output = subprocess.check_output(command, env=with_threads(threads))
                seconds, *estimates = map(float, output.split())
                case.record(name, job, [seconds])
            check_estimates(case, name, fit, estimates)


def time_post(port: int, body: bytes, path: str = "/v1/fit") -> tuple[float, dict]:
    """From the first byte sent to the last received, on a connection that is kept open."""
    link = HTTPConnection("127.0.0.1", port)

    def post() -> bytes:
        link.request("POST", path, body, JSON)
        response = link.getresponse()
        content = response.read()
        assert response.status == 200, content
        return content

    seconds, content = measure(post)
    link.close()
    return seconds, orjson.loads(content)


@contextmanager
def start_baseline(python: Path, threads: int) -> Iterator[int]:
    port = free_port()
    command = [python, "-m", "uvicorn", "benchmarks.peers.baseline:app", "--port", str(port)]
    with subprocess.Popen(
        [*command, "--log-level", "error"], cwd=ROOT, env=with_threads(threads)
    ) as server:
        try:
            wait_until(psutil.Process(server.pid).net_connections, 300)
            yield port
        finally:
            server.terminate()


def time_http(case: Case, our_port: int, baseline_ports: list[int]) -> None:
    for job, inference in (("http", "profile"), ("http wald", "wald")):
        if job not in case.jobs:
            continue
        bodies = [as_body(table, inference=inference) for table in case.tables]
        seconds, ours = zip(*(time_post(our_port, body) for body in bodies), strict=True)
        case.record("ours", job, seconds)
        for port in baseline_ports:
            seconds, theirs = zip(*(time_post(port, body) for body in bodies), strict=True)
            case.record("firthmodels", job, seconds)
        for our, their in zip(ours, theirs, strict=True):
            _compare_replies(case, our, their, inference == "profile")


def _compare_replies(case: Case, ours: dict, theirs: dict, with_limits: bool) -> None:
    """Wald limits are left out: firthmodels takes its standard errors from another matrix."""
    entries = ours["coefficients"][1:] + ours["coefficients"][:1]
    errors = np.array([entry["std_error"] for entry in entries])
    fields = [("estimate", "estimates"), ("ci_lower", "lower"), ("ci_upper", "upper")]
    for our, their in fields if with_limits else fields[:1]:
        case.compare(
            f"firthmodels over HTTP, {their}",
            np.array([entry[our] for entry in entries]),
            theirs[their],
            errors,
        )
    if theirs["separated"] != (ours["separation"]["status"] != "none"):
        case.differences.append("firthmodels over HTTP, separation")
