"""Sends the examples of the OpenAPI document. Run it as a module to record their replies."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from app.api.openapi import document
from app.api.reference import REPLIES
from app.api.reference.requests import FIT, MODEL_NAME
from benchmarks.harness import start_service
from tests.calls import call

JSON = "application/json"
# Replies that are too long to show whole, and how many of their lines are shown.
SHOWN_LINES = {"report": 8, "getMetrics": 2}


def operations():
    """The method, path and description of each operation, with the example's model name."""
    return [
        (method, path.replace("{name}", _path_example(operation)), operation)
        for path, methods in document()["paths"].items()
        for method, operation in methods.items()
    ]


def _path_example(operation):
    parameters = operation.get("parameters", [])
    return "".join(each["example"] for each in parameters if each["in"] == "path")


@contextmanager
def example_service(model):
    """A service that holds the model under the name which the examples use."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{MODEL_NAME}.json").write_text(json.dumps(model))
        with start_service(FIRTH_MODELS_DIR=folder, FIRTH_WORKERS=1) as service:
            yield service


def replies(client, method, path, operation):
    """The reply to the example in each media type that is text, as the document shows it."""
    body = operation["requestBody"]["content"][JSON]["example"] if method == "post" else None
    shown = {}
    for media_type in operation["responses"]["200"]["content"]:
        reply = client.request(method, path, json=body, headers={"accept": media_type})
        assert reply.status_code == 200, reply.text
        assert reply.headers["content-type"].startswith(media_type)
        if media_type == JSON:
            shown[media_type] = reply.json()
        elif media_type.startswith("text/"):
            lines = reply.text.splitlines(keepends=True)
            shown[media_type] = "".join(lines[: SHOWN_LINES.get(operation["operationId"])])
    return shown


def _save(recorded):
    REPLIES.write_text(json.dumps(recorded, indent=1) + "\n")


def record():
    fitted = call("fit", FIT)
    _save({"fit": {JSON: fitted}})  # The other examples send its model.
    with example_service(fitted["model"]) as service:
        _save({each[2]["operationId"]: replies(service.client, *each) for each in operations()})


if __name__ == "__main__":
    record()
