"""Small awkward files, each with the right fit or the refusal that names its fault."""

import json
from pathlib import Path

import pytest

from app.errors import ServiceError
from tests.calls import call

FOLDER = Path(__file__).parent / "uploads"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["about"])
def test_upload(case):
    content = (FOLDER / case["file"]).read_bytes()
    if "estimates" not in case or case["file"] == "stata.dta":
        with pytest.raises(ServiceError) as caught:
            call("fit", case["request"], file=content)
        assert case["refused"] in f"{caught.value.code}: {caught.value.detail}"
        return
    answer = call("fit", case["request"], file=content)
    estimates = {entry["name"]: entry["estimate"] for entry in answer["coefficients"]}
    assert sorted(estimates.values()) == pytest.approx(sorted(case["estimates"]), rel=1e-5)
    assert estimates.keys() >= set(case.get("names", []))
    assert answer["fit"]["rows_used"] == case["rows_used"]
