"""A histogram counts exactly, cuts near the deciles, and is too coarse to list the values."""

import numpy as np
import pytest

from app.design.histograms import histograms


def histogram(values, trials=None):
    values = np.asarray(values, dtype=float)
    return histograms([values], np.ones(len(values)) if trials is None else trials)[0]


@pytest.mark.parametrize("seed", range(24))
def test_the_counts_are_those_of_numpy(seed):
    random = np.random.default_rng(seed)
    rows = [3, 40, 900, 9000][seed % 4]
    columns = [random.lognormal(9, 1, rows), random.poisson(0.4, rows) * 1.0, np.full(rows, np.nan)]
    columns[0][random.random(rows) < 0.2] = np.nan
    trials = [np.ones(rows), random.integers(1, 9, rows) * 1.0, random.random(rows)][seed % 3]
    for values, found in zip(columns, histograms(columns, trials), strict=True):
        known = ~np.isnan(values)
        edges = [-np.inf, *found["breaks"], np.inf]
        expected = np.histogram(values[known], edges, weights=trials[known])[0]
        assert found["trials"] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [2000, 50_000])
def test_a_continuous_number_is_cut_near_its_deciles_and_at_none_of_its_values(rows):
    values = np.random.default_rng(0).lognormal(10, 1, rows)
    found = histogram(values)
    assert np.array(found["trials"]) / rows == pytest.approx([0.1] * 10, abs=0.025)
    assert not np.isin(found["breaks"], values).any()


@pytest.mark.parametrize("ones", [3, 97])
def test_a_rare_flag_keeps_a_bin_of_its_own(ones):
    assert histogram([1] * ones + [0] * (100 - ones)) == {
        "breaks": [1],
        "trials": [100 - ones, ones],
    }


@pytest.mark.parametrize(("rows", "bins"), [(9, 1), (10, 2), (24, 4)])
def test_a_small_table_has_five_trials_or_more_to_a_bin(rows, bins):
    trials = histogram(np.random.default_rng(0).normal(size=rows))["trials"]
    assert len(trials) == bins
    assert min(trials) >= 5


def test_a_frequency_counts_as_its_copies():
    random = np.random.default_rng(0)
    values, copies = random.normal(size=300), random.integers(0, 5, 300)
    assert histogram(values, copies * 1.0) == histogram(np.repeat(values, copies))
