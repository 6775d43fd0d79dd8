"""The headline: the MONEE paper's experiment, with logging on.

To compare with another simulator, set SWARMLOOP_PEER to a command that runs the same experiment, with {seed} and
{ticks} in it. Its runs alternate with ours.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.timing import Row, cost_of, swarmloop

SEEDS, TICKS, ROBOTS = (1, 2, 3), 1_000_000, 100


def measure() -> Iterator[Row]:
    swarmloop("run", "monee", "--ticks", 1)  # compiles
    peer, commands, scripts, theirs = os.environ.get("SWARMLOOP_PEER"), [], [], []
    for seed in SEEDS:
        commands.append(swarmloop("run", "monee", "--seed", seed, "--json"))
        script = f"import swarmloop; swarmloop.run('monee', seed={seed}, report=False)"
        scripts.append(cost_of([sys.executable, "-P", "-c", script]))
        if peer:
            theirs.append(cost_of(shlex.split(peer.format(seed=seed, ticks=TICKS))))
    steps = ROBOTS * TICKS
    if theirs:
        peers = steps / median(run.cpu_seconds for run in theirs)
        yield "The peer, a whole process", f"{peers / 1e6:.2f} million robot-steps/s", "", True
    for what, rate, target in (
        ("simulating and logging", median(run.rate for run in commands), 80),
        ("a whole process without the report", steps / median(run.cpu_seconds for run in scripts), 50),
        ("the whole command with its report", steps / median(run.cpu_seconds for run in commands), 30),
        ("the same by the clock, on two cores", steps / median(run.seconds for run in commands), 60),
    ):
        ours = f"{rate / 1e6:.1f} million robot-steps/s"
        if theirs:
            yield f"monee, {what}", f"{ours}, {rate / peers:.0f} times", f"{target} times", rate >= target * peers
        else:
            yield f"monee, {what}", ours, "", True
    memory = max(run.megabytes for run in commands)
    yield "monee, peak memory", f"{memory:.0f} MB", "400 MB", memory < 400
