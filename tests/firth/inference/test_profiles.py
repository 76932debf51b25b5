import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import log_expit
from scipy.stats import chi2, norm

from app import firth
from app.firth.inference import main_branch
from app.firth.inference.limits import extend_limits
from app.firth.likelihood.batch import Batch
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.quasi_newton import Stopping
from benchmarks.reference import (
    awkward_sample,
    evaluate,
    highest_maximum,
    local_maximum,
    ordinary_sample,
    sample_of,
    sample_with_levels,
)

CRITICAL = chi2.ppf(0.95, 1)


def statistic_at(fit, held):
    fixed, covariance = list(held), fit.covariance
    shifts = np.array(list(held.values())) - fit.estimates[fixed]
    start = fit.estimates + covariance[:, fixed] @ np.linalg.solve(
        covariance[np.ix_(fixed, fixed)], shifts
    )
    free = [index for index in range(len(start)) if index not in held]
    return 2 * (fit.penalized_log_likelihood - local_maximum(fit.sample, start, free)[0])


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999999])
def test_limits_of_five_repaid_loans(level):
    def excess(log_odds):
        def height(value):
            return 5.5 * log_expit(value) + 0.5 * log_expit(-value)

        return 2 * (height(np.log(11)) - height(log_odds)) - chi2.ppf(level, 1)

    found = firth.profile_inference(firth.fit(sample_of([], [1] * 5)), level, [])
    expected = [brentq(excess, -50, np.log(11)), brentq(excess, np.log(11), 50)]
    assert_allclose([found.lower[0], found.upper[0]], expected, atol=2e-5)


@pytest.mark.parametrize(
    "sample",
    [
        ordinary_sample(0),
        ordinary_sample(1, 6000, 7),
        sample_with_levels(4, 200),
        sample_with_levels(3, 800, 45),
    ],
    ids=["small", "large", "rare levels", "sparse"],
)
def test_limits_and_tests_match_separate_constrained_fits(sample):
    fit, last = firth.fit(sample), len(sample.x) - 1
    found = firth.profile_inference(fit, 0.95, [[1, last]])
    for index in (0, 1, last):
        for limit in (found.lower[index], found.upper[index]):
            assert statistic_at(fit, {index: limit}) == pytest.approx(CRITICAL, abs=5e-5)
        statistic = statistic_at(fit, {index: 0})
        assert found.statistics[index] == pytest.approx(statistic, abs=2e-5, rel=1e-6)
    joint = statistic_at(fit, {1: 0, last: 0})
    assert found.joint_statistics[0] == pytest.approx(joint, abs=2e-5, rel=1e-6)
    assert found.joint_p_values[0] == pytest.approx(chi2.sf(joint, 2), rel=1e-3)


@pytest.mark.parametrize(
    "sample",
    [*map(awkward_sample, range(5)), sample_with_levels(2), sample_with_levels(494, 34, 5)],
)
def test_no_random_start_finds_a_higher_branch_at_a_limit(sample):
    found = firth.profile_inference(firth.fit(sample), 0.95, [])
    for limit in (found.lower[1], found.upper[1]):
        height = highest_maximum(sample, 10, {1: limit})[0]
        assert 2 * (found.fit.penalized_log_likelihood - height) > CRITICAL - 1e-4


@pytest.mark.parametrize("sample", [ordinary_sample(7), ordinary_sample(8, 2500, 24)])
def test_the_safeguarded_way_agrees_with_the_quick_way(sample, monkeypatch):
    fit = firth.fit(sample)
    quick = firth.profile_inference(fit, 0.9, [[1, 2]])
    monkeypatch.setattr(main_branch, "FINAL", Stopping(tolerance=0.0, max_steps=1))
    slow = firth.profile_inference(fit, 0.9, [[1, 2]])
    for field in ("lower", "upper", "statistics", "joint_statistics"):
        assert_allclose(getattr(slow, field), getattr(quick, field), atol=2e-5, rtol=1e-6)


@np.errstate(all="ignore")
def test_a_limit_whose_step_overshoots_onto_a_low_maximum_is_found_from_inside():
    fit = firth.fit(awkward_sample(853))
    top, direction = fit.point, fit.problem.to_caller[1:2]
    limit = Constraints(direction, np.array([top.value - CRITICAL / 2]), np.array([-1]), [])
    found = extend_limits(Batch(fit.problem.rows, 1), top, limit, top.theta[None])
    value, score, _ = evaluate(fit.sample, fit.problem.to_caller @ found.points[0])
    assert found.converged.all()
    assert 2 * (fit.penalized_log_likelihood - value) == pytest.approx(CRITICAL, abs=1e-4)
    assert_allclose(np.delete(score * fit.std_errors, 1), 0, atol=1e-2)


def test_a_confidence_set_in_two_pieces_is_reported_as_its_hull():
    base = ordinary_sample(5, 25, 1)
    sample = sample_of([*base.x[1], 300.0], [*base.events, 1])
    found = firth.profile_inference(firth.fit(sample), 0.95, [])
    grid = np.concatenate([-np.geomspace(4, 1e-3, 60), np.geomspace(1e-3, 4, 120)])
    inside = np.array([statistic_at(found.fit, {1: value}) < CRITICAL for value in grid])
    assert np.count_nonzero(np.diff(inside)) == 4
    assert found.disconnected == (1,)
    within = (found.lower[1] < grid) & (grid < found.upper[1])
    assert np.flatnonzero(within)[[0, -1]].tolist() == np.flatnonzero(inside)[[0, -1]].tolist()


@pytest.mark.parametrize("seed", range(4))
def test_limits_that_are_solved_early_stay_solved(seed):
    """In a saturated table some limits converge at once, and wait in the batch for the others."""
    random = np.random.default_rng(seed)
    for _ in range(50):
        events, others = random.integers(0, 60, 2), random.integers(1, 800, 2)
        sample = sample_of([0, 1, 0, 1], [*events, 0, 0], [*events, *others])
        found = firth.profile_inference(firth.fit(sample), 0.95, [[1]])
        cell = np.array([found.fit.estimates[0], found.lower[0], found.upper[0]])
        values = (events[0] + 0.5) * log_expit(cell) + (others[0] + 0.5) * log_expit(-cell)
        assert_allclose(2 * (values[0] - values[1:]), CRITICAL, atol=1e-4)


def test_wald_inference_follows_from_the_inverse_information():
    sample = ordinary_sample(9)
    fit = firth.fit(sample)
    covariance = np.linalg.inv(sample.x * fit.probabilities * (1 - fit.probabilities) @ sample.x.T)
    found = firth.wald_inference(fit, 0.9, [[1, 3]])
    errors, pair = np.sqrt(np.diag(covariance)), fit.estimates[[1, 3]]
    assert_allclose(found.upper, fit.estimates + norm.ppf(0.95) * errors, rtol=1e-6)
    assert_allclose(found.p_values, 2 * norm.sf(abs(fit.estimates) / errors), rtol=1e-5)
    joint = pair @ np.linalg.solve(covariance[np.ix_([1, 3], [1, 3])], pair)
    assert_allclose(found.joint_statistics, joint, rtol=1e-6)


def test_curves_of_five_repaid_loans():
    curves = firth.profile_curves(firth.fit(sample_of([], [1] * 5)), 0)
    repaid, lost = log_expit(curves.values), log_expit(-curves.values)
    assert_allclose(curves.ordinary, 5 * repaid)
    assert_allclose(curves.penalized, 5 * repaid + (np.log(5) + repaid + lost) / 2)
