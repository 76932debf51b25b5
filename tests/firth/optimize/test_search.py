"""Tables on which one part of the search is needed, checked by a slow, independent search."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app import firth
from app.firth.inference.branches import Branches
from app.firth.inference.main_branch import solve_main_branch
from app.firth.likelihood.batch import Batch
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import EASY
from app.firth.optimize.quasi_newton import EXPLORING, FINAL, Solutions, maximise
from app.firth.optimize.search import Search
from benchmarks.answers import CHECKS, DROP, examine
from benchmarks.reference import SlowSearch, awkward_sample, evaluate, sample_of, sample_with_levels
from benchmarks.sparse_tables import draw_amount, mistyped_level_sample, sparse_sample


def small(seed):
    return sparse_sample(seed, 12, 149)


def with_many_levels(seed):
    random = np.random.default_rng(seed)
    rows, count = int(random.integers(300, 900)), int(random.integers(28, 45))
    sizes = random.lognormal(0, 1, count)
    levels = random.choice(count, rows, p=sizes / sizes.sum())
    drawn = np.array([draw_amount(random, rows) for _ in range(random.integers(1, 6))])
    risks = np.exp(random.normal(0, 0.8, len(drawn)) @ drawn[:, 1])
    risks *= 3 * 12 ** random.random() / risks.sum()
    features = np.column_stack([drawn[:, 0].T, levels[:, None] == np.unique(levels)[1:]])
    return sample_of(features, random.random(rows) < risks)


def medium(seed):
    return sparse_sample(seed, 150, 2000)


def mistyped(seed):
    return mistyped_level_sample(seed, 150, 1000)


MAXIMA = {
    "rows that share a placeholder": medium(105),
    "several outliers in one column": medium(206),
    "outliers of several sizes in one column": medium(50034),
    "a row that holds up a direction with others": medium(42),
    "a mode that shows only when stretched": small(106),
    "a row that is not the likeliest suspect": medium(41),
    "a maximum beside another maximum": small(99),
    "few rows": small(2062),
    "a row with little leverage of its own": sparse_sample(1357, 150, 1000),
    "a typing error that a level with no events can hold": sparse_sample(200633, 150, 1000),
    "a maximum far towards the ordinary estimate": sparse_sample(300836, 150, 600),
    "a maximum the other way": sparse_sample(900127, 150, 1000),
    "a notable pull": sparse_sample(900429, 150, 1000),
    "placeholders that each need their own level to hold them": small(900164),
    "a typing error that a level and its own slope hold together": mistyped(254),
    "placeholders that are captured together": mistyped(419),
}
# With the coefficient whose limits and test show it.
BRANCHES = {
    "few rows": (awkward_sample(10), 2),
    "few events": (medium(299), 6),
    "a limit that bisection cannot reach": (awkward_sample(743), 0),
    "a branch through a lower maximum": (medium(127), 2),
    "a branch beside another branch": (awkward_sample(141), 4),
    "an island": (small(35), 1),
    "a branch that leads to an island": (medium(65), 1),
    "a flat profile": (awkward_sample(34), 1),
    "a test far from a placeholder's maximum": (small(83), 0),
    "a test that releases an outlier": (medium(64), 0),
    "an outlier that looks different at a test": (medium(234), 0),
    "an outlier that another coefficient can hold": (small(269), 5),
    "an outlier that its own level can bring in": (sparse_sample(300179, 150, 600), 10),
    "a strong pull": (small(400138), 3),
    "a notable pull with a wild value": (sparse_sample(200342, 150, 1000), 8),
    "a mild outlier among very few rows": (small(139), 4),
    "a branch a little way towards the ordinary fit": (sparse_sample(200590, 150, 1000), 3),
    "a branch a long way towards it": (sparse_sample(301175, 150, 600), 8),
    "a move that another limit has made": (small(400171), 7),
    "a start that has far to climb": (small(400862), 3),
    "a row of modest variance that must be released": (small(400328), 4),
    "a branch that needs the wide aim": (sparse_sample(300642, 150, 600), 5),
    "many levels and very few events": (with_many_levels(20), 0),
    "an island one pivot away": (mistyped(110), 8),
    "an island of a separated table": (sparse_sample(900127, 150, 1000), 1),
    "a branch that overtakes a limit after it has moved": (mistyped(601), 0),
    "a mild outlier that is the only event in a cell": (mistyped(415), 4),
    "a branch that one step would jump": (sample_with_levels(192, 60, 14), 1),
}


@pytest.mark.parametrize("sample", MAXIMA.values(), ids=MAXIMA)
def test_the_fit_reaches_the_highest_maximum(sample):
    with np.errstate(all="ignore"):
        highest = SlowSearch(sample).maxima[0][0]
    assert firth.fit(sample).penalized_log_likelihood > highest - 1e-5


@pytest.mark.parametrize(("sample", "coefficient"), BRANCHES.values(), ids=BRANCHES)
def test_limits_and_tests_are_on_the_highest_branch(sample, coefficient):
    tally = examine(sample, coefficient)
    assert tally["limits"]
    assert set(+tally) <= {*CHECKS, "limits not confirmed", "tests not confirmed"}


@pytest.mark.parametrize("seed", range(12))
def test_zero_is_outside_an_interval_in_one_piece_just_when_the_test_rejects(seed):
    found = firth.profile_inference(firth.fit(small(seed)), 0.95, [])
    is_whole = ~np.isin(np.arange(len(found.lower)), found.disconnected)
    excludes_zero = found.lower * found.upper > 0
    assert (excludes_zero == (found.p_values < 0.05))[is_whole].all()


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_a_wide_separated_table_changes_no_estimate(seed):
    random = np.random.default_rng(seed)
    features = np.exp(random.normal(size=(30, 12)))
    sample = sample_of(features, random.random(30) < 0.3)
    order = random.permutation(30)
    reordered = replace(sample, x=sample.x[:, order], events=sample.events[order])
    fit, other = firth.fit(sample), firth.fit(reordered)
    assert_allclose(other.estimates / fit.std_errors, fit.estimates / fit.std_errors, atol=1e-5)
    assert_allclose(other.leverages, fit.leverages[order], atol=1e-5)


@np.errstate(all="ignore")
def test_a_held_value_stays_held_from_starts_whose_information_is_nearly_singular():
    fit = firth.fit(sparse_sample(300513, 150, 600))
    directions = np.tile(fit.problem.to_caller, (30, 1))
    noise = np.random.default_rng(0).normal(size=directions.shape) @ fit.point.root
    starts = 4 * fit.point.theta + 10 * noise
    held = Constraints.holding(directions)
    ends = maximise(Batch(fit.problem.rows, len(starts)), held, starts, EXPLORING)
    drifts = np.vecdot(ends.points - starts, directions) / held.std_errors(fit.point.inverse)
    assert np.count_nonzero(ends.converged) > 30
    assert np.abs(drifts[ends.converged]).max() < 1e-8


@np.errstate(all="ignore")
def test_a_step_that_rounds_to_nothing_is_no_solution_where_information_has_vanished():
    class Vanished(Batch):
        def evaluate(self, points, samples=None):
            found = super().evaluate(points, samples)
            return found._replace(gradients=0 * points, max_products=np.full(len(points), 1e30))

    fit = firth.fit(medium(1))
    free, start = Constraints.holding(0 * fit.point.theta[None]), fit.point.theta[None] / 2
    assert not maximise(Vanished(fit.problem.rows, 1), free, start, FINAL).converged[0]


@np.errstate(all="ignore")
def test_a_test_that_was_lost_starts_again_from_the_maximum():
    fit = firth.fit(sample_of([0, 0, 1, 1], [1, 0, 1, 0], [9, 11, 4, 2]))
    problem, held = fit.problem, Constraints.holding(fit.problem.to_caller[1:])
    lost = Solutions(np.zeros((1, 2)), np.full(1, np.nan), np.full(1, np.nan), np.zeros(1, bool))
    search = Search(problem, Batch(problem.rows, 1), fit.point, EASY)
    Branches(search, [fit.point], held, lost).raise_all()
    # With no slope, all 26 trials share the probability (2 + 1) / (26 + 2).
    assert lost.converged[0]
    assert_allclose(problem.to_caller @ lost.points[0], [np.log(3 / 25), 0], atol=1e-3)


def shuffled(sample, seed):
    order = np.random.default_rng(seed).permutation(len(sample.events))
    parts = {name: getattr(sample, name)[..., order] for name in ("x", "events", "trials")}
    return replace(sample, **parts)


@np.errstate(all="ignore")
def test_steps_that_are_cut_very_short_do_not_throw_a_solution_away():
    """Single precision gives out just short of this test's solution, so its steps shrink."""
    for seed in range(30):
        fit = firth.fit(shuffled(sparse_sample(301111, 150, 600), seed))
        problem, held = fit.problem, Constraints.holding(fit.problem.to_caller[:1])
        found = firth.run(solve_main_branch(Batch(problem.rows, 1), problem, fit.point, held))
        value = evaluate(fit.sample, problem.to_caller @ found.points[0])[0]
        assert found.values[0] + problem.penalty_shift == pytest.approx(value, abs=3e-3)


@np.errstate(all="ignore")
def test_a_close_rival_that_shows_only_when_stretched_is_found_on_a_mild_table():
    sample = sparse_sample(200217, 150, 1000)
    fit = firth.fit(sample)
    assert len(fit.maxima) == 2
    start = fit.problem.to_caller @ fit.others[0].theta
    value, score, _ = evaluate(sample, start)
    assert value == pytest.approx(fit.maxima[1])
    assert_allclose(score * fit.std_errors, 0, atol=1e-5)


@np.errstate(all="ignore")
def test_a_gap_is_found_towards_a_maximum_that_is_not_the_second_highest():
    sample = medium(212)
    found, search = firth.profile_inference(firth.fit(sample), 0.95, []), SlowSearch(sample)
    cutoff = found.fit.penalized_log_likelihood - DROP
    between = np.linspace(found.lower[5], found.upper[5], 7)[1:-1]
    assert min(search.profile(5, value) for value in between) < cutoff
    assert 5 in found.disconnected


def test_the_row_that_causes_a_second_maximum_is_named():
    random = np.random.default_rng(0)
    features = random.normal(size=200)
    events = random.random(200) < 1 / (1 + np.exp(1 + features))
    features[17], events[17] = 1e4, False
    assert firth.fit(sample_of(features, events)).unstable_rows.tolist() == [17]
