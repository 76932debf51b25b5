"""What a model document records of its training trials: totals and shapes, never a row."""

import numpy as np

from app.design.feature import Floats, without_special_values
from app.design.histograms import histograms
from app.design.training import Training
from app.model.score_limits import profile_shapes
from app.schemas.model import FeatureTraining, Histogram, ModelTraining
from app.service.fitting.analysis import Analysis

# With fewer of either outcome, the half that Firth's penalty adds is a third of the count or more.
FEWEST_OF_EACH_OUTCOME = 2
# With fewer trials, the limits of a level's probability span more than half of the scale.
FEWEST_TRIALS = 10

# Scores are rounded to this many places and the breaks put half a step lower. So no score lies on
# a break, where the last digit of a sum would decide its bin.
_SCORE_PLACES = 3
_HALF_STEP = 0.5 * 10.0**-_SCORE_PLACES


def summarise_training(analysis: Analysis) -> ModelTraining:
    training = analysis.training
    scores, amounts = _histograms(analysis)
    excess_variances, skews = _shapes(analysis)
    features: list[FeatureTraining] = []
    start = 1
    for name, feature in training.design.features.items():
        trials, events = training.level_totals.get(name) or (
            [analysis.trials],
            [analysis.observed_events],
        )
        stop = start + len(feature.levels)
        entry: FeatureTraining = {
            "trials": trials,
            "events": events,
            "thin_levels": _thin_levels(training, name) if feature.levels else [],
            "excess_variance": excess_variances[start:stop],
            "skew": skews[start:stop],
        }
        if name in amounts:
            entry["amounts"] = amounts[name]
        if name in training.trials_dropped:
            entry["dropped_trials"] = training.trials_dropped[name]
        if stand_in_trials := training.stand_in_trials.get(name):
            entry["stand_in_trials"] = stand_in_trials
        features.append(entry)
        start = stop

    summary: ModelTraining = {
        "trials": analysis.trials,
        "events": analysis.observed_events,
        "sample_size": _sample_size(analysis),
        "log_odds": scores,
        "features": features,
        "excess_variance": excess_variances[0],
        "skew": skews[0],
        "design_effect": _design_effect(analysis),
    }
    if analysis.degrees_of_freedom is not None:
        summary["degrees_of_freedom"] = float(analysis.degrees_of_freedom)
    if training.sharing:
        summary["shared"] = [
            {
                "terms": [
                    {"feature": name, "level": level or "", "multiplier": multiplier}
                    for (name, level), multiplier in relation.items()
                ]
            }
            for relation in training.sharing.relations
        ]
    return summary


def _histograms(analysis: Analysis) -> tuple[Histogram, dict[str, Histogram]]:
    """Of the model's log-odds, and of each number that is not binned."""
    training = analysis.training
    features = training.design.features
    names = [name for name, feature in features.items() if feature.type == "numeric"]
    log_odds = (analysis.calibrated or analysis.fit).log_odds.round(_SCORE_PLACES)
    columns = [log_odds, *(_raw_amounts(training, name) for name in names)]
    scores, *amounts = histograms(columns, training.counts.trials)
    scores["breaks"] = sorted({round(edge - _HALF_STEP, 9) for edge in scores["breaks"]})
    return scores, dict(zip(names, amounts, strict=True))


def _raw_amounts(training: Training, name: str) -> Floats:
    """Before any transform, with NaN for a missing cell or a special value."""
    source = training.sources.get(name)
    values = source.numbers if source else training.cells(name).amounts
    assert values is not None
    return without_special_values(values, training.design.features[name].special_codes)


def _shapes(analysis: Analysis) -> tuple[list[float], list[float]]:
    training, fit = analysis.training, analysis.fit
    features = training.design.features
    levels = [(codes, len(features[name].levels)) for name, codes in training.level_codes.items()]
    excess_variances, skews = profile_shapes(
        training.counts.trials, fit.probabilities, fit.leverages, levels
    )
    if analysis.calibration_method == "flac":
        # Its covariance comes from the augmented data, so holds the penalty's trials already.
        excess_variances = [0.0] * len(skews)
    return excess_variances, skews


def _thin_levels(training: Training, name: str) -> list[str]:
    trials, events = training.level_totals[name]
    if training.exposure.sampling_weights is not None:
        trials, events = (
            np.bincount(training.level_codes[name], training.exposure.as_sampled(counts)).tolist()
            for counts in (training.counts.trials, training.counts.events)
        )
    return [
        level
        for code, level in enumerate(training.design.features[name].levels)
        if trials[code] < FEWEST_TRIALS
        or min(events[code], trials[code] - events[code]) < FEWEST_OF_EACH_OUTCOME
    ]


def _sample_size(analysis: Analysis) -> float:
    """Kish's effective size: the independent trials that would estimate a share as precisely."""
    trials, _, weights = analysis.training.exposure
    return analysis.trials if weights is None else analysis.trials**2 / float(trials @ weights)


def _design_effect(analysis: Analysis) -> float:
    """By how much clusters or sampling weights multiply the variance of a score, on average."""
    if analysis.inference.widening is None:
        return 1.0
    return max(float(np.square(analysis.inference.widening).sum(axis=1).mean()), 1.0)
