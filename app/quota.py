"""The cores and memory that this process may use: the container's quota, or else the machine's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cpus(root: Path = Path("/")) -> int:
    """Whole cores, rounded down: a process that passes its quota is paused, event loop and all."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_read(root, "", "cpu.max"),
        *_read(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return max(1, min([visible or 1, *(quota // period for quota, period in quotas)]))


def memory(root: Path = Path("/")) -> int:
    """Bytes."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    quotas = [*_read(root, "", "memory.max"), *_read(root, "memory", "memory.limit_in_bytes")]
    return min([physical, *(limit for (limit,) in quotas)])


def _read(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files` for each control group, from ours upwards, that sets a limit.

    `controller` is empty for version 2 of the hierarchy. No limit is spelt `max` or `-1`.
    """
    for group in _groups(root, controller):
        with suppress(OSError):
            words = [word for name in files for word in (group / name).read_text().split()]
            if words and words[0].isdigit():
                yield [int(word) for word in words]


def _groups(root: Path, controller: str) -> Iterator[Path]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                ours = Path(path.lstrip("/"))
                for group in (ours, *ours.parents):
                    yield root / "sys/fs/cgroup" / controller / group
