import json

import pytest
from starlette.testclient import TestClient

from app.api.factory import create_app
from app.errors import NotFoundError
from app.limits import Limits
from app.model.named import NamedModels
from app.settings import Settings
from tests.api.calls import APPLICANT, FIVE_LOANS, assert_problem, metric, upload


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def holder(folder):
    with TestClient(
        create_app(Settings(models_dir=folder, workers=1)), "http://localhost"
    ) as client:
        yield client


@pytest.fixture
def save(client, folder):
    """Saves the model of so many repaid loans, whose probability is (loans + ½) / (loans + 1)."""

    def save(name, loans):
        request = {**FIVE_LOANS, "data": {"repaid": [1] * loans}}
        model = client.post("/v1/fit", json=request).json()["model"]
        (folder / f"{name}.json").write_text(json.dumps(model))
        return model

    yield save
    for file in folder.iterdir():
        file.unlink()


def score(holder, name):
    return holder.post(f"/v1/models/{name}/score", json=APPLICANT)


def test_a_named_model_scores_as_its_document_does(holder, save):
    model = save("cards", 5)

    by_document = holder.post("/v1/score", json={"model": model, **APPLICANT})
    uploaded = holder.post("/v1/models/cards/score", **upload({"data": {"id": [1]}}))

    assert score(holder, "cards").content == by_document.content == uploaded.content
    assert by_document.json()["probabilities"] == pytest.approx([11 / 12])


def test_a_changed_or_deleted_file_counts_from_the_next_request(holder, save, folder):
    for loans in (5, 3, 9):
        save("cards", loans)
        expected = (loans + 0.5) / (loans + 1)
        assert score(holder, "cards").json()["probabilities"] == pytest.approx([expected])

    (folder / "cards.json").unlink()
    assert_problem(score(holder, "cards"), 404, "unknown_model")


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format_version": 1}'])
def test_a_broken_file_affects_no_other(holder, save, folder, text):
    good = save("good", 5)
    save("bad", 5)
    assert score(holder, "bad").status_code == 200

    (folder / "bad.json").write_text(text)

    assert "bad.json" in assert_problem(score(holder, "bad"), 422, "broken_model")["detail"]
    assert score(holder, "good").status_code == 200
    bad, listed = holder.get("/v1/models").json()["models"]
    assert set(bad) == {"name", "problem"}
    assert listed == {"name": "good", "id": good["id"], "features": []}


@pytest.mark.parametrize("name", ["../outside", "{folder}/outside", "..", "a\0b", "x" * 5000])
def test_a_name_cannot_leave_the_folder(save, folder, tmp_path, name):
    save("outside", 5)
    (tmp_path / "outside.json").write_bytes((folder / "outside.json").read_bytes())
    (tmp_path / "inner").mkdir()

    with pytest.raises(NotFoundError):
        NamedModels(tmp_path / "inner", Limits()).load(name.format(folder=tmp_path))


def test_without_a_folder_there_are_no_models(client):
    assert client.get("/v1/models").json() == {"models": []}
    assert "FIRTH_MODELS_DIR" in assert_problem(score(client, "a"), 404, "unknown_model")["detail"]


def test_a_replica_that_lost_its_models_is_alive_but_not_ready(holder, folder):
    moved = folder.rename(folder.with_name("moved"))
    ready, alive = holder.get("/readyz"), holder.get("/healthz")
    moved.rename(folder)

    assert_problem(ready, 503, "not_ready")
    assert alive.status_code == holder.get("/readyz").status_code == 200


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_have_a_byte_order_mark(holder, save, folder, encoding):
    (folder / "cards.json").write_text(json.dumps(save("cards", 5)), encoding=encoding)
    assert score(holder, "cards").json()["probabilities"] == pytest.approx([11 / 12])


def test_logs_and_metrics_say_which_model_was_used(holder, save, monkeypatch):
    written = []
    model = save("watched", 7)
    monkeypatch.setattr("app.logs.write", lambda _level, _message, fields: written.append(fields))

    score(holder, "watched")

    labels = {"model": "watched", "model_id": model["id"]}
    assert written[0].items() >= labels.items()
    assert metric(holder, "firth_model_requests_total", status="200", **labels) == 1
