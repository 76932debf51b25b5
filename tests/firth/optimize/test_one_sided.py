"""Maxima that lie far along a move which at most one row resists."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app import firth
from benchmarks.answers import DROP
from benchmarks.reference import SlowSearch, sample_of
from benchmarks.sparse_tables import sparse_sample


def moved(sample, column, by):
    x = sample.x.copy()
    x[column] += by
    return replace(sample, x=x)


# With a coefficient, and a value of it that only a far island of the confidence set reaches.
ISLANDS = {
    "a level whose only event has a wild value": (sparse_sample(950153, 150, 1000), 7, -39.0),
    "no balance on any default": (sparse_sample(1001364, 150, 1000), 5, -0.0006),
    "a slope that holds an outlier": (moved(sparse_sample(1001131, 150, 1000), 3, 500), 3, -0.037),
}


@pytest.mark.parametrize(("sample", "coefficient", "value"), ISLANDS.values(), ids=ISLANDS)
@np.errstate(all="ignore")
def test_a_limit_takes_in_a_far_island(sample, coefficient, value):
    found = firth.profile_inference(firth.fit(sample), 0.95, [])
    height = SlowSearch(sample).profile(coefficient, value)
    assert height > found.fit.penalized_log_likelihood - DROP
    assert found.lower[coefficient] < value


def grades_with_a_typing_error(seed):
    """The best of four grades has no defaults, and one of its amounts has extra digits."""
    random = np.random.default_rng(seed)
    grade, latent = random.choice(4, 400, p=[0.1, 0.5, 0.2, 0.2]), random.normal(size=(400, 2))
    events = (random.random(400) < expit(latent @ [0.8, -0.4] - 2.5)) & (grade > 0)
    amounts = np.round(5000 * np.exp(latent / 2))
    amounts[np.argmax(grade == 0), 0] *= 100
    return amounts, grade[:, None] == np.arange(4), events


@pytest.mark.parametrize("seed", range(12))
def test_the_reference_level_changes_no_maximum_and_no_limit_of_a_slope(seed):
    amounts, grades, events = grades_with_a_typing_error(seed)
    best, commonest = (
        firth.profile_inference(firth.fit(sample_of(np.hstack([amounts, kept]), events)), 0.95, [])
        for kept in (np.delete(grades, reference, axis=1) for reference in (0, 1))
    )
    assert_allclose(best.fit.log_odds, commonest.fit.log_odds, atol=1e-5)
    for ours, theirs in ((best.lower, commonest.lower), (best.upper, commonest.upper)):
        assert_allclose((ours - theirs)[1:3] / best.std_errors[1:3], 0, atol=1e-2)
