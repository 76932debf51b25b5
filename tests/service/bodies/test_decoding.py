import subprocess
import sys

import pytest

from app import spool
from app.errors import ServiceError
from app.limits import Limits
from app.schemas.table import TableOptions
from app.service.bodies.decoding import decode, decode_options

JSON = "application/json; charset=utf-8"
FORM = "multipart/form-data; boundary=edge"


class Request(TableOptions):
    features: list[str] = []  # noqa: RUF012


def form(*parts):
    sections = (
        f'--edge\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{content}\r\n'
        for name, content in parts
    )
    return "".join(sections) + "--edge--\r\n"


@pytest.mark.parametrize("spooled", [False, True])
@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        (JSON, '\ufeff{"features" : ["a:b"], "data": {"x": [1.5], "at": ["12:30\\":"]}}'),
        (FORM, form(("data", "x\n1.5"), ("request", '{"features": ["a:b"]}'))),
    ],
)
def test_json_and_uploads_decode_alike(spooled, content_type, body):
    with spool.new_file() as file:
        spool.append(file, body.encode())
        content = spool.mapped(file) if spooled else body.encode()
    options, table = decode(content_type, content, Request, Limits())
    assert options.features == ["a:b"]
    assert table.numbers("x").values.tolist() == [1.5]


REFUSALS = [
    ("text/csv", "x\n1", "unsupported_media_type", "text/csv"),
    (JSON, '{"data": {"x": [1,', "invalid_json", "line 1"),
    (JSON, "[]", "invalid_request", "JSON object"),
    (JSON, "{}", "invalid_request", "`data` is required"),
    (JSON, '{"feature": []}', "invalid_request", "Did you mean `features`?"),
    (JSON, '{"features": ["x", 1]}', "invalid_request", "`features[1]`"),
    (JSON, '{"features": [' + "1," * 5000 + "1]}", "invalid_request", "`features[0]`"),
    (JSON, '{"features": [], "features": ["x"]}', "duplicate_key", "'features'"),
    (JSON, '{"data": {"x" : [1], "x": [2]}}', "duplicate_key", "'x'"),
    (JSON, '{"data": [{"x": 1, "x": 2}]}', "duplicate_key", "'x'"),
    (JSON, '{"data": {"x": [NaN]}}', "not_finite", "Column 'x'"),
    (JSON, '{"data": [{"y": 1}, {"x": -Infinity}]}', "not_finite", "Column 'x'"),
    (JSON, '{"data": {"x": [1' + "0" * 5000 + "]}}", "not_finite", "Column 'x'"),
    (JSON, '{"features": NaN}', "not_finite", "line 1"),
    (JSON, '{"features": ' + "[" * 40 + "]" * 40 + "}", "too_deeply_nested", "32"),
    (JSON, "[" * 100_000, "too_deeply_nested", "32"),
    ("multipart/form-data", "", "invalid_multipart", "boundary"),
    (FORM, form(("data", "x\n1\n2"))[:-12], "invalid_multipart", "ends before"),
    (FORM, form(("request", "{}")), "invalid_request", "`data`"),
    (FORM, form(("data", "x\n1"), ("data", "x\n2")), "invalid_request", "once each"),
    (FORM, form(("data", "x\n1"), ("request", "{")), "invalid_json", "part `request`"),
    (FORM, form(("data", "x\n1"), ("request", '{"data": []}')), "invalid_request", "both"),
]


@pytest.mark.parametrize(("content_type", "body", "code", "cause"), REFUSALS, ids=range(22))
def test_refusals_are_short_and_name_their_cause(content_type, body, code, cause):
    with pytest.raises(ServiceError) as caught:
        decode(content_type, body.encode(), Request, Limits())
    assert caught.value.code == code
    assert cause in caught.value.detail
    assert len(caught.value.detail) < 500


def test_a_request_without_a_table_takes_none():
    assert decode_options(JSON, b'{"features": ["x"]}', Request, Limits()).features == ["x"]
    with pytest.raises(ServiceError, match="`data` is not a field"):
        decode_options(JSON, b'{"data": []}', Request, Limits())


def test_ordinary_json_does_not_load_polars():
    script = (
        "import sys, app.service.bodies.decoding, app.tables\n"
        "app.tables.from_json({'term': ['36 months', 'A1']}).kind('term')\n"
        "sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("count", "code"), [(60_000, "invalid_request"), (200_000, "too_many_field_values")]
)
def test_a_long_wrong_list_gets_a_short_refusal(count, code):
    body = b'{"features": [%b1]}' % (b"1," * (count - 1))
    with pytest.raises(ServiceError) as caught:
        decode_options(JSON, body, Request, Limits(max_field_values=100_000))
    assert caught.value.code == code
    assert len(caught.value.detail) < 200
