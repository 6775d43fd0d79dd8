"""A team of threads on a busy machine, and under Ctrl-C."""

import signal
import subprocess
import sys

import pytest

from sim.compiler.threads import BackOff
from tests.plugins.plugin_rigs import controller, write
from tests.swarm.swarms import assert_same, busy, engine_for, run_to, state_of


def sizes(back_off, seconds, free_cores):
    """Calls of a fifth of a second, in which the threads that find no free core get a fifth of one."""
    found = []
    for _ in range(round(5 * seconds)):
        found.append(back_off.size)
        back_off.note(0.2, [0.198 if thread < free_cores else 0.04 for thread in range(back_off.size)])
    return found


@pytest.mark.parametrize("free", [0, 1, 3])
def test_it_backs_off_to_the_free_cores_and_comes_back(free):
    back_off = BackOff(4)
    assert set(sizes(back_off, 10, 4)) == {4}
    busy_sizes = sizes(back_off, 200, free)
    assert busy_sizes.count(max(free, 1)) > 0.95 * len(busy_sizes)
    assert sizes(back_off, 62, 4)[-1] == 4


def test_it_sits_out_short_disturbances_and_does_not_try_again_without_a_core():
    back_off = BackOff(2)
    assert {size for _ in range(20) for size in sizes(back_off, 1.8, 2) + sizes(back_off, 0.2, 1)} == {2}
    sizes(back_off, 2, 0)
    assert set(sizes(back_off, 200, 0)) == {1}


def test_changing_the_number_of_threads_changes_no_result(monkeypatch):
    def fickle(self, *_):
        self.size = self.size % 3 + 1

    monkeypatch.setattr(BackOff, "note", fickle)
    scenario = busy({"robots.count": 70, "radio.delay": 2})
    steady, changing, seen = engine_for(scenario), engine_for(scenario, threads=3), set()
    changing.world.threads.back_off_when_busy()
    for stop in range(15, 121, 15):
        for events in zip(run_to(changing, stop), run_to(steady, stop), strict=True):
            assert events[0].tobytes() == events[1].tobytes()
        seen.add(len(changing.world.thread_states))
    assert seen == {1, 2, 3}
    assert_same(state_of(changing), state_of(steady))


@pytest.mark.parametrize(
    "endless", ["while True: pass", "while self.number == 31: pass", "__import__('time').sleep(1e6)"]
)
def test_ctrl_c_ends_an_endless_step_in_any_thread(endless, tmp_path):
    write(tmp_path, controller(f"self.number in (0, 31) and print('stuck', flush=True)\n{endless}\nreturn 0, 0"))
    command = ["run", "monee", "--plugin", "mine.py", "--threads", "2", "--set", "robots.count=32"]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "tools", *command],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert any(b"stuck" in line for line in child.stderr)
            child.send_signal(signal.SIGINT)  # which waits for the tick to end
            child.send_signal(signal.SIGTERM)  # not a second SIGINT, which could merge with the first
            assert child.wait(60) == 130
        finally:
            child.kill()
