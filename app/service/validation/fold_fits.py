"""The model that the recipe gives when one fold is held out, as its log-odds of every row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from app import firth
from app.design.feature import Floats
from app.design.folds import FoldDesigns
from app.design.training import Training
from app.errors import InvalidError
from app.schemas.fit_request import CalibrationOptions, FitOptions
from app.service.validation.splits import Fold

_DEFAULT_CALIBRATION = CalibrationOptions(method="flic")


class FoldFitter:
    """Encodes, fits and calibrates on all the trials but those of a fold."""

    def __init__(self, options: FitOptions, training: Training, folds: int) -> None:
        events, trials, _ = training.counts
        has_intercept = training.design.has_intercept
        self._whole = firth.Sample(training.x, events, trials, training.offset, has_intercept)
        self._others = trials - events
        self._designs = FoldDesigns(training)
        self._calibration = options.calibration or _DEFAULT_CALIBRATION
        # FLAC needs the whole of a fit, and the other methods only its log-odds.
        is_flac = self._calibration.method == "flac"
        self._refitter = None if is_flac else firth.Refitter.of(self._whole, folds)

    @property
    def fits_side_by_side(self) -> bool:
        return self._refitter is not None

    def predict(self, folds: Iterable[Fold]) -> Iterator[tuple[Fold, Floats]]:
        """The folds are taken a few at a time, and a large table's one by one, to bound memory."""
        waiting = iter(folds)
        while some := list(islice(waiting, self._refitter.size if self._refitter else 1)):
            samples = [self._without(fold) for fold in some]
            known = self._refitter.log_odds(samples) if self._refitter else [None]
            yield from zip(some, map(self._log_odds, samples, known), strict=True)

    def _without(self, fold: Fold) -> firth.Sample:
        whole = self._whole
        events = whole.events - fold.events
        trials = events + (self._others - fold.others)
        x = self._designs.matrix(trials)
        return firth.Sample(x, events, trials, whole.offset, whole.has_intercept)

    def _log_odds(self, sample: firth.Sample, plain: Floats | None) -> Floats:
        """Calibrated. `plain` has those of the plain fit, if they are known already."""
        try:
            if self._calibration.method == "flac":
                return firth.flac(_fit_independent_columns(sample)).log_odds
            if plain is None:
                plain = _fit_independent_columns(sample).log_odds
            if self._calibration.method == "none" or not sample.has_intercept:
                return plain
            outcomes = sample.events.sum(), (sample.trials - sample.events).sum()
            if (rate := self._calibration.target_rate) is not None:
                outcomes = rate, 1 - rate
            return plain + firth.find_shift(plain, sample.trials, *outcomes)
        except firth.FirthError as error:
            raise InvalidError(
                "validation_failed",
                "The model could not be fitted to one of the folds. Raise `validation.folds`, so "
                "that each fit has more of the trials, or leave `validation` out.",
            ) from error


def _fit_independent_columns(sample: firth.Sample) -> firth.Fit:
    """Fit without the columns that these trials cannot tell from others, such as a rare flag."""
    while True:
        try:
            return firth.fit(sample)
        except firth.RankDeficientError as error:
            is_kept = np.count_nonzero(sample.x[:, sample.trials > 0], axis=1) > 0
            if is_kept.all():
                is_kept[max(error.columns)] = False
            if not is_kept.any():
                raise
            sample = replace(sample, x=sample.x[is_kept])
