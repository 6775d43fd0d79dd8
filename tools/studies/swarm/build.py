"""From a scenario's settings to a world and the program that its robots run."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array, f32
from hal.imperfections import flawless
from hal.ports import senses_in
from onboard.program import Program
from sim.physics.spread import Spread
from sim.senses.neighbours import check_size
from sim.setup import CARRY, COLLECT, PUSH, Charging, Lamp, Setup, Task
from sim.space.arena import Arena
from sim.switches import Switches
from sim.tasks.rewards import Rewards
from swarm_comm.medium import Medium
from tools.core.pins import find
from tools.studies.swarm.arena.build import build_arena, first_outside, puck_place, start_poses, warn_if_sealed
from tools.studies.swarm.brains import build_brain
from tools.studies.swarm.objects import GRAVITY, BatterySettings, check_room
from tools.studies.swarm.saved import load_genomes
from tools.studies.swarm.scenario import Scenario


def _zone(scenario: Scenario, name: str | None) -> int:
    return list(scenario.zones).index(name) if name else -1


def _battery(scenario: Scenario) -> Charging | None:
    """One that is always full is left out."""
    if scenario.battery == BatterySettings() and not any(task.energy for task in scenario.tasks.values()):
        return None
    return Charging(**scenario.battery.model_dump() | {"charger": _zone(scenario, scenario.battery.charger)})


def _task(scenario: Scenario, name: str, arena: Arena, robot_radius: float, poses: Array) -> Task:
    task = scenario.tasks[name]
    if not task.pucks:
        return Task(0, task.radius, (0, 0, arena.width, arena.height), task.spread, energy=task.energy)
    region, area = puck_place(f"tasks.{name}", task.region, task.radius, arena, robot_radius, poses)
    if task.handling == "push":
        check_room(name, task.pucks, task.radius, region)
    return Task(
        pucks=task.pucks,
        radius=task.radius,
        region=region,
        spread=task.spread,
        area=area,
        handling={"collect": COLLECT, "carry": CARRY, "push": PUSH}[task.handling],
        deliver_to=_zone(scenario, task.deliver_to),
        resistance=task.friction * task.mass * GRAVITY / scenario.physics.force,
        energy=task.energy,
    )


def _spread(scenario: Scenario) -> Spread | None:
    file, either_way = scenario.robots.body_file, scenario.robots.spread.model_dump()
    if not (file or any(either_way.values())):
        return None
    return Spread(file.imperfections if file else flawless(scenario.design.body), either_way)


def setup(scenario: Scenario, poses: Array | None = None) -> Setup:
    """With `poses`, the robots have been placed already."""
    scenario.require_plugins()
    arena, body, radio = build_arena(scenario.arena, scenario.zones), scenario.design.body, scenario.radio
    if poses is None:
        poses = start_poses(scenario.robots, body.radius, arena, bool(scenario.migrated_from))(scenario.seed)
    rewards = {at: find("reward", task.reward) for at, task in enumerate(scenario.tasks.values()) if task.reward}
    diagonal, design = math.hypot(arena.width, arena.height), scenario.design
    built = Setup(
        arena=arena,
        body=body,
        poses=poses,
        tasks=tuple(_task(scenario, name, arena, body.radius, poses) for name in scenario.tasks),
        seed=scenario.seed,
        tick_s=scenario.tick_s,
        max_speed=scenario.robots.max_speed,
        sensor_noise=scenario.noise.sensors,
        motor_noise=scenario.noise.motors,
        spread=_spread(scenario),
        contact=scenario.physics.contact,
        medium=Medium(
            range=f32(radio.range),
            loss=f32(radio.loss),
            delay=radio.delay,
            walls_block=radio.walls_block,
            bodies_block=radio.bodies_block,
        ),
        transceiver=design.equipment.transceiver,
        needs=senses_in(program(scenario).layout.ports),
        fans=design.equipment.fans,
        lamps=[
            Lamp(x=lamp.at[0], y=lamp.at[1], power=lamp.power, reach=lamp.reach or diagonal, shadows=lamp.shadows)
            for lamp in scenario.lamps.values()
        ],
        battery=_battery(scenario),
        noise=scenario.noise.model_dump(exclude={"sensors", "motors"}),
        farthest_puck=scenario.sensing.puck == "farthest" if scenario.sensing.puck else body.name == "monee",
        parts=[partial(Rewards, rewards, scenario.parameters)] * bool(rewards) + [Switches] * scenario.supervised,
    )
    check_size(built)
    return built


def initial_genes(scenario: Scenario) -> Array | None:
    """(robots, genes) from `evolution.initial`. A file with fewer genomes than robots is dealt round again."""
    if scenario.evolution.initial is None:
        return None
    genomes = load_genomes(Path(scenario.evolution.initial), scenario, program(scenario).extra_genes)
    return np.asarray(genomes[np.arange(scenario.robots.count) % len(genomes)])


def program(scenario: Scenario) -> Program:
    return scenario.onboard_settings().program()


def check(scenario: Scenario) -> None:
    """Raise a `UserError` for whatever only shows once the world is built, such as robots that do not fit."""
    built = setup(scenario)
    if not scenario.migrated_from and (key := first_outside(scenario.arena, scenario.zones)):
        size = f"{scenario.arena.width:g} by {scenario.arena.height:g} m"
        raise UserError(f"{key} is wholly outside the arena, which is {size}: move it, or take it out of the scenario.")
    warn_if_sealed(built.arena, built.body.radius, built.poses)
    _ = build_brain(scenario.design).memory_size  # for which an array controller is traced
    initial_genes(scenario)
