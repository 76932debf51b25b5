"""Simulates how often the limits of a score cover the truth, for applicants in thin levels.

python -m benchmarks.score_limits [--samples 300] [--calibration flic|flac|none]

Each table has 1,000 loans, two numbers, a grade and a purpose. Eight of the purposes are rare. The
first loan of each rare purpose is scored.
"""

import argparse
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from benchmarks.in_process import fit, score

ROWS, RARE_PURPOSES, CONFIDENCE = 1000, 8, 0.95
# The default rate of a typical loan, and the loans in each rare purpose.
SCENARIOS = [(0.02, 10), (0.02, 30), (0.02, 80), (0.05, 10), (0.05, 30), (0.15, 5), (0.15, 15)]


def draw(random: np.random.Generator, rate: float, size: int) -> tuple[dict[str, Any], Any]:
    """A table, and the true probability of each loan. The rare purposes come first, in turn."""
    purpose = np.zeros(ROWS, dtype=int)
    purpose[: RARE_PURPOSES * size] = np.tile(np.arange(1, RARE_PURPOSES + 1), size)
    grade, age = random.integers(0, 3, ROWS), random.normal(size=ROWS)
    balance = random.lognormal(0, 0.8, ROWS)
    effects = np.append(0, random.normal(0, 0.7, RARE_PURPOSES))
    log_odds = logit(rate) + effects[purpose] + 0.5 * (grade - 1) - 0.4 * age + 0.2 * (balance - 1)
    truth = expit(log_odds)
    table = {
        "purpose": [f"P{code}" for code in purpose],
        "grade": ["ABC"[code] for code in grade],
        "age": age,
        "balance": balance,
        "bad": random.random(ROWS) < truth,
    }
    return table, truth


def simulate(random: np.random.Generator, rate: float, size: int, method: str) -> Any:
    """For each applicant: whether the limits cover, and the upper limit; then the same for Wald."""
    table, truth = draw(random, rate, size)
    features = ["purpose", "grade", "age", "balance"]
    request = {"data": table, "outcome": {"column": "bad"}, "features": features}
    model = fit(request | {"inference": "wald", "calibration": {"method": method}})["model"]
    applicants = {name: table[name][:RARE_PURPOSES] for name in features}
    scores = score({"model": model, "data": applicants, "confidence_level": CONFIDENCE})

    x = np.array([_column(entry["factors"], applicants) for entry in model["coefficients"]])
    margins = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(np.sum(x * (model["covariance"] @ x), axis=0))
    wald = expit(scores["log_odds"] - margins), expit(scores["log_odds"] + margins)
    truth = truth[:RARE_PURPOSES]
    results = []
    for lower, upper in ((scores["ci_lower"], scores["ci_upper"]), wald):
        results += [(lower <= truth) & (truth <= upper), upper]
    return np.array(results)


def _column(factors: list[dict[str, str]], applicants: dict[str, Any]) -> Any:
    if not factors:
        return np.ones(RARE_PURPOSES)
    cells = np.array(applicants[factors[0]["feature"]])
    return cells == factors[0]["level"] if "level" in factors[0] else cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300, help="tables for each scenario")
    parser.add_argument("--calibration", choices=["flic", "flac", "none"], default="flic")
    arguments = parser.parse_args()
    print(
        "| Default rate | Loans in the level | Covered | Mean upper limit | Wald covers | Wald's |"
    )
    print("|--:|--:|--:|--:|--:|--:|")
    for seed, (rate, size) in enumerate(SCENARIOS):
        random = np.random.default_rng(seed)
        runs = [
            simulate(random, rate, size, arguments.calibration) for _ in range(arguments.samples)
        ]
        means = np.hstack(runs).mean(axis=1)
        print(f"| {rate:.0%} | {size} | " + " | ".join(f"{mean:.1%}" for mean in means) + " |")


if __name__ == "__main__":
    main()
