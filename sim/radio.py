"""The world's side of the radio: who hears whose genome in this tick."""

from hal.exact.rules import ONE, ZERO, Array, lanes, rule
from sim.nearby import ThreadState
from sim.space.arena import in_sight
from sim.space.grid import pair_at, put_pair
from swarm_comm.medium import in_range, is_between, is_lost


@rule
def find_senders(thread: ThreadState, tick: int) -> None:
    """Leaves (receiver, sender) in `thread.radio.close`, in order."""
    scene, radio, near, size = thread.scene, thread.scene.radio, thread.radio, 0
    then, heard = radio.trail[tick % len(radio.trail)], near.close
    for entry in range(near.candidates.size[0]):
        receiver, sender = pair_at(near.candidates, entry)
        put_pair(heard, size, receiver, sender)
        dx, dy = then[0, receiver] - then[0, sender], then[1, receiver] - then[1, sender]
        size += in_range(radio.medium, dx, dy) & (radio.quiet[receiver] <= ONE)
    if radio.medium.loss > ZERO or radio.medium.walls_block or radio.medium.bodies_block:
        in_range_size, size, around = size, 0, 0
        for entry in range(in_range_size):
            receiver, sender = pair_at(heard, entry)
            put_pair(heard, size, receiver, sender)
            x, y = then[0, sender], then[1, sender]
            while pair_at(near.candidates, around)[0] < receiver:
                around += 1
            size += not (
                is_lost(radio.medium, scene.robots.seed[receiver], sender, receiver, tick)
                or (
                    radio.medium.walls_block
                    and not in_sight(scene.walls, x, y, then[0, receiver] - x, then[1, receiver] - y)
                )
                or (radio.medium.bodies_block and _is_hidden(thread, then, around, receiver, sender))
            )
    near.close.size[0] = size


@rule
def _is_hidden(thread: ThreadState, then: Array, start: int, receiver: int, sender: int) -> bool:
    """By the body of one of the receiver's candidates, whose entries begin at `start`."""
    candidates, x, y = thread.radio.candidates, then[0, receiver], then[1, receiver]
    dx, dy = then[0, sender] - x, then[1, sender] - y
    for entry in range(start, candidates.size[0]):
        robot, other = pair_at(candidates, entry)
        if robot != receiver:
            break
        if is_between(thread.scene.robots.radius, then[0, other] - x, then[1, other] - y, dx, dy):
            return True
    return False


@rule
def note_places(thread: ThreadState, tick: int) -> None:
    """A broadcast leaves from where its sender is at the end of the tick."""
    robots, trail = thread.scene.robots, thread.scene.radio.trail[tick % len(thread.scene.radio.trail)]
    for at in lanes(thread.first, thread.last):
        trail[0, at], trail[1, at] = robots.x[at], robots.y[at]
