from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from app import firth
from benchmarks.reference import (
    awkward_sample,
    evaluate,
    highest_maximum,
    ordinary_sample,
    sample_of,
    sample_with_levels,
)

seeds = st.integers(0, 10**6)
samples = st.one_of(*map(seeds.map, (ordinary_sample, awkward_sample, sample_with_levels)))
quick = settings(max_examples=40, deadline=None, derandomize=True)


def assert_solves_the_score_equation(sample, fit):
    height, score, leverages = evaluate(sample, fit.estimates)
    assert np.linalg.norm(score @ fit.covariance_root) < 1e-6
    assert fit.penalized_log_likelihood == pytest.approx(height, abs=1e-8, rel=1e-12)
    assert_allclose(fit.leverages, leverages, atol=1e-6)
    assert fit.leverages.sum() == pytest.approx(len(sample.x))


def test_five_repaid_loans():
    fit = firth.fit(sample_of([], [1] * 5))
    assert_allclose(fit.estimates, np.log(11), rtol=1e-14)
    assert_allclose(fit.probabilities, 11 / 12, rtol=1e-14)
    assert_allclose(fit.leverages, 1 / 5, rtol=1e-14)


@quick
@given(
    st.lists(
        st.tuples(st.integers(0, 10**9), st.integers(0, 30)).filter(any), min_size=1, max_size=4
    )
)
def test_a_saturated_model_adds_half_an_event_to_each_cell(cells):
    events, others = np.array(cells, dtype=float).T
    fit = firth.fit(sample_of(np.eye(len(cells))[:, 1:], events, events + others))
    assert_allclose(fit.log_odds, np.log((events + 0.5) / (others + 0.5)), atol=1e-6)


@quick
@given(samples)
def test_the_adjusted_score_is_zero(sample):
    assert_solves_the_score_equation(sample, firth.fit(sample))


@pytest.mark.parametrize(
    "sample",
    [ordinary_sample(1, 30_000, 12), ordinary_sample(2, 900, 40), sample_with_levels(3, 2000, 60)],
)
def test_the_adjusted_score_is_zero_on_large_tables(sample):
    assert_solves_the_score_equation(sample, firth.fit(sample))


def test_a_large_completely_separated_table():
    features = np.random.default_rng(0).normal(size=(30_000, 3))
    sample = sample_of(features, features @ [1, 2, -1] > 0.5)
    assert_solves_the_score_equation(sample, firth.fit(sample))


@quick
@given(seeds, st.integers(-100, 100), st.floats(-1e6, 1e6))
def test_units_change_no_probability(seed, exponent, shift):
    sample, scale = ordinary_sample(seed), 10.0**exponent
    features = sample.x[1:].T.copy()
    features[:, 0] = (features[:, 0] + shift) * scale
    plain, changed = firth.fit(sample), firth.fit(sample_of(features, sample.events))
    assert_allclose(changed.probabilities, plain.probabilities, atol=1e-7)
    assert changed.estimates[1] * scale == pytest.approx(plain.estimates[1], abs=1e-7)
    gain = changed.penalized_log_likelihood - plain.penalized_log_likelihood
    assert gain == pytest.approx(np.log(scale), abs=1e-6)


@quick
@given(seeds)
def test_trials_are_repeated_rows_in_any_order(seed):
    sample, random = ordinary_sample(seed, 30), np.random.default_rng(seed)
    trials = random.integers(0, 4, 30)
    events = random.binomial(trials, 0.3)
    rows = np.repeat(np.arange(30), trials)
    outcomes = np.concatenate([np.arange(m) < y for m, y in zip(trials, events, strict=True)])
    order = random.permutation(len(rows))
    grouped = firth.fit(sample_of(sample.x[1:].T, events, trials))
    single = firth.fit(sample_of(sample.x[1:].T[rows[order]], outcomes[order]))
    assert_allclose(grouped.estimates, single.estimates, atol=1e-7)
    assert_allclose(grouped.leverages, np.bincount(rows[order], single.leverages, 30), atol=1e-6)
    assert_allclose(grouped.probabilities, expit(grouped.estimates @ sample.x), atol=1e-12)


@quick
@given(samples)
def test_swapping_the_outcomes_negates_the_estimates(sample):
    fit, swapped = firth.fit(sample), firth.fit(sample_of(sample.x[1:].T, 1 - sample.events))
    assert_allclose(swapped.estimates / fit.std_errors, -fit.estimates / fit.std_errors, atol=1e-6)


def test_an_offset_without_an_intercept():
    base = ordinary_sample(4)
    sample = sample_of(base.x[1:].T, base.events, offset=np.linspace(-3, 1, 80), intercept=False)
    assert_solves_the_score_equation(sample, firth.fit(sample))


@pytest.mark.parametrize("seed", [403, 647, 839, 882, 972, *range(8)])
def test_no_random_start_finds_a_higher_maximum(seed):
    """On the first five, the maximum nearest to zero is not the highest."""
    sample = awkward_sample(seed)
    assert firth.fit(sample).penalized_log_likelihood > highest_maximum(sample, 12)[0] - 1e-6


@pytest.mark.parametrize(("count", "copies"), [(300, 1), (2000, 4), (30_000, 60)])
def test_a_placeholder_does_not_flatten_a_strong_slope(count, copies):
    """Near a slope of zero, these rows hold up a lower maximum. Released, they have no say."""
    random = np.random.default_rng(count)
    features = random.normal(size=(count, 12))
    events = random.random(count) < expit(-2 * features[:, 0] - 1)
    features[:copies, 0], events[:copies] = 999_999_999, False
    without = firth.fit(sample_of(features[copies:], events[copies:]))
    assert_allclose(firth.fit(sample_of(features, events)).estimates, without.estimates, atol=1e-6)


def test_a_saddle_is_left_for_one_of_two_equal_maxima():
    fit = firth.fit(sample_of([-1, 0, 1], [0, 2, 0], [5, 100, 5]))
    assert abs(fit.estimates[1]) > 0.5
    assert fit.maxima == pytest.approx([fit.penalized_log_likelihood] * 2)


@pytest.mark.parametrize(
    ("third", "columns"),
    [
        (lambda a, b: a + b, (1, 2, 3)),
        (lambda a, b: (a + 1e8) + b - 1e8 + 1e8, (0, 1, 2, 3)),
        (lambda a, b: 5 - 2 * b, (0, 2, 3)),
        (lambda a, b: 0 * a + 0.3, (0, 3)),
        (lambda a, b: np.where(a > 0, 0.1 + 0.2, 0.3), (0, 3)),
        (lambda a, b: 0 * a, (3,)),
    ],
)
def test_dependent_columns_are_named(third, columns):
    sample = ordinary_sample(5, width=2)
    with pytest.raises(firth.RankDeficientError) as caught:
        firth.fit(sample_of(np.column_stack([*sample.x[1:], third(*sample.x[1:])]), sample.events))
    assert caught.value.columns == columns


def test_fewer_trials_than_coefficients_are_refused():
    sample = ordinary_sample(6)
    with pytest.raises(firth.TooFewTrialsError):
        firth.fit(sample_of(sample.x[1:].T, sample.events / 80, sample.trials / 80))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(seeds)
def test_absurd_values_give_an_answer_or_a_reason(seed):
    random = np.random.default_rng(seed)
    features = random.choice([0, 1, -1, 3.3, 1e-9, 1e9], (6, 2)) * random.choice(
        [1, 1e-30, 1e100], 2
    )
    trials = random.choice([1, 1, 0.3, 10, 1e14], 6)
    sample = sample_of(
        features, trials * random.choice([0, 0.5, 1], 6), trials, None, seed % 2 == 0
    )
    with suppress(firth.FirthError):
        found = firth.profile_inference(firth.fit(sample), 0.95, [range(len(sample.x))])
        assert np.isfinite(found.fit.estimates).all()
        assert not (found.lower > found.upper).any()


@pytest.mark.parametrize("wild", [1e4, -1e4, 1e8])
@pytest.mark.parametrize("has_event", [False, True])
def test_one_wild_offset(wild, has_event):
    sample = ordinary_sample(1, 200)
    offset = np.zeros(200)
    offset[np.flatnonzero(sample.events == has_event)[0]] = wild
    sample = sample_of(sample.x[1:].T, sample.events, offset=offset)
    assert_solves_the_score_equation(sample, firth.fit(sample))


def test_a_long_table_of_equal_rows_where_single_precision_sums_badly():
    assert_allclose(firth.fit(sample_of([], np.ones(600_000))).estimates, np.log(1_200_001))
