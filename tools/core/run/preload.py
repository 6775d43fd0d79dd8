"""Importing matplotlib is a third of a report's time. A spare core can do it while compiled code runs.

It is only for a process that is ours alone. Two threads that import matplotlib can each get it half made, and it
changes the filters of warnings as it loads.
"""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_UNDER_WAY_S = 0.2
_TURN_S = 1e-4  # between kernels, the run waits this long for the interpreter each time that it has let go of it


def _import_plotting() -> None:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_TURN_S)
    with suppress(ImportError):  # the report will meet the same fault
        for module in ("tools.core.report.plots", "matplotlib.backends.backend_agg"):
            importlib.import_module(module)
    sys.setswitchinterval(usual)


@contextmanager
def importing_matplotlib() -> Iterator[None]:
    """When the block ends, the import is over or has not begun."""
    (thread := threading.Timer(_UNDER_WAY_S, _import_plotting)).start()
    try:
        yield
    finally:
        thread.cancel()
        thread.join()
