"""The smallest request that works for each operation.

The columns are among those of `examples/loans.csv`, so that each upload works with that file too.
"""

from typing import Any

MODEL_NAME = "example"

_LOANS = {
    "utilization": [0.1, 0.3, 0.4, 0.6, 0.8, 0.9],
    "status": ["repaid", "repaid", "default", "repaid", "default", "default"],
}
_APPLICANTS = {"utilization": [0.2, 0.7]}
_OUTCOME = {"column": "status", "event": "default", "event_is": "bad"}
_POINTS = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20}

FIT = {"data": _LOANS, "outcome": _OUTCOME, "features": ["utilization"]}


def example_requests(model: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By operation id. `model` is the document that `FIT` gives."""
    by_region = {"region": ["north", "north", "south"], "status": ["repaid", "default", "repaid"]}
    return {
        "describeColumns": {"data": _LOANS},
        "fit": FIT,
        "fitSegments": {**FIT, "data": by_region, "features": [], "segment_by": "region"},
        "report": FIT,
        "score": {"data": _APPLICANTS, "model": model},
        "scoreNamed": {"data": _APPLICANTS},
        "evaluate": {"data": _LOANS, "model": model},
        "evaluateNamed": {"data": _LOANS},
        "stability": {"data": _APPLICANTS, "model": model},
        "stabilityNamed": {"data": _APPLICANTS},
        "exportScorecard": {"points": _POINTS, "model": model},
        "exportSql": {"table": "applicants", "dialect": "postgres", "model": model},
    }
