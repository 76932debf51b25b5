"""A first job for each new process, so that no caller waits for libraries to load."""

import orjson

from app.limits import Limits
from app.service.call import Call
from app.service.operation import JSON
from app.service.operations import OPERATIONS

_UPLOAD = (
    b'--part\r\nContent-Disposition: form-data; name="request"\r\n\r\n'
    b'{"outcome": {"column": "y"}, "features": ["x"]}\r\n'
    b'--part\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\n'
    b"y,x\n0,1\n0,2\n1,3\n1,4\n\r\n--part--\r\n"
)


def warm_up() -> None:
    limits = Limits()
    fitted = Call("fit", "multipart/form-data; boundary=part", JSON, limits).perform(_UPLOAD)
    assert isinstance(fitted.content, bytes)
    request = orjson.dumps({"model": orjson.loads(fitted.content)["model"], "data": [{"x": 1}]})
    Call("score", JSON, JSON, limits).perform(request)
    for operation in OPERATIONS:  # Each is refused, but only after its validator has been built.
        Call(operation.name, JSON, next(iter(operation.use_cases)), limits).perform(b"{}")
