"""Write the model document of a fit."""

import hashlib

import numpy as np
import orjson

from app import __version__
from app.design.feature import Floats
from app.design.matrix import Column, Design
from app.model.identity import content_id
from app.schemas.fit_request import FitOptions, Outcome
from app.schemas.model import FORMAT_VERSION, ModelDocument, ModelFactor, ModelOutcome
from app.service.fitting.analysis import Analysis
from app.service.fitting.training_summary import summarise_training

# How the table arrived, and how it was split, are no part of the model.
_MODEL_FIELDS = set(FitOptions.model_fields) - {"file"}


def hash_request(options: FitOptions) -> str:
    fields = options.model_dump(include=_MODEL_FIELDS, exclude_defaults=True)
    return hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _origin(design: Design, column: Column) -> float:
    """The point of an amount's training range that is nearest to zero."""
    if not column:
        return 1.0
    feature = design.features[column[0].feature]
    if len(column) > 1 or column[0].level is not None or feature.transform:
        return 0.0
    least, greatest = feature.training_range
    return min(max(least, 0.0), greatest)


def _factors(column: Column) -> list[ModelFactor]:
    return [
        {"feature": feature} if level is None else {"feature": feature, "level": level}
        for feature, level in column
    ]


def _outcome(outcome: Outcome) -> ModelOutcome:
    event = outcome.event
    return {
        "column": outcome.column,
        "event": event[0] if event and len(event) == 1 else event,
        "non_event": outcome.non_event,
        # A JSON library may drop the nulls of a list, so a blank is written as empty text.
        "undecided": (outcome.undecided and [value or "" for value in outcome.undecided]) or None,
        "events": outcome.events,
        "trials": outcome.trials,
        "event_is": outcome.event_is,
    }


def _log_odds_at_origin(analysis: Analysis, origins: list[float]) -> float:
    """Taken from a fitted row, since the intercept has lost digits if an origin is far from 0."""
    training, scorer = analysis.training, analysis.calibrated or analysis.fit
    if training.sharing:
        origins = [origins[position] for position in training.sharing.fitted]
    row = analysis.fit.leverages.argmax()
    at_origin = scorer.log_odds[row] - scorer.estimates @ (training.x[:, row] - origins)
    return float(at_origin if training.offset is None else at_origin - training.offset[row])


def _scoring_numbers(analysis: Analysis) -> tuple[Floats, Floats, Floats]:
    """The estimates, means and covariance root, with a place for each level that is shared."""
    training, root = analysis.training, analysis.scorer_covariance_root
    estimates = (analysis.calibrated or analysis.fit).estimates
    if training.sharing is None or training.unshared_means is None:
        return estimates, analysis.means, root
    expansion = training.sharing.expansion
    square_root = np.zeros((len(expansion), len(expansion)))
    square_root[:, : len(root)] = expansion @ root
    return expansion @ estimates, training.unshared_means, square_root


def write_document(analysis: Analysis, request_hash: str) -> ModelDocument:
    options, training = analysis.options, analysis.training
    design = training.scoring_design
    estimates, means, root = _scoring_numbers(analysis)
    origins = [_origin(design, column) for column in design.columns]
    numbers = zip(estimates.tolist(), means.tolist(), origins, strict=True)
    columns = zip(design.names, design.columns, numbers, strict=True)
    document: ModelDocument = {
        "format_version": FORMAT_VERSION,
        "id": "",
        "service_version": __version__,
        "data_hash": training.data_hash,
        "request_hash": request_hash,
        "outcome": _outcome(options.outcome),
        "weights": options.weights,
        "weights_are": options.weights_are,
        "cluster": options.cluster,
        "offset": options.offset,
        "calibration": analysis.calibration_method,
        "reading": training.reading or None,
        "encoding": [feature.description for feature in design.features.values()],
        "coefficients": [
            {
                "name": name,
                "factors": _factors(column),
                "estimate": estimate,
                "mean": mean,
                "origin": origin,
            }
            for name, column, (estimate, mean, origin) in columns
        ],
        "log_odds_at_origin": _log_odds_at_origin(analysis, origins),
        "covariance": root @ root.T,
        "covariance_root": np.ascontiguousarray(root),
        "training": summarise_training(analysis),
    }
    document["id"] = content_id(document)
    return document
