"""Why a sample has no fit."""

from typing import Literal


class FirthError(Exception):
    """The base of every failure in this package."""


class RankDeficientError(FirthError):
    """The design's columns, given by index, are linearly dependent."""

    def __init__(self, columns: tuple[int, ...]) -> None:
        super().__init__(columns)
        self.columns = columns


class TooFewTrialsError(FirthError):
    """The design has full rank, but the trials total less than the number of coefficients."""


class NotConvergedError(FirthError):
    """No start led to a maximum."""


class CalibrationUndefinedError(FirthError):
    """The calibration has no finite solution for this sample."""

    def __init__(self, reason: Literal["no_intercept", "one_outcome"]) -> None:
        super().__init__(reason)
        self.reason = reason
