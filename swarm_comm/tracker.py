"""A lab's tracker: JSON poses from a ZeroMQ publisher, to which the world subscribes."""

import json
import math
import time
from collections.abc import Container

import zmq

from swarm_comm.frames import Malformed
from swarm_comm.sockets import close_socket, endpoint, open_socket

FORMAT = 1
STALE_S = 0.5
MAX_MESSAGE_BYTES = 2**18
_FARTHEST = 1e6
_QUEUE = 1000

Pose = tuple[float, float, float]
"""x and y in metres and heading in radians, in the arena's frame."""


def read_poses(message: bytes) -> dict[str, Pose]:
    """Poses by id. One that is null or not finite is left out, as trackers say so of a marker they cannot see."""
    if len(message) > MAX_MESSAGE_BYTES:
        raise Malformed("it is too large")
    try:
        table = json.loads(message, parse_int=float)
    except (ValueError, RecursionError):
        raise Malformed("it is not JSON") from None
    if type(table) is not dict or table.get("format") != FORMAT or type(table.get("poses")) is not dict:
        raise Malformed(f'it is not an object with "format": {FORMAT} and "poses"')
    seen = {marker: pose for marker, pose in table["poses"].items() if pose is not None}
    if not all(type(pose) is list and list(map(type, pose)) == [float] * 3 for pose in seen.values()):
        raise Malformed("a pose is not three numbers")
    return {marker: tuple(pose) for marker, pose in seen.items() if all(abs(part) < _FARTHEST for part in pose)}


class Tracker:
    def __init__(self, address: str) -> None:
        self.dropped, self.complaint = 0, ""
        self._seen: dict[str, tuple[float, Pose]] = {}
        self._emptied_at = time.monotonic()
        target = endpoint(address)
        self._socket = open_socket(zmq.SUB, 4 * MAX_MESSAGE_BYTES, _QUEUE)
        self._socket.linger = 0
        self._socket.subscribe(b"")
        self._socket.connect(target)

    def update(self, wanted: Container[str | None]) -> None:
        """Take in what has come. It is dated to the last update, so a backlog never passes for news."""
        since, self._emptied_at = self._emptied_at, time.monotonic()
        for _ in range(_QUEUE):
            if not self._socket.poll(0):
                return
            try:
                poses = read_poses(self._socket.recv_multipart()[-1])  # after a topic, if there is one
            except Malformed as error:
                self.dropped, self.complaint = self.dropped + 1, str(error)
            else:
                self._seen |= {marker: (since, pose) for marker, pose in poses.items() if marker in wanted}
        self._emptied_at = since

    def pose(self, marker: str) -> Pose | None:
        """None if it is stale."""
        seen_at, pose = self._seen.get(marker, (-math.inf, None))
        return pose if time.monotonic() - seen_at < STALE_S else None

    def close(self) -> None:
        close_socket(self._socket)
