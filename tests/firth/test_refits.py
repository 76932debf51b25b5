from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app import firth
from benchmarks.reference import sample_of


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


def test_a_part_that_lacks_a_column_is_left_alone():
    sample = draw(3, 5)
    sample.x[3] = np.arange(300) >= 60
    parts = [without(sample, slice(count)) for count in (60, 10)]
    parts.append(without(sample, np.arange(300) % 4 > 0))
    found = firth.Refitter.of(sample, 3).log_odds(parts)
    assert [log_odds is None for log_odds in found] == [True, False, False]
    assert_allclose(found[2], firth.fit(parts[2]).log_odds, atol=3e-5)


def test_a_table_whose_rows_move_together_is_left_to_the_whole_search():
    assert firth.Refitter.of(draw(6, rows=90), 5) is None
    few_events = draw(7, 5)
    few_events.events[3:] = 0
    assert firth.Refitter.of(few_events, 5) is None


@pytest.mark.parametrize("copies", [1, 3])
def test_each_part_reaches_its_own_highest_maximum(copies):
    """A mistyped amount is fitted or not, as the other rows of a part favour its sign or not."""
    random = np.random.default_rng(copies)
    features = random.normal(size=(400, 2))
    events = random.random(400) < expit(features[:, 0] * 0.45 - 1)
    features[:copies, 0], events[:copies] = -1e3, False
    sample = sample_of(features, events)
    parts = [without(sample, random.random(400) < 0.6) for _ in range(12)]
    found = firth.Refitter.of(sample, 12).log_odds(parts)
    for part, log_odds in zip(parts, found, strict=True):
        assert_allclose(log_odds[copies:], firth.fit(part).log_odds[copies:], atol=1e-4)
    assert {log_odds[0] < -50 for log_odds in found} == {True, False}


def test_a_part_with_another_design_is_left_alone():
    sample = draw(4)
    assert firth.Refitter.of(sample, 1).log_odds([replace(sample, x=sample.x[:2])]) == [None]


def test_a_large_table_is_not_held_many_times_over():
    assert firth.Refitter.of(draw(5, rows=20_000), 100) is None
