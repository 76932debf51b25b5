"""Each fast pass against the obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from app import firth
from app.firth.point import Point
from app.firth.problem import prepare
from app.firth.stack import Stack
from benchmarks.reference import evaluate, ordinary_sample, sample_of, sample_with_levels


def grouped_with_offset():
    random = np.random.default_rng(0)
    trials = random.integers(1, 9, 40)
    events = random.binomial(trials, 0.5)
    return sample_of(random.normal(size=(40, 2)), events, trials, random.normal(size=40))


SAMPLES = {
    "grouped": grouped_with_offset(),
    "several blocks": ordinary_sample(0, 60_000, 9),
    "sparse": sample_with_levels(0, 3000, 40),
}


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_passes_give_the_objective_and_its_gradient(sample):
    problem = prepare(sample)
    points = np.random.default_rng(1).normal(size=(3, len(sample.x))) / 4
    exact = Stack(problem.rows, 3).survey(points)
    rough = Stack(problem.rows, 3, Point(problem.rows, points[0])).survey(points)
    for index, theta in enumerate(points):
        height, score, leverages = evaluate(sample, problem.to_caller @ theta)
        height, score = height - problem.penalty_shift, score @ problem.to_caller
        point = Point(problem.rows, theta)
        assert_allclose([point.height, exact.heights[index]], height, rtol=1e-12)
        assert_allclose([point.gradient, exact.gradients[index]], [score] * 2, atol=1e-8)
        assert_allclose(point.leverages(), leverages, rtol=1e-9)
        assert_allclose(rough.heights[index], height, rtol=0, atol=1e-5)
        assert_allclose(rough.gradients[index], score, rtol=1e-4, atol=1e-3)


def test_curvature_is_minus_the_derivative_of_the_gradient():
    stack = Stack(prepare(SAMPLES["grouped"]).rows, 3)
    theta, steps = np.array([0.3, -0.8, 1.1]), 1e-5 * np.eye(3)
    slopes = (stack.survey(theta - steps).gradients - stack.survey(theta + steps).gradients) / 2e-5
    assert_allclose(stack.survey(theta[None], curvature=True).curvatures[0], slopes, atol=1e-7)


def test_threads_change_no_bit():
    results = []
    for threads in (3, 1):
        firth.set_threads(threads)
        results.append(firth.profile_inference(firth.fit(SAMPLES["several blocks"]), 0.95, []))
    assert_array_equal(results[0].fit.estimates, results[1].fit.estimates)
    assert_array_equal(results[0].lower, results[1].lower)
