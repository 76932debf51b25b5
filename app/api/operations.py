"""Moved to `app.service.operations`."""

from app.service.operation import Operation
from app.service.operations import BY_NAME, OPERATIONS

NAMED_SCORE = BY_NAME["scoreNamed"]
__all__ = ["NAMED_SCORE", "OPERATIONS", "Operation"]
