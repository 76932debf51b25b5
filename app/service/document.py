"""Write the model document of a fit."""

import hashlib
from typing import cast

import numpy as np
import orjson

from app import __version__
from app.design.matrix import Column, Design
from app.model.identity import content_id
from app.schemas.fit_request import FitOptions
from app.schemas.model import FORMAT_VERSION, ModelDocument, ModelFactor, ModelOutcome
from app.service.analysis import Analysis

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


def _outcome(options: FitOptions) -> dict[str, str | None]:
    outcome = options.outcome
    fields = outcome.model_dump(exclude={"non_event", "undecided"})
    return fields | {"event": outcome.event[0] if outcome.event else None}


def write_document(analysis: Analysis, request_hash: str) -> ModelDocument:
    options, training = analysis.options, analysis.training
    design, scorer = training.design, analysis.calibrated or analysis.fit
    origins = [_origin(design, column) for column in design.columns]
    # Taken from a fitted row, since the intercept has lost digits if an origin is far from zero.
    row = analysis.fit.leverages.argmax()
    at_origin = scorer.log_odds[row] - scorer.estimates @ (training.x[:, row] - origins)
    if training.offset is not None:
        at_origin -= training.offset[row]
    numbers = zip(scorer.estimates.tolist(), analysis.means.tolist(), origins, strict=True)
    document: ModelDocument = {
        "format_version": FORMAT_VERSION,
        "id": "",
        "service_version": __version__,
        "data_hash": training.data_hash,
        "request_hash": request_hash,
        "outcome": cast(ModelOutcome, _outcome(options)),
        "weights": options.weights,
        "offset": options.offset,
        "calibration": analysis.calibration_method,
        "encoding": [feature.description for feature in design.features.values()],
        "coefficients": [
            {
                "name": name,
                "factors": _factors(column),
                "estimate": estimate,
                "mean": mean,
                "origin": origin,
            }
            for name, column, (estimate, mean, origin) in zip(
                design.names, design.columns, numbers, strict=True
            )
        ],
        "log_odds_at_origin": float(at_origin),
        "covariance": np.ascontiguousarray(scorer.covariance),
        "covariance_root": np.ascontiguousarray(scorer.covariance_root),
    }
    document["id"] = content_id(document)
    return document
