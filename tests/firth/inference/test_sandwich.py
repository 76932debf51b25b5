import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from scipy.special import expit

from app import firth
from app.firth.inference.sandwich import MAX_LEVERAGE
from benchmarks.dependence import coverage, yearly_cohorts


def clustered_fit(seed=0, clusters=15, size=8):
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(clusters), size)
    shared, own = random.normal(size=clusters)[codes], random.normal(size=len(codes))
    trials = random.integers(1, 30, len(codes))
    events = random.binomial(trials, expit(-1 + shared / 2 + random.normal(size=clusters)[codes]))
    x = np.array([np.ones(len(codes)), 1000 + shared, own])
    return firth.fit(firth.Sample(x, events * 1.0, trials * 1.0, None, True)), codes


def at_least(sandwich, covariance):
    """The sandwich, raised to the covariance along their common principal directions."""
    ratios, directions = linalg.eigh(sandwich, covariance)
    root = covariance @ directions * np.sqrt(np.maximum(ratios, 1))
    return root @ root.T


def covariance_of(inference):
    root = inference.fit.covariance_root @ inference.widening
    return root @ root.T


def jackknife(fit, codes):
    """The sum of the squared one-step moves of the estimates when each cluster is left out."""
    x, p, (events, trials) = fit.sample.x, fit.probabilities, (fit.sample.events, fit.sample.trials)
    weights, residuals = trials * p * (1 - p), events - trials * p + fit.leverages * (0.5 - p)
    moves = np.array(
        [
            np.linalg.solve(x * (weights * (codes != g)) @ x.T, x @ (residuals * (codes == g)))
            for g in np.unique(codes)
        ]
    )
    return at_least(moves.T @ moves, fit.covariance)


@pytest.mark.parametrize("seed", range(3))
def test_clustered_wald_inference_is_the_jackknife_with_students_t(seed):
    fit, codes = clustered_fit(seed)
    found = firth.wald_inference(fit, 0.9, [[1, 2]], dependence=firth.Dependence(codes, None))
    expected = jackknife(fit, codes)
    errors = np.sqrt(np.diag(expected))
    assert_allclose(covariance_of(found), expected, rtol=2e-3)
    assert_allclose(found.upper - fit.estimates, stats.t.ppf(0.95, 14) * errors, rtol=1e-3)
    assert_allclose(found.p_values, 2 * stats.t.sf(abs(fit.estimates) / errors, 14), rtol=1e-2)
    plain, slopes = fit.covariance[1:, 1:], fit.estimates[1:]
    effects = linalg.eigvalsh(expected[1:, 1:], plain)
    statistic = slopes @ np.linalg.solve(plain, slopes) / effects.mean()
    freedom = effects.sum() ** 2 / (effects @ effects)
    assert_allclose(found.joint_statistics, statistic, rtol=1e-3)
    assert_allclose(found.joint_p_values, stats.f.sf(statistic / 2, freedom, 14), rtol=1e-2)


def test_a_clustered_profile_limit_is_a_plain_one_at_a_higher_confidence():
    fit, codes = clustered_fit()
    found = firth.profile_inference(fit, 0.4, [], dependence=firth.Dependence(codes, None))
    for i, effect in enumerate(found.design_effects):
        level = stats.chi2.cdf(effect * stats.t.ppf(0.7, 14) ** 2, 1)
        plain = firth.profile_inference(fit, level, [])
        limits = [plain.lower[i], plain.upper[i]]
        assert_allclose([found.lower[i], found.upper[i]], limits, atol=1e-3 * fit.std_errors[i])
        assert found.statistics[i] == pytest.approx(plain.statistics[i] / effect, abs=1e-4)


def test_sampled_trials_give_the_sandwich_of_their_rows_written_out():
    random = np.random.default_rng(1)
    x = np.array([np.ones(30), [*random.normal(size=29), 40], np.arange(30) % 2])
    trials, weights = np.r_[random.integers(1, 4, 29), 1], random.uniform(1, 9, 30)
    events = np.r_[random.binomial(trials[:-1], 0.3), 1]
    fit = firth.fit(firth.Sample(x, events * weights, trials * weights, None, True))
    assert fit.leverages.max() > MAX_LEVERAGE
    meat = np.zeros((3, 3))
    for row in range(30):
        for outcome in [1] * events[row] + [0] * (trials[row] - events[row]):
            score = weights[row] * (outcome - fit.probabilities[row]) * x[:, row]
            meat += np.outer(score, score) / (1 - min(fit.leverages[row] / trials[row], 0.75))
    found = firth.wald_inference(fit, 0.95, [], dependence=firth.Dependence(None, weights))
    expected = at_least(fit.covariance @ meat @ fit.covariance, fit.covariance)
    assert_allclose(covariance_of(found), expected, rtol=1e-6)


def test_a_level_that_is_one_cluster_keeps_its_own_variance():
    x, codes = np.array([[1.0, 1, 1], [0, 1, 0], [0, 0, 1]]), np.arange(3)
    fit = firth.fit(firth.Sample(x, np.array([5.0, 0, 9]), np.array([50.0, 20, 30]), None, True))
    found = firth.wald_inference(fit, 0.95, [], dependence=firth.Dependence(codes, None))
    assert_allclose(found.std_errors, fit.std_errors)


@pytest.mark.parametrize("calibrate", [firth.flic, firth.flac])
def test_a_calibrated_model_is_widened_as_the_fit_is(calibrate):
    fit, codes = clustered_fit()
    found = firth.wald_inference(fit, 0.95, [], dependence=firth.Dependence(codes, None))
    root = firth.widen_calibrated(fit, calibrate(fit).covariance_root, found.widening)
    assert found.design_effects.max() > 5 * found.design_effects.min()
    assert_allclose(np.linalg.norm(root, axis=1), found.std_errors, rtol=0.02)


def test_limits_cover_with_twenty_years_only_if_they_are_clusters():
    assert coverage(yearly_cohorts, 50, inference="wald")["economy"] < 0.7
    assert min(coverage(yearly_cohorts, 200, inference="wald", cluster="year").values()) >= 0.92
