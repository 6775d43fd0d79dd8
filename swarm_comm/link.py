"""A robot's end of its link to the world."""

import os
import struct
import time
from typing import get_args

import zmq
from zmq.utils import z85

from hal.errors import UserError
from swarm_comm.frames import MAX_FRAME_BYTES, Malformed, OtherVersion, Reader, pack
from swarm_comm.messages import FromRobot, ToRobot
from swarm_comm.sockets import close_socket, endpoint, open_socket

PATIENCE_S = 5.0
"""How long a guest waits for a connection, at first or after losing it."""

_read: Reader[ToRobot] = Reader(*get_args(ToRobot))
_POLLIN = int(zmq.POLLIN)


class Link:
    def __init__(self, address: str, key: str | None = None) -> None:
        """With the run's `key`, as a guest, the link is encrypted and gives up on a world that is gone."""
        self.dropped = 0
        self._address, self._met = address, False
        self._cut_at = time.monotonic() if key else None
        target = endpoint(address)
        self._socket = socket = open_socket(zmq.DEALER, MAX_FRAME_BYTES)
        socket.routing_id, socket.rcvtimeo, socket.sndtimeo = b"r" + os.urandom(16), 500, 0
        self._monitor = None
        if key:
            socket.curve_serverkey = z85.encode(bytes.fromhex(key))
            socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
            socket.heartbeat_ivl, socket.heartbeat_timeout = 1000, 3000
            self._monitor = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
        socket.connect(target)

    @property
    def behind(self) -> bool:
        """Whether another message is already waiting."""
        return bool(int(self._socket.get(zmq.EVENTS)) & _POLLIN)

    def send(self, message: FromRobot) -> None:
        """Never waits. If the queue is full, the message is lost."""
        try:  # noqa: SIM105, as `suppress` is three more calls in every step
            self._socket.send(pack(message))
        except zmq.Again:
            pass

    def receive(self) -> ToRobot:
        while True:
            try:
                message, self._met = _read(self._socket.recv()), True
                return message
            except zmq.Again:
                self._check_connection()
            except Malformed as error:
                if isinstance(error, OtherVersion) and not self._met:
                    raise UserError(f"The swarm at {self._address} runs another swarmloop: install the same.") from None
                self.dropped += 1

    def _check_connection(self) -> None:
        while self._monitor and self._monitor.poll(0):
            # Read here, as pyzmq's own reader brings in asyncio, which is 6 MB in every robot process.
            (event,) = struct.unpack_from("=H", self._monitor.recv_multipart()[0])
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._cut_at = None
            else:
                self._cut_at = self._cut_at or time.monotonic()
        if self._cut_at and time.monotonic() - self._cut_at > PATIENCE_S:
            if self._met:
                raise UserError(f"The swarm at {self._address} is gone: join again once it is back.")
            raise UserError(f"No swarm at {self._address} takes this key: copy both from what its `run` printed.")

    def close(self) -> None:
        if self._monitor:
            self._socket.disable_monitor()
        close_socket(self._socket)
