"""Workers with their own queue, priority and share of memory."""

import asyncio
from pathlib import Path

from app.budget import Cost
from app.jobs import Content, Job, Reply
from app.runner import worker
from app.runner.slot import Slot


class Lane:
    """Jobs start in order of arrival. Each holds an equal share of the memory, or more if it must.

    So no more jobs run than there are workers, and fewer when they are very large.
    """

    def __init__(self, crew: worker.Crew, workers: int, capacity: Cost, niceness: int) -> None:
        self.workers = workers
        self.capacity = capacity
        self._crew = crew
        self._share = -(-int(capacity.memory) // workers)
        self._free = self._share * workers
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()
        self._slots = [Slot(crew, niceness) for _ in range(workers)]
        self._idle = list(self._slots)  # a stack, so that the warmest worker is used first

    def room_for(self, cost: Cost) -> int:
        """How many such jobs could start now."""
        return 0 if self._queue.locked() else self._free // max(int(cost.memory), self._share)

    def takes(self, cost: Cost) -> bool:
        return cost.seconds <= self.capacity.seconds and cost.memory <= self.capacity.memory

    async def start(self) -> None:
        await asyncio.gather(*(slot.start() for slot in self._slots))

    async def stop(self) -> None:
        await asyncio.gather(*(slot.stop() for slot in self._slots))

    async def run(self, job: Job, body: Content, memory: float, reply_file: Path) -> Reply:
        """Cancelling this kills the worker that has the job."""
        held = max(int(memory), self._share)
        async with self._queue:
            while self._free < held:
                self._freed.clear()
                await self._freed.wait()
            self._free -= held
        slot = self._idle.pop()
        self._crew.running.value += 1
        try:
            return await slot.execute(job, body, Cost(self.capacity.seconds, held), reply_file)
        finally:
            self._crew.running.value -= 1
            self._idle.append(slot)
            self._free += held
            self._freed.set()
