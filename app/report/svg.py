"""Figures in one style, as SVG that can stand inside a page."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, RULE, BLUE, ORANGE = "#1c2430", "#5a6573", "#e1e5ea", "#1f5c99", "#b8500f"
# In points. A figure fills half a printed page's width or the whole of a phone's, and so its text
# is of about this size on both.
_WIDTH, _FONT_SIZE = 260, 9
_RIGHT, _TOP, _BOTTOM = 14, 20, 36

_STYLE = {
    # Text stays text, so the browser draws it and a reader can search it.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": _FONT_SIZE,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
}


@contextmanager
def drawing() -> Iterator[None]:
    """The report's style, whatever a matplotlibrc on this machine says."""
    with style.context(_STYLE, after_reset=True):
        yield


def new_axes(height: float, left: float = 50) -> Axes:
    """A figure with one plot. Fixed margins spare the passes of an automatic layout."""
    figure = Figure(figsize=(_WIDTH / 72, height / 72))
    across, up = _WIDTH - left - _RIGHT, height - _TOP - _BOTTOM
    return figure.add_axes((left / _WIDTH, _BOTTOM / height, across / _WIDTH, up / height))


def inline(axes: Axes, name: str, description: str) -> Markup:
    """The axes' figure. Its ids follow from `name`, so are the same each time and unique to it."""
    file, figure = StringIO(), axes.get_figure(root=True)
    assert figure is not None
    with style.context({"svg.hashsalt": name}):
        figure.savefig(file, format="svg", transparent=True)
    root = ElementTree.fromstring(file.getvalue())
    for element in root.iter():
        # HTML needs no namespaces, and every figure would number its groups alike.
        element.tag = _local(element.tag)
        element.attrib = {_local(key): value for key, value in element.items()}
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
    root[:] = [child for child in root if child.tag != "metadata" and child.find("style") is None]
    root.attrib = {
        "id": name,
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": description,
    }
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _local(name: str) -> str:
    return name.rpartition("}")[2]
