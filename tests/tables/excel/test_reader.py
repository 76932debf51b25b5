import re
import zipfile
from datetime import date
from io import BytesIO
from pathlib import Path

import pytest
import xlsxwriter

from app.limits import Limits
from tests.calls import refusal


def workbook(formats=None, **sheets):
    """Write sheets of rows, with number formats by column."""
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        styles = {at: book.add_format({"num_format": f}) for at, f in (formats or {}).items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, values in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, value in enumerate(values):
                    sheet.write(row, column, value, styles.get(column))
    return file.getvalue()


def test_cells_keep_their_digits_whatever_their_neighbours(read, cells):
    rows = [
        ["Loan book"],
        [],
        [None, "x", "grade", "opened", "owner"],
        [None, 1.234e-12, "A", date(2024, 1, 31), True],
        [None, "NA", 1, None, False],
        [],
        [None, "2.5", "B", date(2024, 2, 1), True],
        [None, 0.123456789012345, "B", date(2024, 2, 1), True],
    ]
    assert cells(read(workbook(Loans=rows))) == {
        "x": [1.234e-12, None, 2.5, 0.123456789012345],
        "grade": ["A", "1", "B", "B"],
        "opened": ["2024-01-31", None, "2024-02-01", "2024-02-01"],
        "owner": ["true", "false", "true", "true"],
    }


@pytest.mark.parametrize("stray", ["unknown", True, date(2024, 1, 31)])
def test_a_stray_cell_far_down_is_named(read, stray):
    table = read(workbook(Loans=[["x", "y"], *[[1.5, 0]] * 1500, [stray, 0]]))
    error = refusal(table.kind, "x")
    assert (error.code, error.rows) == ("mixed_column", [1500])


def test_decimal_commas_in_text_leave_true_numbers_alone(read, cells):
    content = workbook(Loans=[["typed", "stored"], ["1.250,5", 1.234], ["2.000", 2.345]])
    expected = {"typed": [1250.5, 2000], "stored": [1.234, 2.345]}
    assert cells(read(content)) == cells(read(content, decimal="comma")) == expected


@pytest.mark.parametrize("number_format", ["0.00%", "0.0 %"])
def test_percentages_need_their_unit(read, cells, number_format):
    rows = [["x", "rate", "shown"], [1, 0.089, 8.9], [2, 1, 100]]
    content = workbook({1: number_format, 2: '0.0"%"'}, Loans=rows)
    assert refusal(lambda: read(content).numbers("rate")).code == "ambiguous_percent"
    assert read(content).numbers("shown").values.tolist() == [8.9, 100]
    assert cells(read(content, percent="points"))["rate"] == [8.9, 100]
    assert cells(read(content, percent="fraction"))["rate"] == [0.089, 1]


def test_the_sheet_is_chosen_only_when_one_holds_a_table(read, cells):
    notes, old, new = [["Read me"], ["Made today"]], [["x", "y"], [1, 2]], [["x", "y"], [3, 4]]
    assert cells(read(workbook(Notes=notes, Old=old, Empty=[])))["x"] == [1]
    content = workbook(Old=old, New=new)
    assert "'Old', 'New'" in refusal(read, content).detail
    assert cells(read(content, sheet="New"))["x"] == [3]
    assert refusal(read, content, sheet="Next").code == "unknown_sheet"
    assert refusal(lambda: read(workbook(Empty=[]))).code == "empty_table"


def test_header_row_is_the_number_that_excel_shows(read, cells):
    content = workbook(Loans={2: ["a", "b"], 3: ["x", "y"], 4: ["u", "v"]})
    assert cells(read(content, header_row=4)) == {"x": ["u"], "y": ["v"]}


def test_a_workbook_that_unpacks_past_the_limit_is_refused(read):
    limits = Limits(max_unpacked_bytes=1_000_000)
    padded = BytesIO(workbook(Loans=[["x"], [1]]))
    with zipfile.ZipFile(padded, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2_000_000)
    assert refusal(lambda: read(padded.getvalue(), limits)).code == "too_many_unpacked_bytes"


def rewritten(content, change):
    source, file = zipfile.ZipFile(BytesIO(content)), BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            xml = source.read(name).decode()
            archive.writestr(name, change(xml) if "worksheets/" in name else xml)
    return file.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml.replace(' s="1"', ' cm="1" s="1" ph="1"'),
        lambda xml: re.sub(r'<c (r="\w+") (s="1")', r"<c\n \2 \1", xml).replace('"1"', "'1'"),
        lambda xml: re.sub(r' r="\w+"', "", xml),
    ],
    ids=["other attributes", "other order and quotes", "no references"],
)
def test_percentages_are_seen_however_a_cell_is_written(read, cells, change):
    content = workbook({1: "0.0%"}, Loans=[["x", "rate"], [1, 0.089], [2, 0.5]])
    table = read(rewritten(content, change), percent="points")
    assert cells(table) == {"x": [1, 2], "rate": [8.9, 50]}


def test_percentages_are_seen_in_the_old_format(read, cells):
    content = (Path(__file__).parent / "percentages.xls").read_bytes()
    assert refusal(lambda: read(content).kind("rate")).code == "ambiguous_percent"
    assert cells(read(content, percent="points")) == {"x": [1, 2], "rate": [8.9, 50]}


def test_only_the_cells_formatted_as_percentages_are_scaled(read, cells):
    content = workbook({1: "0.0%"}, Loans=[["x", "rate"], [1, 0.089], [2, 12.5], [3, "7.5"]])
    content = rewritten(content, lambda xml: xml.replace('r="B3" s="1"', 'r="B3"'))
    assert cells(read(content, percent="points"))["rate"] == [8.9, 12.5, 7.5]


@pytest.mark.parametrize(("unit", "rate"), [("points", 8.9), ("fraction", 0.089)])
def test_a_model_settles_percentages_and_leaves_stored_numbers_alone(read, cells, unit, rate):
    content = workbook({0: "0.0%"}, Loans=[["rate", "typed", "stored"], [0.089, "1.250", 1.125]])
    comma = {"decimal": "comma"}
    table = read(content).read_as({"rate": {"percent": unit}, "typed": comma, "stored": comma})
    assert cells(table) == {"rate": [rate], "typed": [1250], "stored": [1.125]}


def test_a_far_value_is_refused_but_a_far_format_is_not(read):
    far_value = workbook(Loans={0: ["x"], 1_000_000: [None] * 4000 + [1]})
    assert refusal(read, far_value).code == "too_many_cells"
    far_format = workbook({4000: "0.0"}, Loans={0: ["x"], 1: [1], 1_000_000: [None] * 4001})
    assert read(far_format).row_count == 1


def test_every_sheet_is_offered(read):
    sheets = {f"Month {number}": [["x", "y"], [1, 2]] for number in range(12)}
    assert refusal(lambda: read(workbook(**sheets))).choices == list(sheets)


def test_other_archives_and_damaged_files(read):
    zipped = BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("loans.csv", "x\n1\n")
    assert refusal(lambda: read(zipped.getvalue())).code == "unsupported_file"
    assert refusal(lambda: read(workbook(Loans=[["x"], [1]])[:-99])).code == "unreadable_file"
