"""docs/errors.md lists every code that the source raises, and no other."""

import ast
import re

from app.design.faults import CODES
from benchmarks.harness import ROOT

IS_CODE = re.compile(r"[a-z]+(_[a-z]+)*").fullmatch
RAISES = re.compile(r"(\w+\.)?(\w+Error|error|_?refuse)").fullmatch


def candidates(node):
    if isinstance(node, ast.Call) and RAISES(ast.unparse(node.func)):
        return node.args
    if isinstance(node, ast.Assign) and re.match(r"\(?code, ", ast.unparse(node.targets[0])):
        return ast.walk(node.value)
    return []


def codes_in_source():
    codes = set(CODES.values())
    for path in set(ROOT.glob("app/**/*.py")) - set(ROOT.glob("app/firth/*.py")):
        source = path.read_text()
        codes |= {f"too_many_{name}" for name in re.findall(r'\.check\("(\w+)"', source)}
        for node in ast.walk(ast.parse(source)):
            texts = (each.value for each in candidates(node) if isinstance(each, ast.Constant))
            codes |= {text for text in texts if IS_CODE(str(text))}
    return codes


def test_the_page_of_errors_is_complete():
    page = (ROOT / "docs/errors.md").read_text()
    assert set(re.findall(r"^\| \d{3} \| `(\w+)`", page, re.MULTILINE)) == codes_in_source()
