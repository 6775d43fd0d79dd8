"""Those who call a link process, at the address of its port.

A robot that is plugged in again may be another device under the same path, as under `/dev/serial/by-id`, and its old
device may go to another robot. So the address is looked up again and again, and the listener moves with it.
"""

from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from queue import SimpleQueue
from threading import Event, Thread

from hal.errors import UserError
from hal.link import channel
from hal.uri import Uri

_LOOK_UP_S = 0.2


class Callers:
    def __init__(self, address: str, busy: Callable[[], bool], uri: Callable[[], Uri | None]) -> None:
        """Raises OSError if the address is taken. While `uri` gives None, the listener stays where it is."""
        self.waiting: SimpleQueue[Connection] = SimpleQueue()
        """They have been greeted."""
        self._busy, self._uri, self._closed = busy, uri, Event()
        self._listener: Listener | None = None
        self._listen(address)
        self._follower = Thread(target=self._follow, daemon=True)
        self._follower.start()

    def _listen(self, address: str) -> None:
        self._listener = Listener(address, backlog=8)
        Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def _accept(self, listener: Listener) -> None:
        with suppress(OSError):
            while listener is self._listener:
                caller = listener.accept()
                if listener is not self._listener:
                    return caller.close()
                with suppress(OSError):
                    channel.send(caller, channel.VERSION, self._busy())
                self.waiting.put(caller)

    def _follow(self) -> None:
        while not self._closed.wait(_LOOK_UP_S):
            with suppress(OSError, UserError):  # another link process may have yet to move away
                if uri := self._uri():
                    self._move(channel.address(uri))

    def _move(self, address: str) -> None:
        if former := self._listener:
            if former.address == address:
                return
            self._listener = None
            with former:
                Client(former.address).close()  # as closing alone does not wake its thread
        self._listen(address)

    def close(self) -> None:
        self._closed.set()
        self._follower.join()
        if self._listener:
            self._listener.close()
