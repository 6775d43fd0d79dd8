"""Compiled entry points, each kept under a hash of all that went into it.

This file, `lanes` and `linking` use numba's private interfaces. So its version is capped, and `selftest` checks them.
"""

import gc
import hashlib
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import llvmlite.binding
import numba
from numba.core import codegen, compiler, registry, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

from hal.exact.rules import LANES, RULES
from sim.compiler.cache import cached, has_entry
from sim.compiler.fingerprint import Fingerprints, file_hash

# Without numba's runtime there is no reference counting, and no allocation. Division follows IEEE 754.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CORE = [file_hash(str(Path(__file__).with_name(f"{name}.py"))) for name in ("kernels", "lanes", "linking")]
_registered: dict[Callable[..., Any], str] = {}
"""The rules that numba has been told of, each with its fingerprint at the time."""


@cache
def _processor() -> Any:
    return registry.cpu_target.target_context.codegen().magic_tuple()


def toolchain() -> str:
    """A hash of the compiler, its settings and the processor."""
    versions = sys.version, numba.__version__, llvmlite.__version__
    settings = LANES, numba.config.BOUNDSCHECK, numba.config.OPT
    return hashlib.sha256(repr((_CORE, versions, settings, _processor())).encode()).hexdigest()[:24]


class _InlinedLibrary(codegen.JITCodeLibrary):
    """A called rule is always inlined, so it is only tidied here, and is optimised in the kernel that calls it."""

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


def _register(function: Callable[..., Any], fingerprint: str) -> None:
    """Let compiled code call a rule. If it has changed since, numba must forget what it compiled of it."""
    if function not in _registered:
        options = {**_OPTIONS, "forceinline": True, "pipeline_class": _InlinedPipeline}
        overload(function, jit_options=options, strict=False)(lambda *_, **__: function)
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
def _compiling() -> Iterator[None]:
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


def _dispatcher(function: Callable[..., Any]) -> Any:
    with _compiling():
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
        return Version(self.function, tuple(map(numba.typeof, example)), Fingerprints()).load()


class Version:
    """A kernel for arguments of these types, which need not have been compiled yet."""

    def __init__(self, function: Callable[..., Any], kinds: tuple[Any, ...], known: Fingerprints) -> None:
        """Versions that are made at the same moment can share the fingerprints that are `known`."""
        self.function, self.kinds = function, kinds
        parts = toolchain(), known[function], [_describe(kind) for kind in kinds]
        self.name = f"{function.__name__.strip('<>')}_{hashlib.sha256(repr(parts).encode()).hexdigest()[:24]}"
        self._loaded = compiled(function).versions

    @cached_property
    def reached(self) -> Fingerprints:
        """Its function, and each rule that it may call."""
        (reached := Fingerprints())[self.function]
        return reached

    @property
    def missing(self) -> bool:
        return self.name not in self._loaded and not has_entry(self.name)

    def load(self, wait: bool = True) -> Any:
        """numba's result. Unless it may `wait`, it raises `filelock.Timeout` while another process is compiling it."""
        with global_compiler_lock:
            if self.name not in self._loaded:
                stored = cached(self.name, self._build, wait)
                if self.name not in self._loaded:
                    target = registry.cpu_target.target_context
                    self._loaded[self.name] = compiler.CompileResult._rebuild(target, *pickle.loads(stored))
        return self._loaded[self.name]

    def _build(self) -> bytes:
        _announce()
        # A process finds machine code by its symbol, so each version is compiled under a name of its own.
        source, name = self.function, self.name
        function = FunctionType(source.__code__, source.__globals__, name, source.__defaults__, source.__closure__)
        function.__qualname__ = name
        with _compiling():
            for called in RULES & self.reached.keys():
                _register(called, self.reached[called])
            (dispatcher := _dispatcher(function)).compile(self.kinds)
        result = dispatcher.overloads[self.kinds]
        if result.library.has_dynamic_globals:
            raise TypeError(f"{source.__name__} reads a large or scattered global array: put that in its state")
        self._loaded[name] = result
        return bytes(serialize.dumps(result._reduce()))


def _describe(kind: Any) -> str:
    """numba's name for a named tuple's type leaves out its module and the names of its fields."""
    if isinstance(kind, numba.types.BaseTuple):
        return f"{getattr(kind, 'instance_class', '')}{getattr(kind, 'fields', '')}{[_describe(part) for part in kind]}"
    return str(kind)


@cache
def compiled(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)
