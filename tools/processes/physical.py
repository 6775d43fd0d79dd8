"""The physical robots as the world has them: their poses, what holds them, and the state of their links."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hal.guard import LEASE_S
from hal.pacing import WELL_UNDER, rate_hz
from hal.wheels import wheel_limits
from sim.physics.physical import PoseEstimate, free_run
from sim.world import World
from swarm_comm.frames import unpack_floats
from swarm_comm.messages import Step, Tick
from swarm_comm.tracker import Tracker
from tools.core.typed import read_json
from tools.processes.membership import Node
from tools.processes.real_pucks import RealPucks

_JUDGED_AT_STEP = 20
_UNHEARD_S = 1.0  # beyond a tick
_STOP_UNCONFIRMED = "STOP NOT CONFIRMED: it may still be moving, so pick it up or switch it off."

_log = logging.getLogger("swarmloop")


@dataclass
class _Status:
    where: PoseEstimate
    steps: int = 0
    stepped_at: deque[float] = field(default_factory=lambda: deque(maxlen=21))
    errors: int = 0
    earlier_errors: int = 0
    """Of its connections before this one."""
    parked: bool = False
    blocked: bool = False
    unconfirmed: bool = False
    """Whether it was lost without a confirmed stop, and has not been reached since."""
    hold: str = ""
    """Why its wheels may not turn."""
    calibration: dict[str, Any] | None = None

    @property
    def rate_hz(self) -> float:
        return rate_hz(list(self.stepped_at))


class PhysicalRobots:
    def __init__(self, world: World, nodes: Sequence[Node], tracker: str | None, pucks: RealPucks) -> None:
        self.stopped, self._pucks = False, pucks
        self._world, self._boxes = world, world.setup.arena.boxes()
        self._robots = {node: _Status(PoseEstimate(())) for node in nodes if node.member or node.guest}
        world.scene.motion.give[[node.index for node in self._robots]] = 0
        self._tracker = Tracker(tracker) if tracker else None
        self._top_speed = float(wheel_limits(world.setup.body, world.setup.max_speed).cap)
        # A pose is a tick old when it is used, and the command that follows can stay in force for a whole lease.
        self._horizon_s = max(4 * world.setup.tick_s, LEASE_S + world.setup.tick_s)

    def begin(self) -> None:
        """Just before the first tick, when any checkpoint has been restored."""
        for node, status in self._robots.items():
            assert node.member
            status.where = PoseEstimate(node.member.start or self._world.poses()[node.index].tolist())
            if node.member.calibration and node.member.calibrated:
                status.calibration = read_json(node.member.calibration)
            if self._marker(node):
                _log.info("%s, model %s, is followed by the tracker.", node, node.model)
            else:
                text = "%s, model %s, is followed by odometry alone, from (%.3f, %.3f) m with heading %.2f rad."
                _log.info(text, node, node.model, *status.where.pose)
        self.listen()

    def lost(self, node: Node) -> None:
        if (status := self._robots.get(node)) and status.stepped_at:  # or it has not driven since it connected
            status.unconfirmed = not node.left_stopped
            status.stepped_at.clear()

    def reconnected(self, node: Node) -> None:
        """Its odometry starts again, from where it was last known to be unless a guest says otherwise."""
        if (status := self._robots.get(node)) and node.member:
            status.where = PoseEstimate((node.guest and node.member.start) or status.where.pose)
            status.earlier_errors, status.errors = status.earlier_errors + status.errors, 0
            status.unconfirmed = status.blocked = False

    def _marker(self, node: Node) -> str | None:
        return node.member.tracker if self._tracker and node.member else None

    def listen(self) -> None:
        """Take in the tracker's news. Call it several times a second."""
        if self._tracker:
            self._tracker.update({*map(self._marker, self._robots), *self._pucks.by_marker})

    def take(self, node: Node, step: Step) -> None:
        """Raises `Malformed`."""
        if status := self._robots.get(node):
            odometry = unpack_floats(step.odometry, 3).tolist()
            if not self._marker(node):
                status.where.follow(odometry)
            if step.parked != status.parked:
                _log.warning("%s %s.", node, "has parked, as its battery is low" if step.parked else "is charged again")
            status.steps, status.errors, status.parked = status.steps + 1, step.errors, step.parked
            status.blocked = step.blocked
            status.stepped_at.append(time.monotonic())
            if status.steps == _JUDGED_AT_STEP and status.rate_hz < WELL_UNDER / self._world.setup.tick_s:
                _log.warning(
                    "%s reaches only %.1f steps a second on its link, so it reacts late.", node, status.rate_hz
                )

    def place(self) -> None:
        """Put the robots in the world, between `act` and `observe`."""
        self.listen()
        arena = self._world.setup.arena
        for node, status in self._robots.items():
            hold = ""
            if self._tracker and (marker := self._marker(node)):
                if pose := self._tracker.pose(marker):
                    status.where.pose = pose
                else:
                    hold = self._tracker.why_no_pose(marker)
            x, y, heading = status.where.pose
            inside = min(max(x, 0), arena.width), min(max(y, 0), arena.height)
            if inside != (x, y):
                hold = hold or "it is outside the arena"
            hold = hold or max((part.holds(node.index) for part in self._world.parts), default="")
            if bool(hold) != bool(status.hold):
                _log.warning("%s %s.", node, f"is held, because {hold}" if hold else "may drive again")
            status.hold = hold
            self._world.place(node.index, *inside, heading)
            if not status.steps:
                self._world.take_distance(node.index)  # being put at its start is not travel
        self.place_pucks()

    def place_pucks(self) -> None:
        if self._tracker:
            self._pucks.place(self._tracker)

    def fence(self, node: Node, tick: Tick, lag: int) -> Tick:
        """`tick`, with the limits on the wheels of a physical robot whose steps take `lag` ticks."""
        if not (status := self._robots.get(node)):
            return tick
        if self.holds(node):
            return tick._replace(hold=True)
        horizon_s = self._horizon_s + 2 * lag * self._world.setup.tick_s
        ahead, behind = free_run(self._boxes, status.where.pose, node.radius, self._top_speed * horizon_s)
        return tick._replace(ahead=ahead / horizon_s, behind=behind / horizon_s)

    def holds(self, node: Node) -> bool:
        return self.stopped or bool(self._robots[node].hold)

    def links(self) -> list[dict[str, Any]]:
        return [self._link(node, status) for node, status in self._robots.items()]

    def _link(self, node: Node, status: _Status) -> dict[str, Any]:
        times, member = list(status.stepped_at), node.member
        unheard = bool(times) and time.monotonic() - times[-1] > self._world.setup.tick_s + _UNHEARD_S
        trouble = (
            ("" if node.ready else node.problem or "it is connecting")
            or ("it does not answer" if node.silent or unheard else "")
            or ("it has parked, as its battery is low" if status.parked else status.hold)
            or ("it is blocked" if status.blocked else "")
        )
        answering = node.ready and not unheard
        return {
            "index": node.index,
            "name": member.label if member else "",
            "uri": member.uri if member else "",
            "ok": not trouble,
            "rate_hz": round(status.rate_hz, 2) if answering else 0.0,
            "errors": status.earlier_errors + status.errors,
            "note": trouble or ("stopped" if self.stopped else ""),
            "alarm": _STOP_UNCONFIRMED if status.unconfirmed or unheard else "",
        }

    @property
    def untracked(self) -> bool:
        """Whether any robot is followed by odometry alone."""
        return not all(map(self._marker, self._robots))

    def notes(self, unconfirmed: Sequence[Node]) -> dict[str, Any]:
        if not self._robots:
            return {}
        robots = [
            {key: link[key] for key in ("index", "name", "uri", "errors")}
            | {"model": node.model, "pose": "tracker" if self._marker(node) else "odometry", "steps": status.steps}
            | {"calibration": status.calibration, "stop_confirmed": node not in unconfirmed}
            for link, (node, status) in zip(self.links(), self._robots.items(), strict=True)
        ]
        dropped = {"tracker_messages_dropped": self._tracker.dropped} if self._tracker else {}
        return {"physical": robots, **dropped}

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()
