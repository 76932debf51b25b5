import pytest

from app.limits import Limits
from app.tables import from_json
from tests.calls import refusal

AMOUNTS = [1250, 980, 12000, 400, 15300, 7100]
PERSIAN = {ord("0") + digit: 0x6F0 + digit for digit in range(10)}


def column(texts):
    return "x;y\n" + "".join(f"{text};1\n" for text in texts)


@pytest.mark.parametrize(
    "text",
    [
        *("R$ 1.250,00", "1 250,00 zł", "CHF 1'250.00", "US$1,250.00", "1.250,00 EUR"),
        *(
            "kr. 1.250,00",
            "Rs. 1,250.00",
            "1250円",
            "$1,250.00 USD",
            "1\u00a0250 Kč",
            "1.250,- €",
            "CHF 1'250.--",
        ),
    ],
)
def test_an_amount_with_its_currency_is_a_number(read, cells, text):
    assert cells(read(column([text, "0"])))["x"] == [1250, 0]


def test_accounting_zero_is_zero_unless_declared_missing(read, cells):
    text = column([" $ -   ", "$ -", " $ 12.50 "])
    assert cells(read(text))["x"] == [0, 0, 12.5]
    assert cells(read(text + "0;1\n", missing=["$ -"]))["x"] == [None, None, 12.5, 0]


@pytest.mark.parametrize(
    ("texts", "code", "advice"),
    [
        (["Exempt"] * 50 + AMOUNTS, "mixed_column", "file.missing"),
        ([f"{word}x" for word in "abcdefghijklmnopqrst"] + [*range(13)], "mixed_column", "type"),
        (["Exempt"] * 50 + AMOUNTS[:2], "mixed_column", "file.missing"),
        ([f"KES{amount}" for amount in AMOUNTS], "numbers_as_text", "KES"),
        ([f"GH₵{amount}" for amount in AMOUNTS], "numbers_as_text", "GH"),
        ([f"N{step * 250}" for step in range(1, 14)], "numbers_as_text", "N250"),
        ([f"approx. {step * 250}" for step in range(1, 14)], "numbers_as_text", "approx"),
        ([f"{step * 250}".translate(PERSIAN) for step in range(1, 14)], "numbers_as_text", "plain"),
        ([f"XOF {amount}" for amount in AMOUNTS], "numbers_as_text", "XOF"),
        ([f"Gs.{amount:,}" for amount in AMOUNTS] + ["none"], "numbers_as_text", "Gs"),
        ([f"{months} months" for months in range(13)] + ["new"], "numbers_as_text", "months"),
    ],
)
def test_many_numbers_never_become_levels_unasked(read, texts, code, advice):
    for table in (read(column(texts), decimal="point"), from_json({"x": texts})):
        error = refusal(table.kind, "x")
        assert error.code == code
        assert advice in error.detail
        assert len(table.levels("x").labels) == len(set(texts))


@pytest.mark.parametrize(
    "texts",
    [
        [f"{grade}{step}" for grade in "ABCDEFG" for step in range(1, 6)],
        [f"B{number}" for number in range(100, 160)],
        [f"Branch {number}" for number in range(100, 160)],
        [f"{years} years" for years in range(12)],
        [f"{year}Q{quarter}" for year in range(2015, 2025) for quarter in range(1, 5)],
        ["none"] * 9 + [1, 2, 3, 4],
        [f"{day}-Jan" for day in range(1, 20)],
        [f"RM{number}" for number in range(1, 9)],
        [f"up to {limit:,}" for limit in (500, 1000, 2000, 5000, 10000, 20000)],
        ["<1.5", "<2.5", "<3.5", "<4.5", ">4.5"],
        [f"{day}.2.2020" for day in range(1, 20)],
        [f"{month} {year}" for month in ("Jan", "FY") for year in range(2010, 2024)],
        ["USD", "EUR"],
    ],
)
def test_codes_with_digits_stay_levels(read, texts):
    assert read(column(texts)).kind("x") == from_json({"x": texts}).kind("x") == "categorical"


def test_two_lettered_currencies_are_refused(read):
    assert refusal(lambda: read(column(["12 EUR", "13 USD"])).kind("x")).code == "ambiguous_number"


def test_a_declared_word_adds_to_the_usual_ones(read, cells):
    text = "home,state\nrent,CA\nNA,NA\nunknown,unknown\n"
    assert refusal(lambda: read(text, missing=["unknown"]).levels("state")).rows == [1]
    assert read(text, missing=["unknown"]).levels("home").labels == ["rent"]


def test_a_long_cell_is_refused_only_where_it_is_used(read):
    accents = "a." + "\u0301\u0316" * 30_000
    limits = Limits(max_cell_length=3)
    for table in (read(column([accents])), from_json({"x": [accents], "y": [1]})):
        assert table.kind("y") == "numeric"
        for use in (table.levels, table.numbers):
            error = refusal(use, "x")
            assert (error.code, error.rows) == ("cell_too_long", [0])
    assert read(column(["ééé"]), limits).levels("x").labels == ["ééé"]


def test_a_footnote_is_not_a_digit(read):
    assert read(column(["1250¹", 980, 400])).numbers("x").unreadable.tolist() == [0]


def test_a_declared_number_is_missing_however_it_is_written(read, cells):
    table = read(column(["-999,0", "-999,00", "3,5"]), missing=["-999,0"])
    assert cells(table)["x"] == [None, None, 3.5]
    applicants = from_json({"x": [-999, 3.5]}).read_as(table.reading(["x"]))
    assert cells(applicants)["x"] == [None, 3.5]


@pytest.mark.parametrize("word", ["-999", "-999,0"])
def test_a_declared_number_is_no_level(read, word):
    table = read(column(["-999,0", "1,5", "2"]), missing=[word])
    assert table.levels("x").labels == ["1.5", "2"]
