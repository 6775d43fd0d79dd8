"""Compiles several hooks on two cores. numba compiles one at a time in a process, so a child process takes a share.

Both go down the same list, and pass over what the other has begun. The child only fills the cache, so if it fails, or
has read other source files, its parent compiles the rest.
"""

from collections.abc import Iterable
from contextlib import ExitStack, suppress

from filelock import Timeout

from hal.child import Child
from hal.cores import cores
from sim.compiler.cache import lock
from sim.compiler.fingerprint import reached_by
from sim.compiler.machine_code import Version


def compile_unclaimed(versions: Iterable[Version]) -> None:
    for version in versions:
        with suppress(Timeout):
            version.load(wait=False)


def compile_together(versions: Iterable[Version]) -> None:
    """Those that are not in the cache, the largest first."""
    missing = {version.name: version for version in versions if version.missing}
    waiting = sorted(missing.values(), key=lambda version: -len(reached_by(version.function)))
    with ExitStack() as stack:
        if len(waiting) > 1 and cores() > 1:
            with suppress(Timeout, OSError):  # a sweep's workers start one child between them
                stack.enter_context(lock("second_core", wait=False))
                stack.callback((child := Child("sim.compiler.second_core")).end)
                for version in waiting:
                    rule = f"{version.function.__module__}:{version.function.__qualname__}"
                    child.send([rule, repr(version.shape)])
        compile_unclaimed(waiting)
        for version in waiting:
            version.load()
