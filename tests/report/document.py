"""Ask for a report, and read it as a tree."""

import base64
import json
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from tests.calls import call

VOID = {"meta", "link"}


class Document(HTMLParser):
    """Fails on a tag that is closed out of order."""

    def __init__(self, source):
        super().__init__()
        self.source, self._tree = source, TreeBuilder()
        self.feed(source)
        self.root = self._tree.close()

    def handle_starttag(self, tag, attributes):
        self._tree.start(tag, dict(attributes))
        if tag in VOID:
            self._tree.end(tag)

    def handle_endtag(self, tag):
        assert self._tree.end(tag).tag == tag

    def handle_data(self, data):
        self._tree.data(data)

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def text(self, name):
        return words(self.part(name))

    def table(self, name, number=0):
        body = self.part(name).findall(".//tbody")[number]
        return [[words(cell) for cell in row] for row in body]

    @property
    def forest(self):
        """The label and the figures of each row."""
        return [(label, ratio) for label, _bar, ratio in self.table("odds-ratios")]

    @property
    def plots(self):
        return [plot.get("id") for plot in self.root.iterfind(".//figure/svg")]

    @property
    def model(self):
        address = self.root.find(".//a[@download]").get("href")
        return json.loads(base64.b64decode(address.removeprefix("data:application/json;base64,")))


def words(element):
    return " ".join("".join(element.itertext()).split())


def value(cell):
    return float(cell.replace("\N{MINUS SIGN}", "-").replace(",", ""))


def report(data, features, parts=1, **fields):
    """The outcome is the column `y` unless it is given."""
    request = {"data": data, "features": features, "outcome": {"column": "y"}, **fields}
    return Document(call("report", request, parts=parts).decode())
