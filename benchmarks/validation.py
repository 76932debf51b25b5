"""Times five folds, ten times: our whole HTTP call against the same loop over firthmodels.

python -m benchmarks.validation [--tables 3] [FOLDER ...]

Each folder holds fit requests as JSON, with one trial a row. Files of one name are summed.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, start_service
from benchmarks.peers.cases import as_body, as_matrix
from benchmarks.peers.contest import THREAD_SETTINGS, time_post, with_threads
from benchmarks.peers.install import install_python_peer
from benchmarks.synthetic import Synthetic, ordinary


def read_request(path: Path) -> Synthetic:
    request = json.loads(path.read_text())
    columns = {name: np.array(cells) for name, cells in request["data"].items()}
    return Synthetic(columns, request["features"], request["outcome"])


def time_ours(port: int, tables: list[Synthetic]) -> tuple[float, float]:
    """The total seconds and the mean AUC. The call also fits the whole table."""
    runs = [time_post(port, as_body(table, validation={}, inference="wald")) for table in tables]
    areas = [reply["validation"]["auc"] for _, reply in runs]
    return sum(seconds for seconds, _ in runs), float(np.mean(areas))


def time_peer(python: Path, threads: int, tables: list[Synthetic]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.npy") for index in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            np.save(path, as_matrix(table))
        command = [python, "-m", "benchmarks.validation_peer", *paths]
        output = subprocess.check_output(command, cwd=ROOT, env=with_threads(threads))
    seconds, areas = np.transpose(json.loads(output))
    return float(seconds.sum()), float(areas.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--tables", type=int, default=3, help="synthetic tables of 1,000 x 20")
    parser.add_argument("--peer", type=Path, help="a Python that has firthmodels already")
    options = parser.parse_args()
    python = options.peer or install_python_peer()
    kinds = defaultdict(list)
    kinds["1,000 x 20"] = [ordinary(1000, 20, seed) for seed in range(options.tables)]
    for folder in options.folders:
        for path in sorted(folder.glob("*.json")):
            kinds[path.stem].append(read_request(path))

    print("| Table | Ours, ms | firthmodels, ms | Times faster | Our AUC | Its AUC |")
    print("|---|--:|--:|--:|--:|--:|")
    with start_service() as service:
        for name, tables in kinds.items():
            ours, our_auc = time_ours(service.client.base_url.port, tables)
            theirs, their_auc = min(time_peer(python, count, tables) for count in THREAD_SETTINGS)
            each = 1000 / len(tables)
            print(
                f"| {name} | {ours * each:,.0f} | {theirs * each:,.0f} | {theirs / ours:.1f} | "
                f"{our_auc:.3f} | {their_auc:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
