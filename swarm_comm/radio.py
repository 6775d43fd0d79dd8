"""Broadcasts as frames, and the radio of a robot process."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hal.radio import Broadcast, Radio
from swarm_comm.frames import Malformed, Reader, pack, pack_floats, unpack_floats

_HEADER_BYTES = 128


class Genome(NamedTuple):
    run: int
    tick: int
    sender: int
    genome: int
    credits: bytes
    genes: bytes


_read = Reader(Genome)


class Channel(NamedTuple):
    """What a frame must fit to be heard in one run."""

    run: int
    robots: int
    tasks: int
    genes: int

    @property
    def frame_bytes(self) -> int:
        """The most that a frame can take."""
        return _HEADER_BYTES + 4 * (self.tasks + self.genes)

    def pack(self, broadcast: Broadcast, tick: int) -> bytes:
        sender, genome, credits, genes = broadcast
        return pack(Genome(self.run, tick, sender, genome, pack_floats(credits), pack_floats(genes)))

    def unpack(self, frame: Any, tick: int) -> Broadcast:
        """Raises `Malformed` unless this is a sound broadcast from that tick of this run."""
        if type(frame) is not bytes or len(frame) > self.frame_bytes:
            raise Malformed("it is not binary, or is too large")
        said = _read(frame)
        if said.run != self.run or said.tick != tick or said.sender >= self.robots:
            raise Malformed("it is from another run or tick")
        if len(said.credits) != 4 * self.tasks:
            raise Malformed("it has credits for another number of tasks")
        numbers = unpack_floats(said.credits + said.genes, self.tasks + self.genes)
        return Broadcast(said.sender, said.genome, numbers[: self.tasks], numbers[self.tasks :])


class FrameRadio(Radio):
    """`tune` gives it a tick's mail, which is opened only if the robot listens.

    After the step, `outgoing` is that tick's broadcast, or empty.
    """

    def __init__(self, channel: Channel, delay: int) -> None:
        self._channel, self._delay = channel, delay
        self.tune(0, [])

    def tune(self, tick: int, mail: Sequence[Any]) -> None:
        self._tick, self._mail, self.outgoing, self.dropped = tick, mail, b"", 0

    def receive(self) -> Sequence[Broadcast]:
        heard = []
        for frame in self._mail:
            with suppress(Malformed):
                heard.append(self._channel.unpack(frame, self._tick - 1 - self._delay))
        self.dropped = len(self._mail) - len(heard)
        return heard

    def send(self, broadcast: Broadcast) -> None:
        self.outgoing = self._channel.pack(broadcast, self._tick)
