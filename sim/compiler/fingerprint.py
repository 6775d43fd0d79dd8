"""A hash of all that a rule's machine code is made from: its bytecode, and the constants, arrays and rules it names.

It is taken from the objects that are loaded, never from their files, so it does not change with comments, line numbers
or the folder of the source, and it does change with a constant that was computed or read at import.
"""

import hashlib
import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from hal.exact.rules import LANES, RULES

RELATIVE = sys.platform == "linux" and platform.machine() == "x86_64"
"""Whether hooks reach their constants by relative addresses, and so must be loaded in one piece."""
_SETTINGS = "BOUNDSCHECK", "OPT", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX"
_EMITTERS = "formulas", "hooks", "instructions", "kernels", "lanes", "records"


@cache
def toolchain() -> str:
    """A hash of the compiler, its settings and the processor. It does not import numba, which takes a while."""
    processor = [llvm.get_process_triple(), llvm.get_host_cpu_name()]
    with suppress(RuntimeError):  # where LLVM cannot tell, the name says it all
        processor.append(llvm.get_host_cpu_features().flatten())
    sources = [Path(__file__).with_name(f"{name}.py").read_bytes() for name in _EMITTERS]
    versions = sys.version, version("numba"), llvmlite.__version__
    settings = LANES, [os.environ.get(f"NUMBA_{name}") for name in _SETTINGS]
    return hashlib.sha256(b"".join([*sources, repr((versions, settings, processor)).encode()])).hexdigest()[:24]


@cache
def _read_code(code: CodeType) -> tuple[str, tuple[str, ...]]:
    """Its hash, and each name that it may look up, also in the functions that it defines."""
    names, constants = list(code.co_names), []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constant, inner = _read_code(constant)
            names += inner
        constants.append(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    text = repr((code.co_code, code.co_exceptiontable, code.co_names, constants, arguments))
    return hashlib.sha256(text.encode()).hexdigest(), tuple(dict.fromkeys(names))


class Fingerprints(dict[Callable[..., Any], str]):
    """The hash of each function that is looked up, and of each rule that was reached on the way."""

    def __missing__(self, function: Any) -> str:
        self[function] = function.__name__  # for a rule that calls itself
        code, names = _read_code(function.__code__)
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        given = self._describe((*captured, function.__defaults__, *(function.__kwdefaults__ or {}).items()), names)
        text = f"{function.__module__} {code} {given} {self._named(function.__globals__, names)}"
        self[function] = hashlib.sha256(text.encode()).hexdigest()
        return self[function]

    def entry_name(self, function: Callable[..., Any], arguments: object) -> str:
        """In the cache, for a function and a description of its arguments' types."""
        parts = toolchain(), self[function], arguments
        return f"{function.__name__.strip('<>')}_{hashlib.sha256(repr(parts).encode()).hexdigest()[:24]}"

    def _named(self, scope: dict[str, Any], names: tuple[str, ...]) -> str:
        found = []
        for name in names:
            if name in scope:  # a name is not followed twice, as modules may hold each other
                rest = tuple(other for other in names if other != name) if type(scope[name]) is ModuleType else ()
                found.append(f"{name}={self._describe(scope[name], rest)}")
        return " ".join(found)

    def _describe(self, value: Any, names: tuple[str, ...]) -> str:
        """`names` are the attributes that may be read from it."""
        if isinstance(value, FunctionType):
            return self[value] if value in RULES else value.__qualname__
        if isinstance(value, np.number):
            return value.dtype.char + value.tobytes().hex()
        if isinstance(value, np.ndarray | np.generic):
            return f"{value.dtype.descr}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if isinstance(value, int | float | complex | str | bytes | slice | Enum | np.dtype | None):
            return repr(value)
        if isinstance(value, tuple):
            return f"{getattr(value, '_fields', '')}({','.join(self._describe(item, names) for item in value)})"
        if isinstance(value, ModuleType):
            return f"{value.__name__}({self._named(vars(value), names)})"
        if isinstance(value, type):
            members = list(value) if issubclass(value, Enum) else getattr(value, "_field_defaults", "")
            return f"{value.__module__}.{value.__qualname__}{getattr(value, '_fields', '')}{members}"
        return getattr(value, "__name__", type(value).__name__)  # numba has its own code for it, or refuses it


def reached_by(function: Callable[..., Any]) -> Fingerprints:
    """That of a function, and of each rule that it may call."""
    (reached := Fingerprints())[function]
    return reached
