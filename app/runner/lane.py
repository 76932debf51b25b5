"""Workers with their own queue, priority and share of memory."""

import asyncio
import math
from collections.abc import Sequence

from app.budget import Cost, Outgrown
from app.jobs import Content, Job, Reply
from app.runner.forkserver import ForkServer
from app.runner.slot import Slot
from app.runner.worker import Role

# Claims are rough, and to stop a job costs its work and a new worker. So one that was let in may
# take this many times the lane's seconds.
_TIME_TOLERANCE = 3


class Lane:
    """Jobs start in order of arrival. Each holds an equal share of the memory, or more if it must.

    So no more jobs run than there are workers, and fewer when they are very large. A job that
    uses more than it holds is given more if there is any, and is otherwise killed.
    """

    def __init__(self, fork_server: ForkServer, role: Role, workers: int, capacity: Cost) -> None:
        self.capacity = capacity
        self._running = fork_server.running
        self._share = math.ceil(capacity.memory / workers)
        self._free = self._share * workers
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._slots = [Slot(fork_server, role) for _ in range(workers)]
        self._idle = list(self._slots)  # a stack, so that the warmest worker is used first

    def room_for(self, cost: Cost) -> int:
        """How many such jobs could start now."""
        return 0 if self._queue.locked() else int(self._free // max(cost.memory, self._share))

    def takes(self, cost: Cost) -> bool:
        return cost.seconds <= self.capacity.seconds and cost.memory <= self.capacity.memory

    async def start(self) -> None:
        await asyncio.gather(*(slot.start() for slot in self._slots))

    def stop(self) -> None:
        for slot in self._slots:
            slot.stop()

    async def run(self, job: Job, contents: Sequence[Content], memory: float) -> Reply:
        """Raises `Outgrown` if the job needs more than it can have. Cancelling kills its worker."""
        held = max(int(memory), self._share)

        def check(used: Cost) -> None:
            nonlocal held
            while used.memory > held and self._free:
                extra = min(self._free, self._share)
                held, self._free = held + extra, self._free - extra
            if used.memory > held:
                # How much it needs is not known, so its next try is with all that the lane has.
                raise Outgrown(Cost(used.seconds, max(used.memory, self.capacity.memory)))
            if used.seconds > _TIME_TOLERANCE * self.capacity.seconds:
                raise Outgrown(used)

        async with self._queue:
            while self._free < held:
                self._freed.clear()
                await self._freed.wait()
            self._free -= held
        slot = self._idle.pop()
        self._running.value += 1
        try:
            return await slot.execute(job, contents, Cost(self.capacity.seconds, held), check)
        finally:
            self._running.value -= 1
            self._idle.insert(len(self._idle) if slot.is_warm else 0, slot)
            self._free += held
            self._freed.set()
