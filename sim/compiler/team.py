"""The barrier that keeps a kernel's threads in step. `threads` starts them."""

from typing import NamedTuple

import numpy as np

from hal.exact.rules import Array, rule, zeros

YIELD = "swarmloop_yield"
"""The symbol of the system's function for `give_way`, which is all that hooks call outside themselves."""
_ARRIVED, _ABANDONED = 0, 8  # a cache line apart
_SPINS = 2000  # a microsecond or two, after which the core is offered to whoever else is waiting for one


class Abandoned(Exception):
    """Another thread of the team failed."""


class Team(NamedTuple):
    size: int
    board: Array


def team(size: int) -> Team:
    return Team(size, zeros(16, kind=np.int64))


def abandon(team: Team) -> None:
    """Make whoever waits in `meet` raise `Abandoned`."""
    team.board[_ABANDONED] = 1


@rule
def meet(team: Team) -> None:
    """Wait until the whole team is here. What each wrote before is then visible to all."""
    if team.size > 1:
        everyone = (add_one(team.board, _ARRIVED) // team.size + 1) * team.size
        spins = 0
        while read(team.board, _ARRIVED) < everyone:
            spins += 1
            if spins > _SPINS:
                if read(team.board, _ABANDONED):
                    raise Abandoned
                give_way()


def add_one(board: Array, index: int) -> int:
    """Atomically. Returns what was there before."""
    raise NotImplementedError


def read(board: Array, index: int) -> int:
    raise NotImplementedError


def give_way() -> None:
    raise NotImplementedError
