"""Bounds the requests in hand, waiting or running, by count and by estimated memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.errors import TooLargeError, UnavailableError


def too_much_memory(budget: float) -> TooLargeError:
    return TooLargeError(
        "memory_limit",
        f"The request needs more than the {budget / 2**20:,.0f} MiB of memory that this service "
        "has for requests. Send fewer rows, columns or levels, or give the service more memory "
        "(FIRTH_MEMORY_BYTES).",
    )


def _busy() -> UnavailableError:
    return UnavailableError("busy", "The service is full. Send the request again shortly.")


class Admission:
    """A request holds only what it has paid for: memory as its bytes arrive, and then a place.

    So a client that merely declares a body, or stalls while sending one, keeps no other out.
    """

    def __init__(self, max_count: int, max_memory: float) -> None:
        self.max_count = max_count
        self.max_memory = max_memory
        self.count = 0
        self.memory = 0

    def check(self, memory: int) -> None:
        """Refuse a request that would not fit now, so that its body need not be read."""
        self._check_memory(memory, held=0)
        if self.count >= self.max_count:
            raise _busy()

    @contextmanager
    def place(self) -> Iterator[None]:
        self.check(0)
        self.count += 1
        try:
            yield
        finally:
            self.count -= 1

    @contextmanager
    def reservation(self) -> Iterator[Callable[[int], None]]:
        """Yields a function that sets the memory held to so many bytes."""
        held = 0

        def reserve(memory: int) -> None:
            nonlocal held
            self._check_memory(memory, held)
            self.memory += memory - held
            held = memory

        try:
            yield reserve
        finally:
            self.memory -= held

    def _check_memory(self, memory: int, held: int) -> None:
        if memory > self.max_memory:
            raise too_much_memory(self.max_memory)
        if self.memory - held + memory > self.max_memory:
            raise _busy()
