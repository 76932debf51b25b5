"""Serves one operation: read the body, have the runner do the job, write the reply."""

import asyncio
from collections.abc import Callable
from itertools import count
from time import perf_counter

from starlette.types import Receive, Scope, Send

from app.api import fan_out, negotiation, transfer
from app.api.gateway import Exchange
from app.budget import Cost
from app.errors import TooLargeError, UnsupportedMediaError
from app.jobs import SMALL_BYTES, Job, Reply, size_of
from app.model.named import NamedModels
from app.runner.runner import UNKNOWN_COST, Runner
from app.service.call import Call
from app.service.operation import JSON, Operation
from app.settings import Settings

# Until a job has read its table and made a claim, the size of its body is all there is to go on.
_MEMORY_PER_BODY_BYTE = 3


class Endpoint:
    """A plain ASGI application: the framework would parse a large body on the event loop."""

    def __init__(
        self, operation: Operation, runner: Runner, models: NamedModels, settings: Settings
    ) -> None:
        self._operation = operation
        self._runner = runner
        self._models = models
        self._limits = settings.limits
        self._deadline = settings.deadline_seconds
        self._media_types = tuple(operation.use_cases)

    async def __call__(self, scope: Scope, _receive: Receive, _send: Send) -> None:
        exchange: Exchange = scope["exchange"]
        operation, model = self._operation, None
        exchange.route = operation.path
        if operation.named_model:
            name = scope["path_params"]["name"]
            model = self._models.current(name) or await asyncio.to_thread(self._models.load, name)
            exchange.model = name, model.id
        media_type = negotiation.choose(self._media_types, exchange.accept)
        call = Call(operation.name, exchange.content_type, media_type, self._limits, model)

        if exchange.is_compressed:
            raise UnsupportedMediaError(
                "unsupported_media_type",
                "Send the body without a Content-Encoding. To send fewer bytes, upload Parquet.",
            )
        size, start = exchange.content_length, b""
        self._check_size(size)
        if size <= SMALL_BYTES:
            start = await transfer.read(exchange, SMALL_BYTES, self._check_size)
        is_small = not exchange.more_body and len(start) <= SMALL_BYTES
        # Files are read by native libraries, which may crash on a corrupt one: never in here.
        is_upload = "multipart" in exchange.content_type.lower()
        outcome: Reply | Cost = UNKNOWN_COST
        if is_small and operation.inline and media_type == JSON and not is_upload:
            outcome = await self._runner.try_inline(call.perform, start, operation.scoring)
        if isinstance(outcome, Reply):
            await _answer(exchange, call, outcome)
            return
        known_size = len(start) if is_small else size or None
        with self._runner.admission(operation.scoring, known_size).place() as reserve:
            await self._use_workers(exchange, call, start, outcome, reserve)

    async def _use_workers(
        self,
        exchange: Exchange,
        call: Call,
        start: bytes,
        cost: Cost,
        reserve: Callable[[int], None],
    ) -> None:
        def admit(size: int) -> None:
            self._check_size(size)
            reserve(_MEMORY_PER_BODY_BYTE * size)

        admit(exchange.content_length or len(start))
        async with self._runner.spool.scratch() as scratch, transfer.deadline(self._deadline):
            began = perf_counter()
            body = await transfer.read_rest(exchange, start, scratch / "body", admit)
            receiving = perf_counter() - began
            cost = cost._replace(memory=max(cost.memory, _MEMORY_PER_BODY_BYTE * size_of(body)))
            numbers = count()

            async def run(job: Job) -> Reply:
                reply_file, scoring = scratch / f"reply-{next(numbers)}", self._operation.scoring
                return await self._runner.run_in_worker(job, body, scoring, cost, reply_file)

            async with transfer.while_connected(exchange):
                parts = self._runner.main.room_for(cost)
                reply = await fan_out.perform(call, self._operation.fan_out, parts, run)
            phases = {**reply.phases, "decode": reply.phases["decode"] + receiving}
            await _answer(exchange, call, reply._replace(phases=phases))

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_body_bytes:
            raise TooLargeError(
                "body_too_large",
                f"The body is over the limit of {self._limits.max_body_bytes:,} bytes. Leave out "
                "unused columns, upload the table as Parquet, or raise FIRTH_MAX_BODY_BYTES.",
            )


async def _answer(exchange: Exchange, call: Call, reply: Reply) -> None:
    exchange.phases = reply.phases
    if reply.error:
        raise reply.error
    await transfer.write(exchange, negotiation.content_type(call.media_type), reply)
