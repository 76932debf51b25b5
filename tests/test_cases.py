"""Hard inputs, with answers from multi-start Newton at 50 digits and exact rational geometry."""

import json
import math
from pathlib import Path

import pytest

from app.errors import InvalidError
from tests.calls import fit, warnings

CASES = sorted((Path(__file__).parent / "cases").glob("*.json"))


def check_coefficient(got, want):
    estimate, error = want["estimate"], want["std_error"]
    if want.get("either_sign"):
        estimate = math.copysign(estimate, got["estimate"])
    assert got["estimate"] == pytest.approx(estimate, abs=1e-5 * error, rel=1e-12)
    assert got["std_error"] == pytest.approx(error, rel=1e-4, abs=0)
    if "ci_lower" in want:
        tolerance = 1e-4 * (want["ci_upper"] - want["ci_lower"])
        assert got["ci_lower"] == pytest.approx(want["ci_lower"], abs=tolerance, rel=1e-12)
        assert got["ci_upper"] == pytest.approx(want["ci_upper"], abs=tolerance, rel=1e-12)
    if "statistic" in want:
        assert got["statistic"] == pytest.approx(want["statistic"], abs=1e-4, rel=1e-6)
        p_value = math.erfc(math.sqrt(want["statistic"] / 2))
        assert got["p_value"] == pytest.approx(p_value, rel=1e-2, abs=1e-300)


def check_limit(got, want):
    """With `or_wider`, the value is known to be inside the interval, but may not be its end."""
    beyond = (got[want["side"]] - want["value"]) * (1 if want["side"] == "ci_upper" else -1)
    assert beyond > -2e-3 * got["std_error"]
    assert want.get("or_wider") or beyond < 2e-3 * got["std_error"]


def check_result(result, want):
    assert want["separation"].items() <= result["separation"].items()
    assert bool(result["separation"]["causes"]) == (result["separation"]["status"] != "none")
    assert set(want["warnings"]) <= set(warnings(result))
    for code, row in want.get("warning_rows", {}).items():
        assert row in warnings(result)[code]["rows"]
    for limit in want.get("limits", []):
        check_limit(next(c for c in result["coefficients"] if c["name"] == limit["name"]), limit)
    value = result["fit"]["penalized_log_likelihood"]
    if "at_least" in want:
        assert value >= want["at_least"]
        return
    assert value == pytest.approx(want["penalized_log_likelihood"], abs=1e-6, rel=1e-11)
    assert [entry["name"] for entry in result["coefficients"]] == list(want["coefficients"])
    for entry in result["coefficients"]:
        check_coefficient(entry, want["coefficients"][entry["name"]])
    assert math.fsum(result["leverages"]) == pytest.approx(len(want["coefficients"]), abs=1e-6)
    for row, expected in want["rows"].items():
        got = (result["fitted_probabilities"][int(row)], result["leverages"][int(row)])
        assert got == pytest.approx(
            (expected["fitted_probability"], expected["leverage"]), rel=1e-4, abs=1e-12
        )


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_reference_case(path):
    case = json.loads(path.read_text())
    want = case["expect"]
    try:
        result = fit(**case["request"])
    except InvalidError as error:
        result = error
    if isinstance(result, InvalidError):
        assert result.code == want.get("problem", want.get("or_problem")), result.detail
        assert set(result.columns) & set(want.get("columns_any_of", result.columns))
    else:
        assert "problem" not in want
        check_result(result, want)
