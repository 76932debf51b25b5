"""Tables on which one part of the search is needed, checked by a slow, independent search."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app import firth
from benchmarks.answers import CHECKS, DROP, examine
from benchmarks.reference import SlowSearch, awkward_sample, sample_of
from benchmarks.sparse_tables import sparse_sample


def small(seed):
    return sparse_sample(seed, 12, 149)


def medium(seed):
    return sparse_sample(seed, 150, 2000)


MAXIMA = {
    "rows that share a placeholder": medium(105),
    "several outliers in one column": medium(206),
    "outliers of several sizes in one column": medium(50034),
    "a row that holds up a direction with others": medium(42),
    "a mode that shows only when stretched": small(106),
    "a row that is not the likeliest suspect": medium(41),
    "a maximum beside another maximum": small(99),
    "few rows": small(2062),
    "a row with little leverage of its own": sparse_sample(1357, 150, 1000),
}
# With the coefficient whose limits and test show it.
BRANCHES = {
    "few rows": (awkward_sample(10), 2),
    "few events": (medium(299), 6),
    "a limit that bisection cannot reach": (awkward_sample(743), 0),
    "a branch through a lower maximum": (medium(127), 2),
    "a branch beside another branch": (awkward_sample(141), 4),
    "an island": (small(35), 1),
    "a branch that leads to an island": (medium(65), 1),
    "a flat profile": (awkward_sample(34), 1),
    "a test far from a placeholder's maximum": (small(83), 0),
    "a test that releases an outlier": (medium(64), 0),
    "an outlier that looks different at a test": (medium(234), 0),
}


@pytest.mark.parametrize("sample", MAXIMA.values(), ids=MAXIMA)
def test_the_fit_reaches_the_highest_maximum(sample):
    with np.errstate(all="ignore"):
        highest = SlowSearch(sample).maxima[0][0]
    assert firth.fit(sample).penalized_log_likelihood > highest - 1e-5


@pytest.mark.parametrize(("sample", "coefficient"), BRANCHES.values(), ids=BRANCHES)
def test_limits_and_tests_are_on_the_highest_branch(sample, coefficient):
    tally = examine(sample, coefficient)
    assert tally["limits"]
    assert set(+tally) <= {*CHECKS, "limits not confirmed", "tests not confirmed"}


@pytest.mark.parametrize("seed", range(12))
def test_zero_is_outside_an_interval_in_one_piece_just_when_the_test_rejects(seed):
    found = firth.profile_inference(firth.fit(small(seed)), 0.95, [])
    is_whole = ~np.isin(np.arange(len(found.lower)), found.disconnected)
    excludes_zero = found.lower * found.upper > 0
    assert (excludes_zero == (found.p_values < 0.05))[is_whole].all()


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_a_wide_separated_table_changes_no_estimate(seed):
    random = np.random.default_rng(seed)
    features = np.exp(random.normal(size=(30, 12)))
    sample = sample_of(features, random.random(30) < 0.3)
    order = random.permutation(30)
    shuffled = replace(sample, x=sample.x[:, order], events=sample.events[order])
    fit, other = firth.fit(sample), firth.fit(shuffled)
    assert_allclose(other.estimates / fit.std_errors, fit.estimates / fit.std_errors, atol=1e-5)
    assert_allclose(other.leverages, fit.leverages[order], atol=1e-5)


@np.errstate(all="ignore")
def test_a_gap_is_found_towards_a_maximum_that_is_not_the_second_highest():
    sample = medium(212)
    found, search = firth.profile_inference(firth.fit(sample), 0.95, []), SlowSearch(sample)
    cutoff = found.fit.penalized_log_likelihood - DROP
    between = np.linspace(found.lower[5], found.upper[5], 7)[1:-1]
    assert min(search.profile(5, value) for value in between) < cutoff
    assert 5 in found.disconnected


def test_the_row_that_causes_a_second_maximum_is_named():
    random = np.random.default_rng(0)
    features = random.normal(size=200)
    events = random.random(200) < 1 / (1 + np.exp(1 + features))
    features[17], events[17] = 1e4, False
    assert firth.fit(sample_of(features, events)).unstable_rows.tolist() == [17]
