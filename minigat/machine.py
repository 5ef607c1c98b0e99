"""How much memory this process may still use, so that a job too large for it is refused before it starts."""

import os
import re
import sys
from pathlib import Path

from minigat.errors import MinigatError
from minigat.recycling import recycler

SMALL = 64 << 20  # not worth asking the system about


def check_fits(needed: float, job: str, advice: str = "") -> None:
    if needed < SMALL:
        return
    recycler.give_back()  # what the last job left spare is available too
    available = available_memory()
    if available is not None and needed > available:
        message = f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is available."
        raise MinigatError(f"{message} {advice}".strip())


def available_memory() -> int | None:
    """The least of what the machine, the container and `ulimit -v` leave. None on Windows, which is not asked."""
    if sys.platform == "win32":
        return None
    import resource

    room = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if free := _number("/proc/meminfo", r"MemAvailable:\s+(\d+)"):
        room.append(1024 * free)
    if container := _number("/sys/fs/cgroup/memory.max", r"(\d+)"):
        room.append(container - _number("/sys/fs/cgroup/memory.stat", r"anon (\d+)"))
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    if address_space != resource.RLIM_INFINITY:
        room.append(address_space - 1024 * _number("/proc/self/status", r"VmSize:\s+(\d+)"))
    return max(min(room), 0)


def _number(path: str, pattern: str) -> int:
    found = re.search(pattern, Path(path).read_text(errors="replace")) if os.access(path, os.R_OK) else None
    return int(found[1]) if found else 0
