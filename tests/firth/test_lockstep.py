"""Tables that are fitted in step get the very answers that they would get alone."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit

from app import firth
from app.firth.likelihood.point import Point
from app.firth.optimize import quasi_newton
from benchmarks.reference import ordinary_sample, sample_of


def draw(random, kind):
    rows, width = int(random.integers(3, 40) ** random.uniform(1, 1.5)), random.integers(4)
    features = random.normal(size=(rows, width))
    if random.random() < 0.3:
        features = np.exp(3 * features)
    trials = random.integers(0, 9, rows) if kind == "grouped" else np.ones(rows, int)
    offset = random.normal(size=rows) * random.choice([1, 500]) if kind == "offset" else None
    events = random.binomial(trials, expit(np.tanh(features).sum(axis=1) - 1.5))
    return sample_of(features, events, trials, offset)


def analysing(sample):
    try:
        fit = yield from firth.fitting(sample)
    except firth.FirthError as error:
        return [type(error).__name__]
    slopes = range(1, len(sample.x))
    groups = [group for group in (slopes, slopes[1:]) if group]
    found = yield from firth.profiling(fit, 0.95, groups, None, None)
    tests = found.statistics, found.joint_statistics
    return [fit.estimates, fit.covariance, fit.iterations, found.lower, found.upper, *tests]


@pytest.mark.parametrize("kind", ["loans", "grouped", "offset"])
def test_company_changes_no_bit(kind):
    random = np.random.default_rng(len(kind))
    samples = [draw(random, kind) for _ in range(80)]
    together = firth.run_together([analysing(sample) for sample in samples])
    for sample, found in zip(samples, together, strict=True):
        for shared, alone in zip(found, firth.run(analysing(sample)), strict=True):
            assert_array_equal(shared, alone)


def test_tables_of_about_one_size_share_their_passes_and_steps(monkeypatch):
    calls = Counter()

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: calls.update([name]) or original(*a))

    count(Point, "_first_sweep")
    count(quasi_newton, "_plan_steps")
    firth.run_together([analysing(ordinary_sample(seed, 200 + seed, 3)) for seed in range(20)])
    assert calls["_first_sweep"] < 2 * 20  # each table's last pass, and those of the stack
    assert calls["_plan_steps"] < 20
