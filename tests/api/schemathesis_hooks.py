"""Gives half of the generated requests a real table and model, which chance would never draw.

Their other fields stay as generated, so that these reach the solver and get real replies.
"""

import json
from itertools import cycle
from pathlib import Path

import schemathesis

REAL = json.loads(Path("real.request").read_text())
NAMES_COLUMNS = {"encoding", "interactions", "weights", "offset"}
turns = cycle([True, False])


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.media_type == "application/json" and isinstance(case.body, dict) and next(turns):
        fields = (name for name in case.body if name not in NAMES_COLUMNS)
        case.body = {name: REAL.get(name, case.body[name]) for name in fields}
