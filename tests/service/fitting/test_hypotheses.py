import numpy as np
import pytest
from scipy.stats import chi2

from tests.calls import by_name, column, fit, loans, refusal

DATA = loans(200)
NUMBERS = ("estimate", "std_error", "ci_lower", "ci_upper", "statistic", "p_value", "odds_ratio")
C_AGAINST_B = [{"name": "C against B", "coefficients": {"grade[C]": 1, "grade[B]": -1}}]
SEPARATED = {**DATA, "y": [y * (g != "C") for y, g in zip(DATA["y"], DATA["grade"], strict=True)]}


@pytest.mark.parametrize("data", [DATA, SEPARATED], ids=["ordinary", "separated"])
@pytest.mark.parametrize("inference", ["profile", "wald"])
@pytest.mark.parametrize(
    "fields", [{}, {"cluster": "age"}, {"weights": "copies", "weights_are": "sampling"}]
)
def test_a_contrast_is_the_coefficient_of_a_refit_with_another_reference(data, inference, fields):
    features, fields = ["grade", "income"], {"inference": inference, **fields}
    (contrast,) = fit(data, features, contrasts=C_AGAINST_B, **fields)["contrasts"]
    refit = fit(data, features, encoding={"grade": {"reference": "B"}}, **fields)
    assert contrast["name"] == "C against B"
    for number in NUMBERS:
        assert contrast[number] == pytest.approx(by_name(refit, number)["grade[C]"], rel=2e-4)


@pytest.mark.parametrize("multiplier", [1e-12, 10_000, 1e30])
def test_a_multiple_of_a_slope_has_that_multiple_of_its_limits(multiplier):
    result = fit(
        DATA, ["income"], contrasts=[{"name": "k", "coefficients": {"income": multiplier}}]
    )
    (contrast,), slope = result["contrasts"], result["coefficients"][1]
    assert contrast["ci_lower"] / multiplier == pytest.approx(slope["ci_lower"], rel=1e-4)
    assert contrast["p_value"] == pytest.approx(slope["p_value"], rel=1e-4)


@pytest.mark.parametrize("multiplier", [1e-300, 1e300])
def test_a_multiplier_that_cannot_be_computed_with_is_refused(multiplier):
    contrasts = [{"name": "k", "coefficients": {"age": multiplier}}]
    error = refusal(fit, DATA, ["age"], contrasts=contrasts)
    assert (error.code, error.columns) == ("numeric_overflow", ["k"])


@pytest.mark.parametrize(
    ("name", "hint"),
    [("grade[b]", "Did you mean 'grade["), ("grade[A]", "reference level"), ("z", "'(Intercept)'")],
)
def test_an_unknown_coefficient_is_refused_with_a_hint(name, hint):
    error = refusal(fit, DATA, ["grade"], contrasts=[{"name": "k", "coefficients": {name: 1}}])
    assert (error.code, error.columns) == ("unknown_coefficient", [name])
    assert hint in error.detail


def test_a_test_takes_every_coefficient_that_involves_its_features():
    tests = [{"name": "any age", "features": ["age"]}]
    result = fit(
        DATA, ["age", "grade"], interactions=[["age", "grade"]], tests=tests, inference="wald"
    )
    tested = [i for i, name in enumerate(by_name(result)) if "age" in name.split(":")]
    estimates, covariance = column(result)[tested], np.array(result["covariance"])
    statistic = estimates @ np.linalg.solve(covariance[np.ix_(tested, tested)], estimates)
    assert [test["name"] for test in result["tests"]] == [
        "(Model)",
        "grade",
        "age:grade",
        "any age",
    ]
    assert result["tests"][-1] == {
        "name": "any age",
        "feature": None,
        "df": 3,
        "statistic": pytest.approx(statistic),
        "p_value": pytest.approx(chi2.sf(statistic, 3)),
    }


def test_likelihood_ratio_tests_of_one_feature_and_of_all_are_those_already_given():
    tests = [{"name": "one", "features": ["age"]}, {"name": "all", "features": ["grade", "age"]}]
    result = fit(DATA, ["age", "grade"], tests=tests)
    model, _, one, everything = (test["statistic"] for test in result["tests"])
    assert one == pytest.approx(by_name(result, "statistic")["age"], abs=1e-4)
    assert everything == pytest.approx(model, abs=1e-4)


def test_a_test_of_no_coefficient_is_refused():
    data, tests = {**DATA, "country": ["FR"] * 200}, [{"name": "t", "features": ["country"]}]
    assert refusal(fit, data, ["country"], tests=tests).code == "empty_test"
