import pytest

from tests.calls import refusal

LOANS = "g,x\n" + "a,1\nb,2\n" * 3


@pytest.mark.parametrize(
    "text",
    [
        "Ann Lee,41000,0\nBo Ek,52000,1\nCy Oz,38000,0\n",
        "Ann Lee,rent,good\nBo Ek,own,good\nCy Oz,rent,bad\n",
        "Ann Lee,Exempt,0,7\nBo Ek,52000,1,3\nCy Oz,38000,0,4\n",
        "Ann Lee,0,1\nBo Ek,1,1\nCy Oz,0,0\n",
    ],
)
def test_the_first_loan_is_not_taken_for_a_header_or_echoed(read, text):
    error = refusal(read, text)
    assert error.code == "no_header"
    assert "Ann" not in error.detail
    assert "Ann" not in refusal(lambda: read(text, header_row=1).kind("income")).detail
    table = read(text, header_row=0)
    assert table.sent_values("column_1") == ["Ann Lee", "Bo Ek", "Cy Oz"]
    assert table.lines([0, 2]) == [1, 3]


def test_names_are_listed_only_when_they_are_sure_to_be_names(read):
    assert "'g', 'x'" in refusal(lambda: read(LOANS).kind("income")).detail
    assert "Ann" not in refusal(lambda: read("Ann,Bern\nBo,Rome\n").kind("income")).detail


@pytest.mark.parametrize(
    ("footer", "count"),
    [
        ("\n\nNote\nNote\n", 2),
        ("\n\nNote\nNote\n", 4),
        ("Total,9\n\nNote\n\n\n", 3),
    ],
)
def test_a_footer_may_be_counted_with_its_blank_lines(read, footer, count):
    assert read(LOANS + footer, footer_rows=count).row_count == 6


@pytest.mark.parametrize(
    ("footer", "count", "code"),
    [
        ("\nNote\n\n", 3, "ambiguous_footer"),
        ("Note\n\n\n", 3, "ambiguous_footer"),
        ("Total,9\n\nNote\n", 2, "totals_row"),
    ],
)
def test_a_miscounted_footer_costs_no_loan_and_adds_none(read, footer, count, code):
    assert refusal(read, LOANS + footer, footer_rows=count).code == code


@pytest.mark.parametrize(
    ("text", "blank_is_scorable", "kept"),
    [
        ("x,y\n1,2\n,\n3,4\n", False, [1, None, 3]),
        ("x,y\n,\n1,2\n\n3,4\n", False, [None, 1, 3]),
        ("x,y\n1,2\n,\n", True, [1, None]),
        ("x\n1\n\n3\n\n", False, [1, None, 3]),
        ("x,y,note\n1,2,\n,,\n3,4,a\n", False, [1, None, 3]),
    ],
)
def test_an_empty_line_that_could_be_an_applicant_needs_a_choice(
    read, cells, text, blank_is_scorable, kept
):
    def applicants(**options):
        table = read(text, **options)
        table.refuse_empty_rows(["x", "y"], blank_is_scorable)
        return cells(table)["x"]

    assert refusal(applicants).code == "ambiguous_empty_rows"
    assert applicants(empty_rows="keep") == kept
    assert applicants(empty_rows="skip") == [cell for cell in kept if cell]


@pytest.mark.parametrize(
    "text", ["x,y\n1,2\n\n3,4\n", "x,y\n1,2\n3,4\n,\n", "id,x,y\na,1,2\n,,\nb,3,4\n"]
)
def test_other_empty_lines_are_left_out(read, cells, text):
    table = read(text)
    table.refuse_empty_rows(["x", "y"], blank_is_scorable=False)
    assert cells(table)["x"] == [1, 3]


@pytest.mark.parametrize("names", ["30+,60+,90+", "0-30,31-60,61-90", "2020-01,2020-02,2020-03"])
def test_names_made_of_digits_and_signs_are_a_header(read, names):
    assert read(f"bad,{names}\n0,5,-6,1\n1,7,8,2.5\n").names == ["bad", *names.split(",")]


def test_one_odd_number_does_not_make_a_header(read):
    assert refusal(lambda: read("1,(5),-6\n0,7,8\n1,2,3\n")).code == "no_header"
