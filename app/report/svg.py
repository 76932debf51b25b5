"""Figures in one style, as SVG that can stand inside a page."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, RULE, BLUE, ORANGE = "#1c2430", "#5a6573", "#e1e5ea", "#1f5c99", "#b8500f"
# In points. On paper a point of the figure is about a point of the page.
FULL_WIDTH, HALF_WIDTH, FONT_SIZE = 540, 260, 9

_STYLE = {
    # Text stays text, so the browser draws it, in whatever script, and a reader can search it.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": FONT_SIZE,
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
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # The font only measures text here, and its stand-in for a missing glyph is wide enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def new_axes(
    width: float,
    height: float,
    *,
    left: float = 50,
    right: float = 14,
    top: float = 8,
    bottom: float = 36,
) -> Axes:
    """A figure with one plot. Fixed margins spare the passes of an automatic layout."""
    figure = Figure(figsize=(width / 72, height / 72))
    across, up = width - left - right, height - top - bottom
    return figure.add_axes((left / width, bottom / height, across / width, up / height))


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
