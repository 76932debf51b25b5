"""What /docs says of each operation: a description, a request that works, and its real reply.

`python -m tests.api.examples` records the replies in `replies.json`.
"""

import json
from pathlib import Path
from typing import Any

from app.api.reference.descriptions import DESCRIPTIONS
from app.api.reference.requests import MODEL_NAME, example_requests

Json = dict[str, Any]

REPLIES = Path(__file__).with_name("replies.json")


def annotate(paths: Json) -> None:
    """Add the descriptions and examples to the paths of an OpenAPI document."""
    replies = json.loads(REPLIES.read_text(encoding="utf-8"))
    requests = example_requests(replies["fit"]["application/json"]["model"])
    for methods in paths.values():
        for operation in methods.values():
            name = operation["operationId"]
            if name in DESCRIPTIONS:
                operation["description"] = DESCRIPTIONS[name]
            if name in requests:
                _add_request(operation, requests[name])
            for media_type, reply in replies.get(name, {}).items():
                operation["responses"]["200"]["content"][media_type]["example"] = reply


def _add_request(operation: Json, request: Json) -> None:
    operation["parameters"] = [
        {**parameter, "example": MODEL_NAME} if parameter["in"] == "path" else parameter
        for parameter in operation["parameters"]
    ]
    bodies = operation["requestBody"]["content"]
    bodies["application/json"]["example"] = request
    if upload := bodies.get("multipart/form-data"):
        # Swagger UI fills in a form from the examples of its parts.
        parts = upload["schema"]["properties"]
        fields = {name: value for name, value in request.items() if name != "data"}
        parts["request"] = {**parts["request"], "examples": [fields]}
        parts["data"] = {**parts["data"], "examples": [_as_csv(request["data"])]}


def _as_csv(columns: dict[str, list[object]]) -> str:
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
