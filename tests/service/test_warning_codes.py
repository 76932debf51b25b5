"""docs/warnings.md lists every warning that the source gives, and no other."""

import re

from app.model.cautions import _MESSAGES
from benchmarks.harness import ROOT


def test_the_page_of_warnings_is_complete():
    source = "".join(path.read_text() for path in ROOT.glob("app/**/*.py"))
    codes = {*re.findall(r'\bnotice\(\s*"(\w+)"', source), *_MESSAGES}
    # The table above these sections lists the fields of `separation`.
    _, _, sections = (ROOT / "docs/warnings.md").read_text().partition("\n## About")
    assert set(re.findall(r"^\| `(\w+)`", sections, re.MULTILINE)) == codes
