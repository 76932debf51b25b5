"""Bounds the requests in hand, waiting or running, by count and by estimated memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.errors import TooLargeError, UnavailableError


def too_much_memory(needed: float, budget: float) -> TooLargeError:
    return TooLargeError(
        "memory_limit",
        f"The request needs about {needed / 2**20:,.0f} MiB of memory and this service has "
        f"{budget / 2**20:,.0f} MiB for requests. Send fewer rows or columns, upload Parquet, "
        "or give the service more memory (FIRTH_MEMORY_BYTES).",
    )


def busy() -> UnavailableError:
    return UnavailableError("busy", "The service is full. Send the request again shortly.")


class Admission:
    def __init__(self, max_count: int, max_memory: float) -> None:
        self.max_count = max_count
        self.max_memory = max_memory
        self.count = 0
        self.memory = 0

    @contextmanager
    def place(self) -> Iterator[Callable[[int], None]]:
        """Hold a place. Yields a function that raises its estimate to so many bytes."""
        if self.count >= self.max_count:
            raise busy()
        held = 0

        def reserve(memory: int) -> None:
            nonlocal held
            if memory > self.max_memory:
                raise too_much_memory(memory, self.max_memory)
            extra = max(0, memory - held)
            if self.memory + extra > self.max_memory:
                raise busy()
            self.memory += extra
            held += extra

        self.count += 1
        try:
            yield reserve
        finally:
            self.count -= 1
            self.memory -= held
