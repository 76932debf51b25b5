"""Bins hold about equal trials, are cut at round numbers, and ignore the outcome."""

import numpy as np
import pytest

from app.design.learning.breaks import equal_breaks, roundest
from tests.calls import column, fit, loans, refusal, warnings, with_cells

DATA = loans()


def breaks_of(result):
    return result["model"]["encoding"][0]["breaks"]


def bin_trials(values, trials, breaks):
    return np.bincount(np.searchsorted(breaks, values, side="right"), trials, len(breaks) + 1)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (38_712, 41_209, 40_000),
        (40_000, 46_000, 45_000),
        (0.2871, 0.3104, 0.3),
        (0, 1, 1),
        (-0.2, 3, 0),
        (-1260, -1170, -1200),
        (6.9e-9, 7.2e-9, 7e-9),
        (1.0, np.nextafter(1.0, 2), np.nextafter(1.0, 2)),
        (-1.7e308, 1.7e308, 1.7e308),
    ],
)
def test_the_roundest_number_of_a_range(low, high, expected):
    assert roundest(np.array([low], float), np.array([high], float)).tolist() == [expected]


@pytest.mark.parametrize("seed", range(30))
def test_a_continuous_number_gets_bins_within_a_quarter_of_equal(seed):
    random = np.random.default_rng(seed)
    values = random.lognormal(random.uniform(-8, 14), random.uniform(0.1, 2), 1500)
    trials, count = random.integers(0, 4, 1500).astype(float), int(random.integers(2, 13))
    breaks = equal_breaks(values, trials, count)
    assert bin_trials(values, trials, breaks) == pytest.approx(
        [trials.sum() / count] * count, rel=0.25
    )
    assert all(float(f"{edge:.4g}") == edge for edge in breaks)


@pytest.mark.parametrize("seed", range(60))
def test_ties_never_leave_a_bin_empty_or_cost_one(seed):
    random = np.random.default_rng(seed)
    distinct = int(random.integers(2, 15))
    values = random.choice(distinct, 200, p=random.dirichlet([0.3] * distinct)) * 1.0
    values[:2], count = [0, 1], int(random.integers(2, 9))
    sizes = bin_trials(values, None, equal_breaks(values, np.ones(200), count))
    assert len(sizes) == min(count, len(set(values)))
    assert sizes.all()


@pytest.mark.parametrize("tie", [0.0, 1000.0])
def test_a_value_that_most_rows_have_takes_one_bin_and_the_others_share_the_rest(tie):
    values = np.concatenate([np.arange(1.0, 301), np.full(1200, tie)])
    sizes = np.sort(bin_trials(values, None, equal_breaks(values, np.ones(1500), 4)))
    assert sizes == pytest.approx([100, 100, 100, 1200], abs=20)


def test_bins_are_the_fit_of_their_breaks_whatever_the_outcome():
    result = fit(DATA, ["income"], encoding={"income": {"bins": 5}})
    by_hand = fit(DATA, ["income"], encoding={"income": {"breaks": breaks_of(result)}})
    assert column(result) == pytest.approx(column(by_hand))
    shuffled = fit({**DATA, "y": DATA["y"][::-1]}, ["income"], encoding={"income": {"bins": 5}})
    assert breaks_of(shuffled) == breaks_of(result)


def test_a_weight_counts_as_its_copies_and_special_cells_do_not_count():
    data = with_cells(with_cells(DATA, "age", -9, range(100)), "age", None, range(100, 150))
    encoding = {"age": {"bins": 4, "special_values": [-9], "missing": "level"}}
    result = fit(data, ["age"], weights="copies", encoding=encoding)
    copies = {name: np.repeat(DATA[name][150:], DATA["copies"][150:]) for name in ("age", "y")}
    assert breaks_of(result) == breaks_of(fit(copies, ["age"], encoding={"age": {"bins": 4}}))
    assert [entry["level"] for entry in result["levels"]][4:] == ["-9", "(missing)"]


def test_too_few_values_get_a_bin_each_and_a_warning():
    result = fit(DATA, ["term"], encoding={"term": {"bins": 5}})
    assert [entry["level"] for entry in result["levels"]] == ["<50", ">=50"]
    assert warnings(result)["fewer_bins"]["columns"] == ["term"]
    constant = fit({"x": [3, 3, 3], "y": [0, 1, 0]}, ["x"], encoding={"x": {"bins": 2}})
    assert "constant_feature" in warnings(constant)


@pytest.mark.parametrize(
    ("encoding", "code"),
    [
        ({"bins": 1}, "invalid_request"),
        ({"bins": 3, "breaks": [40]}, "invalid_request"),
        ({"bins": 3, "transform": "log"}, "invalid_encoding"),
        ({"bins": 3, "type": "categorical"}, "invalid_encoding"),
    ],
)
def test_bins_that_contradict_another_setting_are_refused(encoding, code):
    assert refusal(fit, DATA, ["age"], encoding={"age": encoding}).code == code
