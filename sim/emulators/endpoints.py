"""The emulator's end of a pseudo-terminal or a loopback socket. Neither ever blocks."""

import os
import socket
import sys
import tempfile
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from hal.errors import UserError


class Endpoint(ABC):
    place: str
    """What a URI calls it."""
    connected = False

    @abstractmethod
    def waitable(self) -> list[int]:
        """Descriptors that wake a `select` when there is something to read. With none, poll."""

    @abstractmethod
    def read(self) -> bytes | None:
        """What the host has written, or None if it has just hung up."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Whatever the host is not there to take is lost."""

    @abstractmethod
    def unplug(self) -> None:
        """Break the host's connection. It may open a new one."""

    @abstractmethod
    def close(self) -> None: ...


class Terminal(Endpoint):
    def __init__(self, replugs: bool) -> None:
        """A terminal that is unplugged comes back under another name, so one that `replugs` is reached by a link."""
        self._folder = tempfile.TemporaryDirectory(prefix="swarmloop-") if replugs else None
        self._plug_in()

    def _plug_in(self) -> None:
        if sys.platform == "win32":
            raise UserError("Windows has no pseudo-terminals: emulate epuck2-wifi, or use WSL.")
        import tty

        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.place = os.ttyname(slave)
        os.close(slave)  # so that the master can tell when the host hangs up
        os.set_blocking(self._master, False)
        self.connected = False
        if self._folder:
            fresh = Path(self._folder.name, "next")
            fresh.symlink_to(self.place)
            self.place = str(fresh.replace(fresh.with_name("port")))

    def waitable(self) -> list[int]:
        return [self._master] if self.connected else []  # with no host, it is always readable

    def read(self) -> bytes | None:
        try:
            data = os.read(self._master, 2**16)
        except BlockingIOError:
            self.connected = True
            return b""
        except OSError:  # Linux's way to say that no host has it open
            data = b""
        was_connected, self.connected = self.connected, bool(data)
        return None if was_connected and not data else data

    def write(self, data: bytes) -> None:
        if self.connected:
            with suppress(OSError):
                os.write(self._master, data)

    def unplug(self) -> None:
        old = self._master
        self._plug_in()
        os.close(old)

    def close(self) -> None:
        os.close(self._master)
        if self._folder:
            self._folder.cleanup()


class Loopback(Endpoint):
    """A TCP server for one client at a time."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self._client: socket.socket | None = None
        self.number: int = self._listener.getsockname()[1]
        self.place = f"127.0.0.1:{self.number}"

    def waitable(self) -> list[int]:
        return [(self._client or self._listener).fileno()]

    def read(self) -> bytes | None:
        try:
            if not self._client:
                self._client, _ = self._listener.accept()
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self.connected = True
            if data := self._client.recv(2**16):
                return data
        except BlockingIOError:
            return b""
        except OSError:
            pass
        self.unplug()
        return None

    def write(self, data: bytes) -> None:
        if self._client:
            with suppress(OSError):
                self._client.send(data)

    def unplug(self) -> None:
        if self._client:
            self._client.close()
        self._client, self.connected = None, False

    def close(self) -> None:
        self.unplug()
        self._listener.close()
