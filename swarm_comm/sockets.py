"""What all our ZeroMQ sockets share: bounded queues and frames, and a close that cannot hang."""

import re

import zmq

from hal.errors import UserError

_LINGER_MS = 500


def open_socket(kind: int, frame_bytes: int, queue: int = 64) -> zmq.Socket[bytes]:
    """With a context of its own. A peer that sends a frame over `frame_bytes` is cut off before it is stored."""
    socket: zmq.Socket[bytes] = zmq.Context().socket(kind)
    socket.linger, socket.sndhwm, socket.rcvhwm, socket.maxmsgsize = _LINGER_MS, queue, queue, frame_bytes
    return socket


def close_socket(socket: zmq.Socket[bytes]) -> None:
    socket.context.destroy()


def endpoint(address: str) -> str:
    """From HOST:PORT as people type it. A port by itself is on loopback."""
    match = re.fullmatch(r"(?:tcp://)?(?:([a-z0-9][\w.-]*):)?(\d{1,5})/?", address.strip().lower(), re.ASCII)
    if not match or int(match[2]) > 65535:
        raise UserError(f"{address!r} is not an address: write it like 192.168.1.10:5800.")
    return f"tcp://{'127.0.0.1' if match[1] in (None, 'localhost') else match[1]}:{int(match[2])}"
