"""Compiled code is never stale, and is made again only when it has to be."""

import os
import subprocess
import sys
import time
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from hal.errors import UserError
from hal.exact import rng
from hal.exact.rules import f32
from sim.compiler import native, selftest, together
from sim.compiler.fingerprint import Fingerprints
from sim.compiler.kernels import compiled
from sim.compiler.machine_code import Version

SOURCE = """
import numpy as np
from hal.exact import maths
from hal.exact.rules import f32, rule
GAIN, TABLE, UNUSED = f32(2), np.array([1, 2], f32), 1

@rule
def unreached(x):
    return x + f32(7)

@rule
def inner(x, shift=f32(0)):
    return x * GAIN + TABLE[1] + shift

def outer(x):
    return inner(x) + f32(10) + f32(0) * maths.PI
"""
WHOLE = "number", "<i8"
RUN = (
    "import rules_of_mine as m, logging; from sim.compiler.kernels import compiled; logging.basicConfig(level='INFO');"
)
PRINT = "print(compiled(m.outer)(m.f32(1)))"


def load(source):
    exec(source, scope := {"__name__": __name__})
    return scope


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("f32(2)", "f32(3)", False),
        ("f32(2)", "2.0", False),
        ("[1, 2]", "[1, 3]", False),
        ("x * GAIN", "x / GAIN", False),
        ("shift=f32(0)", "shift=f32(1)", False),
        ("f32(10)", "f32(11)", False),
        ("f32(7)", "f32(8)", True),
        ("f32), 1", "f32), 2", True),
        ("@rule\ndef inner", "# A comment\n\n@rule\ndef inner", True),
    ],
)
def test_a_fingerprint_changes_with_what_a_rule_reaches_and_with_nothing_else(old, new, same):
    assert old in SOURCE
    before, after = (Fingerprints()[load(source)["outer"]] for source in (SOURCE, SOURCE.replace(old, new)))
    assert (before == after) == same


def test_a_constant_of_another_module_counts(monkeypatch):
    before = Fingerprints()[outer := load(SOURCE)["outer"]]
    monkeypatch.setattr("hal.exact.maths.PI", f32(3))
    assert Fingerprints()[outer] != before


def test_a_constant_that_changes_while_the_process_runs_is_compiled_again(monkeypatch, tmp_path):
    monkeypatch.setattr("sim.compiler.cache.cache_root", lambda: tmp_path)
    scope = load(SOURCE)
    for gain in (2, 5, 2):
        scope["GAIN"] = f32(gain)
        assert compiled(scope["outer"]).compile(f32(1)).entry_point(f32(1)) == gain + 12
    assert len(compiled(scope["outer"]).versions) == 2


def test_the_cache_survives_edits_after_import_moves_damage_and_numbas_settings(tmp_path):
    def run(folder, code="", **settings):
        env = os.environ | {"SWARMLOOP_CACHE": str(tmp_path / "cache")} | settings
        command = [sys.executable, "-B", "-c", RUN + code + PRINT]
        done = subprocess.run(command, cwd=tmp_path / folder, env=env, capture_output=True, text=True, check=True)
        return float(done.stdout), "Compiling" in done.stderr

    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "rules_of_mine.py").write_text(SOURCE)
    edit = f"open(m.__file__, 'w').write({SOURCE.replace('f32(2)', 'f32(3)')!r});"
    assert run("here", edit) == (14, True)
    assert run("there") == (14, False)
    assert run("here", NUMBA_CACHE_LOCATOR_CLASSES="InTreeCacheLocator") == (15, True)
    for entry in (tmp_path / "cache").iterdir():
        os.truncate(entry, entry.stat().st_size // 2)
    assert run("there", NUMBA_DISABLE_JIT="1") == (14, True)


def test_a_second_core_compiles_what_it_can_import_and_its_parent_the_rest(monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("SWARMLOOP_CACHE", str(tmp_path))
    monkeypatch.setattr("sim.compiler.cache.cache_root", lambda: tmp_path)
    monkeypatch.setattr(together, "cores", lambda: 2)
    own = Version(load("def double(a, b): return 2 * a + b")["double"], WHOLE)
    shared = Version(rng.below, WHOLE)

    def leave_it_to_the_child(_):
        deadline = time.monotonic() + 120
        while shared.missing:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    monkeypatch.setattr(together, "compile_unclaimed", leave_it_to_the_child)
    together.compile_together([own, shared])
    assert own.load() and shared.load() and not own.missing
    assert not capfd.readouterr().err


def test_the_parent_compiles_everything_if_no_child_can_be_started(monkeypatch, tmp_path):
    monkeypatch.setattr("sim.compiler.cache.cache_root", lambda: tmp_path)
    monkeypatch.setattr(together, "cores", lambda: 2)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    versions = [Version(load(f"def times(a, b): return {n} * a + b")["times"], WHOLE) for n in (3, 4)]
    together.compile_together(versions)
    assert not any(version.missing for version in versions)


def test_the_self_test_fails_on_other_bits_and_on_an_error():
    assert selftest.check(partial) == b""
    for link in (lambda *_: lambda count: None, lambda *_: np.nothing):
        with pytest.raises(UserError, match="fails its self-test with numba"):
            selftest.check(link)


class Nothing(NamedTuple):
    unused: int = 0


def test_a_hook_gives_back_its_result_and_raises_its_own_exception():
    halve = load("def halve(_, n):\n  if n % 2: raise ValueError('odd')\n  return n // 2")["halve"]
    assert native(halve, Nothing())(2**41) == 2**40
    with pytest.raises(ValueError, match="odd"):
        native(halve, Nothing())(3)


def test_a_hook_that_needs_numbas_runtime_is_refused_when_it_is_compiled():
    with pytest.raises(TypeError, match="which a hook cannot call"):
        native(load("def shout(_, n): print(n)")["shout"], Nothing())


class Table(NamedTuple):
    cells: np.ndarray


def test_a_hook_that_the_optimiser_turns_into_a_library_call_loads():
    wipe, table = load("def wipe(own, n):\n  for i in range(n): own.cells[i] = 0")["wipe"], Table(np.ones(999, int))
    native(wipe, table)(998)
    assert table.cells.nonzero()[0].tolist() == [998]
