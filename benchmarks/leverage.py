"""Counts how often `high_leverage` is given for a correct table, and for a mistyped amount.

python -m benchmarks.leverage [--samples 200]
"""

import argparse
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.in_process import fit

FACTORS = (10, 100, 1000)
# An error matters if it moves the slope by this many of the clean table's standard errors.
HARMFUL_SHIFT = 0.5


def loans(random: np.random.Generator, rows: int, skew: float) -> dict[str, Any]:
    """A raw lognormal balance whose effect on the log-odds is linear, so the model is correct."""
    balance, score = random.lognormal(8, skew, rows).round(), random.normal(size=rows)
    effect = random.choice([-0.3, 0, 0.3]) * (balance - balance.mean()) / balance.std()
    is_bad = random.random(rows) < expit(-2.6 + score / 2 + effect)
    return {"balance": balance, "score": score, "y": is_bad}


def slope_and_rows(data: dict[str, Any]) -> tuple[dict[str, Any], list[int]]:
    """The balance's coefficient, and the rows that the warning names."""
    request = {"outcome": {"column": "y"}, "features": ["balance", "score"], "inference": "wald"}
    result = fit({"data": data, **request})
    rows = [row for w in result["warnings"] if w["code"] == "high_leverage" for row in w["rows"]]
    return result["coefficients"][1], rows


def rates(rows: int, skew: float, samples: int) -> list[float]:
    """For correct tables, and then for harmful errors of each size in the first row."""
    found: dict[int, list[bool]] = {factor: [] for factor in (1, *FACTORS)}
    for seed in range(samples):
        data = loans(np.random.default_rng(seed), rows, skew)
        clean, named = slope_and_rows(data)
        found[1].append(bool(named))
        for factor in FACTORS:
            mistyped = np.r_[data["balance"][0] * factor, data["balance"][1:]]
            slope, named = slope_and_rows({**data, "balance": mistyped})
            if abs(slope["estimate"] - clean["estimate"]) > HARMFUL_SHIFT * clean["std_error"]:
                found[factor].append(0 in named)
    return [np.mean(flags) if flags else np.nan for flags in found.values()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    samples = parser.parse_args().samples
    print("| Rows | SD of log balance | Correct |", *(f"Error x {f} |" for f in FACTORS))
    print("|--:" * (3 + len(FACTORS)) + "|")
    for rows in (200, 2000):
        for skew in (0.5, 1.0, 1.5):
            print(
                f"| {rows:,} | {skew} |", *(f"{rate:.0%} |" for rate in rates(rows, skew, samples))
            )
