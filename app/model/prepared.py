"""Check a model document, and make it ready to score many times."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from app import budget
from app.design.feature import Feature, Floats
from app.design.matrix import Design
from app.errors import InvalidError, UnreadableError, shorten
from app.limits import Limits
from app.model.coherence import RESEND, check_training, invalid_model, rebuild_design
from app.model.identity import content_id
from app.schemas.model import (
    FeatureTraining,
    IncomingModel,
    ModelDocument,
    ModelFeature,
    ModelTraining,
)
from app.tables import Table
from app.wording import counted, quoted

_DOCUMENT: TypeAdapter[ModelDocument] = TypeAdapter(IncomingModel)
_SECONDS_PER_PAIR_OF_ACCENTS = 2e-9


class ThinLevels(NamedTuple):
    """The levels of one feature about which the fit knew little."""

    is_thin: NDArray[np.bool_]
    """By code."""
    descriptions: dict[int, str]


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

    def read(self, table: Table) -> Table:
        """The table, with its cells read as they were in the fit."""
        if self.document["format_version"] == 1:
            return table
        return table.read_as(self.document.get("reading") or {})

    def training(self, purpose: str) -> ModelTraining:
        """The record of the training trials. `purpose`, such as "A scorecard", starts a refusal."""
        if (training := self.document.get("training")) is None:
            raise InvalidError(
                "model_too_old",
                f"{purpose} needs the counts of the training data, which a model of format_version "
                "1 does not hold. Fit the model again.",
            )
        return training

    @cached_property
    def relations(self) -> list[list[tuple[str, int, float]]]:
        """For each shared coefficient, the feature, code and multiplier of its levels."""
        training, features = self.document.get("training"), self.design.features
        return [
            [
                (
                    term["feature"],
                    features[term["feature"]].code_of(term["level"]),
                    term["multiplier"],
                )
                for term in relation["terms"]
            ]
            for relation in (training and training.get("shared")) or ()
        ]

    @cached_property
    def thin_levels(self) -> dict[str, ThinLevels]:
        """For the features that have any."""
        found = {}
        for feature, entry in self._features_with_levels():
            descriptions = {
                code: f"{quoted(feature.name)} = {quoted(feature.levels[code])} "
                f"({counted(entry['events'][code], 'event')} in "
                f"{counted(entry['trials'][code], 'trial')})"
                for code in map(feature.code_of, entry["thin_levels"])
            }
            if descriptions:
                is_thin = np.zeros(feature.code_count, dtype=bool)
                is_thin[list(descriptions)] = True
                found[feature.name] = ThinLevels(is_thin, descriptions)
        return found

    @cached_property
    def level_shapes(self) -> dict[str, tuple[Floats, Floats]]:
        """By feature and code: the excess variance, and the skew less that of the whole table."""
        table_skew = self.training("The profile's shape")["skew"]
        shapes: dict[str, tuple[Floats, Floats]] = {}
        for feature, entry in self._features_with_levels():
            for_amounts = [0.0] * (feature.code_count - len(feature.levels))
            extra_skews = [skew - table_skew for skew in entry["skew"]]
            shapes[feature.name] = (
                np.array(entry["excess_variance"] + for_amounts),
                np.array(extra_skews + for_amounts),
            )
        # Levels that share a coefficient have the same rows, whose skew must count once.
        for (name, code, _), *_others in self.relations:
            shapes[name][1][code] = 0
        return shapes

    def _features_with_levels(self) -> list[tuple[Feature, FeatureTraining]]:
        if (training := self.document.get("training")) is None:
            return []
        pairs = zip(self.design.features.values(), training["features"], strict=True)
        return [(feature, entry) for feature, entry in pairs if feature.levels]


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
        raise invalid_model(
            f"{shorten('.'.join(map(str, fault['loc'])))}: {fault['msg']}"
        ) from error


def prepare_model(document: ModelDocument, limits: Limits) -> PreparedModel:
    """Refuse a document that was altered or contradicts itself, and turn it into arrays."""
    coefficients = document["coefficients"]
    size = len(coefficients)
    limits.check("coefficients", max(size, len(document["encoding"])), "The model")
    for matrix in (document["covariance"], document["covariance_root"]):
        if {len(matrix), *map(len, matrix)} != {size} or not size:
            raise invalid_model("its covariance must have a row and a column for each coefficient")
    if content_id(document) != document["id"]:
        raise InvalidError(
            "model_altered", f"The model document no longer matches its `id`. {RESEND}"
        )

    budget.claim_seconds(_seconds_to_normalise(document))
    design = rebuild_design(document)
    check_training(document, design)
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


def _seconds_to_normalise(document: ModelDocument) -> float:
    """Putting a run of accents in Unicode's order takes time that grows as its length squared."""
    spellings: list[str] = []
    for description in document["encoding"]:
        spellings += description["levels"]
        for group in description.get("groups") or ():
            spellings += group["members"]
    pairs = sum(len(spelling) ** 2 for spelling in spellings if not spelling.isascii())
    return pairs * _SECONDS_PER_PAIR_OF_ACCENTS


def _offset_description(name: str) -> ModelFeature:
    return {
        "name": name,
        "type": "numeric",
        "missing": "error",
        "levels": [],
        "breaks": [],
        "special_values": [],
    }
