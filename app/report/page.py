"""Fill the report's templates."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from scipy.special import expit

from app.report import influence, plots, text
from app.report.findings import Findings
from app.report.forest import forest_axis
from app.report.prose import Prose
from app.report.svg import drawing
from app.wording import amount, counted


def _printable(value: Any) -> Any:
    return text.printable(value) if type(value) is str else value


def _json_url(value: object) -> Markup:
    content = b64encode(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))
    return Markup("data:application/json;base64," + content.decode())


_TEMPLATES = Environment(
    loader=PackageLoader("app.report"),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    amount=amount,
    counted=counted,
    json_url=_json_url,
    number=text.number,
    odds_ratio=text.odds_ratio,
    p_value=text.p_value,
    percent=text.percent,
    probability=expit,
    round_number=text.round_number,
    formatted=text.formatted,
)
_TEMPLATES.globals.update(
    bands_plot=plots.bands_plot,
    forest_axis=forest_axis,
    leverage_plot=plots.leverage_plot,
    profile_plot=plots.profile_plot,
    roc_plot=plots.roc_plot,
    LISTED_BY_LEVERAGE=influence.BY_LEVERAGE,
)


def render(findings: Findings) -> str:
    with drawing():
        return _TEMPLATES.get_template("report.html").render(
            {"calibration": None, "validation": None, **findings.response, **findings._asdict()},
            prose=Prose(_names(findings)),
            request=findings.options.model_dump_json(exclude_defaults=True),
        )


def _names(findings: Findings) -> Iterator[str]:
    """Whatever the user named: each text in the model's features or in the request."""
    for feature in findings.response["model"]["encoding"]:
        yield from _texts(feature)
    yield from _texts(findings.options.model_dump(exclude_defaults=True))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
