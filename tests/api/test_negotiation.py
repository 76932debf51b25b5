import pytest

from app.api.negotiation import media_type
from app.service.operation import CSV, JSON, PARQUET


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        (b"*/*", JSON),
        (b"", JSON),
        (b"image/png", JSON),
        (b"no; such=/=thing,\xff", JSON),
        (b"text/csv", CSV),
        (b"Text/CSV; charset=utf-8", CSV),
        (b"text/*", CSV),
        (b"text/csv, */*", CSV),
        (b"text/csv, application/json", JSON),
        (b"application/json, text/plain, */*", JSON),
        (b"text/csv;q=0.5, application/vnd.apache.parquet", PARQUET),
        (b"text/csv;q=0, text/html", JSON),
    ],
)
def test_the_caller_gets_the_type_that_it_likes_best(accept, chosen):
    assert media_type((JSON, CSV, PARQUET), accept) == chosen
