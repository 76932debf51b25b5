"""Check maxima, limits, tests and signs against a slow, independent search, on fresh tables.

    python -m benchmarks.answers [--tables 100] [--seed 70000]

The tables come from `sparse_tables`. On each, the limits and the test of two coefficients are
checked, one of them the coefficient with the most lopsided limits.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from app import firth
from benchmarks.reference import SlowSearch, diverging_by_linear_programming
from benchmarks.sparse_tables import mistyped_level_sample, sparse_sample

# The kind, the fewest and the most rows, and the share of the tables. Large ones are slow to check.
KINDS = [
    (sparse_sample, 12, 149, 1.0),
    (sparse_sample, 150, 2000, 1.0),
    (sparse_sample, 2000, 20_000, 0.2),
    (mistyped_level_sample, 150, 2000, 1.0),
]
DROP = chi2.ppf(0.95, 1) / 2
# In standard errors, for a limit; and in the root of the statistic, for a test.
TOLERANCE = 0.05
# Whatever else is counted is a fault, or an answer that the slow search could not reach.
CHECKS = {"tables", "several maxima", "separated", "limits", "tests"}


@np.errstate(all="ignore")
def examine(sample: firth.Sample, chosen: int) -> Counter:
    """Count the checks and the faults. `chosen` picks one of the two coefficients to check."""
    try:
        found = firth.profile_inference(firth.fit(sample), 0.95, [])
    except firth.FirthError:
        return Counter({"tables": 1, "no fit": 1})
    fit, search = found.fit, SlowSearch(sample)
    top = fit.penalized_log_likelihood
    tally = Counter({"tables": 1, "several maxima": len(search.maxima) > 1})
    if search.maxima[0][0] > top + 1e-5:
        return tally + Counter({"lower maximum": 1})
    signs = diverging_by_linear_programming(sample)
    tally["separated"] = bool(signs)
    tally["wrong signs"] = firth.find_separation(fit).diverging != signs

    lopsided = np.abs(found.lower + found.upper - 2 * fit.estimates) / fit.std_errors
    for index in {int(lopsided.argmax()), chosen % len(lopsided)}:
        margin = TOLERANCE * fit.std_errors[index]
        inside = [beta[index] for value, beta in search.maxima if value > top - DROP]
        for limit, side in ((found.lower[index], -1), (found.upper[index], 1)):
            beyond = limit + side * margin
            tally["limits"] += 1
            if np.isnan(limit):
                tally["limits missing"] += 1
            elif search.profile(index, beyond) > top - DROP or any(side * (inside - beyond) > 0):
                tally["limits too short"] += 1
            elif search.profile(index, limit) < top - DROP - TOLERANCE:
                tally["limits not confirmed"] += 1
        slow = np.sqrt(2 * max(top - search.profile(index, 0.0), 0.0))
        tally["tests"] += 1
        tally["tests too strong"] += not np.sqrt(found.statistics[index]) < slow + TOLERANCE
        tally["tests not confirmed"] += np.sqrt(found.statistics[index]) < slow - TOLERANCE
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="of each of the smaller sizes")
    parser.add_argument("--seed", type=int, default=70_000)
    options = parser.parse_args()
    threadpool_limits(1)
    with ProcessPoolExecutor() as pool:
        for draw, fewest, most, share in KINDS:
            seeds = range(options.seed, options.seed + round(share * options.tables))
            samples = (draw(seed, fewest, most) for seed in seeds)
            tallies = list(pool.map(examine, samples, seeds))
            total = sum(tallies, Counter())
            counts = ", ".join(f"{count} {name}" for name, count in total.items())
            print(f"{draw.__name__}, {fewest:,} to {most:,} rows: {counts}")
            for seed, tally in zip(seeds, tallies, strict=True):
                if faults := sorted(set(+tally) - CHECKS):
                    print(f"  seed {seed}: {', '.join(faults)}", flush=True)


if __name__ == "__main__":
    main()
