"""Fill the report's templates."""

import re
from base64 import b64encode
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from scipy.special import expit

from app.design.wording import amount, counted
from app.report import influence, plots, text
from app.report.findings import Findings
from app.report.forest import forest_plots
from app.report.svg import drawing


def _printable(value: Any) -> Any:
    return text.printable(value) if type(value) is str else value


def _with_code(message: str) -> Markup:
    """Set the field names of a message, which it puts in backticks, as code."""
    escaped = str(escape(text.printable(message)))
    return Markup(re.sub(r"`([a-z_.]+)`", r"<code>\1</code>", escaped))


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
    abridge=text.abridge,
    amount=amount,
    counted=counted,
    json_url=_json_url,
    number=text.number,
    odds_ratio=text.odds_ratio,
    p_value=text.p_value,
    percent=text.percent,
    probability=expit,
    round_number=text.round_number,
    with_code=_with_code,
)
_TEMPLATES.globals.update(
    bands_plot=plots.bands_plot,
    forest_plots=forest_plots,
    leverage_plot=plots.leverage_plot,
    profile_plot=plots.profile_plot,
    roc_plot=plots.roc_plot,
    LISTED_BY_LEVERAGE=influence.BY_LEVERAGE,
)


def render(findings: Findings) -> str:
    response = findings.response
    diverging = response["separation"]["diverging"]
    positions = {i for i, each in enumerate(response["coefficients"]) if each["name"] in diverging}
    with drawing():
        return _TEMPLATES.get_template("report.html").render(
            {"calibration": None, **response, **findings._asdict()},
            diverging_positions=positions,
            request=findings.options.model_dump_json(exclude_defaults=True),
        )
