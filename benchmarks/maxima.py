"""How often the fit reaches the highest maximum that a slow, independent search finds.

    python -m benchmarks.maxima [--designs 300] [--seed 50000]

The designs have 12 to 150 rows and an outlying or heavily skewed covariate.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from app import firth
from app.firth.point import Point
from app.firth.tameness import is_tame
from benchmarks.reference import awkward_sample, highest_maximum

SLOW_STARTS = 60


@np.errstate(all="ignore")
def examine(seed: int) -> tuple[float, int, int]:
    """How far short of the slow search the fit fell; its lower maxima; those that look tame."""
    sample = awkward_sample(seed)
    fit = firth.fit(sample)
    rows = fit.problem.rows
    tame = sum(is_tame(rows, Point(rows, other.theta)) for other in fit.others)
    shortfall = highest_maximum(sample, SLOW_STARTS)[0] - fit.penalized_log_likelihood
    return shortfall, len(fit.others), tame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=50_000)
    options = parser.parse_args()
    threadpool_limits(1)
    with ProcessPoolExecutor() as pool:
        found = pool.map(examine, range(options.seed, options.seed + options.designs))
        shortfalls, lower, tame = np.array(list(found)).T
    print(f"Reached the slow search's highest maximum: {sum(shortfalls < 1e-6)} of {len(lower)}")
    print(f"Found a higher one than it did: {sum(shortfalls < -1e-6)}")
    print(f"Designs with several maxima: {sum(lower > 0)}")
    print(f"Lower maxima that pass for tame: {tame.sum():.0f} of {lower.sum():.0f}")


if __name__ == "__main__":
    main()
