"""Requests generated from the OpenAPI document meet no 500 and no reply outside the schema.

For a longer run, set SCHEMATHESIS_EXAMPLES and SCHEMATHESIS_SEED.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.server.calls import FIVE_LOANS

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


def test_generated_requests_get_documented_replies(make_server, tmp_path):
    server = make_server(FIRTH_MODELS_DIR=tmp_path)
    model = server.client.post("/v1/fit", json=FIVE_LOANS).json()["model"]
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
        capture_output=True,
        text=True,
    )

    print(run.stdout, run.stderr)
    assert run.returncode == 0
