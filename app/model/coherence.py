"""Check that the parts of a model document agree. Its id is no proof: anyone can hash one."""

from app.design.feature import Feature
from app.design.inputs.roles import repeated
from app.design.levels import level_key
from app.design.matrix import Design, Factor, lay_out
from app.errors import InvalidError
from app.schemas.fit_request import MAX_INTERACTION_ORDER
from app.schemas.model import FeatureTraining, Histogram, ModelDocument, ModelFeature

RESEND = "Send the `model` of a fit response unchanged, with every digit."


def invalid_model(reason: str) -> InvalidError:
    return InvalidError("invalid_model", f"This is not a model document: {reason}. {RESEND}")


def rebuild_design(document: ModelDocument) -> Design:
    """The design that the encoding gives, if it is the one that the coefficients describe."""
    columns = [
        tuple(Factor(factor["feature"], factor.get("level")) for factor in entry["factors"])
        for entry in document["coefficients"]
    ]
    terms = dict.fromkeys(tuple(factor.feature for factor in column) for column in columns)
    names = {description["name"] for description in document["encoding"]}
    if (
        len(names) == len(document["encoding"])
        and all(map(_is_coherent, document["encoding"]))
        and all(len(term) <= MAX_INTERACTION_ORDER and names.issuperset(term) for term in terms)
    ):
        features = [Feature(description) for description in document["encoding"]]
        interactions = [term for term in terms if len(term) > 1]
        design = lay_out(features, interactions, () in terms, most_columns=len(columns) + 1)
        if design.columns == columns:
            return design
    raise invalid_model("its coefficients do not follow from its encoding")


def _is_coherent(description: ModelFeature) -> bool:
    levels, breaks = description["levels"], description["breaks"]
    keys = [level_key(level) for level in levels]
    named = [description.get("unseen"), description.get("reference")]
    named += [group["name"] for group in description.get("groups") or ()]
    return (
        bool(breaks) == (description["type"] == "binned")
        and _is_increasing(breaks)
        and (bool(keys) or description["type"] == "numeric")
        and all(keys)
        and not repeated(keys)
        and {None, *levels}.issuperset(named)
    )


def check_training(document: ModelDocument, design: Design) -> None:
    training = document.get("training")
    if (training is None) != (document["format_version"] == 1):
        raise invalid_model("its fields are not those of its `format_version`")
    if training is None:
        return
    features = design.features
    shared = (term for relation in training.get("shared") or () for term in relation["terms"])
    if not (
        len(training["features"]) == len(features)
        and all(map(_describes, training["features"], features.values()))
        and _is_histogram(training["log_odds"])
        and all(
            t["feature"] in features and t["level"] in features[t["feature"]].levels for t in shared
        )
    ):
        raise invalid_model("its `training` does not describe its encoding")


def _describes(entry: FeatureTraining, feature: Feature) -> bool:
    amounts = entry.get("amounts")
    return (
        len(entry["trials"]) == len(entry["events"]) == feature.code_count
        and len(entry["excess_variance"]) == len(entry["skew"]) == len(feature.levels)
        and set(feature.levels).issuperset(entry["thin_levels"])
        and (feature.type == "numeric") == (amounts is not None)
        and (amounts is None or _is_histogram(amounts))
    )


def _is_histogram(histogram: Histogram) -> bool:
    breaks = histogram["breaks"]
    return _is_increasing(breaks) and len(histogram["trials"]) == len(breaks) + 1


def _is_increasing(values: list[float]) -> bool:
    return values == sorted(set(values))
