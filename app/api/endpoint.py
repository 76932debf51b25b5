"""Serves one operation: read the body, have the runner do the job, write the reply."""

import asyncio
from time import perf_counter

from starlette.types import Receive, Scope, Send

from app.api import fan_out, negotiation, transfer
from app.api.exchange import Exchange
from app.budget import MEMORY_PER_BODY_BYTE, Cost
from app.jobs import Content, Job, Reply, size_of
from app.model.named import NamedModels
from app.runner import inline
from app.runner.runner import Runner
from app.service.bodies.decoding import is_json
from app.service.call import Call
from app.service.operation import JSON, Operation
from app.settings import Settings

_UNKNOWN_COST = Cost(0, 0)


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
        exchange.route = self._operation.path
        began = perf_counter()
        call = await self._read_head(exchange, scope["path_params"])
        start, cost = b"", _UNKNOWN_COST
        if self._may_run_inline(call) and exchange.content_length <= inline.MAX_BODY_BYTES:
            start = await self._read_small_body(exchange, began)
            if len(start) <= inline.MAX_BODY_BYTES:
                outcome = inline.try_job(call.perform, start)
                if isinstance(outcome, Reply):
                    await _answer(exchange, call, outcome)
                    return
                cost = outcome
        async with transfer.deadline(began, self._deadline):
            await self._use_workers(exchange, call, start, cost)

    async def _read_head(self, exchange: Exchange, path_params: dict[str, str]) -> Call:
        model = None
        if self._operation.named_model:
            name = path_params["name"]
            model = self._models.current(name) or await asyncio.to_thread(self._models.load, name)
            exchange.model = name, model.id
        self._limits.check_body(exchange.content_length)
        headers = exchange.headers
        return Call(
            self._operation.name,
            headers.get(b"content-type", b"").decode("latin-1"),
            negotiation.media_type(self._media_types, headers.get(b"accept", b"*/*")),
            self._limits,
            model,
            negotiation.is_gzipped(headers.get(b"content-encoding", b"")),
            negotiation.accepts_gzip(headers.get(b"accept-encoding", b"")),
        )

    def _may_run_inline(self, call: Call) -> bool:
        """Only a score's work is bounded by its size: a fit iterates for as long as it must.

        Files are read and written by native libraries, which may crash on a corrupt one.
        """
        return (
            self._operation.scoring
            and is_json(call.content_type)
            and call.media_type == JSON
            and not call.is_gzipped
        )

    async def _read_small_body(self, exchange: Exchange, began: float) -> bytes:
        """All of the body, or else just more than the event loop may work on."""
        check_size = self._limits.check_body
        body = await transfer.read_piece(exchange)
        check_size(len(body))
        if not exchange.more_body:  # Most come in one piece, and are spared the cost of a timer.
            return body
        async with transfer.deadline(began, self._deadline):
            return await transfer.read_past(exchange, body, inline.MAX_BODY_BYTES, check_size)

    async def _use_workers(self, exchange: Exchange, call: Call, start: bytes, cost: Cost) -> None:
        runner, is_urgent = self._runner, self._operation.scoring
        declared = exchange.content_length
        if declared:
            runner.admission(is_urgent, declared).check(MEMORY_PER_BODY_BYTE * declared)

        with runner.large.reservation() as reserve, transfer.Files() as files:

            def admit(size: int) -> None:
                self._limits.check_body(size)
                if runner.admission(is_urgent, size) is runner.large:
                    reserve(MEMORY_PER_BODY_BYTE * size)

            began = perf_counter()
            body = await transfer.read_rest(exchange, start, files, admit)
            receiving, size = perf_counter() - began, size_of(body)
            cost = cost._replace(memory=max(cost.memory, MEMORY_PER_BODY_BYTE * size))

            async def run(job: Job, *others: Content) -> Reply:
                reply = await runner.run_in_worker(job, [body, *others], is_urgent, cost)
                files.keep(reply.content)
                return reply

            with runner.admission(is_urgent, size).place():
                async with transfer.while_connected(exchange):
                    parts = runner.free_workers(cost)
                    reply = await fan_out.perform(call, self._operation.fan_out, parts, run)
            phases = {**reply.phases, "decode": reply.phases["decode"] + receiving}
            await _answer(exchange, call, reply._replace(phases=phases))


async def _answer(exchange: Exchange, call: Call, reply: Reply) -> None:
    exchange.phases = reply.phases
    if reply.error:
        raise reply.error
    await transfer.write(exchange, negotiation.content_type(call.media_type), reply)
