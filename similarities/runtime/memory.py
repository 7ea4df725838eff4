"""How much memory this process may use."""

import math
import os
from pathlib import Path

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> float:
    """The bytes of this machine, or of this container if that has fewer."""
    if not hasattr(os, "sysconf"):  # Windows does not overcommit, so NumPy fails at once there
        return math.inf
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(physical, int(limit) if limit.isdigit() else math.inf)
