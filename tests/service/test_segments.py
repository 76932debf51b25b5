import pytest

from app import budget
from app.limits import Limits
from tests.calls import dumps, fit, loans, refusal, segments, take, warnings, with_cells

DATA = {**loans(), "branch": ["north", "south", "east", "west"] * 100}
FEATURES = ["age", "grade"]


def test_each_result_is_that_segment_fitted_alone():
    fields = {"weights": "copies", "offset": "exposure", "calibration": {"method": "flac"}}
    fields |= {"validation": {"repeats": 1}, "cluster": "age", "inference": "wald"}
    found = segments(DATA, FEATURES, segment_by="branch", **fields)["segments"]
    assert [segment["segment"] for segment in found] == ["east", "north", "south", "west"]
    for segment in found:
        rows = [row for row, name in enumerate(DATA["branch"]) if name == segment["segment"]]
        assert segment["rows"] == rows
        assert segment["result"] == fit(take(DATA, rows), FEATURES, **fields)


@pytest.mark.parametrize(
    ("name", "cell", "code"),
    [
        ("age", None, "missing_values"),
        ("age", "forty", "mixed_column"),
        ("y", 2, "invalid_outcome"),
    ],
)
def test_a_failure_spoils_no_other_segment(name, cell, code):
    clean = segments(DATA, FEATURES, segment_by="branch")["segments"]
    east, *others = segments(with_cells(DATA, name, cell, [10]), FEATURES, segment_by="branch")[
        "segments"
    ]
    assert "result" not in east
    assert {"status": 422, "code": code, "rows": [10]}.items() <= east["problem"].items()
    assert others == clean[1:]


def test_values_match_as_levels_do_and_no_row_is_lost():
    data = with_cells(with_cells(DATA, "branch", None, range(40)), "branch", " NORTH", [40])
    response = segments(data, ["age"], segment_by="branch")
    sizes = {segment["segment"]: len(segment["rows"]) for segment in response["segments"]}
    assert sizes == {"east": 90, "north": 90, "south": 90, "west": 90, None: 40}
    assert set(warnings(response)) == {"levels_merged", "segment_missing"}


def test_numeric_segments_are_in_numeric_order():
    found = segments({**DATA, "k": [10, 9.0] * 200}, [], segment_by="k")["segments"]
    assert [segment["segment"] for segment in found] == ["9", "10"]


@pytest.mark.parametrize("parts", [2, 3, 9])
def test_the_shares_join_into_the_whole(parts):
    shares = [
        segments(DATA, ["age"], segment_by="branch", part=part, parts=parts)["segments"]
        for part in range(parts)
    ]
    assert shares[0]
    assert max(map(len, shares)) <= 2
    joined = [segment for share in shares for segment in share]
    assert joined == segments(DATA, ["age"], segment_by="branch")["segments"]


def test_what_is_wrong_everywhere_is_refused_once():
    error = refusal(segments, DATA, ["agee", "grad"], segment_by="branch")
    assert (error.code, error.columns) == ("unknown_column", ["agee", "grad"])
    error = refusal(segments, DATA, [], Limits(max_segments=3), segment_by="branch")
    assert (error.code, error.columns) == ("too_many_segments", ["branch"])


def test_the_size_of_the_reply_is_foreseen_but_not_from_one_large_segment(monkeypatch):
    claims = []
    monkeypatch.setattr(budget, "claim_bytes", claims.append)
    size = len(dumps(segments(DATA, FEATURES, segment_by="branch")))
    assert claims == pytest.approx([3 * size] * 2, rel=0.1)
    claims.clear()
    uneven = {**DATA, "branch": [0, 1, 2] * 120 + list(range(3, 43))}
    size = len(dumps(segments(uneven, [], segment_by="branch", inference="wald")))
    assert max(claims) < 3 * size


def test_segments_of_many_sizes_are_each_as_if_fitted_alone():
    data = {**DATA, "branch": [round((row / 4) ** 0.5) for row in range(400)]}
    for segment in segments(data, FEATURES, segment_by="branch")["segments"][2:]:
        assert segment["result"] == fit(take(data, segment["rows"]), FEATURES)
