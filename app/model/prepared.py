"""Check a model document, and make it ready to score many times."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from app.design.feature import Feature, Floats
from app.design.levels import level_key
from app.design.matrix import Design, Factor, list_columns
from app.design.roles import repeated
from app.errors import InvalidError, UnreadableError, shorten
from app.limits import Limits
from app.model.identity import content_id
from app.schemas.fit_request import MAX_INTERACTION_ORDER
from app.schemas.model import IncomingModel, ModelDocument, ModelFeature

_DOCUMENT: TypeAdapter[ModelDocument] = TypeAdapter(IncomingModel)
_RESEND = "Send the `model` of a fit response unchanged, with every digit."


@dataclass(frozen=True)
class PreparedModel:
    """A checked document as arrays. The column vectors broadcast over a (p, n) matrix."""

    document: ModelDocument
    design: Design
    estimates: Floats
    origins: Floats
    covariance_root: Floats
    numeric: list[Feature]
    """The features read as numbers and then, if the model has one, the offset."""
    categorical: list[Feature]
    least: Floats
    greatest: Floats
    """The training range of each of `numeric`."""

    @property
    def id(self) -> str:
        return self.document["id"]


def load_model(content: bytes, limits: Limits) -> PreparedModel:
    """Read a file that holds a model document, or a whole fit response."""
    try:
        parsed = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise UnreadableError("invalid_json", f"The model is not JSON: {error}.") from error
    if isinstance(parsed, dict):
        parsed = parsed.get("model", parsed)
    try:
        return prepare_model(_DOCUMENT.validate_python(parsed), limits)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise _invalid(f"{shorten('.'.join(map(str, fault['loc'])))}: {fault['msg']}") from error


def prepare_model(document: ModelDocument, limits: Limits) -> PreparedModel:
    coefficients = document["coefficients"]
    size = len(coefficients)
    limits.check("coefficients", max(size, len(document["encoding"])), "The model")
    for matrix in (document["covariance"], document["covariance_root"]):
        if {len(matrix), *map(len, matrix)} != {size} or not size:
            raise _invalid("its covariance must have a row and a column for each coefficient")
    if content_id(document) != document["id"]:
        raise InvalidError(
            "model_altered", f"The model document no longer matches its `id`. {_RESEND}"
        )

    design = _rebuild_design(document)
    features = design.features.values()
    numeric = [feature for feature in features if feature.type != "categorical"]
    if (offset := document.get("offset")) is not None:
        numeric.append(Feature(_offset_description(offset)))
    ranges = np.array([feature.training_range for feature in numeric]).reshape(-1, 2)
    return PreparedModel(
        document,
        design,
        estimates=np.array([entry["estimate"] for entry in coefficients]),
        origins=np.array([[entry["origin"]] for entry in coefficients]),
        covariance_root=np.array(document["covariance_root"]),
        numeric=numeric,
        categorical=[feature for feature in features if feature.type == "categorical"],
        least=ranges[:, :1].copy(),
        greatest=ranges[:, 1:].copy(),
    )


def _invalid(reason: str) -> InvalidError:
    return InvalidError("invalid_model", f"This is not a model document: {reason}. {_RESEND}")


def _offset_description(name: str) -> ModelFeature:
    return {
        "name": name,
        "type": "numeric",
        "missing": "error",
        "levels": [],
        "breaks": [],
        "special_values": [],
    }


def _is_coherent(feature: Feature) -> bool:
    description, keys = feature.description, [level_key(level) for level in feature.levels]
    breaks = description["breaks"]
    return (
        bool(breaks) == (feature.type == "binned")
        and breaks == sorted(set(breaks))
        and (bool(keys) or feature.type == "numeric")
        and all(keys)
        and not repeated(keys)
        and description.get("unseen") in (None, *feature.levels)
        and description.get("reference") in (None, *feature.levels)
    )


def _rebuild_design(document: ModelDocument) -> Design:
    """Anyone can hash a document, so a matching id does not show that its parts agree."""
    features = [Feature(description) for description in document["encoding"]]
    by_name = {feature.name: feature for feature in features}
    columns = [
        tuple(Factor(factor["feature"], factor.get("level")) for factor in entry["factors"])
        for entry in document["coefficients"]
    ]
    terms = dict.fromkeys(tuple(factor.feature for factor in column) for column in columns)
    if (
        len(by_name) == len(features)
        and all(map(_is_coherent, features))
        and all(len(term) <= MAX_INTERACTION_ORDER for term in terms)
        and all(name in by_name for term in terms for name in term)
    ):
        interactions = [[by_name[name] for name in term] for term in terms if len(term) > 1]
        expected = list_columns(features, interactions, has_intercept=() in terms)
        if columns == list(islice(expected, len(columns) + 1)):
            return Design(features, columns)
    raise _invalid("its coefficients do not follow from its encoding")
