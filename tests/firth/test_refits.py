from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app import firth


def draw(seed, most_trials=1, rows=300, nearly_twins=False):
    random = np.random.default_rng(seed)
    x = np.vstack([np.ones(rows), random.normal(size=(3, rows))])
    offset, trials = random.normal(0, 0.3, rows), random.integers(0, most_trials + 1, rows)
    events = random.binomial(trials, expit(x[1] / 2 + offset - 0.5))
    x[2] = 100 * x[1] + x[2] if nearly_twins else 1e9 + 1e4 * x[2]
    return firth.Sample(x, events * 1.0, trials * 1.0, offset, True)


def without(sample, rows):
    kept = np.ones(len(sample.trials))
    kept[rows] = 0
    return replace(sample, events=sample.events * kept, trials=sample.trials * kept)


@pytest.mark.parametrize("sample", [draw(0), draw(1, 20), draw(2, 3, nearly_twins=True)])
def test_each_part_gets_the_log_odds_of_its_own_fit(sample):
    parts = [without(sample, slice(fold, None, 4)) for fold in range(4)]
    parts.append(
        replace(sample, events=sample.events / 2, trials=sample.trials - sample.events / 2)
    )
    for part, log_odds in zip(parts, firth.Refitter.of(sample, 5).log_odds(parts), strict=True):
        assert_allclose(log_odds, firth.fit(part).log_odds, atol=3e-5)


def test_a_part_whose_maximum_is_not_proven_is_left_to_the_search():
    sample = draw(3, 5)
    sample.x[3] = np.arange(300) < 60
    few = np.flatnonzero((sample.trials == 2) & (sample.events == 1))[0]
    thin = without(sample, [row for row in range(60) if row != few])
    lacking, sound = without(sample, slice(60)), without(sample, slice(10))
    found = firth.Refitter.of(sample, 3).log_odds([thin, lacking, sound])
    assert [log_odds is None for log_odds in found] == [True, True, False]
    assert firth.Refitter.of(thin, 3) is None


def test_a_part_with_another_design_is_left_alone():
    sample = draw(4)
    assert firth.Refitter.of(sample, 1).log_odds([replace(sample, x=sample.x[:2])]) == [None]


def test_a_large_table_is_not_held_many_times_over():
    assert firth.Refitter.of(draw(5, rows=20_000), 100) is None
