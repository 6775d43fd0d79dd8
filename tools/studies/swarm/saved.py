"""A swarm's genomes on disk: `best.json`, which `deploy` takes, and `population.json`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hal.bodies import BODIES, Body, body_from
from hal.errors import UserError, suggest
from hal.exact.rules import Array, f32
from hal.ports import Equipment, sense_ports
from hal.uri import TICK_S
from onboard.brain import Solo
from onboard.loop import RobotController
from onboard.plugins.files import exports
from onboard.settings import BUILT_IN_BRAINS, transceiver
from onboard.snapshot import LARGEST_GENE
from tools.core.controller_file import SavedController
from tools.core.files import write_text
from tools.core.pins import Pin, pin, require, unknown
from tools.core.typed import KeyProblem, read_json, validate
from tools.robots.avoider import ANY_BODY
from tools.studies.swarm.brains import ControllerSettings, Design, FanName, FanSettings, FsmSettings, build_brain, equip
from tools.studies.swarm.parameters import ParameterTable, in_force, refuse_undeclared
from tools.studies.swarm.scenario import RadioSettings, Scenario, genomes_file

Genes = list[Annotated[float, Field(gt=-LARGEST_GENE, lt=LARGEST_GENE)]]


class SavedGenome(SavedController):
    kind: Literal["swarm"] = "swarm"
    tasks: list[str] = Field(max_length=64)
    """The colours of puck that it senses, in the order of its inputs."""
    controller: ControllerSettings = ControllerSettings()
    fsm: FsmSettings | None = None
    rays: dict[FanName, FanSettings] | None = None
    """The fans that it reads."""
    radio: RadioSettings | None = None
    """If it reads its neighbours."""
    plugin: Pin | None = None
    """The file that defines the controller, if it is the user's own."""
    parameters: ParameterTable | None = None
    """The values of those that it declares."""
    genome: int | None = None
    """Its id in `lives.csv`."""
    credits: dict[str, float] | None = None
    """What it earned."""
    variation: str | None = None
    extra_genes: list[Genes] | None = None
    """Those that this `evolution.variation` adds, such as the width of mutation: a row for each genome."""
    genes: Genes
    others: list[Genes] | None = None
    """In a population, the genes of robot 1 onwards. `genes` is robot 0's."""

    def equipment(self, body: Body) -> Equipment:
        radio = self.radio or RadioSettings()
        return equip(body, self.tasks, self.rays or {}, transceiver(self.controller.kind, radio.slots, radio.range))

    def _design(self, body: Body) -> Design:
        return Design(
            self.controller,
            self.equipment(body),
            fsm=self.fsm or FsmSettings(),
            tick_s=self.tick_s,
            parameters=self.parameters or {},
        )

    @model_validator(mode="after")
    def _fits_its_brain(self) -> Self:
        own = self.controller.kind not in BUILT_IN_BRAINS
        if isinstance(self.body, str) and self.body not in BODIES and not (own and self.body == ANY_BODY):
            raise KeyProblem("body", f"is not a known body: {suggest(self.body, BODIES)}")
        require([self.plugin] if self.plugin else [])
        if problem := unknown("controller", self.controller.kind):
            raise KeyProblem("controller.kind", problem)
        if own:
            refuse_undeclared(self.parameters or {}, [exports("controller")[self.controller.kind]])
        needed = build_brain(self._design(body_from("monee" if self.body == ANY_BODY else self.body))).gene_count
        for index, genes in enumerate([self.genes, *(self.others or [])]):
            if len(genes) != needed:
                key = f"others[{index - 1}]" if index else "genes"
                raise KeyProblem(key, f"has {len(genes)} numbers, but this controller needs {needed}")
        extra = self.extra_genes
        if extra is not None and (len(extra) != 1 + len(self.others or []) or len(set(map(len, extra))) != 1):
            raise KeyProblem("extra_genes", "should have a row for each genome, all of one length")
        return self

    def build(self, body: Body) -> RobotController:
        # A state machine's senses are sectors, which any body has, and a user's controller is told its body.
        design = self._design(body_from(self.body) if self.controller.kind == "network" else body)
        if len(body.rays) != len(design.body.rays):
            raise UserError(
                f"This genome has weights for the rays of the {design.body.name} body: evolve one for the {body.name}."
            )
        return Solo(build_brain(design), np.array(self.genes, f32), design.equipment)


def by_name(name: str) -> SavedGenome | None:
    """A plugin's controller, if there is one of that name, as a saved one for any body."""
    if not (export := exports("controller").get(name.lower())):
        return None
    if export.code.genome_size:
        raise UserError(f"{name} has a genome: evolve it with `swarmloop run`, and give that run's folder instead.")
    return SavedGenome(
        body=ANY_BODY,
        tick_s=TICK_S,
        senses=[],
        tasks=list(Scenario.model_fields["tasks"].default),
        controller=ControllerSettings(kind=export.name),
        plugin=pin(export.plugin),
        genes=[],
    )


def _decimals(genes: Array) -> list[float]:
    """The shortest that give the same float32."""
    return [float(str(gene)) for gene in genes]


def describe(scenario: Scenario, genes: Array, **extra: Any) -> SavedGenome:
    """`genes` are the brain's, and then any that its variation adds."""
    design, own = scenario.design, exports("controller").get(scenario.controller.kind)
    needs, size = set((brain := build_brain(design)).needs), brain.gene_count
    return SavedGenome(
        body=scenario.robots.model,
        tick_s=scenario.tick_s,
        senses=sorted(needs - (set() if scenario.tasks else {"pucks"})),
        max_speed=scenario.robots.max_speed,
        tasks=list(scenario.tasks),
        rays={name: fan for name, fan in scenario.rays.items() if name in needs} or None,
        radio=scenario.radio if "neighbours" in needs else None,
        controller=design.controller,
        fsm=design.fsm if design.controller.kind == "fsm" else None,
        plugin=pin(own.plugin) if own else None,
        parameters=in_force(scenario.parameters, own) if own and own.parameters else None,
        variation=scenario.evolution.variation if len(genes) > size else None,
        extra_genes=[_decimals(genes[size:])] if len(genes) > size else None,
        genes=_decimals(genes[:size]),
        **extra,
    )


def save_population(path: Path, scenario: Scenario, genes: Array) -> None:
    """`genes` is (robots, genes). The file has a line for each robot."""
    first = describe(scenario, genes[0])
    head, size = json.dumps(first.model_dump(mode="json", exclude_none=True, exclude={"extra_genes"})), len(first.genes)
    extra = f', "extra_genes": {_rows(genes[:, size:])}' if first.extra_genes else ""
    write_text(path, f'{head[:-1]}, "others": {_rows(genes[1:, :size])}{extra}}}\n')


def _rows(table: Array) -> str:
    line = f"\n[{','.join(['%.9g'] * table.shape[1])}]"
    return f"[{','.join(line % tuple(row.tolist()) for row in table)}\n]"


def load_genomes(path: Path, scenario: Scenario, extra_genes: int = 0) -> Array:
    """(genomes, genes) from a run's folder or one of its files, if they mean the same in this scenario.

    So many `extra_genes` follow. They are zero unless they were saved by the scenario's own variation.
    """
    if not (path := genomes_file(path)).exists():
        raise UserError(f"evolution.initial names {path}, which does not exist: give a finished run's folder.")
    table = read_json(path)
    if isinstance(table, dict):
        table = table | {"plugin": None, "parameters": None}  # genes may be carried over to an edited controller
    genomes = genomes_for(saved := validate(SavedGenome, table, path), scenario, "evolution.initial")
    extra = np.array(saved.extra_genes or (), f32)
    if saved.variation != scenario.evolution.variation or extra.shape != (len(genomes), extra_genes):
        extra = np.zeros((len(genomes), extra_genes), f32)
    return np.hstack([genomes, extra])


def genomes_for(saved: SavedGenome, scenario: Scenario, source: str) -> Array:
    """(genomes, genes), if they mean the same in this scenario."""
    brain, ports = build_brain(scenario.design), sense_ports(scenario.design.equipment)
    ours = describe(scenario, np.zeros(brain.gene_count, f32)).model_dump()
    if not any(port.by_task and port.sense in brain.needs for port in ports):
        ours["tasks"] = saved.tasks
    if saved.controller == scenario.controller != scenario.design.controller:
        raise UserError(f"{source} has weights for a task that has no pucks here: set controller.empty_tasks = true.")
    for key, theirs in saved.model_dump(exclude={"others", "variation", "extra_genes"}).items():
        if key not in _MAY_DIFFER and theirs != ours[key]:
            raise UserError(
                f"{source} was evolved with {key} = {theirs}, not {ours[key]}: use the same in this scenario."
            )
    if len(saved.genes) != len(ours["genes"]):
        raise UserError(f"{source} has weights for the rays of a {saved.body}: set robots.body to that.")
    return np.array([saved.genes, *(saved.others or [])], f32)


_MAY_DIFFER = {
    "body",
    "tick_s",
    "senses",
    "rays",
    "radio",
    "max_speed",
    "plugin",
    "parameters",
    "genome",
    "credits",
    "genes",
}
