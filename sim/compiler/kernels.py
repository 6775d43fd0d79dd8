"""Compiled entry points, and the hooks through which one calls another that was compiled apart."""

import ctypes
import logging
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
from filelock import FileLock
from numba.core import cgutils, event, types
from numba.core.imputils import lower_builtin
from numba.core.typing import signature
from numba.extending import NativeValue, models, overload, register_model, unbox

from hal.rules import RULES
from sim.compiler.cache import SourceKeyedCache, folder_for

# Without numba's runtime there is no reference counting, and no allocation. Division follows IEEE 754.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_registered: set[Callable[..., Any]] = set()


def _register(function: Callable[..., Any]) -> None:
    overload(function, jit_options={**_OPTIONS, "forceinline": True}, strict=False)(lambda *_, **__: function)
    _registered.add(function)


class _Announcement(event.Listener):
    """Says once why the user is waiting."""

    _said = False

    def on_start(self, _event: object) -> None:
        if not _Announcement._said:
            _Announcement._said = True
            logging.getLogger("swarmloop").info("Compiling for this machine. It is done once, in under a minute.")

    def on_end(self, _event: object) -> None:
        pass


class Kernel:
    """A function compiled on first use and cached on disk. It runs without the GIL and cannot allocate."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._lock = threading.Lock()

    @cached_property
    def _dispatcher(self) -> Any:
        dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(self.function)
        dispatcher._cache = SourceKeyedCache(self.function)
        dispatcher._compile_for_args = self.entry
        return dispatcher

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)

    def compile(self, *example: Any) -> Any:
        """numba's result for arguments of the same types as these. Processes that ask together compile once."""
        kinds = tuple(numba.typeof(argument) for argument in example)
        with self._lock:
            if kinds not in self._dispatcher.overloads:
                for function in set(RULES) - _registered:
                    _register(function)
                with (
                    FileLock(folder_for(self.function) / "lock"),
                    event.install_listener("numba:compile", _Announcement()),
                ):
                    self._dispatcher.compile(kinds)
        return self._dispatcher.overloads[kinds]

    def entry(self, *example: Any) -> Callable[..., Any]:
        """The compiled function without the type check, for a hot loop that always passes such arguments."""
        entry: Callable[..., Any] = self.compile(*example).entry_point
        return entry


def compiled(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)


class Hook:
    """A kernel passed to another as an argument and called there like any rule. It returns nothing.

    The caller is compiled for the hook's argument types alone, so swapping in a user's rule does not recompile it.
    """

    def __init__(self, kernel: Kernel, *example: Any) -> None:
        result = kernel.compile(*example)
        if result.signature.return_type != types.none:
            raise TypeError(f"{kernel.function.__name__} must write its results into its arguments and return nothing")
        self._kernel = kernel  # keeps the machine code alive
        self.address = ctypes.c_size_t(result.library.get_pointer_to_function(result.fndesc.llvm_func_name)).value
        self._numba_type_ = _HookType(result.signature.args)


class _HookType(types.Callable):
    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments
        super().__init__(f"Hook{arguments}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return "Hook", ()

    def get_call_type(self, context: Any, given: Any, _keywords: Any) -> Any:
        if len(given) == len(self.arguments) and all(map(context.can_convert, given, self.arguments)):
            return signature(types.none, *self.arguments, recvr=self)
        return None

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [signature(types.none, *self.arguments)], False

    def get_impl_key(self, _signature: Any) -> type:
        return Hook


register_model(_HookType)(models.OpaqueModel)


@unbox(_HookType)
def _unbox_hook(_kind: Any, hook: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(hook, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


@lower_builtin(Hook, _HookType, types.VarArg(types.Any))
def _call_hook(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kinds = call.args[1:]
    function = builder.bitcast(values[0], context.call_conv.get_function_type(types.none, kinds).as_pointer())
    status, _ = context.call_conv.call_function(builder, function, types.none, kinds, values[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return context.get_dummy_value()
