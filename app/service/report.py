"""The use case that writes a fit up as one page of HTML."""

import numpy as np

from app import firth
from app.export.scorecard import scorecard_table
from app.limits import Limits
from app.model.prepared import prepare_model
from app.report.effects import find_effects
from app.report.findings import Findings, Performance
from app.report.influence import find_influence
from app.report.numbering import Numbering
from app.report.profiles import find_profiles
from app.schemas.fit_response import Metrics
from app.schemas.report import ReportOptions
from app.service.fit import build_response
from app.service.fitting.analysis import Analysis, analysing
from app.service.fitting.document import hash_request
from app.service.timing import Timer
from app.service.validation.cross_validation import Validation, validate, validate_if_cheap
from app.service.validation.metrics import Ranking
from app.tables import Table

_BANDS = 10


def write_report(
    options: ReportOptions,
    table: Table,
    limits: Limits,
    timer: Timer,
    shares: list[list[Metrics]] | None = None,
) -> str:
    analysis = firth.run(analysing(options, table, limits, timer, work="report"))
    timer.enter("inference")
    response = build_response(analysis, hash_request(options), _validation(analysis, shares))
    scorecard = None
    if options.points:
        scorecard = scorecard_table(prepare_model(response["model"], limits), options.points)
    numbering = Numbering(table)
    scorer = analysis.calibrated or analysis.fit
    findings = Findings(
        options=options,
        response=response,
        numbering=numbering,
        scorecard=scorecard,
        effects=find_effects(analysis.training, analysis.inference, analysis.means),
        profiles=find_profiles(analysis.fit, analysis.separation),
        performance=_performance(analysis),
        influence=find_influence(analysis.training, analysis.fit, scorer.probabilities, numbering),
    )
    timer.enter("encode")
    from app.report.page import render  # No other request should pay for loading its libraries.

    return render(findings)


def _validation(analysis: Analysis, shares: list[list[Metrics]] | None) -> Validation | None:
    """As asked. Unasked, only where it is cheap and the model has something to rank loans by."""
    options = analysis.options
    if options.validation is not None:
        return validate(analysis, options.validation, shares)
    if "validation" in options.model_fields_set or not options.features:
        return None
    return validate_if_cheap(analysis)


def _performance(analysis: Analysis) -> Performance | None:
    """Of the model that scores. None if there is one outcome or one score, so nothing to rank."""
    events, trials, _ = analysis.training.counts
    ranking = Ranking.of_fitted((analysis.calibrated or analysis.fit).log_odds, events, trials)
    areas = ranking.auc_and_ks()
    if areas is None or len(ranking.log_odds) == 1:
        return None
    cuts = ranking.quantile_cuts(_BANDS)
    return Performance(
        *areas,
        *ranking.brier_and_log_loss(),
        ranking.roc_curve(),
        np.concatenate([[0.0], cuts, [1.0]]),
        *ranking.by_band(cuts),
    )
