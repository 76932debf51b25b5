import gzip
import lzma

import pytest

from app.limits import Limits
from tests.calls import refusal


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"<stata_dta><header><release>118", "Stata"),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf", "SAS"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
        (b"$FL2@(#) IBM SPSS STATISTICS", "SPSS"),
        (b"% Loans\n" * 500 + b"\n@RELATION loans\n@attribute x numeric\n", "ARFF"),
        (gzip.compress(b"X\n\x00\x00\x00\x03\x00\x04"), "R data"),
        (lzma.compress(b"x\n1\n"), "compressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(read, content, name):
    error = refusal(read, content)
    assert error.code == "unsupported_file"
    assert name in error.detail


def test_gzip_is_held_to_the_limit_and_to_its_checksum(read):
    content = gzip.compress(b"x\n" + b"1\n" * 1000)
    limits = Limits(max_unpacked_bytes=2001)
    assert refusal(read, content, limits).code == "too_many_unpacked_bytes"
    assert refusal(read, content[:-4]).code == "unreadable_file"
