import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from app.design.inputs.outcome import Counts
from app.service.validation.splits import Splitter

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def groups(seed, most_trials, weights=1.0):
    random = np.random.default_rng(seed)
    trials = random.integers(0, most_trials + 1, 200)
    return Counts(random.binomial(trials, 0.3) * weights, trials * weights, None)


def held_out(splitter, repeat=0):
    """An array by fold, outcome and row."""
    return np.array(list(splitter.split(0, repeat)))


@quick
@given(st.integers(0, 999), st.sampled_from([1, 3, 1000]), st.integers(2, 7))
def test_every_trial_is_held_out_once_and_each_outcome_is_dealt_evenly(seed, most_trials, folds):
    splitter = Splitter(groups(seed, most_trials), None, None, folds)
    split = held_out(splitter)
    assert np.array_equal(split.sum(axis=0), splitter.whole)
    assert np.array_equal(split, np.abs(split).round())
    assert np.ptp(split.sum(axis=2), axis=0).max() <= 1
    assert not np.array_equal(split, held_out(splitter, repeat=1))


@pytest.mark.parametrize(("most_trials", "weight"), [(3, 0.37), (10**12, 1.0)])
def test_fractions_and_huge_groups_lose_nothing(most_trials, weight):
    splitter = Splitter(groups(0, most_trials, weight), None, None, 5)
    split = held_out(splitter)
    assert_allclose(split.sum(axis=0), splitter.whole)
    assert (split <= np.array(splitter.whole)).all()
    assert_allclose(split.sum(axis=(1, 2)), split.sum() / 5, rtol=0.1)


def test_the_trials_of_a_group_scatter_like_single_loans():
    counts = Counts(np.full(400, 10.0), np.full(400, 30.0), None)
    first_fold = held_out(Splitter(counts, None, None, 5))[0, 0]
    assert first_fold.var() == pytest.approx(10 * 0.2 * 0.8, rel=0.2)


def test_a_sampled_trial_moves_with_its_whole_weight():
    weights = np.random.default_rng(0).uniform(1, 20, 200)
    split = held_out(Splitter(groups(0, 1, weights), weights, None, 5))
    assert np.count_nonzero(split, axis=0).max() == 1


@quick
@given(st.integers(0, 999))
def test_a_cluster_stays_whole_and_every_fold_gets_an_event(seed):
    clusters, events = np.arange(200) % 23, np.zeros(200)
    events[np.random.default_rng(seed).choice(23, 5, replace=False)] = 1
    split = held_out(Splitter(Counts(events, np.ones(200), None), None, clusters, 5), seed)
    sizes = np.array([np.bincount(clusters, fold.sum(axis=0)) for fold in split])
    assert np.array_equal(sizes.max(axis=0), np.bincount(clusters))
    assert split[:, 0].sum(axis=1).tolist() == [1] * 5
