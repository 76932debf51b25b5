"""The errors that a caller can cause or meet. They carry a stable code and know no HTTP.

ServiceError
├── UnreadableError        the bytes are not the JSON or the file that they claim to be
├── UnauthorizedError      no valid key
├── ForbiddenError         a Host or a web page that is not listed
├── NotFoundError          no such named model
├── MethodError            the path exists, but not for this method
├── StalledError           the request stopped arriving
├── ConflictError          the model is not the one that the request pinned
├── TooLargeError          past a stated limit
├── UnsupportedMediaError  a kind of body or file that is not read
├── InvalidError           readable, but the fields or the data cannot be used
├── UnavailableError       nothing is wrong with the request; send it again later
├── DeadlineError          the work took longer than allowed
└── BugError               something that no request should be able to cause
"""

import errno
from collections.abc import Iterable
from itertools import islice
from typing import Any

# An error points at the trouble; it must stay small however large the table is.
MAX_LISTED = 10
MAX_NAME_LENGTH = 80


def shorten(text: str) -> str:
    """Cut a caller's text to a length that is safe to repeat in a message."""
    return text if len(text) <= MAX_NAME_LENGTH else text[: MAX_NAME_LENGTH - 1] + "…"


class ServiceError(Exception):
    """A refusal whose `detail` says what to change, with the first columns and rows at fault.

    `lines` are those rows as a spreadsheet numbers them. `choices` are the values that would
    settle the matter, such as the names of a workbook's sheets; a caller needs all of them whole.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        columns: Iterable[str] = (),
        rows: Iterable[int] = (),
        lines: Iterable[int] = (),
        choices: Iterable[str] = (),
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.columns = [shorten(name) for name in islice(columns, MAX_LISTED)]
        self.rows = [int(row) for row in islice(rows, MAX_LISTED)]
        self.lines = [int(line) for line in islice(lines, MAX_LISTED)]
        self.choices = list(choices)

    def __reduce__(self) -> tuple[Any, ...]:
        # Errors cross from worker processes, and by default pickle would leave the code out.
        return type(self), (self.code, self.detail), vars(self)


class UnreadableError(ServiceError):
    """The bytes are not the JSON or the file that they claim to be."""


class UnauthorizedError(ServiceError):
    """The request has no valid key."""


class ForbiddenError(ServiceError):
    """The request names a Host, or comes from a web page, that the operator has not listed."""


class NotFoundError(ServiceError):
    """The thing that the request names does not exist."""


class MethodError(ServiceError):
    """The path exists, but not for this method."""


class StalledError(ServiceError):
    """The request stopped arriving."""


class ConflictError(ServiceError):
    """The model is not the one that the request pinned."""


class TooLargeError(ServiceError):
    """The request is past a stated limit."""


class UnsupportedMediaError(ServiceError):
    """The body or file is of a kind that is not read."""


class InvalidError(ServiceError):
    """The request is readable, but its fields or data cannot be used."""


class UnavailableError(ServiceError):
    """The service cannot take the request now."""


class DeadlineError(ServiceError):
    """The work took longer than allowed."""


class BugError(ServiceError):
    """Something went wrong that no request should be able to cause."""


_SHORTAGES = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.ENOSPC})


def shortage(error: BaseException) -> UnavailableError | None:
    """The refusal to give if the system has run out of something, which is no bug and will pass."""
    if not isinstance(error, OSError) or error.errno not in _SHORTAGES:
        return None
    detail = f"The service is short of resources: {error.strerror}. Send the request again shortly."
    return UnavailableError("out_of_resources", detail)
