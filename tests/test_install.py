"""What must hold wherever the package is installed."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]

# The libraries have their own ways on Windows, so only our code is shown the altered modules.
LIKE_WINDOWS = """
import builtins, importlib, pkgutil, sys, types

OURS = "hal", "onboard", "swarm_comm", "sim", "tools"
MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
NAMES = {
    "os": "fork getuid killpg nice openpty sched_getaffinity setsid sysconf ttyname uname O_DIRECTORY O_NOFOLLOW",
    "select": "epoll poll",
    "signal": "SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 alarm pthread_sigmask",
    "socket": "AF_UNIX",
}
real_import = builtins.__import__

class Altered:
    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        if (self._module, name) == (sys, "platform"):
            return "win32"
        if name in NAMES.get(self._module.__name__, "").split():
            raise AttributeError(name)
        if (self._module.__name__, name) == ("ctypes", "windll"):
            yielding = self._module.CDLL(None).sched_yield
            return types.SimpleNamespace(kernel32=types.SimpleNamespace(SwitchToThread=yielding))
        return getattr(self._module, name)

def altered_import(name, globals=None, *rest, **more):
    ours = (globals or {}).get("__name__", "").partition(".")[0] in OURS
    if ours and name in MODULES:
        raise ModuleNotFoundError(name)
    module = real_import(name, globals, *rest, **more)
    return Altered(module) if ours and name in (*NAMES, "sys", "ctypes") else module

builtins.__import__ = altered_import
from tools import cli
for target, _ in cli.COMMANDS.values():
    pkgutil.resolve_name(target)
for module in "hal.link.process", "hal.link.client", "tools.studies.swarm.processes", "tools.sweep.worker":
    importlib.import_module(module)
assert cli.sys.platform == "win32"
cli.main()
"""


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (
        file for package in ("hal", "onboard", "swarm_comm", "sim", "tools") for file in ROOT.glob(f"{package}/**/*")
    )
    source = {file.relative_to(ROOT).as_posix() for file in files if file.is_file() and file.suffix != ".pyc"}
    assert held == source | {"swarmloop.py"}
    assert {"tools/core/scenario/builtin/monee.toml", "tools/view/page/index.html"} <= held


def test_every_command_imports_and_a_swarm_runs_without_what_only_posix_has(swarmloop, tmp_path):
    run = "run", "monee", "--ticks", "20", "--json"
    done = subprocess.run(
        [sys.executable, "-P", "-c", LIKE_WINDOWS, *run], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["digest"] == json.loads(swarmloop(*run).stdout)["digest"]


def test_the_command_and_its_processes_ignore_the_users_own_modules(swarmloop, tmp_path):
    (tmp_path / "tools").mkdir()
    for name in ("tools/__init__.py", "sim.py", "hal.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    done = swarmloop("run", "monee", "--ticks", 5, "--set", "robots.count=2", "--processes", "--json")
    assert json.loads(done.stdout)["mode"] == "lockstep"


def test_without_numba_a_simulation_is_refused_in_plain_words(tmp_path):
    code = "import sys; sys.modules.update(numba=None, llvmlite=None); from tools.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-P", "-c", code, "run", "monee"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "This needs llvmlite" in done.stderr


def test_a_swarm_that_is_compiled_runs_without_importing_numba(tmp_path):
    code = "import sys, swarmloop; print(swarmloop.run('monee', ticks=9, report=False).summary['digest'])"
    first, again = (
        subprocess.check_output([sys.executable, "-P", "-c", block + code], cwd=tmp_path)
        for block in ("", "import sys; sys.modules.update(numba=None); ")
    )
    assert first == again


def test_help_loads_no_heavy_library():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from tools.cli import main; main()"
    words = subprocess.check_output([sys.executable, "-P", "-c", code, "--help"], text=True).split()
    assert "tools.cli" in words
    assert not {"numba", "scipy", "matplotlib"} & set(words)
