"""Runs the examples of the README and the manual against a real server.

A `sh` block that calls http://127.0.0.1:8000 is an example. A `json` block
straight after it is its answer: a subset of the real one, with numbers to the digits shown.
"""

import json
import os
import re
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ADDRESS = "http://127.0.0.1:8000"
EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:\s*^```json\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)]+)\)")
CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return [example for example in EXAMPLE.findall(page.read_text()) if ADDRESS in example[0]]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", CODE_BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in LINK.findall(re.sub(r"`[^`\n]*`", "", CODE_BLOCK.sub("", page.read_text()))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def differences(shown, actual, path="answer"):
    if isinstance(shown, dict) and isinstance(actual, dict):
        for key, value in shown.items():
            yield from differences(value, actual.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(shown, list) and isinstance(actual, list) and len(shown) == len(actual):
        for index, pair in enumerate(zip(shown, actual, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif isinstance(shown, Decimal) and type(actual) in (int, float):
        if abs(Decimal(actual) - shown) > Decimal("0.5001").scaleb(shown.as_tuple().exponent):
            yield f"{path} is {actual}, not {shown}"
    elif shown != actual or isinstance(shown, bool) != isinstance(actual, bool):
        yield f"{path} is {actual!r:.300}, not {shown!r}"


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="needs curl and jq")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, server, make_server, tmp_path):
    if "/v1/models/" in "".join(command for command, _ in examples(page)):
        (tmp_path / "models").mkdir()
        server = make_server(FIRTH_MODELS_DIR=tmp_path / "models")
    for folder in (tmp_path, tmp_path / "examples"):  # a page may be followed from either
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    for command, answer in examples(page):
        logged = len(server.log.read_text())
        run = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command.replace(ADDRESS, server.url)],
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert run.returncode == 0, f"{command}\n{run.stderr}"
        if answer:
            shown = json.loads(answer, parse_float=Decimal)
            assert not list(differences(shown, json.loads(run.stdout))), command
        else:
            # curl succeeds whatever the status, so ask the server whether it refused.
            assert not re.search(r'"status": ?[45]', server.log.read_text()[logged:]), command


def test_the_readme_has_an_example_with_its_answer():
    assert any(answer for _, answer in examples(ROOT / "README.md"))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# A `b_c`, d\n```\n# e\n```\n[1](#a-b_c-d) [2](a.md#e) [3](f.md) [4](a.md)")
    assert list(broken_links(page)) == ["a.md#e", "f.md"]


@pytest.mark.parametrize(
    ("shown", "actual", "agrees"),
    [
        ('{"a": [2.40]}', {"a": [2.397895], "b": 1}, True),
        ('{"a": [2.39]}', {"a": [2.397895]}, False),
        ('{"a": [1]}', {"a": [1, 2]}, False),
        ('{"a": null}', {}, False),
        ("1", True, False),
    ],
)
def test_the_comparison_can_fail(shown, actual, agrees):
    assert agrees != any(differences(json.loads(shown, parse_float=Decimal), actual))
