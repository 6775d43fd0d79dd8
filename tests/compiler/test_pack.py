"""`pack` has its own machine code for each width of register. Lists are gathered from, so even its leftovers matter."""

import os
import subprocess
import sys

import llvmlite.binding
import pytest

SCRIPT = """
from typing import Any, NamedTuple
import numpy as np
from hal.exact.rules import f32, lanes
from sim.compiler import native
from sim.compiler.simd import pack

class Own(NamedTuple):
    numbers: Any
    values: Any
    kept_numbers: Any
    kept_values: Any

def keep(own, chosen):
    size = 0
    for at in lanes(0, 16):
        pack(own.kept_values, 3, chosen, (own.values[at], -own.values[at]))
        size = pack(own.kept_numbers, 3, chosen, own.numbers[at])
    return size

numbers = np.arange(1001, 1017, dtype=np.uint32)
own = Own(numbers, numbers.astype(f32), np.zeros(32, np.uint32), np.zeros((2, 32), f32))
run = native(keep, own)
for chosen in [0, 0xFFFF, *range(1, 2**16, 29)]:
    own.kept_numbers[:] = own.kept_values[:] = 0
    wanted = [number for lane, number in enumerate(numbers) if chosen >> lane & 1]
    assert run(chosen) == len(wanted)
    for row in (own.kept_numbers, own.kept_values[0], -own.kept_values[1]):
        assert row[3 : 3 + len(wanted)].tolist() == wanted
        assert set(row) <= {0, *numbers} and not row[:3].any() and not row[19:].any()
"""


@pytest.mark.parametrize("features", ["avx512f", "avx2", ""])
def test_packing_keeps_the_chosen_lanes_and_leaves_only_whole_lanes_after_them(features):
    if features and not llvmlite.binding.get_host_cpu_features().get(features):
        pytest.skip(f"this processor has no {features}")
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features and f"+{features}"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
