"""A file that grows as a run goes, and can be cut back to where a checkpoint left it."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hal.errors import UserError
from hal.exact.rules import Array
from tools.core.files import replacing, writing


class Log:
    def __init__(self, path: Path, mark: Array | None) -> None:
        """`mark` is what `mark()` gave at the checkpoint, if there is one. Nothing is written yet."""
        self._path = path
        self._length, self._crc = (0, 0) if mark is None else map(int, mark)
        if self._length and self._crc_on_disk() != self._crc:
            raise UserError(
                f"{path} is not as the checkpoint left it: restore it, "
                "or delete checkpoint.npz to run again from the start."
            )

    def _crc_on_disk(self) -> int | None:
        if not self._path.exists() or not 0 <= self._length <= self._path.stat().st_size:
            return None
        crc = 0
        with self._path.open("rb") as file:
            for start in range(0, self._length, 2**20):
                crc = zlib.crc32(file.read(min(2**20, self._length - start)), crc)
        return crc

    def open(self, header: str) -> None:
        """Drop whatever was written after the checkpoint."""
        with writing(self._path, "ab") as file:
            file.truncate(self._length)
        if not self._length:
            self.write(header + "\n")

    def write(self, text: str | bytes) -> None:
        if content := text.encode() if isinstance(text, str) else text:
            with writing(self._path, "ab") as file:
                file.write(content)
            self._length, self._crc = self._length + len(content), zlib.crc32(content, self._crc)

    def mark(self) -> Array:
        """Make what has been written safe on disk, and say how far that is."""
        with writing(self._path, "ab") as file:
            os.fsync(file.fileno())
        return np.array([self._length, self._crc], np.int64)


class Table(Log):
    """A CSV log that can gain columns, which hold NaN in its earlier rows."""

    def __init__(self, path: Path, mark: Array | None, columns: Sequence[str], grows: bool = True) -> None:
        """`columns` are those that it had at the checkpoint. If it `grows`, later ones are dropped at once."""
        self._path, self.columns = path, list(columns)
        if grows and mark is not None and mark[0] and header_of(path)[:-1][: len(columns)] == self.columns:
            self._rewrite()
        super().__init__(path, mark)

    def begin(self) -> None:
        self.open(",".join(self.columns))

    def widen(self, more: Sequence[str]) -> None:
        if more:
            self.columns += more
            content = self._rewrite()
            self._length, self._crc = len(content), zlib.crc32(content)

    def _rewrite(self) -> bytes:
        width = len(self.columns)
        rows = ((line.split(b",") + [b"nan"] * width)[:width] for line in self._path.read_bytes().splitlines()[1:])
        content = b"\n".join([",".join(self.columns).encode(), *map(b",".join, rows), b""])
        with replacing(self._path) as file:
            file.write(content)
        return content


def header_of(path: Path) -> list[str]:
    """Nothing if there is no such file."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(2**16).strip().split(",")
