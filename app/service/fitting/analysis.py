"""Everything that a fit finds out, as objects. Responses and reports are made from it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from app import budget, firth
from app.design.feature import Floats
from app.design.inputs.weights import refuse_ambiguous_weights
from app.design.training import Training, build_training
from app.limits import Limits
from app.schemas.fit_request import CalibrationOptions, FitOptions
from app.service.fitting.causes import find_causes
from app.service.fitting.errors import check_magnitudes, explain
from app.service.fitting.hypotheses import JointHypothesis, contrast_matrix, list_hypotheses
from app.service.timing import Timer
from app.tables import Table

CalibrationMethod = Literal["flic", "flac", "target_rate"]


@dataclass(slots=True)
class Analysis:
    options: FitOptions
    training: Training
    """The design, and the way from the sample's rows back to the table's."""
    fit: firth.Fit
    inference: firth.Inference
    hypotheses: list[JointHypothesis]
    """The joint tests, in the order of `inference`."""
    separation: firth.Separation
    causes: list[str]
    calibrated: firth.Calibrated | None
    """None if the model scores with the plain fit."""
    scorer_covariance_root: Floats
    """For the model that scores: calibrated, and widened for clusters and sampling weights."""
    degrees_of_freedom: int | None
    """Of Student's t, for the limits of a clustered fit."""
    trials: float
    observed_events: float
    expected_events: float
    means: Floats
    """Of each column of the design, over the trials."""

    @property
    def calibration_method(self) -> CalibrationMethod | None:
        """The method that was applied."""
        method = "flic" if self.options.calibration is None else self.options.calibration.method
        return None if self.calibrated is None or method == "none" else method

    @property
    def estimate_names(self) -> list[str]:
        """The coefficients and then the contrasts, in the order of `inference`."""
        return [*self.training.design.names, *(c.name for c in self.options.contrasts or ())]


class Setup(NamedTuple):
    """A request and its table, once nothing but the solver can find fault with them."""

    training: Training
    trials: float
    means: Floats
    hypotheses: list[JointHypothesis]
    contrasts: Floats | None


def set_up(options: FitOptions, table: Table, limits: Limits, work: budget.Work) -> Setup:
    training = build_training(options, table, limits, partial(budget.claim, work))
    total = float(np.add.reduce(training.counts.trials))
    with np.errstate(over="ignore", invalid="ignore"):
        means = training.x @ (training.counts.trials / total)
    check_magnitudes(options, training, total, means)
    if options.weights is not None and options.weights_are is None:
        refuse_ambiguous_weights(options.weights, training.counts, training.x)
    hypotheses = list_hypotheses(options, training)
    return Setup(training, total, means, hypotheses, contrast_matrix(options, training.design))


def analysing(
    options: FitOptions, table: Table, limits: Limits, timer: Timer, work: budget.Work | None = None
) -> firth.Task[Analysis]:
    """Fit, test, check for separation and calibrate. `work` overrides the kind of cost claimed."""
    timer.enter("decode")
    setup = set_up(options, table, limits, work or options.inference)
    training, total, means, hypotheses, contrasts = setup
    design, (events, trials, _) = training.design, training.counts
    groups = [hypothesis.positions for hypothesis in hypotheses]
    dependence = _dependence(training)

    try:
        sample = firth.Sample(training.x, events, trials, training.offset, design.has_intercept)
        fit = yield from timer.during("fit", firth.fitting(sample))
        timer.enter("inference")
        wanted = fit, options.confidence_level, groups, contrasts, dependence
        if options.inference == "profile":
            inference = yield from timer.during("inference", firth.profiling(*wanted))
        else:
            inference = firth.wald_inference(*wanted)
        fit = inference.fit
        calibrated = _calibrate(fit, options.calibration)
        timer.enter("separation")
        separation = firth.find_separation(fit)
    except firth.FirthError as error:
        raise explain(error, options, training) from error
    causes = find_causes(training, separation)
    timer.enter("encode")
    return Analysis(
        options=options,
        training=training,
        fit=fit,
        inference=inference,
        hypotheses=hypotheses,
        separation=separation,
        causes=causes,
        calibrated=calibrated,
        scorer_covariance_root=_scorer_covariance_root(inference, calibrated),
        degrees_of_freedom=dependence.degrees_of_freedom if dependence else None,
        trials=total,
        observed_events=float(np.add.reduce(events)),
        expected_events=float(trials @ fit.probabilities),
        means=means,
    )


def _calibrate(fit: firth.Fit, options: CalibrationOptions | None) -> firth.Calibrated | None:
    """The calibration asked for. By default it is FLIC, and None where that does not exist."""
    if options is None:
        try:
            return firth.flic(fit)
        except (firth.CalibrationUndefinedError, firth.NotConvergedError):
            return None
    if options.target_rate is not None:
        return firth.match_rate(fit, options.target_rate)
    if options.method == "none":
        return None
    return firth.flic(fit) if options.method == "flic" else firth.flac(fit)


def _dependence(training: Training) -> firth.Dependence | None:
    weights = training.exposure.sampling_weights
    if weights is None and training.clusters is None:
        return None
    return firth.Dependence(training.clusters, weights)


def _scorer_covariance_root(
    inference: firth.Inference, calibrated: firth.Calibrated | None
) -> Floats:
    if inference.widening is None:
        return (calibrated or inference.fit).covariance_root
    if calibrated is None:
        return inference.fit.covariance_root @ inference.widening
    return firth.widen_calibrated(inference.fit, calibrated.covariance_root, inference.widening)
