"""Maxima that lie far along a move which at most one row resists."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app import firth
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import prepare
from app.firth.optimize.fisher_scoring import fisher_scoring
from benchmarks.answers import DROP
from benchmarks.reference import SlowSearch, evaluate, sample_of
from benchmarks.sparse_tables import mistyped_level_sample, sparse_sample


def moved(sample, column, by):
    x = sample.x.copy()
    x[column] += by
    return replace(sample, x=x)


def only_event_far_out():
    random = np.random.default_rng(0)
    features, is_in_level = random.normal(size=(500, 2)), np.arange(500) < 30
    events = (random.random(500) < expit(features[:, 0] - 2.5)) & ~is_in_level
    features[0, 0], events[0] = 25, True
    return sample_of(np.column_stack([features, is_in_level]), events)


# With a coefficient, and a value of it that only a far island of the confidence set reaches.
ISLANDS = {
    "a level whose only event has a mild outlier": (only_event_far_out(), 3, -20.0),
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


def loans(seed, rows=400):
    """Two amounts, and four cells of which the first has no defaults and the first three loans."""
    random = np.random.default_rng(seed)
    cell, latent = random.choice(4, rows, p=[0.1, 0.5, 0.2, 0.2]), random.normal(size=(rows, 2))
    cell[:3] = 0
    events = (random.random(rows) < expit(latent @ [0.8, -0.4] - 2.5)) & (cell > 0)
    return np.round(5000 * np.exp(latent / 2)), cell, events


def assert_same_fit(plain, other, slopes):
    """The designs have one span. The coefficients at `slopes` are the same in both."""
    plain, other = (firth.profile_inference(firth.fit(each), 0.95, []) for each in (plain, other))
    assert_allclose(other.fit.log_odds, plain.fit.log_odds, atol=1e-4)
    for limits in (other.lower - plain.lower, other.upper - plain.upper):
        assert_allclose((limits / plain.std_errors)[slopes], 0, atol=1e-2)


CODINGS = {
    "the reference": lambda cell: [cell == 1, cell == 2, cell == 3, cell >= 0],
    "a cell of an interaction": lambda cell: [cell % 2, cell // 2, cell == 3, cell >= 0],
    "with no intercept": lambda cell: [cell < 2, cell >= 2, cell == 1, cell == 3],
}


@pytest.mark.parametrize("coding", CODINGS.values(), ids=CODINGS)
@pytest.mark.parametrize("seed", range(5))
def test_a_level_needs_no_coefficient_of_its_own_to_hold_a_typing_error(seed, coding):
    amounts, cell, events = loans(seed)
    amounts[0, 0] *= 100
    plain, other = (
        sample_of(np.column_stack([amounts, *levels]), events, intercept=False)
        for levels in ([cell == level for level in range(4)], coding(cell))
    )
    assert_same_fit(plain, other, slice(2))


@pytest.mark.parametrize("seed", range(5))
def test_a_typing_error_counts_even_if_only_another_amount_shows_it(seed):
    amounts, cell, events = loans(seed)
    price, deposit = amounts[:, 1], np.round(amounts[:, 0] / 200)
    deposit[0] = 2 * price[0]
    plain, other = (
        sample_of(np.column_stack([second, price, cell == 1, cell == 2, cell == 3]), events)
        for second in (deposit, price + deposit)
    )
    assert_same_fit(plain, other, slice(1, 2))


@np.errstate(all="ignore")
def test_two_typing_errors_in_nearly_proportional_amounts_can_move_together():
    amounts, cell, events = loans(14)
    price, lent = amounts[:, 1], amounts[:, 1] + np.round(amounts[:, 0] / 200)
    lent[0], price[4] = 10 * lent[0], 100 * price[4]
    sample = sample_of(np.column_stack([lent, price, cell == 1, cell == 2, cell == 3]), events)
    assert firth.fit(sample).penalized_log_likelihood > SlowSearch(sample).maxima[0][0] - 1e-5


@pytest.mark.parametrize("seed", range(5))
@np.errstate(all="ignore")
def test_a_level_can_hold_placeholders_of_both_outcomes(seed):
    amounts, cell, events = loans(seed)
    amounts[:3, 0], events[0] = 499_999, True
    sample = sample_of(np.column_stack([amounts, cell == 0, cell == 2, cell == 3]), events)
    # The other cells set the slopes, and the first cell's coefficient brings the three back to ½.
    others = sample_of(np.delete(sample.x, [0, 3], axis=0).T[cell > 0], events[cell > 0])
    witness = np.insert(SlowSearch(others).maxima[0][1], 3, 0.0)
    witness[3] = -(witness @ sample.x[:, :3]).mean()
    as_reference = sample_of(np.column_stack([amounts, cell == 1, cell == 2, cell == 3]), events)
    for each in (sample, as_reference):
        assert firth.fit(each).penalized_log_likelihood > evaluate(sample, witness)[0] - 1e-6


@pytest.mark.parametrize("factor", [1e7, 1e10])
@pytest.mark.parametrize("seed", range(3))
def test_a_maximum_is_reached_although_its_information_is_nearly_singular(seed, factor):
    amounts, cell, events = loans(seed, 12_000)
    amounts[0, 0] *= factor
    sample = sample_of(np.column_stack([amounts, cell == 1, cell == 2, cell == 3]), events)
    # The mistyped loan is then all that informs its cell, so it has a quarter of an event.
    fit = firth.fit(sample)
    assert fit.probabilities[0] == pytest.approx(1 / 4, abs=1e-3)
    assert fit.probabilities[cell == 0][1:].max() < 1e-100


@pytest.mark.parametrize(
    ("seed", "rows", "factor", "errors"), [(0, 40_000, 500, 1), (1, 60_000, 200, 3)]
)
def test_a_fit_converges_although_many_rows_push_an_error_far_out(seed, rows, factor, errors):
    random = np.random.default_rng(seed)
    cell = random.choice(4, rows, p=[0.01, 0.59, 0.2, 0.2])
    cell[:3], latent = 0, random.normal(size=(rows, 8))
    events = (random.random(rows) < expit(latent[:, :2] @ [0.8, -0.4] - 3.5)) & (cell > 0)
    amounts = np.round(5000 * np.exp(latent / 2))
    amounts[:errors, 0] = factor * (amounts[0, 0] if errors == 1 else 5000)
    fit = firth.fit(sample_of(np.hstack([amounts, cell[:, None] == [1, 2, 3]]), events))
    # The errors then have all of their cell's leverage.
    assert fit.leverages[:errors].sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("factor", [1e5, 1e6, 1e7, 1e8, 1e10])
@pytest.mark.parametrize("reference", [0, 1])
def test_the_maximum_that_an_extreme_error_pins_is_kept_and_profiled(factor, reference):
    amounts, cell, events = loans(1, 12_000)
    amounts[0, 0] *= factor
    levels = cell[:, None] == np.delete(np.arange(4), reference)
    sample = sample_of(np.hstack([amounts, levels]), events)
    found = firth.profile_inference(firth.fit(sample), 0.95, [])
    assert len(found.fit.maxima) == 2
    assert found.fit.unstable_rows.tolist() == [0]
    # With so many rows, the fit without the amount is all but the solution of its test.
    without = firth.fit(replace(sample, x=np.delete(sample.x, 1, axis=0))).estimates
    drop = found.fit.penalized_log_likelihood - evaluate(sample, np.insert(without, 1, 0.0))[0]
    assert 2 * drop - 1 < found.statistics[1] < 2 * drop
    assert np.isfinite(found.statistics).all()


@pytest.mark.parametrize("factor", [1e4, 1e5, 1e6, 1e7, 1e8])
@pytest.mark.parametrize("seed", range(4))
def test_no_maximum_is_counted_twice_in_other_coordinates(seed, factor):
    amounts, cell, events = loans(seed)
    amounts[0, 0] *= factor
    fit = firth.fit(sample_of(np.column_stack([amounts, cell == 1, cell == 2, cell == 3]), events))
    assert (-np.diff(fit.maxima) > 0.01).all()


def test_a_maximum_is_not_taken_for_new_where_it_has_lost_its_digits():
    sample = mistyped_level_sample(110, 150, 1000)
    sample.x[1, 0] *= 1e3
    assert (-np.diff(firth.fit(sample).maxima) > 0.01).all()


@np.errstate(all="ignore")
def test_fisher_scoring_outlasts_a_start_that_is_singular_in_single_precision():
    singular = 0
    for seed in range(8):
        amounts, cell, events = loans(seed, 12_000)
        amounts[0, 0] *= 3e4
        sample = sample_of(np.column_stack([amounts, cell == 1, cell == 2, cell == 3]), events)
        problem = prepare(sample)
        start = np.linalg.solve(problem.to_caller, firth.fit(sample).estimates)
        singular += np.isnan(Point(problem.rows, start, single_precision=True).value)
        assert fisher_scoring(problem.rows, start) is not None
    assert singular


def test_a_fold_gets_the_maximum_at_which_a_level_holds_placeholders():
    amounts, cell, events = loans(1, 1000)
    amounts[:2, 0], events[0] = 999_999, True
    sample = sample_of(np.column_stack([amounts, cell == 1, cell == 2, cell == 3]), events)
    kept = np.arange(1000) < 800
    part = replace(sample, events=sample.events * kept, trials=sample.trials * kept)
    (log_odds,) = firth.Refitter.of(sample, 5).log_odds([part])
    assert_allclose(log_odds, firth.fit(part).log_odds, rtol=1e-3, atol=1e-3)
    sample.x[1, :2] *= 1e4
    assert firth.Refitter.of(sample, 5) is None


def test_a_fold_that_lacks_a_level_is_left_to_be_fitted_alone():
    sample = mistyped_level_sample(254, 150, 1000)
    kept = sample.x[3] == 0
    part = replace(sample, events=sample.events * kept, trials=sample.trials * kept)
    assert firth.Refitter.of(sample, 5).log_odds([part]) == [None]


@pytest.mark.parametrize("seed", [141, 254])
def test_a_fold_starts_from_each_maximum_of_the_whole_table(seed):
    sample = mistyped_level_sample(seed, 150, 1000)
    kept = np.arange(len(sample.events)) < 0.8 * len(sample.events)
    part = replace(sample, events=sample.events * kept, trials=sample.trials * kept)
    (log_odds,) = firth.Refitter.of(sample, 5).log_odds([part])
    assert_allclose(log_odds, firth.fit(part).log_odds, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("reference", [0, 1])
@pytest.mark.parametrize("factor", [100, 1e4])
def test_the_typing_error_is_named_although_it_has_the_same_leverage_at_each_maximum(
    factor, reference
):
    amounts, cell, events = loans(0, 2000)
    amounts[0, 0] *= factor
    cell[5] = 4  # A loan that is alone in its level has that leverage too, and causes nothing.
    levels = cell[:, None] == np.delete(np.arange(5), reference)
    assert firth.fit(sample_of(np.hstack([amounts, levels]), events)).unstable_rows.tolist() == [0]
