"""Times the whole HTTP call on small tables with few defaults, which the service exists for."""

from collections import defaultdict
from pathlib import Path

import orjson

from benchmarks.peers.cases import as_body
from benchmarks.peers.contest import time_post
from benchmarks.synthetic import few_defaults

DRAWS = 9


def sparse_requests(seed: int, folder: Path | None) -> dict[str, list[bytes]]:
    """Synthetic requests, and those under `folder`. Files with one name are draws of one kind."""
    requests = defaultdict(list)
    for rows, defaults in [(150, 15), (500, 40), (1000, 50), (3000, 15)]:
        tables = (few_defaults(rows, defaults, seed + draw) for draw in range(DRAWS))
        requests[f"{rows:,} rows, {defaults} defaults"] += map(as_body, tables)
    for path in sorted(folder.rglob("*.json")) if folder else ():
        requests[path.stem].append(orjson.dumps(orjson.loads(path.read_bytes())))
    return requests


def time_requests(requests: dict[str, list[bytes]], port: int, baseline_ports: list[int]) -> None:
    """Times are summed over the draws, so that a slow table counts in full."""
    print(
        "\n| Table | Draws | Our mean, ms | firthmodels, ms | Times faster |\n|---|--:|--:|--:|--:|"
    )
    for name, bodies in requests.items():
        ours, *theirs = (
            1000 * sum(time_post(each, body)[0] for body in bodies) / len(bodies)
            for each in (port, *baseline_ports)
        )
        peer = min(theirs)
        print(
            f"| {name} | {len(bodies)} | {ours:.1f} | {peer:.1f} | {peer / ours:.1f} |", flush=True
        )
