"""One call of an operation, and the jobs that carry it out: from bytes to bytes."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from app.errors import ServiceError
from app.jobs import Body, Divisible, Reply
from app.limits import Limits
from app.model.prepared import PreparedModel
from app.service.bodies.compression import MIN_GZIP_BYTES, gunzip, gzip
from app.service.bodies.decoding import decode, decode_options
from app.service.bodies.replies import File, encode
from app.service.operation import PARQUET, FanOut
from app.service.operations import BY_NAME
from app.service.timing import Timer

_GZIP_HEADERS = {"content-encoding": "gzip", "vary": "Accept-Encoding"}


class Call(NamedTuple):
    """All of a request but its body. Each public method takes the body, and so makes a job."""

    operation: str
    """The operation's name, which is cheaper to send to a worker than the operation."""
    content_type: str
    media_type: str
    """Of the answer."""
    limits: Limits
    model: PreparedModel | None = None
    """The named model, if the operation has one."""
    is_gzipped: bool = False
    accepts_gzip: bool = False

    def perform(self, body: Body) -> Reply:
        """Do the whole work."""
        use_case = self._use_case
        return _reply(lambda timer: self._apply(use_case, body, timer), self._encode)

    def perform_unless_divisible(self, body: Body) -> Reply:
        """Do the whole work, or raise `Divisible` if the options ask for work to share."""

        def use_case(*arguments: Any) -> Any:
            options, applies = arguments[1 if self.model else 0], self._fan_out.applies
            if applies is None or applies(options):
                raise Divisible
            return self._use_case(*arguments)

        return _reply(lambda timer: self._apply(use_case, body, timer), self._encode)

    def share(self, part: int, parts: int, body: Body) -> Reply:
        """Do one part of the work. The reply is for `join` alone."""
        return _reply(
            lambda timer: self._apply(self._fan_out.share, body, timer, part, parts),
            lambda share: File(pickle.dumps(share), {}),
        )

    def join(self, body: Body, *pickled_shares: Body) -> Reply:
        """Make the answer from the replies of `share`, which are in the order of their parts."""

        def work(timer: Timer) -> Any:
            shares = [pickle.loads(share) for share in pickled_shares]
            if join := self._fan_out.join:
                return join(shares)
            return self._apply(self._use_case, body, timer, shares=shares)

        return _reply(work, self._encode)

    @property
    def _use_case(self) -> Callable[..., Any]:
        return BY_NAME[self.operation].use_cases[self.media_type]

    @property
    def _fan_out(self) -> FanOut:
        fan_out = BY_NAME[self.operation].fan_out
        assert fan_out is not None
        return fan_out

    def _apply(
        self, function: Callable[..., Any], body: Body, timer: Timer, *more: Any, **named: Any
    ) -> Any:
        """Decode the body, and call the function with the arguments of a use case."""
        operation, limits = BY_NAME[self.operation], self.limits
        model = (self.model,) if self.model else ()
        body = gunzip(body, limits) if self.is_gzipped else body
        if operation.options is None:
            request = decode_options(self.content_type, body, operation.request, limits)
            return function(*model, request, limits, timer, *more, **named)
        options, table = decode(self.content_type, body, operation.options, limits)
        try:
            return function(*model, options, table, limits, timer, *more, **named)
        except ServiceError as error:
            if error.rows and not error.lines:
                error.lines = table.lines(error.rows) or []
            raise

    def _encode(self, answer: Any) -> File:
        content, headers = answer if isinstance(answer, File) else (encode(answer), {})
        # Parquet is compressed already.
        if self.accepts_gzip and len(content) >= MIN_GZIP_BYTES and self.media_type != PARQUET:
            return File(gzip(content), headers | _GZIP_HEADERS)
        return File(content, headers)


def _reply(work: Callable[[Timer], Any], to_file: Callable[[Any], File]) -> Reply:
    timer = Timer()
    file, refusal = File(b"", {}), None
    try:
        answer = work(timer)
        timer.enter("encode")
        file = to_file(answer)
    except ServiceError as error:
        refusal = error.with_traceback(None)  # The frames hold the table.
    timer.enter("encode")
    return Reply(file.content, timer.seconds, refusal, tuple(file.headers.items()))
