"""How much memory this process may use."""

import functools
import math
import os
import sys
from pathlib import Path, PurePosixPath

from similarities.errors import InputError


def machine_memory() -> float:
    """The bytes of this machine, or fewer if a container, a job or ``ulimit -v`` limits them."""
    if sys.platform == "win32":  # it does not overcommit, so NumPy fails at once there
        return math.inf
    import resource

    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    addresses = resource.getrlimit(resource.RLIMIT_AS)[0]
    unlimited = addresses == resource.RLIM_INFINITY
    return min(physical, cgroup_limit(), math.inf if unlimited else addresses)


def require_memory(shape: tuple[int, int], itemsize: int, *remedy: object) -> None:
    """Refuse a matrix that is larger than the memory, before it is allocated."""
    size, memory = math.prod(shape) * itemsize, machine_memory()
    if size > memory:
        raise InputError(
            f"A matrix of {shape[0]:,} × {shape[1]:,} needs at least {size / 1e9:,.1f} GB, and "
            f"this machine has {memory / 1e9:,.1f} GB. ",
            *remedy,
        )


@functools.cache
def cgroup_limit(root: Path = Path("/")) -> float:
    """The tightest limit of this process's control group and of those above it, in v1 or v2."""
    limits = [math.inf]
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            text = _read(root / "sys/fs/cgroup" / controllers / folder / name)
            limits.append(int(text) if text.isdigit() else math.inf)
    return min(limits)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
