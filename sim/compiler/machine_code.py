"""A hook's machine code: an object file in the cache, which is loaded without numba."""

import ctypes
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import llvmlite.binding as llvm

from sim.compiler.cache import cached, has_entry
from sim.compiler.fingerprint import RELATIVE, Fingerprints
from sim.compiler.team import YIELD

Shape: TypeAlias = tuple[Any, ...]
"""The type of a rule's state, in plain values. `records.type_of` has the kinds."""

loaded: dict[str, int] = {}
"""The address of each version that this process has, by its name."""
_name = cache(Fingerprints().entry_name)  # hooks are our own rules, whose constants never change
_loading = threading.RLock()


@cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    llvm.add_symbol(YIELD, ctypes.cast(give_way, ctypes.c_void_p).value)
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine, use_lmm=RELATIVE or None)


class Version:
    """A rule for a state of this shape, perhaps not compiled yet. Its other arguments are whole numbers."""

    def __init__(self, function: Callable[..., Any], shape: Shape) -> None:
        self.function, self.shape, self.arity = function, shape, function.__code__.co_argcount - 1
        self.name = _name(function, shape)

    @property
    def missing(self) -> bool:
        return self.name not in loaded and not has_entry(self.name)

    def load(self, wait: bool = True) -> int:
        """Its address. Unless it may `wait`, it raises `filelock.Timeout` while another process is compiling it."""
        with _loading:
            if self.name not in loaded:
                _engine().add_object_file(llvm.ObjectFileRef.from_data(cached(self.name, self._build, wait)))
                _engine().finalize_object()
                loaded[self.name] = _engine().get_function_address(self.name)
        return loaded[self.name]

    def _build(self) -> bytes:
        from sim.compiler.hooks import object_file

        return object_file(self.name, self.function, self.shape, self.arity)
