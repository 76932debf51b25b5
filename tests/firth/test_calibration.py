import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import root
from scipy.special import expit

from app import firth
from benchmarks.reference import sample_of


@pytest.fixture(scope="module")
def fit():
    random = np.random.default_rng(0)
    trials = random.integers(0, 5, 60) * 1.5
    events = random.binomial((trials / 1.5).astype(int), 0.15) * 1.5
    return firth.fit(sample_of(random.normal(size=(60, 2)), events, trials, random.normal(size=60)))


@pytest.mark.parametrize("calibrate", [firth.flic, firth.flac])
def test_expected_events_equal_observed(fit, calibrate):
    sample, calibrated = fit.sample, calibrate(fit)
    assert calibrated.probabilities @ sample.trials == pytest.approx(sample.events.sum(), rel=1e-9)
    assert_allclose(calibrated.log_odds, calibrated.estimates @ sample.x + sample.offset)


def test_flac_is_maximum_likelihood_on_the_augmented_table(fit):
    sample, half = fit.sample, fit.leverages / 2
    design = np.column_stack([np.tile(sample.x.T, (2, 1)), np.repeat([0, 1], 60)])
    events, trials = np.r_[sample.events, half], np.r_[sample.trials, 2 * half]

    def score(beta):
        return (events - trials * expit(design @ beta + np.tile(sample.offset, 2))) @ design

    assert_allclose(firth.flac(fit).estimates, root(score, np.zeros(4), tol=1e-12).x[:3], atol=1e-7)


@pytest.mark.parametrize("rate", [1e-9, 0.02, 0.999])
def test_a_target_rate_moves_the_intercept_alone(fit, rate):
    calibrated = firth.match_rate(fit, rate)
    assert np.average(calibrated.probabilities, weights=fit.sample.trials) == pytest.approx(
        rate, rel=1e-9
    )
    assert_allclose(calibrated.estimates[1:], fit.estimates[1:])


def test_flic_of_an_intercept_is_the_ordinary_estimate():
    calibrated = firth.flic(firth.fit(sample_of([], [3], [20])))
    assert_allclose(calibrated.estimates, np.log(3 / 17))
    assert_allclose(calibrated.covariance, 1 / 3 + 1 / 17)


@pytest.mark.parametrize("calibrate", [firth.flic, firth.flac])
@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (sample_of([1, 2, 3], [1, 1, 1]), "one_outcome"),
        (sample_of([1, 2, 3], [0, 0, 0]), "one_outcome"),
        (sample_of([1, 2, 3], [1, 0, 1], intercept=False), "no_intercept"),
    ],
)
def test_undefined_calibrations_say_why(calibrate, sample, reason):
    with pytest.raises(firth.CalibrationUndefinedError) as caught:
        calibrate(firth.fit(sample))
    assert caught.value.reason == reason


def test_the_covariance_of_flic_keeps_the_slopes_and_frees_the_level(fit):
    calibrated, x = firth.flic(fit), fit.sample.x
    weights = fit.sample.trials * calibrated.probabilities * (1 - calibrated.probabilities)
    mean = x @ weights / weights.sum()
    assert_allclose(calibrated.covariance[1:, 1:], fit.covariance[1:, 1:])
    assert_allclose(calibrated.covariance @ mean, [1 / weights.sum(), 0, 0], atol=1e-8)


@pytest.mark.parametrize("rate", [1e-12, 0.3, 0.5, 1 - 1e-9])
def test_a_rate_is_matched_across_a_gap_in_the_log_odds(rate):
    offset = np.array([0.0, 0, 0, 0, -900, 900, 2000, -60])
    fit = firth.fit(sample_of([], [0, 1, 0, 0, 0, 1, 1, 0], None, offset))
    log_odds = firth.match_rate(fit, rate).log_odds
    assert expit(log_odds).mean() == pytest.approx(rate, rel=1e-9)
    assert expit(-log_odds).mean() == pytest.approx(1 - rate, rel=1e-9)
