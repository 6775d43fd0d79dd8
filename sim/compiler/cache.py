"""Where compiled code is kept between runs.

numba's own cache misses edits to a callee in another file. This one is keyed on every source file that goes in.
"""

import atexit
import hashlib
import inspect
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from ((?:hal|onboard|swarm_comm|sim|tools)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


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


def _sources(file: Path, found: dict[Path, bytes]) -> dict[Path, bytes]:
    """`file`, and every file of ours that it imports, directly or not."""
    if file not in found and file.is_file():
        found[file] = file.read_bytes()
        for module, names in _IMPORT.findall(found[file]):
            path = _SOURCE_ROOT.joinpath(*module.decode().split("."))
            _sources(path.with_suffix(".py"), found)
            if path.is_dir():
                for name in ("__init__", *re.findall(r"\w+", names.decode())):
                    _sources(path / f"{name}.py", found)
    return found


@cache
def folder_for(function: Callable[..., Any]) -> Path:
    sources = _sources(Path(inspect.getfile(function)), _sources(Path(__file__).with_name("__init__.py"), {}))
    digest = hashlib.sha256(
        b"\0".join([f"{sys.version}{numba.__version__}{numba.config.BOUNDSCHECK}".encode(), *sources.values()])
    )
    folder = cache_root() / f"{function.__name__}-{digest.hexdigest()[:20]}"
    folder.mkdir(exist_ok=True)
    return folder


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._folder = folder_for(function)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return ""

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "_Locator":
        return cls(function)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class SourceKeyedCache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first loads its whole compiler, for the sake of a runtime that our kernels do without."""
        return self._load_overload(signature, context)
