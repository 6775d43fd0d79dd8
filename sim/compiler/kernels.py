"""Compiles rules with numba, and keeps plain functions over arrays as kernels that Python calls.

This file and those that emit code use numba's private interfaces. So its version is capped, and `selftest` checks them.
"""

import gc
import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from types import FunctionType, SimpleNamespace
from typing import Any

import llvmlite.binding
import numba
from llvmlite import ir
from numba.core import codegen, compiler, registry, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

from hal.exact.rules import RULES
from sim.compiler import instructions as instructions
from sim.compiler.cache import cached
from sim.compiler.fingerprint import Fingerprints, reached_by

# Without numba's runtime there is no reference counting, and no allocation. Division follows IEEE 754.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_registered: dict[Callable[..., Any], str] = {}
"""The rules that numba has been told of, each with its fingerprint at the time."""


class _InlinedLibrary(codegen.JITCodeLibrary):
    """A called rule is always inlined, so it is only tidied here, and is optimised in the kernel that calls it."""

    def add_ir_module(self, module: Any) -> None:
        """Most loops are a few rounds long. Unrolled, each would have two ends for the processor to guess wrong."""
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.runtime.disable")])
        loop = module.add_metadata([hint])
        loop.operands = loop, hint
        for block in (block for function in module.functions for block in function.blocks):
            if block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes = llvmlite.binding.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder(opt=0))

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)


class _InlinedPipeline(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _InlinedLibrary(target.codegen(), "rule"), *rest)


INLINED = {**_OPTIONS, "pipeline_class": _InlinedPipeline}


def _register(function: Callable[..., Any], fingerprint: str) -> None:
    """Let compiled code call a rule. If it has changed since, numba must forget what it compiled of it."""
    if function not in _registered:
        overload(function, jit_options={**INLINED, "forceinline": True}, strict=False)(lambda *_, **__: function)
    elif _registered[function] != fingerprint:
        typing = registry.cpu_target.typing_context
        typing.refresh()
        for template in typing.resolve_value_type(function).templates:
            template._impl_cache.clear()
    _registered[function] = fingerprint


@cache
def _announce() -> None:
    logging.getLogger("swarmloop").info("Compiling for this machine. It is done once, in under a minute.")


@contextmanager
def _enabled() -> Iterator[None]:
    """Ignores NUMBA_DISABLE_JIT, as some rules exist only compiled, and saves the garbage collector's time."""
    disabled, collecting = vars(numba.config)["DISABLE_JIT"], gc.isenabled()
    vars(numba.config)["DISABLE_JIT"] = False
    gc.disable()
    try:
        yield
    finally:
        vars(numba.config)["DISABLE_JIT"] = disabled
        if collecting:
            gc.enable()


@contextmanager
def compiling(function: Callable[..., Any]) -> Iterator[None]:
    """While it lasts, numba can compile this function and the rules that it calls."""
    _announce()
    with global_compiler_lock, _enabled():
        for called, fingerprint in reached_by(function).items():
            if called in RULES:
                _register(called, fingerprint)
        yield


def _dispatcher(function: Callable[..., Any]) -> Any:
    with _enabled():
        return numba.njit(nogil=True, **_OPTIONS)(function)


class Kernel:
    """A function compiled on first use and cached on disk. It runs without the GIL and cannot allocate."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.versions: dict[str, Any] = {}
        """numba's result for each version that has been loaded, by its name in the cache."""

    @cached_property
    def _by_types(self) -> Any:
        """numba's dispatcher, which finds the version for some arguments in C, and asks here for one that it lacks."""

        def add(*example: Any) -> Any:
            dispatcher.add_overload(result := self.compile(*example))
            return result.entry_point

        dispatcher = _dispatcher(self.function)
        dispatcher._compile_for_args = add
        return dispatcher

    def __call__(self, *arguments: Any) -> Any:
        return self._by_types(*arguments)

    def compile(self, *example: Any) -> Any:
        """numba's result for arguments of the same types as these."""
        kinds = tuple(map(numba.typeof, example))
        name = Fingerprints().entry_name(self.function, [_describe(kind) for kind in kinds])
        with global_compiler_lock:
            if name not in self.versions:
                stored = cached(name, lambda: self._build(name, kinds))
                if name not in self.versions:
                    target = registry.cpu_target.target_context
                    self.versions[name] = compiler.CompileResult._rebuild(target, *pickle.loads(stored))
        return self.versions[name]

    def _build(self, name: str, kinds: tuple[Any, ...]) -> bytes:
        # A process finds machine code by its symbol, so each version is compiled under a name of its own.
        source = self.function
        function = FunctionType(source.__code__, source.__globals__, name, source.__defaults__, source.__closure__)
        function.__qualname__ = name
        with compiling(source):
            (dispatcher := _dispatcher(function)).compile(kinds)
        result = dispatcher.overloads[kinds]
        if result.library.has_dynamic_globals:
            raise TypeError(f"{source.__name__} reads a large or scattered global array: put that in its state")
        self.versions[name] = result
        return bytes(serialize.dumps(result._reduce()))


def _describe(kind: Any) -> str:
    """numba's name for a named tuple's type leaves out its module and the names of its fields."""
    if isinstance(kind, numba.types.BaseTuple):
        return f"{getattr(kind, 'instance_class', '')}{getattr(kind, 'fields', '')}{[_describe(part) for part in kind]}"
    return str(kind)


@cache
def compiled(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)
