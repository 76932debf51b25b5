"""The solver's economies, as counts of passes and of bytes. Times are in the benchmarks."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app import budget, firth
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.pairs import PairTable
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import prepare
from app.firth.optimize import exploring
from app.firth.optimize.effort import NOTABLE_PULL, effort_for_branches
from benchmarks.reference import ordinary_sample, sample_of, sample_with_levels
from benchmarks.sparse_tables import sparse_sample
from benchmarks.synthetic import heavy_tails, ordinary


@pytest.fixture
def work(monkeypatch):
    """Counts batched passes, the points in them, passes at one point, and tables of pairs."""
    counts = Counter()

    def count(owner, name, measure):
        original = getattr(owner, name)

        def counted(self, *arguments):
            counts.update(measure(self, *arguments))
            return original(self, *arguments)

        monkeypatch.setattr(owner, name, counted)

    count(Batch, "_first_sweep", lambda _, points, samples: {"passes": 1, "points": len(points)})
    count(
        Point, "_first_sweep", lambda point, rows: {("double", "single")[point.single_precision]: 1}
    )
    count(PairTable, "__init__", lambda _, rows: {"pair rows": len(rows)})
    return counts


def profile(sample):
    return firth.profile_inference(firth.fit(sample), 0.95, [range(1, len(sample.x))])


def problems(sample):
    return 3 * len(sample.x) + 1


def test_a_large_fit_takes_few_passes_and_only_its_last_in_double_precision(work):
    fit = firth.fit(ordinary_sample(0, 9000, 20))
    assert fit.iterations <= 4
    assert (work["double"], work["passes"]) == (1, 0)


def test_a_large_table_confirms_most_limits_in_one_exact_pass(work):
    sample = ordinary_sample(0, 40_000, 15)
    profile(sample)
    assert work["points"] < 1.2 * problems(sample)
    assert work["pair rows"] <= 2 * 40_000  # once for each sweep of that pass, and no more


def test_the_far_tests_of_a_large_table_need_no_exact_pass_of_their_own(work):
    table = ordinary(100_000, 20, 100)
    profile(sample_of(table.matrix(), table.columns["default"]))
    assert work["passes"] == 1


def test_a_small_table_makes_its_pairs_once_and_takes_few_passes(work):
    for seed in range(10):
        profile(ordinary_sample(seed, 200, 4))
    assert work["pair rows"] == 10 * 200
    assert work["passes"] <= 10 * 3.5


def test_an_easy_table_stops_sooner_than_a_hard_one_would(work):
    sample = ordinary_sample(0, 1000, 40)
    profile(sample)
    assert work["points"] < 1.1 * problems(sample)


def test_levels_add_nothing_to_the_pairs_of_a_row():
    first, second = sample_with_levels(0, 3000, 200), sample_with_levels(1, 3000, 60)
    both = sample_of(np.vstack([first.x[1:], second.x[2:, ::-1]]).T, first.events)
    assert PairTable(prepare(first).rows).cells <= 6 * 3000
    assert PairTable(prepare(first).rows).grams(np.ones((1, 3000))).size < 4 * 200
    assert PairTable(prepare(both).rows).cells < 80 * 3000


def test_a_saturated_table_needs_no_search(work):
    firth.fit(sample_of([0, 0, 1], [0, 0, 1]))
    assert work["passes"] == 0


def sparse_tables(is_broad):
    samples = [sparse_sample(seed, 300, 1000) for seed in range(40)]
    fits = [firth.fit(sample) for sample in samples if sample.events.sum() > len(sample.x)]
    efforts = [effort_for_branches(fit.problem, fit.point, NOTABLE_PULL) for fit in fits]
    return [f.sample for f, e in zip(fits, efforts, strict=True) if bool(e.unshrinking) == is_broad]


def test_sparse_tables_take_a_few_starts_for_each_problem(work):
    samples = sparse_tables(is_broad=False)
    work.clear()
    for sample in samples:
        profile(sample)
    assert len(samples) > 12
    assert work["points"] < 22 * sum(map(problems, samples))
    assert work["passes"] < 36 * len(samples)


def test_a_capture_is_given_up_before_its_row_is_all_the_way_back(work, monkeypatch):
    samples, points = sparse_tables(is_broad=False), []
    for share in (exploring.RELEASED_AGAIN, 0.0):
        monkeypatch.setattr(exploring, "RELEASED_AGAIN", share)
        work.clear()
        for sample in samples:
            profile(sample)
        points.append(work["points"])
    assert points[0] < 0.98 * points[1]


def test_even_the_broad_search_is_bounded(work):
    samples = sparse_tables(is_broad=True)
    work.clear()
    for sample in samples:
        profile(sample)
    assert 0 < work["points"] < 86 * sum(map(problems, samples))
    assert work["passes"] < 150 * len(samples)


def test_the_whole_model_is_tested_without_a_pass(work):
    fit = firth.fit(ordinary_sample(0, 200, 4))
    firth.profile_inference(fit, 0.95, [])
    points = work.pop("points")
    firth.profile_inference(fit, 0.95, [range(1, 5)])
    assert work["points"] == points


def test_many_thin_levels_are_fitted_with_few_full_inverses(work):
    assert not firth.fit(sample_with_levels(0, 3000, 300)).others
    assert work["double"] <= 2


def test_mirror_images_of_a_maximum_are_not_searched_from():
    """Each level of one event and one non-event, if they are far apart, doubles the maxima."""
    maxima = firth.fit(sample_with_levels(1, 3000, 300)).maxima
    assert_allclose(maxima, maxima[0], rtol=1e-12)
    assert 1 < len(maxima) <= 6


def test_levels_without_events_call_for_no_broad_search(work):
    random = np.random.default_rng(0)
    levels = random.integers(0, 100, 1000)
    features = np.column_stack([random.lognormal(size=1000), levels[:, None] == range(1, 100)])
    sample = sample_of(features, random.random(1000) < 0.03)
    profile(sample)
    assert work["points"] < 12 * problems(sample)


def test_an_outlier_is_not_released_again_for_every_limit(work):
    table = heavy_tails(20_000, 20, 100)
    sample = sample_of(table.matrix(), table.columns["default"])
    profile(sample)
    assert work["points"] < 6 * problems(sample)
    assert work["pair rows"] <= 16 * 20_000


@pytest.mark.parametrize("levels", [100, 400])
def test_many_levels_stay_within_the_memory_that_is_claimed_for_them(levels):
    sample = sample_with_levels(0, 3000, levels)
    tracemalloc.start()
    found = profile(sample)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    allowed = budget.allowance.set(budget.Cost(np.inf, peak + sample.x.nbytes))
    with pytest.raises(budget.Outgrown):  # because the claim is for more than was used
        budget.claim("profile", 3000, len(sample.x))
    budget.allowance.reset(allowed)
    assert np.isfinite(found.lower + found.upper).all()


def beyond_single_precision(kind):
    """Tables large enough for single precision, each with one reason not to use it."""
    sample, random = ordinary_sample(2, 12_000, 5), np.random.default_rng(0)
    features, events, trials = sample.x[1:].T.copy(), sample.events, None
    if kind == "many trials":
        trials = np.full(12_000, 1e7)
        events = random.binomial(10**7, expit(features[:, 0] / 1e4 - 1))
    elif kind == "nearly dependent":
        features[:, 1] = features[:, 0] + features[:, 1] / 200
    elif kind == "tiny units":
        features[:, 1] *= 1e-22
    elif kind == "vanishing information":
        features[:, 1] = np.isin(np.arange(12_000), np.flatnonzero(events == 0)[:5])
    return sample_of(features, events, trials)


@pytest.mark.parametrize(
    ("kind", "most_passes"),
    [("many trials", 1), ("nearly dependent", 4), ("tiny units", 4), ("vanishing information", 50)],
)
def test_single_precision_is_not_relied_on_where_it_fails(kind, most_passes, work, monkeypatch):
    sample = beyond_single_precision(kind)
    quick = firth.profile_inference(firth.fit(sample), 0.999999, [])
    assert work["passes"] <= most_passes
    monkeypatch.setattr(Point, "suits_single_precision", lambda _: False)
    exact = firth.profile_inference(firth.fit(sample), 0.999999, [])
    for side in ("lower", "upper"):
        assert_allclose(
            (getattr(quick, side) - getattr(exact, side)) / exact.std_errors, 0, atol=1e-4
        )
    assert_allclose(quick.statistics, exact.statistics, atol=1e-4, rtol=1e-6)
