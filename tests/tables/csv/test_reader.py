import csv
import gzip
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.limits import Limits
from tests.calls import refusal

CLEAN = "income,rate,town\n41000,8.9,Zürich\n,12.25,Bern\n-520,7,Köln\n"
EXPECTED = {
    "income": [41000, None, -520],
    "rate": [8.9, 12.25, 7],
    "town": ["Zürich", "Bern", "Köln"],
}
SEMICOLONS = CLEAN.replace(",", ";")
WITH_NA = CLEAN.replace("\n,", "\nNA,")

SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": WITH_NA.replace(",", " "),
    "spaces with an empty cell": CLEAN.replace(",", " "),
    "aligned": "income  rate  town\n 41000   8.9  Zürich\n    NA 12.25  Bern\n  -520     7  Köln\n",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("41000", "41.000"),
    "thousands commas": CLEAN.replace("41000", '"41,000"'),
    "accounting": CLEAN.replace("41000", '"$41,000.00"').replace("-520", "($520)"),
    "percentages": CLEAN.replace("8.9", "8.90%").replace("25", "25%").replace(",7", ",7 %"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "titles": "Loans, by town\nYear:,2024\n\n" + CLEAN,
    "two header rows": ",X1,X2\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("Bern\n", "Bern\n\n  \n,,\n") + "\n\n",
    "padding": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "padded quotes": CLEAN.replace("Bern", ' "Bern" '),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "row labels": ",income,rate,town\n0,41000,8.9,Zürich\n1,,12.25,Bern\n2,-520,7,Köln",
    "write.table": '"income" "rate" "town"\n"1" 41000 8.9 "Zürich"\n"2" NA 12.25 "Bern"\n'
    '"7" -520 7 "Köln"\n',
    "write.table with tabs": "income\trate\ttown\n1\t41000\t8.9\tZürich\n2\tNA\t12.25\tBern\n"
    "3\t-520\t7\tKöln\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "NA": WITH_NA,
    "n/a": WITH_NA.replace("NA", "n/a"),
    "?": WITH_NA.replace("NA", "?"),
}


@pytest.mark.parametrize("variant", SAME)
def test_ordinary_variants_read_as_the_clean_file(read, cells, variant):
    assert cells(read(SAME[variant])) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("loan status\nfully paid\ncharged off\n", {"loan status": ["fully paid", "charged off"]}),
        ("annual income\n41000\n52000\n", {"annual income": [41000, 52000]}),
        ("term\n36 months\n60 months\n", {"term": ["36 months", "60 months"]}),
        ("rate\n8,9\n12,25\n7,5\n", {"rate": [8.9, 12.25, 7.5]}),
        ('x^2\n1\n""\n\n4\n', {"x^2": [1, None, 4]}),
        ('a,size\n1,5" disk\n2,"two\nlines"\n', {"a": [1, 2], "size": ['5" disk', "two\nlines"]}),
        ('"net\nincome",y\n1,2\n', {"net income": [1], "y": [2]}),
        ("x,y\n1,1\n" + "0,0\n" * 8 + "1,1\n", {name: [1, *[0] * 8, 1] for name in "xy"}),
        (
            'x,g\n1, "say ""a"" ,b"\n2,"c, ""d"" ,"\n',
            {"x": [1, 2], "g": ['say "a" ,b', 'c, "d" ,']},
        ),
        ('x,g\n1,5" \n2,"e"" ,f"\n', {"x": [1, 2], "g": ['5"', 'e" ,f']}),
        ('"g" "x"\n"1" "5\\" disk" 7\n"2" "a" 8\n', {"g": ['5" disk', "a"], "x": [7, 8]}),
        ("bad,g\nbad,A\ngood,A\n", {"bad": ["bad", "good"], "g": ["A", "A"]}),
        ("0,1,2\n5,6,7\n8,9,3\n", {"0": [5, 8], "1": [6, 9], "2": [7, 3]}),
        ('"g" "h"\n"1" "u v" "w"\n"2" "y" "z"\n', {"g": ["u v", "y"], "h": ["w", "z"]}),
        ("home,x\nNA,NA\nrent,1\n", {"home": [None, "rent"], "x": [None, 1]}),
        ("id,2023,2024\na,1,2\nb,3,4\n", {"id": ["a", "b"], "2023": [1, 3], "2024": [2, 4]}),
    ],
)
def test_small_and_odd_tables(read, cells, text, expected):
    assert cells(read(text)) == expected


GROUPS = "".join(f"{year},{year - 1900},{year % 3}\n" for year in range(2001, 2009))


@pytest.mark.parametrize(
    ("text", "code", "options", "expected"),
    [
        ("x;y\n1.234;1\n", "ambiguous_decimal", {"decimal": "comma"}, [1234]),
        ("x;y\n1,234;1\n", "ambiguous_decimal", {"decimal": "comma"}, [1.234]),
        ('x,y\n"1,234",1\n', "ambiguous_decimal", {"decimal": "point"}, [1234]),
        ("x\n8.9%\n0.05\n", "ambiguous_percent", {"percent": "fraction"}, [0.089, 0.05]),
        ("x\nEMEA\nNA\n", "ambiguous_missing", {"missing": []}, ["EMEA", "NA"]),
        ("x\nEMEA\nNA\n", "ambiguous_missing", {"missing": ["NA"]}, ["EMEA", None]),
        ("x\nZA\nNA\n", "ambiguous_missing", {"not_missing": ["NA"]}, ["ZA", "NA"]),
        ("g,x\na,none\nb,1\nc,2\n", "mixed_column", {"missing": ["None"]}, [None, 1, 2]),
        ("g,x\na,1\nb,2\nTotal,3\n", "totals_row", {"footer_rows": 1}, [1, 2]),
        ("g,x\na,1\nTotal,3\n", "totals_row", {"footer_rows": 0}, [1, 3]),
        (f"y,n,x\n{GROUPS},836,7\n", "totals_row", {"footer_rows": 1}, [0, 1, 2] * 2 + [0, 1]),
        ("g,x\na,1\nb,2\nSource: us\n", "ragged_rows", {"footer_rows": 1}, [1, 2]),
        ("a,b\ng,x\nu,v\n", "unknown_column", {"header_row": 2}, ["v"]),
        ("g:x\nu:1\n", "unknown_column", {"delimiter": ":"}, [1]),
    ],
)
def test_what_is_ambiguous_is_refused_until_a_field_settles_it(
    read, cells, text, code, options, expected
):
    assert refusal(lambda: read(text).kind("x") and read(text).levels("x")).code == code
    assert cells(read(text, **options))["x"] == expected


@pytest.mark.parametrize(
    ("content", "code", "rows", "cause"),
    [
        ("x,y,z\n1,2,3\n\n4,5\n", "ragged_rows", [1], "Line 4 has 2 cells"),
        ("x,y\n" + "1,2\n" * 99 + "1,2,3\n", "ragged_rows", [99], "Line 101 has 3 cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', "unreadable_file", [], "Line 3 has a quotation mark"),
        ("x,x\n1,2\n", "duplicate_column", [], "'x'"),
        ("x\n1\n1e999\n3\n", "mixed_column", [1], "'1e999'"),
        ("x\n$1\n€2\n", "ambiguous_number", [], "currencies"),
        ("x\n" + "".join(f"{n}kg\n" for n in range(20)), "numbers_as_text", [], "kg'"),
        ("x,y\n", "empty_table", [], "no rows"),
        ("", "empty_table", [], "no rows"),
        ("x,y,z\n1,2,\n3,4,5,\n6,7,\n", "ragged_rows", [1], "Line 3 has 4 cells"),
        ("x,y,z\n" + "1,2,3\n" * 99 + "3,4,5,\n", "ragged_rows", [99], "Line 101 has 4 cells"),
        ("x,y\n" + '1,"2"\n' * 99 + '3,4,""', "ragged_rows", [99], "Line 101 has 3 cells"),
        ("x,y,\n1,2,\n3,4,5,\n6,7,\n", "ragged_rows", [1], "Line 3 has a cell"),
        ("x,y,z\n1,2,,\n3,4,,\n5,6,7,,\n", "ragged_rows", [2], "Line 4 has 5 cells"),
        ("x,y,\n1,2,\n3,4,5\n6,7,\n", "ragged_rows", [1], "to the right of the last named"),
        ("x,y\n1,10,5\n2,20,5\n", "ragged_rows", [0, 1], "Line 2 has 3 cells"),
        (bytes(range(256)), "unsupported_file", [], "not CSV"),
    ],
    ids=range(17),
)
def test_refusals_name_their_cause(read, content, code, rows, cause):
    error = refusal(lambda: read(content).kind("x"))
    assert (error.code, error.rows) == (code, rows)
    assert cause in error.detail


def test_codes_keep_their_zeros(read):
    table = read("branch,x\n007,1\n070,1\n7,1\n")
    assert refusal(table.kind, "branch").code == "numbers_as_text"
    assert table.levels("branch").labels == ["007", "070", "7"]
    assert table.numbers("branch").values.tolist() == [7, 70, 7]


def test_the_models_levels_settle_na_in_a_one_row_file(read):
    table = read("country,x\nNA,1\n")
    assert table.levels("country", known=["ZA", "NA"]).labels == ["NA"]
    assert table.levels("country", known=["ZA", "BW"]).codes.tolist() == [-1]


@pytest.mark.parametrize("variant", ["decimal commas", "percentages", "accounting", "tabs"])
def test_one_row_alone_reads_as_it_did_among_the_others(read, variant):
    header, *lines = SAME[variant].splitlines()
    for row, line in enumerate(lines):
        table = read(f"{header}\n{line}\n")
        assert table.numbers("rate").values[0] == EXPECTED["rate"][row]
        assert table.levels("town").labels == [EXPECTED["town"][row]]


def test_names_match_in_any_case(read):
    assert read(" INCOME ,y\n1,2\n").numbers("income").values.tolist() == [1]


def test_limits(read):
    text = "x,y\n" + "1,2\n" * 500
    assert read(text, Limits(max_rows=500, max_cells=1000)).row_count == 500
    assert refusal(lambda: read(text, Limits(max_rows=499))).code == "too_many_rows"
    assert refusal(lambda: read(("a," * 6000 + "\n") * 2)).code == "too_many_columns"


LABEL = st.text('bc,;|"\n é', max_size=6).map(lambda text: f"b{text}c")
ROWS = st.lists(st.tuples(st.floats(-1e300, 1e300), LABEL, st.integers(0, 999)), min_size=1)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_whatever_the_csv_module_writes_is_read_back(read, cells, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("x", "g", "n"), *rows])
    columns = dict(zip("xgn", map(list, zip(*rows, strict=True)), strict=True))
    assert cells(read(text.getvalue(), decimal="point", footer_rows=0)) == columns


def test_a_large_file_forgets_the_text_of_used_columns_but_can_read_it_again(
    read, cells, monkeypatch
):
    for module in ("table", "grid.grid"):
        monkeypatch.setattr(f"app.tables.{module}.MAX_CACHED_CELLS", 0)
    parses = []
    monkeypatch.setattr(
        pl, "read_csv", lambda *a, real=pl.read_csv, **k: parses.append(1) or real(*a, **k)
    )
    table = read(CLEAN)
    assert (cells(table), len(parses)) == (EXPECTED, 1)
    assert (cells(table), cells(table), len(parses)) == (EXPECTED, EXPECTED, 2)
