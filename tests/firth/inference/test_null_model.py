import numpy as np
import pytest
from scipy.special import log_expit

from app import firth
from benchmarks.reference import local_maximum, ordinary_sample, sample_of, sample_with_levels


def grouped(offset):
    random = np.random.default_rng(0)
    trials = random.integers(0, 9, 40)
    offsets = random.normal(size=40) if offset else None
    return sample_of(random.normal(size=(40, 2)), random.binomial(trials, 0.6), trials, offsets)


def nearly_dependent():
    sample = ordinary_sample(1, 300, 3)
    sample.x[2] = sample.x[1] + sample.x[2] / 1e4
    return sample


SAMPLES = {
    "loans": ordinary_sample(0),
    "grouped": grouped(offset=False),
    "with an offset, and so with no closed form": grouped(offset=True),
    "many levels": sample_with_levels(3, 800, 45),
    "several blocks": ordinary_sample(0, 60_000, 9),
    "whitened": nearly_dependent(),
}


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_the_test_of_all_slopes_matches_a_fit_of_the_intercept_alone(sample):
    size, fit = len(sample.x), firth.fit(sample)
    found = firth.profile_inference(fit, 0.95, [[1], range(size - 1, 0, -1), [2]])
    drop = fit.penalized_log_likelihood - local_maximum(sample, np.zeros(size), [0])[0]
    assert found.joint_statistics[1] == pytest.approx(2 * drop, abs=2e-5)
    assert found.joint_statistics[[0, 2]] == pytest.approx(
        found.statistics[1:3], abs=1e-4, rel=1e-5
    )


def test_two_groups_with_very_many_trials_keep_their_digits():
    events, trials = np.array([3.0, 9.0]), np.array([1e12, 1e12])
    found = firth.profile_inference(firth.fit(sample_of([0, 1], events, trials)), 0.95, [[1]])

    def height(log_odds):
        return (events + 0.5) @ log_expit(log_odds) + (trials - events + 0.5) @ log_expit(-log_odds)

    apart = np.log((events + 0.5) / (trials - events + 0.5))
    together = np.full(2, np.log(13 / (2e12 - 11)))
    assert found.joint_statistics[0] == pytest.approx(2 * (height(apart) - height(together)))
