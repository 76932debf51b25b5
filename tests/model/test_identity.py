"""A document is accepted however a JSON library spells it, and refused if a value changes."""

import copy
import hashlib
import pickle
import struct

import numpy as np
import pytest

from app import budget
from app.model.identity import content_id
from app.model.prepared import load_model, prepare_model
from tests.calls import LIMITS, dumps, fit, loans, refusal, score, with_cells

HOLES = range(0, 400, 9)
DATA = with_cells(with_cells(loans(), "age", None, HOLES), "income", None, HOLES)
FEATURES = ["age", "income", "grade"]
ENCODING = {
    "age": {"missing": "level"},
    "income": {"missing": "level", "breaks": [-0.0, 30000]},
    "grade": {"groups": {"weak": ["B", "C"]}},
}
FIELDS = {"encoding": ENCODING, "outcome": {"column": "y", "undecided": [None], "event_is": "bad"}}


@pytest.fixture(scope="module")
def result():
    return fit(DATA, FEATURES, **FIELDS)


@pytest.fixture(scope="module")
def model(result):
    return result["model"]


def as_other_libraries_write_it(value):
    if isinstance(value, dict):
        items = reversed(value.items())
        return {key: as_other_libraries_write_it(item) for key, item in items if item is not None}
    if isinstance(value, list):
        return [as_other_libraries_write_it(item) for item in value if item is not None]
    return int(value) if isinstance(value, float) and value.is_integer() else value


RESPELLINGS = {
    "none": lambda model: None,
    "added_null": lambda model: model["encoding"][0].update(transform=None),
    "version_as_float": lambda model: model.update(format_version=2.0),
    "negative_zero": lambda model: model["coefficients"][2].update(origin=-0.0),
}


@pytest.mark.parametrize("respelling", RESPELLINGS)
def test_the_id_survives_other_json_libraries(model, respelling):
    rewritten = as_other_libraries_write_it(model)
    RESPELLINGS[respelling](rewritten)
    assert dumps(rewritten) != dumps(model)
    scores, expected = score(rewritten, DATA), score(model, DATA)
    assert (scores["model_id"], scores["log_odds"]) == (model["id"], expected["log_odds"])


def message_pack(value):
    """From the MessagePack specification: shortest headers, 64-bit floats. Keys are sorted."""

    def header(size, short, most_short, long):
        return bytes([short + size]) if size <= most_short else struct.pack(">BH", long, size)

    if isinstance(value, dict):
        items = sorted((key, item) for key, item in value.items() if item is not None)
        return header(len(items), 0x80, 15, 0xDE) + b"".join(map(message_pack, sum(items, ())))
    if isinstance(value, list):
        return header(len(value), 0x90, 15, 0xDC) + b"".join(map(message_pack, value))
    if isinstance(value, str):
        size = len(text := value.encode())
        return (bytes([0xD9, size]) if 31 < size < 256 else header(size, 0xA0, 31, 0xDA)) + text
    return bytes([value]) if isinstance(value, int) else struct.pack(">Bd", 0xCB, value + 0.0)


def test_the_id_follows_its_stated_recipe_so_that_no_library_can_change_it():
    names = ["é" * 20, "x" * 300, *"abcdefghijklmnop"]
    data = {**DATA, "town": [names[row % 18] for row in range(400)]}
    fields = fit(data, [*FEATURES, "town"], inference="wald", **FIELDS)["model"]
    model_id, matrices = fields.pop("id"), [fields.pop("covariance"), fields.pop("covariance_root")]
    content = message_pack(fields) + (np.array(matrices) + 0.0).astype("<f8").tobytes()
    assert hashlib.sha256(content).hexdigest() == model_id


def test_the_hashes_follow_the_data_and_the_request(model):
    records = [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]
    assert fit(records, FEATURES, inference="profile", **FIELDS)["model"] == model
    other_data = fit(with_cells(DATA, "age", 33.5, [1]), FEATURES, **FIELDS)["model"]
    other_request = fit(DATA, FEATURES, inference="wald", **FIELDS)["model"]
    hashes = ("id", "data_hash", "request_hash")
    assert [other_data[key] == model[key] for key in hashes] == [False, False, True]
    assert [other_request[key] == model[key] for key in hashes] == [False, True, False]


def of_grade(model):
    return model["training"]["features"][2]


INCOHERENT = {
    "level": lambda model: model["encoding"][2]["levels"].append("D"),
    "feature": lambda model: model["encoding"].pop(0),
    "type": lambda model: model["encoding"][0].update(type="binned"),
    "unseen": lambda model: model["encoding"][2].update(unseen="D"),
    "group": lambda model: model["encoding"][2]["groups"][0].update(name="D"),
    "version": lambda model: model.update(format_version=1),
    "no_training": lambda model: model.pop("training"),
    "fewer_features": lambda model: model["training"]["features"].pop(),
    "level_trials": lambda model: of_grade(model)["trials"].pop(),
    "level_skew": lambda model: of_grade(model)["skew"].pop(),
    "thin_level": lambda model: of_grade(model)["thin_levels"].append("D"),
    "no_amounts": lambda model: model["training"]["features"][0].pop("amounts"),
    "histogram": lambda model: model["training"]["log_odds"]["breaks"].reverse(),
    "shared_level": lambda model: model["training"]["shared"][0]["terms"][0].update(level="D"),
}
CHANGES = INCOHERENT | {
    "estimate": lambda model: model["coefficients"][1].update(estimate=0.5),
    "covariance": lambda model: model["covariance_root"][0].__setitem__(0, 9.0),
    "event_is": lambda model: model["outcome"].update(event_is="good"),
    "reading": lambda model: model.update(reading={"age": {"percent": "fraction"}}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_altered_document_is_refused(model, change):
    altered = copy.deepcopy(model)
    CHANGES[change](altered)
    assert refusal(score, altered, DATA).code == "model_altered"


@pytest.mark.parametrize("change", INCOHERENT)
def test_an_incoherent_document_is_refused_even_with_a_matching_id(model, change):
    altered = copy.deepcopy(model)
    CHANGES[change](altered)
    assert refusal(score, {**altered, "id": content_id(altered)}, DATA).code == "invalid_model"


def test_a_model_file_holds_a_document_or_a_fit_response(result):
    for content in (result, result["model"]):
        loaded = pickle.loads(pickle.dumps(load_model(dumps(content), LIMITS)))
        assert loaded.id == result["model"]["id"]
    assert refusal(load_model, b"{", LIMITS).code == "invalid_json"
    assert refusal(load_model, b"[]", LIMITS).code == "invalid_model"


def test_a_level_that_is_slow_to_normalise_is_claimed_before_it_is_read(model):
    altered = copy.deepcopy(model)
    altered["encoding"][2]["groups"][0]["members"].append("a" + "\u0301\u0323" * 5000)
    documents = [model, {**altered, "id": content_id(altered)}]
    token = budget.allowance.set(budget.Cost(seconds=0.004, memory=1e9))
    try:
        prepare_model(documents[0], LIMITS)
        with pytest.raises(budget.Outgrown):
            prepare_model(documents[1], LIMITS)
    finally:
        budget.allowance.reset(token)
