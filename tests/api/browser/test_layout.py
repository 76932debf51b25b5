"""The report on a phone and on paper."""

from io import BytesIO

import pytest
from pypdf import PdfReader

from tests.api.browser.steps import FITS_THE_SCREEN, PHONE, get_report, try_the_example
from tests.calls import loans
from tests.report.document import report

# Whatever a reader could miss: text or a mark that is off the screen, or in a box that scrolls.
OUT_OF_SIGHT = """[...document.querySelectorAll("main *")].filter((each) => {
  const box = each.getBoundingClientRect();
  const isCut = each.matches("td, th, dd, p, table") && each.scrollWidth > each.clientWidth + 1;
  const isOff = box.left < 0 || box.right > innerWidth;
  return !each.matches("figure svg *, svg svg") && (isCut || isOff);
}).map((each) => each.outerHTML.slice(0, 100))"""
# The labels of each plot that leave its frame or touch another. A box is larger than its letters.
CLASHES = """[...document.querySelectorAll("figure svg, .forest")].flatMap((plot) => {
  const frame = plot.getBoundingClientRect();
  const labels = [...plot.querySelectorAll("text, .axis span")].map((label) => {
    const { left, right, top, bottom } = label.getBoundingClientRect();
    return { text: label.textContent, left, right, top: top + 2, bottom: bottom - 2 };
  });
  const touch = (a, b) => a !== b && Math.min(a.right, b.right) > Math.max(a.left, b.left) + 2
    && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top);
  const leaves = (a) => a.left < frame.left - 2 || a.right > frame.right + 2
    || a.top < frame.top || a.bottom > frame.bottom;
  return labels.filter((a) => leaves(a) || labels.some((b) => touch(a, b))).map((a) => a.text);
})"""
POINTS = {"base": 600, "good_to_bad_odds": 50, "points_to_double_odds": 20}


@pytest.fixture(scope="module")
def awkward_report():
    """Every section, with long names in several scripts and a level that has no events."""
    table = loans()
    levels = ["W" * 500, "年収" * 60, "สินเชื่อ" * 20, "a level with many words in it " * 3] * 100
    levels[table["y"].index(0)] = "قرض"
    name = "a_very_long_name_" * 9
    fields = {"outcome": {"column": "y", "event_is": "bad"}, "calibration": {"method": "flac"}}
    return report({**table, name: levels}, [name, "income", "age"], points=POINTS, **fields).source


@pytest.mark.parametrize("width", [PHONE["width"], 730, 1280])
def test_nothing_in_a_report_is_out_of_sight_or_overlaps(page, awkward_report, width):
    page.set_viewport_size({**PHONE, "width": width})
    page.set_content(awkward_report)
    assert page.evaluate(FITS_THE_SCREEN)
    assert page.evaluate(OUT_OF_SIGHT) == []
    assert page.evaluate(CLASHES) == []


def printed(page):
    """The text of each sheet of paper, without its spacing."""
    sheets = PdfReader(BytesIO(page.pdf(format="A4"))).pages
    return ["".join(sheet.extract_text().split()) for sheet in sheets]


def test_printing_the_form_prints_its_whole_report_and_nothing_else(page, server):
    try_the_example(page, server)
    source = get_report(page).source
    from_form = printed(page)
    assert "Modelreport:status" in from_form[0]
    assert "Datahash" in from_form[-1]
    alone = page.context.new_page()
    alone.set_content(source)
    assert from_form == printed(alone)
