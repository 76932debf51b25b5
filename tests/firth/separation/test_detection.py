import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from app import firth
from benchmarks.reference import (
    diverging_by_linear_programming,
    ordinary_sample,
    sample_of,
    separation_by_linear_programming,
)


def separation_of(sample):
    return firth.find_separation(firth.fit(sample))


def lattice_sample(seed):
    """Small whole numbers, so that ties are common and a linear program is exact."""
    random = np.random.default_rng(seed)
    count, width = random.integers(4, 16), random.integers(1, 5)
    features = random.integers(-2, 3, (count, width)) * (random.random((count, width)) < 0.7)
    trials = random.integers(1, 3 if seed % 2 else 2, count)
    lean = np.sign(features @ random.integers(-1, 2, width) + random.integers(-1, 2))
    events = random.binomial(trials, 0.5 + lean * random.choice([0.3, 0.5]))
    return sample_of(features, events, trials, intercept=bool(seed % 5))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(-9, 9))
def test_agrees_with_linear_programming_in_any_units(seed, exponent):
    sample = lattice_sample(seed)
    assume(np.linalg.matrix_rank(sample.x) == len(sample.x))
    rows, diverging = separation_by_linear_programming(sample)
    sample.x[-1] *= 10.0**exponent
    found = separation_of(sample)
    assert (found.rows.tolist(), found.diverging) == (rows, diverging)
    assert found.status == {0: "none", len(sample.events): "complete"}.get(
        len(rows), "quasi_complete"
    )


def thin_levels(seed):
    """Three categorical features with rare levels, a count, and at times a product or an amount."""
    random = np.random.default_rng(seed)
    count = random.choice([25, 40, 80, 150])
    codes = [
        random.geometric(random.uniform(0.3, 0.6), count) % random.integers(3, 7) for _ in "abc"
    ]
    levels = [(each[:, None] == np.unique(each)[1:]) * 1.0 for each in codes]
    columns = [*levels, random.poisson(0.5, (count, 1))]
    if seed % 2:
        columns.append((levels[0][:, :2, None] * levels[1][:, None, :2]).reshape(count, -1))
    if seed % 3 == 0:
        columns.append(np.exp(random.normal(10, 0.6, (count, 1))).round())
    features = np.hstack(columns)
    events = random.random(count) < random.choice([0.05, 0.12, 0.3])
    return sample_of(features[:, features.any(axis=0)], events)


@pytest.mark.parametrize("seed", [151, 163, 225, 229, 256, 629])
def test_signs_are_right_where_quick_least_squares_stops_early(seed):
    sample = thin_levels(seed)
    assert separation_of(sample).diverging == diverging_by_linear_programming(sample)


@pytest.mark.parametrize(
    ("gap", "status"),
    [(1e-10, "complete"), (1e-15, "quasi_complete"), (-1e-15, "quasi_complete"), (-1e-10, "none")],
)
def test_a_tiny_gap_is_told_from_a_tie(gap, status):
    sample = sample_of([0.1, 0.4, 0.7, 1.0, 1.0 + gap, 1.2, 1.9], [0, 0, 0, 0, 1, 1, 1])
    assert separation_of(sample).status == status


def test_a_large_table_with_a_level_that_has_no_events():
    base = ordinary_sample(0, 20_000, 5)
    marked = np.flatnonzero(base.events == 0)[::500]
    level = np.isin(np.arange(20_000), marked)
    found = separation_of(sample_of(np.column_stack([*base.x[1:], level]), base.events))
    assert (found.status, found.diverging) == ("quasi_complete", {6: "-inf"})
    assert found.rows.tolist() == marked.tolist()


@pytest.mark.parametrize(("flipped", "status"), [(0, "complete"), (1, "none")])
def test_one_row_undoes_the_separation_of_a_large_table(flipped, status):
    features = np.random.default_rng(0).normal(size=(5000, 2))
    features[0] = 2, -2
    events = features @ [1, -2] > 0.5
    events[:flipped] = False
    found = separation_of(sample_of(features, events))
    assert found.status == status
    assert found.diverging == ({} if flipped else {0: "-inf", 1: "+inf", 2: "-inf"})


def test_a_row_without_trials_is_not_listed():
    found = separation_of(sample_of([0, 9, 1, 2], [0, 0, 0, 1], [1, 0, 1, 1]))
    assert (found.status, found.rows.tolist()) == ("complete", [0, 2, 3])
