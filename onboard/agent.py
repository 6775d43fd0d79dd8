"""One robot of a swarm: a program as a controller, with a radio."""

from copy import deepcopy

import numpy as np

from hal.exact.rules import zeros
from hal.ports import senses_in
from hal.radio import SILENT, Broadcast, Radio
from hal.robot import Command, Senses
from onboard.brain import Wiring, lone_state
from onboard.journal import empty_journal, take
from onboard.program import SENDER, Inbox, Program


class Agent:
    """After each step, `news` holds the death or birth that it brought, if any, and `outputs` all of its outputs.

    Step it under `np.errstate(all="ignore")`, as any genome may overflow.
    """

    def __init__(self, program: Program, seed: int, robot: int, swarm_size: int, radio: Radio) -> None:
        self.needs = senses_in(program.layout.ports) - {"earned"}
        self.tick = 0
        self._robot, self._radio = robot, radio
        state = lone_state(program.brain, program.equipment, program.layout, seed, robot)
        self.running, self._wiring = program.start(state), Wiring(state, program.layout)
        self.outputs, self._outbox = self._wiring.outputs, self.running.outbox
        tasks, genes, senders = len(self.running.credits), program.gene_count, swarm_size * program.broadcasts
        self._journal = empty_journal(2, tasks, genes)
        self._inbox = Inbox(
            heard=zeros(2, senders, kind=np.uint32),
            size=zeros(1, kind=np.int64),
            genomes=zeros(1, senders, kind=np.int64),
            credits=zeros(1, tasks, senders),
            genes=zeros(1, senders, genes),
        )
        self._inbox.heard[SENDER] = np.arange(senders)
        begin, self._step = self.running.hooks(self._journal, self._inbox)
        self.news = self._no_news = take(self._journal)
        self._credits, self._genes = self.running.credits[:, 0], self.running.state.genes[:, 0]
        begin(0, 1)

    def _open_mail(self) -> None:
        inbox = self._inbox
        mail = self._radio.receive()[: inbox.heard.shape[1]] if self._outbox.quiet[0] <= 1 else ()
        inbox.size[0] = len(mail)
        for entry, (_, *content) in enumerate(mail):
            inbox.genomes[0, entry], inbox.credits[0, :, entry], inbox.genes[0, entry] = content

    def step(self, senses: Senses) -> Command:
        self._wiring.perceive(senses)
        self._open_mail()
        self._step(0, 1, self.tick)
        self.tick += 1
        self.news = deepcopy(take(self._journal)) if self._journal.size[0] else self._no_news
        if (genome := int(self._outbox.genome[0])) != SILENT:
            self._radio.send(Broadcast(self._robot, genome, self._credits.copy(), self._genes.copy()))
        return self._wiring.command()
