"""Install the peers, time everyone side by side, check that the answers agree and print ratios."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import start_service
from benchmarks.peers import contest, results, sparse
from benchmarks.peers.cases import AGREEMENT, as_body, as_matrix, standard_cases
from benchmarks.peers.install import install_python_peer, install_r_peers
from benchmarks.synthetic import Synthetic, ordinary

SEGMENT_ROWS, SEGMENT_COEFFICIENTS = 200, 5


def time_segments(count: int, seed: int, port: int, python: Path) -> None:
    """Our whole HTTP call, against a loop over the library that has no HTTP to pay for."""
    parts = [ordinary(SEGMENT_ROWS, SEGMENT_COEFFICIENTS, seed + index) for index in range(count)]
    columns = {name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns}
    columns["segment"] = np.repeat(np.arange(count), SEGMENT_ROWS)
    body = as_body(Synthetic(columns, parts[0].features, parts[0].outcome), segment_by="segment")
    ours, reply = contest.time_post(port, body, "/v1/fit/segments")
    stack = np.array([as_matrix(part) for part in parts])
    runs = [
        contest.run_firthmodels(python, threads, ["profile", "separation"], [stack])[0]
        for threads in contest.THREAD_SETTINGS
    ]
    last = reply["segments"][-1]["result"]["coefficients"]
    for ours_last, theirs in zip(last, runs[0]["estimates"], strict=True):
        assert abs(ours_last["estimate"] - theirs) < AGREEMENT * ours_last["std_error"]
    profile, separation = (min(run[job] for run in runs) for job in ("profile", "separation"))
    print(
        f"\n{count:,} segments of {SEGMENT_ROWS} x {SEGMENT_COEFFICIENTS}: {ours:.2f} s. A loop "
        f"over firthmodels takes {(profile + separation) / ours:.1f} times as long, or "
        f"{profile / ours:.1f} without its separation check."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most-rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--lending-club", type=Path, help="modeldata's lending_club table, as CSV")
    parser.add_argument("--requests", type=Path, help="a folder of JSON fit requests to time too")
    parser.add_argument("--only-sparse", action="store_true", help="stop after the sparse tables")
    parser.add_argument("--no-r", action="store_true", help="leave the R packages out")
    parser.add_argument("--plot", type=Path, help="a PNG file to write")
    options = parser.parse_args()
    python, scripts = (
        install_python_peer(),
        {} if options.no_r or options.only_sparse else install_r_peers(),
    )
    cases = standard_cases(options.most_rows, options.seed, options.lending_club)
    threadpool_limits(1)

    with ExitStack() as running:
        port = running.enter_context(start_service()).client.base_url.port
        baselines = [
            running.enter_context(contest.start_baseline(python, threads))
            for threads in contest.THREAD_SETTINGS
        ]
        sparse.time_requests(
            sparse.sparse_requests(options.seed, options.requests), port, baselines
        )
        if options.only_sparse:
            return 0
        for case in cases:
            print(f"Timing {case.name}", file=sys.stderr)
            fits = contest.time_ours(case)
            contest.time_firthmodels(case, fits, python)
            contest.time_r(case, fits[0], scripts)
            contest.time_http(case, port, baselines)
        results.print_tables(cases)
        time_segments(1000, options.seed, port, python)
    if options.plot:
        results.plot(cases, options.plot)
    for case in cases:
        print(
            f"\n{case.name}:",
            "\n  ".join(["", *case.differences]) or "all the answers agree.",
            end="",
        )
    print()
    return any(case.differences and not case.has_several_maxima for case in cases)


if __name__ == "__main__":
    sys.exit(main())
