"""First jobs for each new process, so that no caller waits for libraries to load."""

import orjson

from app.limits import Limits
from app.service.call import Call
from app.service.operation import JSON
from app.service.operations import OPERATIONS

# Numbers sent as text take the slower reader, which has a library of its own.
_TABLE = {"y": [0, 0, 1, 1], "x": ["1", "2", "3", "4"]}
_FIT = {"outcome": {"column": "y"}, "features": ["x"], "encoding": {"x": {"type": "numeric"}}}
# Naming the encoding spares a worker that never reads text the 25 MB that it takes to detect one.
_UPLOAD = (
    b'--part\r\nContent-Disposition: form-data; name="request"\r\n\r\n'
    b'{"file": {"encoding": "utf-8"}}\r\n'
    b'--part\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\n'
    b"y,x\n0,1\n1,2\n\r\n--part--\r\n"
)


def warm_up_json() -> None:
    """Enough for the process that answers HTTP, which reads no file."""
    fitted = _perform("fit", JSON, orjson.dumps({**_FIT, "data": _TABLE}))
    _perform("score", JSON, orjson.dumps({"model": orjson.loads(fitted)["model"], "data": _TABLE}))
    for operation in OPERATIONS:  # Each is refused, but only after its validator has been built.
        Call(operation.name, JSON, next(iter(operation.use_cases)), Limits()).perform(b"{}")


def warm_up_worker() -> None:
    warm_up_json()
    _perform("describeColumns", "multipart/form-data; boundary=part", _UPLOAD)


def _perform(operation: str, content_type: str, body: bytes) -> bytes:
    reply = Call(operation, content_type, JSON, Limits()).perform(body)
    if reply.error:
        raise reply.error
    assert isinstance(reply.content, bytes)
    return reply.content
