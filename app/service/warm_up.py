"""A first job for each new process, so that no caller waits for libraries to load."""

from app.limits import Limits
from app.service.call import Call
from app.service.operation import JSON

_UPLOAD = (
    b'--part\r\nContent-Disposition: form-data; name="request"\r\n\r\n'
    b'{"outcome": {"column": "y"}, "features": ["x"]}\r\n'
    b'--part\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\n'
    b"y,x\n0,1\n0,2\n1,3\n1,4\n\r\n--part--\r\n"
)


def warm_up() -> None:
    Call("fit", "multipart/form-data; boundary=part", JSON, Limits()).perform(_UPLOAD)
