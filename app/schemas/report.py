"""The request for a report."""

from app.schemas.fit_request import FitOptions, ValidationOptions
from app.schemas.score import PointsOptions
from app.schemas.table import TableData


class ReportOptions(FitOptions):
    """Everything in a request for a report but the table."""

    validation: ValidationOptions | None = None
    """Left out, five folds are run ten times if that is quick. Null means no cross-validation."""
    points: PointsOptions | None = None
    """Show the scorecard, on this scale."""


class ReportRequest(ReportOptions):
    """A table, and the model to fit to it and write up."""

    data: TableData
