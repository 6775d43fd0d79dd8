"""How much of the machine there is to use."""

import os
import sys


def cores() -> int:
    """Those that this process may use, which under a batch system are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
