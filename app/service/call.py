"""One call of an operation, and the jobs that carry it out: from bytes to bytes."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from app.errors import ServiceError
from app.jobs import Content, Divisible, Reply, bytes_of
from app.limits import Limits
from app.model.prepared import PreparedModel
from app.service.decoding import decode, decode_options
from app.service.encoding import File, encode
from app.service.operation import FanOut
from app.service.operations import BY_NAME
from app.service.timing import Timer


class Call(NamedTuple):
    """All of a request but its body. Each method takes the body last, and so makes a job."""

    operation: str
    """The operation's name, which is cheaper to send to a worker than the operation."""
    content_type: str
    media_type: str
    """Of the answer."""
    limits: Limits
    model: PreparedModel | None = None
    """The named model, if the operation has one."""

    def perform(self, body: Content) -> Reply:
        """Do the whole work."""
        return _reply(lambda timer: self._use_case(*self._arguments(body, timer)))

    def perform_unless_divisible(self, body: Content) -> Reply:
        """Do the whole work, or raise `Divisible` if the options ask for work to share."""

        def work(timer: Timer) -> Any:
            arguments = self._arguments(body, timer)
            options = arguments[1 if self.model else 0]
            if self._fan_out.applies is None or self._fan_out.applies(options):
                raise Divisible
            return self._use_case(*arguments)

        return _reply(work)

    def share(self, part: int, parts: int, body: Content) -> Reply:
        """Do one part of the work. The reply is for `join` alone."""

        def work(timer: Timer) -> Any:
            return self._fan_out.share(*self._arguments(body, timer), part, parts)

        return _reply(work, pickle.dumps)

    def join(self, pickled_shares: list[Content], body: Content) -> Reply:
        """Make the answer from the replies of `share`, which are in the order of their parts."""

        def work(timer: Timer) -> Any:
            shares = [pickle.loads(bytes_of(share)) for share in pickled_shares]
            if join := self._fan_out.join:
                return join(shares)
            return self._use_case(*self._arguments(body, timer), shares=shares)

        return _reply(work)

    @property
    def _use_case(self) -> Callable[..., Any]:
        return BY_NAME[self.operation].use_cases[self.media_type]

    @property
    def _fan_out(self) -> FanOut:
        fan_out = BY_NAME[self.operation].fan_out
        assert fan_out is not None
        return fan_out

    def _arguments(self, body: Content, timer: Timer) -> tuple[Any, ...]:
        operation = BY_NAME[self.operation]
        decoded: tuple[Any, ...]
        if operation.options is None:
            decoded = (decode_options(self.content_type, body, operation.request, self.limits),)
        else:
            decoded = decode(self.content_type, body, operation.options, self.limits)
        arguments = (*decoded, self.limits, timer)
        return (self.model, *arguments) if self.model else arguments


def _reply(work: Callable[[Timer], Any], to_bytes: Callable[[Any], bytes] = encode) -> Reply:
    timer = Timer()
    content, refusal = b"", None
    headers: dict[str, str] = {}
    try:
        answer = work(timer)
        timer.enter("encode")
        content, headers = answer if isinstance(answer, File) else (to_bytes(answer), {})
    except ServiceError as error:
        refusal = error.with_traceback(None)  # The frames hold the table.
    timer.enter("encode")
    return Reply(content, timer.seconds, refusal, tuple(headers.items()))
