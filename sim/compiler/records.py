"""numba's side of the states that `linking` lays out: their types, and the machine code that reads them."""

import hashlib
import operator
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing import signature
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import models, register_model
from numba.np import arrayobj

from sim.compiler.formulas import FormulaType
from sim.compiler.lanes import primitive

_WORD = ir.IntType(64)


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


@cache
def type_of(shape: tuple[Any, ...]) -> Any:
    """From the plain values by which `linking` describes it."""
    match shape:
        case "record", title, fields:
            return _Record(title, tuple((name, type_of(kind), offset) for name, kind, offset in fields))
        case "list", record:
            return _Records(type_of(record))
        case "table", dtype, dimensions:
            return _Table(numba.from_dtype(np.dtype(dtype)), dimensions)
        case "formula", steps:
            return FormulaType(steps)
        case "hook", arity:
            return _Hook(arity)
        case "number", dtype:
            return numba.from_dtype(np.dtype(dtype))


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
