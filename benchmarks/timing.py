"""What a whole process costs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

COMMAND = [sys.executable, "-P", "-m", "tools"]
EXAMPLES = Path(__file__).parents[1] / "examples"
Row = tuple[str, str, str, bool]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    @property
    def rate(self) -> float:
        """Robot-steps a second, of a `run --json`."""
        return float(json.loads(self.output)["robot_steps_per_s"])


def cost_of(command: Sequence[object], **environment: str) -> Cost:
    """Runs a command to its end in a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        words = [str(word) for word in command]
        child = subprocess.Popen(
            words, cwd=scratch, env=os.environ | environment, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, words)
        output.seek(0)
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, kilobytes / 1024, output.read())


def swarmloop(*arguments: object, **environment: str) -> Cost:
    return cost_of([*COMMAND, *arguments], **environment)


def with_workers(*arguments: object) -> tuple[float, float]:
    """A command's seconds, and the most memory that it and its workers held together, in GB."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while True:
        try:
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
            status = process.wait(0.2)
        except (psutil.TimeoutExpired, psutil.NoSuchProcess):
            continue
        if status:
            raise subprocess.CalledProcessError(status, process.args)
        return time.perf_counter() - start, peak / 1e9
