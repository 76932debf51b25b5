"""Serves one operation: read the body, have the runner do the job, write the reply."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

from starlette.types import Receive, Scope, Send

from app.api import segments, transfer
from app.api.gateway import Exchange
from app.api.operations import NAMED_SCORE, SEGMENTS, Operation, perform
from app.budget import Cost
from app.errors import TooLargeError, UnsupportedMediaError
from app.model.named import NamedModels
from app.runner.jobs import SMALL_BYTES, Content, Job, Reply, size_of
from app.runner.runner import UNKNOWN_COST, Runner
from app.settings import Settings

# Until a job has read its table and made a claim, the size of its body is all there is to go on.
_MEMORY_PER_BODY_BYTE = 3
_JSON, _HTML = b"application/json", b"text/html; charset=utf-8"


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
        self._media_type = _JSON if operation.response else _HTML

    async def __call__(self, scope: Scope, _receive: Receive, _send: Send) -> None:
        exchange: Exchange = scope["exchange"]
        operation, use_case = self._operation, self._operation.use_case
        exchange.route = operation.path
        if operation is NAMED_SCORE:
            name = scope["path_params"]["name"]
            model = self._models.current(name) or await asyncio.to_thread(self._models.load, name)
            use_case = partial(use_case, model)
        job = partial(perform, operation, use_case, self._limits, exchange.content_type)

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
        if is_small and operation.inline and not is_upload:
            outcome = await self._runner.try_inline(job, start, operation.scoring)
        if isinstance(outcome, Reply):
            await transfer.write_small(exchange, self._media_type, _content(exchange, outcome))
            return
        known_size = len(start) if is_small else size or None
        with self._runner.admission(operation.scoring, known_size).place() as reserve:
            await self._use_workers(exchange, job, start, outcome, reserve)

    async def _use_workers(
        self, exchange: Exchange, job: Job, start: bytes, cost: Cost, reserve: Callable[[int], None]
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
            jobs = [job]
            if self._operation is SEGMENTS:
                parts = self._runner.main.room_for(cost) or 1
                jobs = segments.split(self._limits, exchange.content_type, parts)
            async with transfer.while_connected(exchange):
                replies = await self._run_all(jobs, body, cost, scratch)

            contents = [_content(exchange, reply) for reply in replies]
            # Parts run side by side, so the slowest is the one that accounts for the time.
            exchange.phases = max(replies, key=lambda reply: sum(reply.phases.values())).phases
            exchange.phases["decode"] += receiving
            if self._operation is SEGMENTS:
                contents = segments.join(contents)
            await transfer.write(exchange, self._media_type, contents)

    async def _run_all(
        self, jobs: list[Job], body: Content, cost: Cost, scratch: Path
    ) -> list[Reply]:
        run, scoring = self._runner.run_in_worker, self._operation.scoring
        tasks = [
            asyncio.create_task(run(job, body, scoring, cost, scratch / f"reply-{number}"))
            for number, job in enumerate(jobs)
        ]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_body_bytes:
            raise TooLargeError(
                "body_too_large",
                f"The body is over the limit of {self._limits.max_body_bytes:,} bytes. Leave out "
                "unused columns, upload the table as Parquet, or raise FIRTH_MAX_BODY_BYTES.",
            )


def _content(exchange: Exchange, reply: Reply) -> Content:
    exchange.phases = reply.phases
    if reply.error:
        raise reply.error
    return reply.content
