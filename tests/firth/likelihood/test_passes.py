"""Each fast pass against the obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app import firth
from app.firth.likelihood import objective
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import prepare
from benchmarks.reference import evaluate, ordinary_sample, sample_of, sample_with_levels


def grouped_with_offset():
    random = np.random.default_rng(0)
    trials = random.integers(1, 9, 40)
    events = random.binomial(trials, 0.5)
    return sample_of(random.normal(size=(40, 2)), events, trials, random.normal(size=40))


def with_two_features_of_many_levels():
    first, second = sample_with_levels(0, 3000, 40), sample_with_levels(1, 3000, 30)
    return sample_of(np.vstack([first.x[1:], second.x[2:, ::-1]]).T, first.events)


SAMPLES = {
    "grouped": grouped_with_offset(),
    "several blocks": ordinary_sample(0, 60_000, 9),
    "many levels": sample_with_levels(0, 3000, 40),
    "two features with many levels": with_two_features_of_many_levels(),
}


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_passes_give_the_objective_and_its_gradient(sample):
    problem = prepare(sample)
    points = np.random.default_rng(1).normal(size=(3, len(sample.x))) / 4
    exact = Batch(problem.rows, 3).evaluate(points)
    single = Batch(problem.rows, 3, Point(problem.rows, points[0])).evaluate(points)
    for index, theta in enumerate(points):
        value, score, leverages = evaluate(sample, problem.to_caller @ theta)
        value, score = value - problem.penalty_shift, score @ problem.to_caller
        point = Point(problem.rows, theta)
        assert_allclose([point.value, exact.values[index]], value, rtol=1e-12)
        assert_allclose([point.gradient, exact.gradients[index]], [score] * 2, atol=1e-8)
        assert_allclose(point.leverages(), leverages, rtol=1e-9)
        solved = exact.inverses.times(np.tile(point.information, (3, 1, 1)))[index]
        assert_allclose(solved, np.eye(len(theta)), atol=1e-9)
        assert_allclose(single.values[index], value, rtol=0, atol=1e-5)
        assert_allclose(single.gradients[index], score, rtol=1e-4, atol=1e-3)


def test_the_hessian_is_the_derivative_of_the_gradient():
    rows = prepare(SAMPLES["grouped"]).rows
    theta, steps = np.array([0.3, -0.8, 1.1]), 1e-5 * np.eye(3)
    after, before = (Batch(rows, 3).evaluate(theta + s).gradients for s in (steps, -steps))
    point = Point(rows, theta)
    frozen, tilts = objective.hessian_weights(point.predictions[0], point.leverages())
    whitened = point.root @ rows.x * np.sqrt(point.weights())
    hat, tilted = whitened.T @ whitened, rows.x * tilts
    convexity = tilted @ (np.diag(hat.diagonal()) - hat**2) @ tilted.T / 2
    assert_allclose(convexity - rows.gram(frozen), (after - before) / 2e-5, atol=1e-7)


def test_threads_change_no_bit():
    results = []
    for threads in (3, 1):
        firth.set_threads(threads)
        results.append(firth.profile_inference(firth.fit(SAMPLES["several blocks"]), 0.95, []))
    assert_array_equal(results[0].fit.estimates, results[1].fit.estimates)
    assert_array_equal(results[0].lower, results[1].lower)
