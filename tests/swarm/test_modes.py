"""The tick's contract: the same bits, however a swarm is run."""

from dataclasses import replace

import numpy as np
import pytest
from swarms import VARIANTS, assert_carries_on, assert_same, busy, engine_for, run_to, state_of

from onboard.journal import HATCHED
from sim.compiler import machine_code
from sim.engines.fused import Fused
from sim.engines.stepped import Stepped


@pytest.mark.parametrize("variant", VARIANTS)
def test_uncompiled_single_robot_loops_equal_the_fused_kernel(variant):
    fast, slow = (engine_for(busy(VARIANTS[variant]), kind) for kind in (Fused, Stepped))
    events = run_to(fast, 70)
    assert_same(events._asdict(), run_to(slow, 70)._asdict())
    assert_same(state_of(fast), state_of(slow))
    assert events.facts[:, HATCHED].sum() > 19 and events.credits.sum() > 0


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("threads", "count", "side"), [(2, 70, 2.0), (3, 600, 12.0)])
def test_any_number_of_threads_gives_the_same_run(variant, threads, count, side):
    size = {"robots.count": count, "arena.width": side, "arena.height": side, "tasks.red.pucks": count}
    scenario = busy(VARIANTS[variant] | size)
    one, many = engine_for(scenario), engine_for(scenario, threads=threads)
    assert_same(run_to(one, 150)._asdict(), run_to(many, 150)._asdict())
    assert_same(state_of(one), state_of(many))


@pytest.mark.parametrize("variant", ["noisy", "delayed"])
def test_a_run_carries_on_from_one_mode_to_another(variant):
    scenario = busy(VARIANTS[variant])
    assert_carries_on(scenario, ((23, Stepped), (37, Fused), (51, Fused)), 200)


def test_a_swarm_of_another_size_is_not_compiled_again():
    engine_for(busy())
    compiled_so_far = set(machine_code.loaded)
    engine_for(busy({"robots.count": 700, "arena.width": 9.0}), threads=2)
    assert set(machine_code.loaded) == compiled_so_far


def test_a_full_journal_drops_nothing():
    scenario = busy({"evolution.life_ticks": 1, "evolution.egg_ticks": 1})
    assert np.bincount(run_to(engine_for(scenario), 500).facts[:, HATCHED]).tolist() == [19 * 499] * 2


def test_an_error_in_one_thread_stops_the_team():
    def broken(_pool):
        def select(robot, _key):
            if robot >= 16:
                raise ZeroDivisionError("in the user's rule")

        return select

    engine = engine_for(busy(), lambda world, species: Fused(world, replace(species, selection=broken)), threads=2)
    with pytest.raises(ZeroDivisionError, match="user's rule"):
        run_to(engine, 100)
