"""Requests generated from the OpenAPI document meet no 500 and no reply outside the schema.

For a longer run, set SCHEMATHESIS_EXAMPLES and SCHEMATHESIS_SEED.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from tests.api.calls import fit_request, metric

HOOKS = Path(__file__).with_name("schemathesis_hooks.py")
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


def test_generated_requests_get_documented_replies(make_server, tmp_path):
    server = make_server(FIRTH_MODELS_DIR=tmp_path)
    request = fit_request(60, 4)
    model = server.client.post("/v1/fit", json=request).json()["model"]
    real = {**request, "model": model, "segment_by": "branch"}
    real["data"]["branch"] = ["north", "south"] * 30
    (tmp_path / "real.request").write_text(json.dumps(real))
    (tmp_path / "loans.json").write_text(json.dumps(model))
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "loans"\n')

    run = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            f"--checks={','.join(CHECKS)}",
            "--phases=examples,fuzzing",
            f"--max-examples={os.environ.get('SCHEMATHESIS_EXAMPLES', 10)}",
            f"--seed={os.environ.get('SCHEMATHESIS_SEED', 1)}",
            "--suppress-health-check=all",
        ],
        cwd=tmp_path,
        env={**os.environ, "SCHEMATHESIS_HOOKS": str(HOOKS)},
        capture_output=True,
        text=True,
    )

    print(run.stdout, run.stderr)
    assert run.returncode == 0
    answered = partial(metric, server.client, "firth_requests_total", status="200")
    assert answered(route="/v1/score") + answered(route="/v1/export/sql") > 0  # by the hooks
