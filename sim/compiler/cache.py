"""Where compiled code is kept between runs: a file for each entry, which begins with a checksum of the rest."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

_CHECKSUM_BYTES = 32


@cache
def cache_root() -> Path:
    """The user's cache folder or, where that cannot be written, a private one that child processes inherit."""
    root = Path(os.environ.get("SWARMLOOP_CACHE") or platformdirs.user_cache_dir("swarmloop"))
    try:
        root.mkdir(parents=True, exist_ok=True, mode=0o700)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        root = Path(tempfile.mkdtemp(prefix="swarmloop-"))
        os.environ["SWARMLOOP_CACHE"] = str(root)
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def _read(file: Path) -> bytes | None:
    """None if it is missing, unreadable or damaged."""
    try:
        whole = file.read_bytes()
    except OSError:
        return None
    checksum, content = whole[:_CHECKSUM_BYTES], whole[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def has_entry(name: str) -> bool:
    return (cache_root() / name).exists()


def lock(name: str, wait: bool) -> FileLock:
    """One process at a time can enter it. Another waits, or else gets `filelock.Timeout`."""
    return FileLock(cache_root() / f"{name}.lock", timeout=-1 if wait else 0)


def cached(name: str, make: Callable[[], bytes], wait: bool = True) -> bytes:
    """The entry with this name, which is made if need be. Processes that ask together make it once."""
    file = cache_root() / name
    if (content := _read(file)) is None:
        with lock(name, wait):
            if (content := _read(file)) is None:
                content = make()
                with suppress(OSError):  # with a full disk, the next run compiles again
                    file.write_bytes(hashlib.sha256(content).digest() + content)
    return content
