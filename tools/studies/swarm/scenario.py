"""The settings of a swarm experiment. Lengths are in metres, and the origin is the arena's bottom left corner."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hal.bodies import PIXEL, body_from
from hal.errors import UserError
from hal.ports import senses_in
from hal.uri import TICK_S
from onboard.fixed import FixedGenes
from onboard.plugins.files import Export, Role, exports, in_use
from onboard.plugins.swarm_view import watched_senses
from onboard.settings import OnboardSettings, transceiver
from tools.core.inputs import Contents, NamesFile
from tools.core.pins import NAMED_BY, Pin, require, unknown
from tools.core.scenario.schema import BaseScenario
from tools.core.typed import KeyProblem, Section, matching, read_bytes
from tools.studies.swarm.arena.settings import (
    MAX_CORNERS,
    MAX_SIZE,
    ArenaSettings,
    Coordinate,
    PhysicsSettings,
    RobotSettings,
    ZoneName,
    ZoneSettings,
    check_place,
    check_rounding,
    check_zone,
)
from tools.studies.swarm.brains import (
    ControllerSettings,
    Design,
    FanName,
    FanSettings,
    FsmSettings,
    Name,
    build_brain,
    equip,
)
from tools.studies.swarm.format_1 import OLD_BEHAVIOUR
from tools.studies.swarm.objects import MAX_PUCKS, BatterySettings, TaskSettings, check_handling
from tools.studies.swarm.parameters import ParameterTable, refuse_undeclared, with_defaults

MAX_GENES = 16_000_000
"""Of the whole swarm."""
MAX_STORED_GENES = 2_000_000_000
"""In pools and in the air."""
MAX_READINGS = 250_000_000
"""Of the whole swarm's fans of rays, in a tick."""
MAX_MEMORY = 500_000_000
"""Numbers that the plugins keep for the whole swarm."""
_SECTION_AND_KEY = {role: key.split(".") for role, key in NAMED_BY.items() if role != "reward"}

TaskName = Annotated[str, matching(r"\w[\w-]{0,39}", "named with up to 40 letters, digits, _ or -")]


class LampSettings(Section):
    at: list[Coordinate] = Field(min_length=2, max_length=2)
    """[x, y]."""
    power: float = Field(default=1.0, ge=0, le=1000)
    """What a sensor that faces it reads close by. Readings stop at 1."""
    reach: float | None = Field(default=None, ge=0.001, le=10 * MAX_SIZE)
    """The distance at which its light has faded to nothing, m. By default, the arena's diagonal."""
    shadows: bool = True
    """Whether walls hide it. One that hangs above them casts none."""


class SensingSettings(Section):
    puck: Literal["nearest", "farthest"] | None = None
    """Which of several pucks of a colour a ray reports. By default the nearest, but the farthest on the monee body, as
    in its authors' code."""


class RadioSettings(Section):
    range: float = Field(default=round(27 * PIXEL, 4), ge=0, le=2 * MAX_SIZE)
    """Between centres, m."""
    loss: float = Field(default=0.0, ge=0, le=1)
    """The chance that one receiver misses one broadcast."""
    delay: int = Field(default=0, ge=0, le=100)
    """Ticks by which mail is late. With 0, a broadcast is heard in the next tick."""
    walls_block: bool = False
    """Whether a wall between two robots stops a broadcast."""
    bodies_block: bool = False
    """Whether a third robot between them does."""
    slots: int = Field(default=8, ge=0, le=256)
    """How many of the neighbours that it hears a controller is shown, nearest first. All are counted."""


class NoiseSettings(Section):
    sensors: float = Field(default=0.0, ge=0, le=1)
    """Standard deviation of range readings, as a share of each. A real body has its own sensor noise besides."""
    motors: float = Field(default=0.0, ge=0, le=1)
    """Standard deviation of each wheel's speed, as a share of it."""
    light: float = Field(default=0.0, ge=0, le=1)
    """On each light reading: uniform, up to this much either way."""
    floor: float = Field(default=0.0, ge=0, le=1)
    """The same on each floor reading."""
    range: float = Field(default=0.0, ge=0, le=1)
    """Standard deviation of the range to a neighbour, as a share of it."""
    bearing: float = Field(default=0.0, ge=0, le=10)
    """Standard deviation of the bearing to a neighbour, radians."""


def genomes_file(path: Path) -> Path:
    """The file that `evolution.initial` means."""
    return path / "population.json" if path.is_dir() else path


def gather_genomes(path: Path) -> Contents:
    file = genomes_file(path)
    return {file.relative_to(path.parent).as_posix(): read_bytes(file)}


class EvolutionSettings(Section):
    program: Literal["eggs", "generations", "transfer", "fixed"] = "eggs"
    """The life cycle on board: eggs (MONEE's), generations (mEDEA's), transfer (genes are taken from a neighbour while
    living), or fixed (each robot keeps its first genes). A controller with no genome is always fixed."""
    selection: Name = "market"
    """How an egg picks a parent: market (by credits at market rates), no-market (at equal rates), most-credits (always
    the best, at equal rates), random (blindly), or a function in a plugin."""
    variation: Name = "mutate"
    """How a child differs from its parent: mutate (as the controller does), adaptive (with a width that starts at
    mutation and is inherited), or a function in a plugin."""
    dies_when_empty: bool = False
    """Whether an empty battery ends a life."""
    credit_ticks: int = Field(default=0, ge=0, le=10_000)
    """A genome's credits are those of its last so many ticks. With 0, they are those of its whole life."""
    specialisation: float = Field(default=0.0, ge=0, le=100)
    """Speed is multiplied by the share of a robot's credits that come from its best task, to this power."""
    life_ticks: int = Field(default=2000, ge=1, le=10_000_000)
    """With eggs, a life lasts from three quarters of this up to all of it. With generations, it is one's length. With
    transfer, it is the age from which a robot may take genes."""
    egg_ticks: int = Field(default=200, ge=1, le=10_000_000)
    """How long an egg listens."""
    eggs: Literal["timed", "wait"] = "timed"
    """timed is the authors' code: an egg also hears other eggs and itself, and hatches on time. wait is their paper:
    it hears living robots only, and waits until one has passed."""
    pool_size: int = Field(default=50, ge=2, le=1000)
    """An egg that has heard this many genomes hatches at once."""
    pressure: float = Field(default=1.75, ge=1, le=2)
    """How many times likelier the best genome of a pool is to be picked than an average one."""
    mutation: float = Field(default=0.1, ge=0, le=100)
    """Standard deviation of what is added to each weight, or gene of a plugin's controller, at hatching."""
    initial: Annotated[str | None, NamesFile(gather_genomes)] = Field(default=None, min_length=1)
    """Start from these genomes instead of random ones: a run's folder, or its population.json or best.json."""

    @property
    def fertile_ticks(self) -> int:
        """For how long after its life a genome can have offspring, if the radio has no delay."""
        return {"generations": self.life_ticks, "transfer": 1}.get(self.program, 2 * self.egg_ticks)


class LogSettings(Section):
    poses_every: int = Field(default=0, ge=0, le=10**12)
    """Write each robot's pose to poses.csv every so many ticks, at about 45 bytes a row. With 0, there is no file."""


class TrialsSettings(Section):
    objective: Name = "credits"
    """The score of an episode in off-line evolution and in evaluate: credits (their sum), or a function in a plugin."""
    descriptor: Name = "position"
    """What map-elites and novelty tell episodes apart by: position (the robots' mean at the end), or a function in a
    plugin."""


class SupervisorSettings(Section):
    kind: Name = "none"
    """A Supervisor class in a plugin, or none."""
    every: int | None = Field(default=None, ge=1, le=10**12)
    """Ticks between its steps. By default, what its class says."""


def _exports_in_use() -> list[Export]:
    return [export for plugin in in_use() for export in plugin.exports]


class SwarmSettings(BaseScenario):
    """The world and its robots: all but how they evolve."""

    ticks: int = Field(default=1_000_000, ge=1, le=10**12)
    """How long to run."""
    tick_s: float = Field(default=TICK_S, ge=0.001, le=10)
    """Seconds in a tick."""
    plugins: list[Pin] = Field(default=[], max_length=100)
    """Filled in by a run: the name and hash of each --plugin, which must then be the same to repeat it."""
    arena: ArenaSettings = ArenaSettings()
    zones: dict[ZoneName, ZoneSettings] = Field(default={}, max_length=256)
    """A table for each named part of the floor."""
    physics: PhysicsSettings = PhysicsSettings()
    robots: RobotSettings = RobotSettings()
    tasks: dict[TaskName, TaskSettings] = Field(default={"green": TaskSettings(), "red": TaskSettings()}, max_length=64)
    """A table for each colour of puck, named as you like."""
    lamps: dict[TaskName, LampSettings] = Field(default={}, max_length=256)
    """A table for each lamp, named as you like."""
    rays: dict[FanName, FanSettings] = Field(default={}, max_length=64)
    """A table for each fan of rays of your own. A controller reads it as the sense of that name."""
    battery: BatterySettings = BatterySettings()
    radio: RadioSettings = RadioSettings()
    sensing: SensingSettings = SensingSettings()
    noise: NoiseSettings = NoiseSettings()
    controller: ControllerSettings = ControllerSettings()
    fsm: FsmSettings = FsmSettings()
    """The genome's state machine, if controller.kind is fsm."""
    trials: TrialsSettings = TrialsSettings()
    supervisor: SupervisorSettings = SupervisorSettings()
    parameters: ParameterTable = Field(default={}, max_length=10_000)
    """Values for the parameters that the plugins declare. The rest keep their defaults."""

    @model_validator(mode="before")
    @classmethod
    def _plugins_by_default(cls, table: Any) -> Any:
        """Unless told otherwise, use the plugins' only controller, objective and so on, and their parameters."""
        for role, (section, key) in _SECTION_AND_KEY.items():
            offered, own = exports(role), table.get(section, {}) if isinstance(table, dict) else None
            if (
                len(offered) == 1
                and isinstance(own, dict)
                and key in type(cls.model_fields[section].default).model_fields
            ):
                table = {**table, section: {key: next(iter(offered)), **own}}
        if isinstance(table, dict) and isinstance(given := table.get("parameters", {}), dict):
            table = {**table, "parameters": with_defaults(given, _exports_in_use())}
        return table

    def episode(self) -> "Scenario":
        """The same world with evolution off. It raises pydantic's error if the settings do not fit together."""
        shared = dict(self)
        return Scenario.model_validate(shared | {"study": "swarm", "evolution": EvolutionSettings(program="fixed")})


class Scenario(SwarmSettings):
    LENGTH = "ticks"
    FORMAT_1 = OLD_BEHAVIOUR

    evolution: EvolutionSettings = EvolutionSettings()
    log: LogSettings = LogSettings()

    @property
    def _controller(self) -> ControllerSettings:
        """With `pucks` spelt out where a task has none, so that the network has no weights for what it cannot see."""
        seen = [f"pucks.{name}".lower() for name, task in self.tasks.items() if task.pucks]
        if self.controller.kind != "network" or self.controller.empty_tasks or len(seen) == len(self.tasks):
            return self.controller.model_copy(update={"empty_tasks": False})
        senses = [name for sense in self.controller.senses for name in (seen if sense == "pucks" else [sense])]
        return self.controller.model_copy(update={"senses": senses})

    @property
    def design(self) -> Design:
        radio = transceiver(self.controller.kind, self.radio.slots, self.radio.range)
        equipment = equip(body_from(self.robots.model), self.tasks, self.rays, radio)
        return Design(
            controller=self._controller,
            equipment=equipment,
            mutation=self.evolution.mutation,
            fsm=self.fsm,
            tick_s=self.tick_s,
            parameters=self.parameters,
        )

    @property
    def named(self) -> dict[str, tuple[Role, str]]:
        """The settings that can name something in a plugin, by key."""
        return {
            **{f"{at}.{key}": (role, getattr(getattr(self, at), key)) for role, (at, key) in _SECTION_AND_KEY.items()},
            **{f"tasks.{name}.reward": ("reward", task.reward) for name, task in self.tasks.items() if task.reward},
        }

    @property
    def _exports_named(self) -> list[Export]:
        return [export for export in _exports_in_use() if (export.role, export.name) in self.named.values()]

    @property
    def supervised(self) -> bool:
        return self.supervisor.kind != "none"

    def _watched(self) -> list[str]:
        """The senses that the experimenter's rules read. A supervisor may bring in any reward."""
        rewards, equipment = exports("reward"), self.design.equipment
        named = rewards if self.supervised else [task.reward for task in self.tasks.values() if task.reward]
        own = exports("supervisor")[self.supervisor.kind].needs(equipment) if self.supervised else frozenset()
        return sorted(own.union(*(watched_senses(rewards[name], equipment) for name in named)))

    def _unknown(self) -> dict[str, str]:
        return {key: problem for key, (role, name) in self.named.items() if (problem := unknown(role, name))}

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if sum(task.pucks for task in self.tasks.values()) > MAX_PUCKS:
            raise KeyProblem("tasks", f"have more pucks than the limit of {MAX_PUCKS:,}: lower their pucks")
        if sum(len(zone.polygon or ()) for zone in self.zones.values()) > MAX_CORNERS:
            raise KeyProblem("zones", f"have more corners than the limit of {MAX_CORNERS:,}: simplify their polygons")
        # A saved run can be read without its plugins, though not run.
        if (absent := self._unknown()) and not self.plugins:
            raise KeyProblem(*next(iter(absent.items())))
        if {pin.sha256 for pin in self.plugins} <= {plugin.sha256 for plugin in in_use()}:
            refuse_undeclared(self.parameters, _exports_in_use())
        genes = 0 if absent else self.robots.count * build_brain(self.design).gene_count
        if not absent and (own := exports("variation").get(self.evolution.variation)):
            genes += self.robots.count * own.declared.extra_genes
        if self.evolution.variation == "adaptive" and self.controller.kind == "fsm":
            raise KeyProblem("evolution.variation", "cannot be adaptive for a state machine: use mutate")
        if self.evolution.credit_ticks * len(self.tasks) > min(100_000, MAX_STORED_GENES // 4 // self.robots.count):
            raise KeyProblem("evolution.credit_ticks", "is too long to remember for so many tasks and robots: lower it")
        if genes > MAX_GENES:
            raise KeyProblem("robots.count", f"times the genome's length is over the limit of {MAX_GENES:,}: lower it")
        if genes * (self.evolution.pool_size + self.radio.delay) > MAX_STORED_GENES:
            raise KeyProblem("evolution.pool_size", "and radio.delay would take over 8 GB for this swarm: lower them")
        rays = sum(len(fan.angles) for fan in self.rays.values())
        if self.robots.count * rays * (3 + len(self.tasks)) > MAX_READINGS:
            raise KeyProblem("rays", f"give this swarm more readings than the limit of {MAX_READINGS:,}: use fewer")
        memory = sum(getattr(export.declared, "memory_size", 0) for export in self._exports_named)
        if self.robots.count * memory > MAX_MEMORY:
            raise KeyProblem("robots.count", f"times the plugins' memory_size is over {MAX_MEMORY:,}: lower one")
        regions = {f"tasks.{name}.region": task.region for name, task in self.tasks.items()}
        for key, region in {"robots.region": self.robots.region, **regions}.items():
            check_place(key, region, self.arena, self.zones)
        check_handling(self.tasks, self.zones)
        check_zone("battery.charger", self.battery.charger, self.zones)
        if not self.migrated_from:
            check_rounding(self.arena, self.design.body, self.robots.max_speed, self.tick_s)
        return self

    def onboard_settings(self) -> OnboardSettings:
        self.require_plugins()
        return OnboardSettings(
            seed=self.seed,
            tick_s=self.tick_s,
            robots=self.robots.count,
            model=self.robots.model,
            max_speed=self.robots.max_speed,
            delay=self.radio.delay,
            slots=self.radio.slots,
            radio_range=self.radio.range,
            premiums={name: task.premium for name, task in self.tasks.items()},
            controller=self._controller.model_dump(),
            fsm=self.fsm.model_dump(),
            evolution=self.evolution.model_dump(exclude={"initial"}),
            fans={name: fan.model_dump() for name, fan in self.rays.items()},
            parameters=self.parameters,
            watched=self._watched(),
        )

    def without_effect(self) -> dict[str, str]:
        idle = {"log": "it only chooses what is written down", "trials": "a swarm's run is not scored"}
        if self.controller.kind != "network":
            keys = [f"controller.{key}" for key in ("senses", "empty_tasks", "hidden", "outputs")]
            idle |= dict.fromkeys(keys, "controller.kind is not network")
        if self.arena.image:
            idle["arena.height"] = "arena.image sets it"
        if self.controller.kind == "fsm":
            idle["evolution.mutation"] = "a state machine mutates by fsm.mutations"
        else:
            idle["fsm"] = "controller.kind is not fsm"
        for name, task in self.tasks.items():
            if task.handling != "push":
                idle |= {f"tasks.{name}.{key}": f"tasks.{name}.handling is not push" for key in ("mass", "friction")}
        if all(task.handling != "push" for task in self.tasks.values()):
            idle["physics.force"] = "no puck is pushed"
        if not self.battery.charger:
            idle["battery.charge_rate"] = "there is no battery.charger"
        if self.evolution.selection == "random":
            keys = ["evolution.pressure", *(f"tasks.{name}.premium" for name in self.tasks)]
            idle |= dict.fromkeys(keys, "evolution.selection is random")
        if self.evolution.selection == "most-credits":
            idle["evolution.pressure"] = "evolution.selection is most-credits"
        if self.evolution.variation not in ("mutate", "adaptive"):
            idle["evolution.mutation"] = "evolution.variation is a plugin's"
        if self.evolution.program != "eggs":
            idle |= dict.fromkeys(["evolution.egg_ticks", "evolution.eggs"], "evolution.program is not eggs")
        if self.evolution.program == "fixed":
            of_eggs = EvolutionSettings.model_fields.keys() - {"program", "initial"}
            idle |= {f"evolution.{key}": "evolution.program is fixed" for key in of_eggs}
        idle = self._unused_on_board() | idle
        unread = self.parameters.keys() - {name.lower() for export in self._exports_named for name in export.parameters}
        return idle | {f"parameters.{name}": "what declares it is not in use" for name in unread}

    def _unused_on_board(self) -> dict[str, str]:
        """The settings of what the robots' program does not have: a sense, a genome or a radio."""
        program = self.onboard_settings().program()
        by_sense = {
            "light": ["lamps", "noise.light"],
            "floor": ["arena.grey", "arena.floor_image", "noise.floor", *(f"zones.{name}.grey" for name in self.zones)],
            "neighbours": [
                "noise.range",
                "noise.bearing",
                "radio" if isinstance(program, FixedGenes) else "radio.slots",
            ],
            **{name: [f"rays.{name}"] for name in self.rays},
        }
        unread = by_sense.keys() - senses_in(program.layout.ports)
        idle = {key: f"nothing reads the sense {sense}" for sense in unread for key in by_sense[sense]}
        return idle if program.brain.gene_count else idle | {"evolution": "the controller has no genome"}

    def require_plugins(self) -> None:
        require(self.plugins)
        for key, problem in self._unknown().items():
            raise UserError(f"The setting {key} {problem}")


def as_swarm(scenario: BaseScenario) -> BaseScenario:
    """For what needs only a world: that of off-line evolution will do too. Any other scenario is left as it is."""
    return scenario.episode() if isinstance(scenario, SwarmSettings) and scenario.study != "swarm" else scenario
