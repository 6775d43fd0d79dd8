"""The world's end of the links: one socket for all robots.

The run's key is the public half of a CURVE pair. The handshake never sends it, so only those who were told it get
through. Every `Hello` carries it too, which keeps this machine's other users off the plain loopback port.
"""

import hmac
from typing import get_args

import zmq
from zmq.utils import z85

from hal.errors import UserError
from swarm_comm.frames import Malformed, OtherVersion, Reader, pack
from swarm_comm.messages import Bye, FromRobot, Hello, ToRobot
from swarm_comm.sockets import close_socket, endpoint, open_socket

_read: Reader[FromRobot] = Reader(*get_args(FromRobot))
_MORE = int(zmq.SNDMORE)  # a plain int, as arithmetic on pyzmq's flags costs more than the sending


class Hub:
    def __init__(self, frame_bytes: int) -> None:
        self.dropped = 0
        """Frames that were refused, here or by whoever took them from here."""
        public, self._secret = zmq.curve_keypair()
        self.key = z85.decode(public).hex()
        self._socket = open_socket(zmq.ROUTER, frame_bytes)
        self._socket.router_handover = 1  # a guest whose connection broke is the same peer when it is back
        self._socket.backlog = 1024
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self.address = self._bind("tcp://127.0.0.1:0")

    def listen(self, address: str) -> str:
        """Take guests here as well, encrypted. Returns the address with its port filled in."""
        self._socket.curve_server, self._socket.curve_secretkey = True, self._secret  # for later binds alone
        try:
            return self._bind(endpoint(address))
        except zmq.ZMQError as error:
            why = zmq.strerror(error.errno or 0)
            raise UserError(f"Cannot listen at {address} ({why}): give this host's IP and a free port.") from None

    def _bind(self, address: str) -> str:
        self._socket.bind(address)
        return self._socket.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("tcp://")

    def send(self, peer: bytes, message: ToRobot) -> None:
        """Never waits. What is sent to a peer that is gone, or whose queue is full, is lost."""
        self._socket.send(peer, _MORE)
        self._socket.send(pack(message))

    def receive(self, seconds: float) -> tuple[bytes, FromRobot] | None:
        """The next message and its peer. None if the time ran out, or a frame was refused."""
        if not self._poller.poll(max(round(1000 * seconds), 0)):
            return None
        peer, *frames = self._socket.recv_multipart()
        try:
            message = _read(frames[0])
            if len(frames) > 1:
                raise Malformed("it has several parts")
            if isinstance(message, Hello) and not hmac.compare_digest(message.key.encode(), self.key.encode()):
                raise Malformed("it has the wrong key")
        except Malformed as error:
            self.dropped += 1
            if isinstance(error, OtherVersion):
                self.send(peer, Bye())  # whose version tells the peer why
            return None
        return peer, message

    def close(self) -> None:
        close_socket(self._socket)
