"""Binds a rule to its state, as `functools.partial` does, and gives back machine code.

numba passes a named tuple field by field, which for a whole world is hundreds of words a call, and slow to compile.
Here the tuple is laid out once in memory and passed as one pointer. A hook in it is compiled apart and called by its
address, so a user's rule takes a built-in one's place without recompiling the caller. A hook that is not a rule is
called back in the interpreter.
"""

import ctypes
import hashlib
import inspect
import operator
import threading
import traceback
from collections.abc import Callable
from functools import cache, partial
from types import FrameType
from typing import Any, TypeGuard

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing import signature
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox
from numba.np import arrayobj

from hal.exact.formula import Formula
from hal.exact.rules import RULES, Array, Hook
from sim.compiler import selftest
from sim.compiler.fingerprint import Fingerprints
from sim.compiler.formulas import FormulaType
from sim.compiler.kernels import Version
from sim.compiler.lanes import primitive
from sim.compiler.together import compile_together

_WORD = ir.IntType(64)
_PYTHON_ERROR = -1  # in numba's calling convention
_callback = threading.local()


class _Record(types.Type):
    """A pointer to a named tuple's fields. `fields` has each one's name, type and offset in words."""

    def __init__(self, title: str, fields: tuple[tuple[str, Any, int], ...]) -> None:
        self.fields = {name: (kind, offset) for name, kind, offset in fields}
        super().__init__(title + hashlib.sha256(repr(fields).encode()).hexdigest()[:12])


class _Records(types.Type):
    """A pointer to the length of a list of named tuples of one type, and to their addresses."""

    def __init__(self, record: _Record) -> None:
        self.record = record
        super().__init__(f"ListOf{record}")


class _Table(types.Array):
    """An array whose indices are taken to be positive, which saves two instructions on each."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        super().__init__(dtype, ndim, "C", name=f"Table({dtype}, {ndim}d)")


class _Hook(types.Callable):
    """A pointer to the addresses of a function and of its state, which are filled in once it is compiled."""

    def __init__(self, arity: int) -> None:
        self.arity = arity
        super().__init__(f"Hook{arity}")

    def get_call_type(self, _context: Any, given: Any, _keywords: Any) -> Any:
        fits = len(given) == self.arity and all(isinstance(kind, types.Integer) for kind in given)
        return signature(types.int64, *[types.int64] * self.arity, recvr=self) if fits else None

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [signature(types.int64, *[types.int64] * self.arity)], False

    def get_impl_key(self, _signature: Any) -> type:
        return _Hook


register_model(_Record)(models.OpaqueModel)
register_model(_Records)(models.OpaqueModel)
register_model(_Hook)(models.OpaqueModel)
register_model(_Table)(models.ArrayModel)

_record = cache(_Record)  # a large world has thousands of each
_scalar = cache(numba.from_dtype)
_table = cache(lambda dtype, ndim: _Table(numba.from_dtype(dtype), ndim))


class _Packed:
    """A hook laid out for compiled code, with all that its state reaches. What turns up again is only read once."""

    def __init__(self, hook: "partial[Any]") -> None:
        self._kept: list[Any] = [hook]  # whatever the words point to
        self._hooks: list[tuple[Version, Array]] = []
        self._seen: dict[int, tuple[Any, list[int]]] = {}
        self._fingerprints = Fingerprints()
        version, self.address = self._bind(hook)
        self._numba_type_ = version.kinds[0]
        compile_together([version, *(inner for inner, _ in self._hooks)])
        for inner, addresses in self._hooks:
            result = _load(inner)
            addresses[0] = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        self.entry = _load(version).entry_point
        del self._seen, self._fingerprints

    def _store(self, words: list[int]) -> int:
        """Returns their address."""
        self._kept.append(memory := np.array(words, np.int64))
        return memory.ctypes.data

    def _bind(self, hook: "partial[Any]") -> tuple[Version, int]:
        """What to compile, and the address of its state."""
        kind, words = self._lay_out(*hook.args)
        return Version(hook.func, (kind, *[types.int64] * _arity(hook)), self._fingerprints), self._store(words)

    def _lay_out(self, value: Any) -> tuple[Any, list[int]]:
        """Its type, and the words that stand for it in a record."""
        if id(value) not in self._seen:
            self._seen[id(value)] = self._lay_out_new(value)
        return self._seen[id(value)]

    def _lay_out_new(self, value: Any) -> tuple[Any, list[int]]:
        if isinstance(value, tuple):
            words, fields = list[int](), []
            for name, item in zip(value._fields, value, strict=True):  # type: ignore[attr-defined]
                kind, more = self._lay_out(item)
                fields.append((name, kind, len(words)))
                words += more
            return _record(type(value).__name__, tuple(fields)), words
        if isinstance(value, list):  # laid out apart, or its length would change the type and so recompile the rule
            items = [self._lay_out(item) for item in value]
            (record,) = {kind for kind, _ in items}
            return _Records(record), [len(items), self._store([self._store(words) for _, words in items])]
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise TypeError("an array in a rule's state must be contiguous")
            return _table(value.dtype, value.ndim), [value.ctypes.data, *value.shape]
        if isinstance(value, Formula):
            return FormulaType(value.steps), [array.ctypes.data for array in (value.constants, *value.rows)]
        if callable(value):
            return _Hook(_arity(value)), [self._link(value)]
        scalar = np.asarray(value)
        return _scalar(scalar.dtype), [int.from_bytes(scalar.tobytes(), "little", signed=True)]

    def _link(self, hook: Hook) -> int:
        if _is_rule(hook):
            version, state = self._bind(hook)
            self._hooks.append((version, addresses := np.array([0, state], np.int64)))
            return addresses.ctypes.data
        numbers = [ctypes.c_int64] * _arity(hook)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(ctypes.c_int64), *[ctypes.c_void_p] * 2, *numbers)
        self._kept.append(callback := prototype(partial(_call_back, hook)))
        return self._store([ctypes.cast(callback, ctypes.c_void_p).value or 0, 0])


def _is_rule(hook: Hook) -> "TypeGuard[partial[Any]]":
    return isinstance(hook, partial) and hook.func in RULES


def _arity(hook: Hook) -> int:
    if _is_rule(hook):
        return hook.func.__code__.co_argcount - 1
    return len(inspect.signature(hook).parameters)


def _load(version: Version) -> Any:
    result = version.load()
    if types.unliteral(result.signature.return_type) not in (types.none, types.int64):
        raise TypeError(f"{version.function.__name__} must return a whole number or nothing")
    return result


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

    def call(*numbers: int) -> Any:
        try:
            return packed.entry(packed, *numbers)
        except SystemError as error:
            raise vars(_callback).pop("error", error) from None

    return call


@unbox(_Record)
def _unbox(_kind: Any, packed: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(packed, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Record

    def generic_resolve(self, record: _Record, name: str) -> Any:
        return record.fields[name][0] if name in record.fields else None


def _word(builder: Any, pointer: Any, offset: int, machine_type: Any) -> Any:
    """A word of a record. It never changes, so LLVM may keep it in a register across stores."""
    place = builder.gep(builder.bitcast(pointer, _WORD.as_pointer()), [_WORD(offset)], inbounds=True)
    value = builder.load(builder.bitcast(place, machine_type.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(_Record)
def _field(context: Any, builder: Any, record: _Record, pointer: Any, name: str) -> Any:
    kind, offset = record.fields[name]
    if isinstance(kind, (_Record, _Records, FormulaType)):
        return builder.gep(pointer, [_WORD(8 * offset)], inbounds=True)
    if not isinstance(kind, _Table):
        model = context.data_model_manager[kind]
        return model.from_data(builder, _word(builder, pointer, offset, model.get_data_type()))
    item = context.get_data_type(kind.dtype)
    shape = [_word(builder, pointer, offset + 1 + axis, _WORD) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = _word(builder, pointer, offset, item.as_pointer())
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@primitive(len, lambda records: signature(types.int64, records) if isinstance(records, _Records) else None)
def _count(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return _word(builder, values[0], 0, _WORD)


def _type_item(records: Any, _index: Any) -> Any:
    return signature(records.record, records, types.int64) if isinstance(records, _Records) else None


@primitive(operator.getitem, _type_item)
def _item(context: Any, builder: Any, call: Any, values: Any) -> Any:
    address = builder.gep(_word(builder, values[0], 1, _WORD.as_pointer()), [values[1]])
    return _word(builder, address, 0, cgutils.voidptr_t)


@lower_builtin(_Hook, _Hook, types.VarArg(types.Any))
def _call_hook(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kinds = (types.voidptr, *call.args[1:])
    function = _word(builder, values[0], 0, context.call_conv.get_function_type(types.int64, kinds).as_pointer())
    state = _word(builder, values[0], 1, cgutils.voidptr_t)
    status, result = context.call_conv.call_function(builder, function, types.int64, kinds, [state, *values[1:]])
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result


def _index_unsigned(numbas_own: Any, context: Any, builder: Any, call: Any, values: Any) -> Any:
    """numba's own indexing, told that 64-bit indices have no sign."""

    def unsigned(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return types.BaseTuple.from_types([unsigned(part) for part in kind])
        return types.uint64 if types.unliteral(kind) == types.int64 else kind

    table, index, *rest = call.args
    if isinstance(index, types.BaseTuple):
        parts = cgutils.unpack_tuple(builder, values[1])
        values = [values[0], context.make_tuple(builder, unsigned(index), parts), *values[2:]]
    return numbas_own(context, builder, signature(call.return_type, table, unsigned(index), *rest), values)


for _index, _get in ((types.Integer, arrayobj.getitem_arraynd_intp), (types.BaseTuple, arrayobj.getitem_array_tuple)):
    lower_builtin(operator.getitem, _Table, _index)(partial(_index_unsigned, _get))
    lower_builtin(operator.setitem, _Table, _index, types.Any)(partial(_index_unsigned, arrayobj.setitem_array))
