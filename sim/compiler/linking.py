"""Binds a rule to its state, as `functools.partial` does, and gives back machine code.

numba passes a named tuple field by field, which for a whole world is hundreds of words a call, and slow to compile.
Here the tuple is laid out once in memory and passed as one pointer. A hook in it is compiled apart and called by its
address, so a user's rule takes a built-in one's place without recompiling the caller. A hook that is not a rule is
called back in the interpreter.
"""

import ctypes
import inspect
import pickle
import threading
import traceback
from collections.abc import Callable
from functools import cache, partial
from types import FrameType
from typing import Any

import numpy as np

from hal.exact.formula import Formula
from hal.exact.rules import RULES, Array, Hook
from sim.compiler import selftest
from sim.compiler.machine_code import Shape, Version
from sim.compiler.together import compile_together

_PYTHON_ERROR, _FIRST_RAISED = -1, 1  # statuses in numba's calling convention
_callback = threading.local()


class _Raised(ctypes.Structure):
    """What compiled code leaves of an exception: its class, arguments and place, as numba pickled them."""

    _fields_ = ("pickled", ctypes.c_void_p), ("size", ctypes.c_int32)


@cache
def _prototype(arity: int) -> Any:
    """A hook takes the places for its result and its exception, its state and its numbers, and returns a status."""
    return ctypes.CFUNCTYPE(
        ctypes.c_int32, ctypes.POINTER(ctypes.c_int64), *[ctypes.c_void_p] * 2, *[ctypes.c_int64] * arity
    )


class _Packed:
    """A hook laid out for compiled code, with all that its state reaches. What turns up again is only read once."""

    def __init__(self, hook: "partial[Any]") -> None:
        self._kept: list[Any] = [hook]  # whatever the words point to
        self._hooks: list[tuple[Version, Array]] = []
        self._seen: dict[int, tuple[Shape, list[int]]] = {}
        version, self.address = self._bind(hook)
        compile_together([version, *(inner for inner, _ in self._hooks)])
        for inner, addresses in self._hooks:
            addresses[0] = inner.load()
        self.entry = _prototype(version.arity)(version.load())
        del self._seen

    def _store(self, words: list[int]) -> int:
        """Returns their address."""
        self._kept.append(memory := np.array(words, np.int64))
        return memory.ctypes.data

    def _bind(self, hook: "partial[Any]") -> tuple[Version, int]:
        """What to compile, and the address of its state."""
        kind, words = self._lay_out(*hook.args)
        return Version(hook.func, kind), self._store(words)

    def _lay_out(self, value: Any) -> tuple[Shape, list[int]]:
        """Its shape, and the words that stand for it in a record."""
        if id(value) not in self._seen:
            self._seen[id(value)] = self._lay_out_new(value)
        return self._seen[id(value)]

    def _lay_out_new(self, value: Any) -> tuple[Shape, list[int]]:
        if isinstance(value, tuple):
            words, fields = list[int](), []
            for name, item in zip(value._fields, value, strict=True):  # type: ignore[attr-defined]
                kind, more = self._lay_out(item)
                fields.append((name, kind, len(words)))
                words += more
            return ("record", type(value).__name__, tuple(fields)), words
        if isinstance(value, list):  # laid out apart, or its length would change the type and so recompile the rule
            items = [self._lay_out(item) for item in value]
            (record,) = {kind for kind, _ in items}
            return ("list", record), [len(items), self._store([self._store(words) for _, words in items])]
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise TypeError("an array in a rule's state must be contiguous")
            return ("table", value.dtype.str, value.ndim), [value.ctypes.data, *value.shape]
        if isinstance(value, Formula):
            return ("formula", value.steps), [array.ctypes.data for array in (value.constants, *value.rows)]
        if callable(value):
            arity, address = self._link(value)
            return ("hook", arity), [address]
        scalar = np.asarray(value)
        return ("number", scalar.dtype.str), [int.from_bytes(scalar.tobytes(), "little", signed=True)]

    def _link(self, hook: Hook) -> tuple[int, int]:
        """How many numbers it takes, and where the addresses of its function and its state are."""
        if isinstance(hook, partial) and hook.func in RULES:
            version, state = self._bind(hook)
            self._hooks.append((version, addresses := np.array([0, state], np.int64)))
            return version.arity, addresses.ctypes.data
        arity = len(inspect.signature(hook).parameters)
        self._kept.append(callback := _prototype(arity)(partial(_call_back, hook)))
        return arity, self._store([ctypes.cast(callback, ctypes.c_void_p).value or 0, 0])


def _call_back(hook: Hook, result: Any, _error: int, _state: int, *numbers: int) -> int:
    try:
        result[0] = hook(*numbers) or 0
    except BaseException as error:  # it cannot unwind through machine code, so `native` raises it again
        _callback.error = error
        return _PYTHON_ERROR
    return 0


def in_python_hook(frame: FrameType) -> bool:
    """Whether compiled code has called back to Python on the way to this frame."""
    return any(caller.f_code is _call_back.__code__ for caller, _ in traceback.walk_stack(frame))


def native(function: Callable[..., Any], state: Any) -> Hook:
    """`partial(function, state)`, compiled. The function's other arguments are whole numbers."""
    selftest.run_once(_native)
    return _native(function, state)


def _native(function: Callable[..., Any], state: Any) -> Hook:
    packed = _Packed(partial(function, state))

    def call(*numbers: int) -> int:
        result, raised = ctypes.c_int64(), ctypes.POINTER(_Raised)()
        status = packed.entry(result, ctypes.byref(raised), packed.address, *numbers)
        if status == _PYTHON_ERROR:
            raise vars(_callback).pop("error")
        if status >= _FIRST_RAISED:
            kind, arguments, _ = pickle.loads(ctypes.string_at(raised.contents.pickled, raised.contents.size))
            raise kind(*arguments or ())
        return result.value

    return call
