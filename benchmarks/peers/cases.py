"""The tables that are timed, and the jobs that are timed on each."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from benchmarks.synthetic import Synthetic, heavy_tails, ordinary

# In standard errors. The peers' default tolerances are far looser than ours.
AGREEMENT = 0.02
LIBRARY_JOBS = ("fit", "profile", "separation")
LENDING_CLUB_FEATURES = [
    *("term", "int_rate", "addr_state", "verification_status", "annual_inc", "emp_length"),
    *("inq_last_6mths", "revol_util", "open_il_12m", "funded_amnt"),
]


@dataclass
class Case:
    """One row of the results. Small sizes have several tables, since their cost varies."""

    name: str
    tables: list[Synthetic]
    jobs: tuple[str, ...] = (*LIBRARY_JOBS, "http")
    has_several_maxima: bool = False
    """If so, a peer may stop at a lower one, and its answers need not be ours."""
    differences: list[str] = field(default_factory=list)
    seconds: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    """By (who, job), for each table, at the best thread setting."""

    def record(self, who: str, job: str, seconds: list[float]) -> None:
        self.seconds[who, job] = list(np.minimum(self.seconds.get((who, job), np.inf), seconds))

    def compare(self, label: str, ours: np.ndarray, theirs: object, errors: np.ndarray) -> None:
        gap = np.max(np.abs(np.array(theirs, dtype=float) - ours) / errors)
        if not gap < AGREEMENT:
            self.differences.append(
                f"{label}: " + ("none given" if np.isnan(gap) else f"{gap:.2g} standard errors off")
            )

    def ratios(self, who: str, job: str) -> np.ndarray:
        """How many times faster we are, on each table that the peer ran."""
        theirs = self.seconds[who, job]
        return np.divide(theirs, self.seconds["ours", job][: len(theirs)])


def standard_cases(most_rows: int, seed: int, lending_club: Path | None) -> list[Case]:
    def case(rows: int, coefficients: int, count: int, *jobs: str) -> Case:
        tables = [ordinary(rows, coefficients, seed + index) for index in range(count)]
        return Case(f"{rows:,} x {coefficients}", tables, jobs or Case.jobs)

    sizes = [
        (100, 5, 11),
        (1000, 10, 5),
        (1000, 50, 3),
        (10_000, 20, 3),
        (100_000, 20, 1, *Case.jobs, "http wald"),
        (1_000_000, 20, 1, "fit"),
    ]
    cases = [case(*size) for size in sizes if size[0] <= most_rows]
    skewed = [heavy_tails(1000, 10, seed + index) for index in range(5)]
    cases.append(Case("1,000 x 10, heavy tails", skewed, has_several_maxima=True))
    if lending_club:
        frame = pl.read_csv(lending_club, infer_schema_length=None)
        columns = {
            name: np.array(frame[name].to_list()) for name in [*LENDING_CLUB_FEATURES, "Class"]
        }
        table = Synthetic(columns, LENDING_CLUB_FEATURES, {"column": "Class", "event": "bad"})
        cases.append(Case("Lending Club", [table], ("fit", "separation", "http")))
    return cases


def as_matrix(table: Synthetic) -> np.ndarray:
    """The outcome and then the features, with each level but the commonest as a 0/1 column."""
    columns = [table.columns[table.outcome["column"]] == table.outcome.get("event", 1)]
    for name in table.features:
        values = table.columns[name]
        if values.dtype.kind == "U":
            levels, counts = np.unique(values, return_counts=True)
            values = values[:, None] == np.delete(levels, counts.argmax())
        columns.append(values)
    return np.column_stack(columns).astype(float)


def as_body(table: Synthetic, **fields: str) -> bytes:
    return orjson.dumps({"data": table.json_columns(), **table.fields, **fields})
