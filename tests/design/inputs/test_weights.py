from functools import partial

import numpy as np
import pytest

from benchmarks.dependence import rejection_rate, undersampled
from tests.calls import by_name, column, evaluate, fit, loans, refusal, segments, take, warnings

DATA = loans(300)
Y = np.array(DATA["y"])
RANDOM = np.random.default_rng(0)
AMOUNTS = RANDOM.lognormal(9, 0.7, 300).round()
UNDERSAMPLED = np.where(Y == 1, 1, 10)


def weighted(weights, features=("age",), data=DATA, **fields):
    return fit({**data, "w": weights}, list(features), weights="w", inference="wald", **fields)


@pytest.mark.parametrize("features", [["age"], ["grade"], []])
@pytest.mark.parametrize(
    "weights",
    [
        UNDERSAMPLED,
        np.where(Y == 1, 1, 2),
        np.where(Y == 1, 0.1, 1),
        np.where(Y == 1, 1, RANDOM.choice([1, 5, 20], 300)),
        np.where(Y == 1, 1, RANDOM.uniform(8, 12, 300)),
        AMOUNTS,
        AMOUNTS / 7,
        np.resize([1, 10, 50], 300),
        np.linspace(5, 40, 300),
    ],
)
def test_weights_that_are_plainly_not_frequencies_are_refused(weights, features):
    error = refusal(weighted, weights, features)
    assert (error.code, error.columns) == ("ambiguous_weights", ["w"])
    assert "`weights_are`" in error.detail


def test_amounts_are_refused_when_the_outcomes_are_equally_common():
    data = {"age": RANDOM.normal(size=300), "y": [0, 1] * 150}
    assert refusal(weighted, AMOUNTS, data=data).code == "ambiguous_weights"


def test_amounts_in_thousands_are_refused_where_no_two_rows_are_alike():
    thousands = np.ceil(AMOUNTS / 500)
    data = {"age": np.linspace(20, 70, 300), "y": Y}
    assert refusal(weighted, thousands, data=data).code == "ambiguous_weights"
    assert weighted(np.ceil(thousands / 3), data=data)["fit"]["rows_used"] == 300


def test_the_trials_of_groups_are_refused_as_their_weights():
    groups = {"x": list(range(12)), "e": [2] * 12, "n": list(range(10, 22))}
    request = {"outcome": {"events": "e", "trials": "n"}, "weights": "n"}
    assert refusal(fit, groups, ["x"], **request).code == "ambiguous_weights"


@pytest.mark.parametrize(
    "weights", [DATA["copies"], [2] * 300, [1000] * 300, RANDOM.integers(0, 100, 300)]
)
def test_ordinary_frequencies_need_no_field(weights):
    assert weighted(weights)["fit"]["trials"] == sum(weights)


@pytest.mark.parametrize("cells", [1, 4, 9, 30, 400])
@pytest.mark.parametrize("size", [2, 20, 500, 100_000])
@pytest.mark.parametrize("rate", [0.002, 0.1, 0.5])
def test_a_table_of_counts_needs_no_field(cells, size, rate):
    random = np.random.default_rng([cells, size])
    trials = np.ceil(size * random.lognormal(0, 1, cells)).astype(int)
    events = random.binomial(trials, rate)
    counts = np.r_[events, trials - events]
    data = {"x": np.tile(np.arange(cells), 2), "y": np.repeat([1, 0], cells)}
    result = weighted(counts[counts > 0], ["x"][: cells - 1], take(data, np.flatnonzero(counts)))
    assert result["fit"]["trials"] == trials.sum()


def test_a_few_equal_groups_are_taken_as_counts():
    data = {"age": [1, 2, 3, 4, 5, 6] * 2, "y": [1] * 6 + [0] * 6}
    assert weighted([1] * 6 + [9] * 6, data=data)["fit"]["trials"] == 60


def test_frequencies_that_are_declared_are_repeated_rows():
    repeated = fit(take(DATA, np.repeat(np.arange(300), UNDERSAMPLED)), ["age"], inference="wald")
    result = weighted(UNDERSAMPLED, weights_are="frequencies")
    assert by_name(result, "std_error") == pytest.approx(by_name(repeated, "std_error"), rel=1e-5)


def test_fractions_are_warned_of_until_they_are_explained():
    weights = RANDOM.uniform(0.1, 3, 300)
    assert '"sampling"' in warnings(weighted(weights))["weights_not_counts"]["message"]
    assert weighted(weights, weights_are="frequencies")["warnings"] == []
    assert weighted(weights, weights_are="sampling")["warnings"] == []


@pytest.mark.parametrize("scale", [1e-6, 1, 1e4])
def test_sampling_weights_have_no_scale_and_estimate_as_the_population_would(scale):
    population = weighted(UNDERSAMPLED, ["age", "grade"], weights_are="frequencies")
    result = weighted(scale * UNDERSAMPLED, ["age", "grade"], weights_are="sampling")
    assert result["fit"]["weight_scale"] == pytest.approx(1 / scale)
    assert result["fit"]["observed_events"] == pytest.approx(Y.sum())
    assert column(result) == pytest.approx(column(population), rel=1e-6)
    assert column(result, "std_error") == pytest.approx(
        column(population, "std_error") * np.sqrt(column(result, "design_effect")), rel=1e-6
    )
    assert column(result, "std_error") ** 2 == pytest.approx(np.diag(result["covariance"]))


def test_evaluation_refuses_them_too_unless_the_fit_explained_them():
    data = {**DATA, "w": UNDERSAMPLED}
    plain = fit(DATA, ["age"])["model"]
    assert refusal(evaluate, plain, data, weights="w").code == "ambiguous_weights"
    model = weighted(UNDERSAMPLED, weights_are="sampling")["model"]
    assert evaluate(model, data) == evaluate(model, data, weights_are="sampling")


def test_segments_too_small_to_show_the_pattern_do_not_hide_it():
    data = {**DATA, "w": UNDERSAMPLED, "branch": list(range(60)) * 5}
    error = refusal(segments, data, [], weights="w", segment_by="branch")
    assert error.code == "ambiguous_weights"


def test_a_few_events_may_have_light_fractions_by_chance():
    data = {"age": DATA["age"][:60], "y": [1] * 3 + [0] * 57}
    result = weighted([0.4, 0.9, 0.6, *np.linspace(0.1, 3, 57)], data=data)
    assert "weights_not_counts" in warnings(result)


def test_weights_that_differ_a_little_between_the_outcomes_are_only_warned_of():
    assert "weights_not_counts" in warnings(weighted(np.where(Y == 1, 1, 1.2)))


def test_a_few_large_counts_need_not_pair_up():
    data = {"age": [1, 2, 3, 4, 5], "y": [1, 0, 0, 1, 0]}
    assert weighted([120, 900, 700, 150, 400], data=data)["fit"]["trials"] == 2270


def test_a_test_of_noise_keeps_its_level_under_sampling_weights():
    draw = partial(undersampled, levels=12)
    assert rejection_rate(draw, 60, weights_are="frequencies", inference="wald") > 0.4
    assert rejection_rate(draw, 60, weights_are="sampling", inference="wald") <= 0.08
