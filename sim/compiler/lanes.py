"""SIMD vectors for numba: what `hal.exact.rules` means in compiled code.

Indexing a float32 array with a `Block` in the last place gives `Lanes`, and arithmetic on those is one IEEE 754
operation per lane. LLVM splits a vector that is wider than the processor's, so the bits are the same everywhere.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl, lower_builtin, lower_cast
from numba.core.typeconv import Conversion
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import models, register_model

from hal.exact import rules

_I1, _I32, _I64, _F32 = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.FloatType()
_NUMBER = (types.Float, types.Integer)


class _Wide(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class Block(_Wide):
    """An index that stands for `width` places in a row."""


class Mask(_Wide):
    """A comparison's result in each lane."""


class Lanes(_Wide):
    """A float32 in each lane. A number converts to it by filling every lane."""

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _NUMBER) else None

    def unify(self, _context: Any, other: Any) -> Any:
        return self if isinstance(other, _NUMBER) else None


class Wholes(_Wide):
    """An int64 in each lane. A whole number converts to it by filling every lane."""

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer) else None


class _Blocks(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Blocks", Block(rules.LANES))


class _Chosen(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Chosen", types.int64)


def _model(kind: type, machine_type: Callable[[Any], Any]) -> None:
    register_model(kind)(lambda manager, instance: models.PrimitiveModel(manager, instance, machine_type(instance)))


_model(Block, lambda _: _I64)
_model(Mask, lambda kind: ir.VectorType(_I1, kind.width))
_model(Lanes, lambda kind: ir.VectorType(_F32, kind.width))
_model(Wholes, lambda kind: ir.VectorType(_I64, kind.width))
_model(_Blocks, lambda _: ir.LiteralStructType([_I64.as_pointer(), _I64]))  # the next block, and the end
_model(_Chosen, lambda _: ir.LiteralStructType([_I64.as_pointer(), _I64]))  # the lanes still to visit, and the block


def primitive(function: Any, typer: Callable[..., Any]) -> Callable[[Any], Any]:
    """Make `function` emit what the decorated `emit(context, builder, signature, values)` does.

    `typer` takes the arguments' types and returns the signature, or None if they are not its business.
    """

    def decorate(emit: Any) -> Any:
        def key() -> None:
            """Keeps this lowering apart from numba's own for the same function."""

        @infer_global(function)
        class Template(AbstractTemplate):
            def generic(self, kinds: Any, _keywords: Any) -> Any:
                return typer(*map(types.unliteral, kinds))

            def get_impl_key(self, _signature: Any) -> Any:
                return key

        lower_builtin(key, types.VarArg(types.Any))(emit)
        return emit

    return decorate


def shuffle(builder: Any, a: Any, b: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(places)), places))


def repeated(builder: Any, value: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, _I32(0)), empty, [0] * width)


@lower_cast(types.Float, Lanes)
@lower_cast(types.Integer, Lanes)
def _fill(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return repeated(builder, context.cast(builder, value, source, types.float32), target.width)


@lower_cast(types.Integer, Wholes)
def _fill_wholes(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return repeated(builder, context.cast(builder, value, source, types.int64), target.width)


# Iteration


@primitive(rules.lanes, lambda first, last: signature(_Blocks(), types.int64, types.int64))
def _lanes(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, values[0]), values[1]])


@lower_builtin("iternext", _Blocks)
@iternext_impl(RefType.UNTRACKED)
def _next_block(context: Any, builder: Any, call: Any, values: Any, result: Any) -> None:
    place, end = builder.extract_value(values[0], 0), builder.extract_value(values[0], 1)
    block = builder.load(place)
    result.set_valid(builder.icmp_signed("<", block, end))
    result.yield_(block)
    builder.store(builder.add(block, _I64(rules.LANES)), place)


def mask_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _I64)


@primitive(rules.anywhere, lambda condition: signature(types.boolean, condition))
def _anywhere(context: Any, builder: Any, call: Any, values: Any) -> Any:
    is_mask = isinstance(call.args[0], Mask)
    return builder.icmp_signed("!=", mask_bits(builder, values[0]), _I64(0)) if is_mask else values[0]


@primitive(rules.which, lambda mask, at: signature(_Chosen(), Mask(at.width), at) if isinstance(at, Block) else None)
def _which(context: Any, builder: Any, call: Any, values: Any) -> Any:
    left = cgutils.alloca_once_value(builder, mask_bits(builder, values[0]))
    return cgutils.make_anonymous_struct(builder, [left, values[1]])


@lower_builtin("iternext", _Chosen)
@iternext_impl(RefType.UNTRACKED)
def _next_chosen(context: Any, builder: Any, call: Any, values: Any, result: Any) -> None:
    place, block = builder.extract_value(values[0], 0), builder.extract_value(values[0], 1)
    left = builder.load(place)
    result.set_valid(builder.icmp_signed("!=", left, _I64(0)))
    result.yield_(builder.add(block, builder.cttz(left, _I1(0))))
    builder.store(builder.and_(left, builder.sub(left, _I64(1))), place)


# Loads and stores


def _indices(index: Any) -> tuple[Any, ...]:
    return tuple(index) if isinstance(index, types.BaseTuple) else (index,)


def _block_width(array: Any, index: Any) -> int | None:
    parts = _indices(index)
    if isinstance(array, types.Array) and array.layout == "C" and len(parts) == array.ndim > 0:
        return parts[-1].width if isinstance(parts[-1], Block) else None
    return None


def _vector_at(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind, index = call.args[:2]
    *rows, block = cgutils.unpack_tuple(builder, values[1]) if isinstance(index, types.BaseTuple) else [values[1]]
    rows = [context.cast(builder, row, part, types.intp) for row, part in zip(rows, _indices(index), strict=False)]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(
        context, builder, kind, array, [*rows, block], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(first, ir.VectorType(first.type.pointee, _indices(index)[-1].width).as_pointer())


def _type_load(array: Any, index: Any) -> Any:
    width = _block_width(array, index)
    kind = width and {types.float32: Lanes, types.int64: Wholes, types.uint32: Wholes}.get(array.dtype)
    return signature(kind(width), array, index) if kind and width else None


def _type_store(array: Any, index: Any, value: Any) -> Any:
    width = _block_width(array, index)
    if not width or array.dtype not in (types.float32, types.uint32, types.int64):
        return None
    is_float = array.dtype == types.float32 or isinstance(value, Lanes)
    return signature(types.none, array, index, (Lanes if is_float else Wholes)(width))


@primitive(operator.getitem, _type_load)
def _load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    block = builder.load(_vector_at(context, builder, call, values), align=4)
    return (
        builder.zext(block, context.get_value_type(call.return_type)) if call.args[0].dtype == types.uint32 else block
    )


@primitive(operator.setitem, _type_store)
def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    pointer = _vector_at(context, builder, call, values)
    value, kind = values[2], pointer.type.pointee
    if call.args[0].dtype == types.uint32:
        value = builder.fptosi(value, kind) if isinstance(call.args[2], Lanes) else builder.trunc(value, kind)
    elif call.args[0].dtype == types.float32:
        # Or LLVM turns a choice into a masked store, and the next load of that place has to wait for memory.
        name, kind = f"llvm.arithmetic.fence.v{value.type.count}f32", ir.FunctionType(value.type, [value.type])
        value = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])
    builder.store(value, pointer, align=4)
    return context.get_dummy_value()


# Arithmetic


def _widest(*kinds: Any) -> Any:
    """The type of lanes among these, if the rest are the same or are numbers."""
    wide = {kind for kind in kinds if not isinstance(kind, _NUMBER)}
    return wide.pop() if len(wide) == 1 and all(isinstance(kind, Lanes) for kind in wide) else None


def _arithmetic(*kinds: Any) -> Any:
    return (wide := _widest(*kinds)) and signature(wide, *[wide] * len(kinds))


def _comparison(a: Any, b: Any) -> Any:
    return (wide := _widest(a, b)) and signature(Mask(wide.width), wide, wide)


def _logic(*kinds: Any) -> Any:
    return signature(kinds[0], *kinds) if isinstance(kinds[0], Mask) and len(set(kinds)) == 1 else None


def _float_or_lanes(kind: Any) -> Any:
    return signature(kind, kind) if isinstance(kind, (Lanes, types.Float)) else None


def _instruction(function: Any, typer: Callable[..., Any], name: str, *leading: str) -> None:
    primitive(function, typer)(lambda context, builder, call, values: getattr(builder, name)(*leading, *values))


def call_llvm(builder: Any, name: str, value: Any) -> Any:
    kind = value.type
    suffix = f"v{kind.count}f32" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    callee = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), f"llvm.{name}.{suffix}")
    return builder.call(callee, [value])


def _llvm_function(function: Any, typer: Callable[..., Any], name: str) -> None:
    primitive(function, typer)(lambda context, builder, call, values: call_llvm(builder, name, *values))


for _name, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _instruction(getattr(operator, _name), _arithmetic, _code)
    _instruction(getattr(operator, f"i{_name}"), _arithmetic, _code)
for _name, _code in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _instruction(getattr(operator, _name), _comparison, "fcmp_ordered", _code)
_instruction(operator.ne, _comparison, "fcmp_unordered", "!=")
_instruction(operator.neg, _arithmetic, "fneg")
_instruction(operator.and_, _logic, "and_")
_instruction(operator.or_, _logic, "or_")
_instruction(operator.invert, _logic, "not_")
_llvm_function(abs, _arithmetic, "fabs")
_llvm_function(rules.sqrt, _float_or_lanes, "sqrt")
_llvm_function(rules.floor, _float_or_lanes, "floor")


def _type_choice(condition: Any, a: Any, b: Any) -> Any:
    if isinstance(condition, Mask):
        kind: Any = Lanes(condition.width)
    elif types.float32 in (a, b):
        kind = _widest(a, b) or types.float32
    else:
        kind = _widest(a, b) or (a if a == b else types.int64 if isinstance(a, types.Integer) else None)
    return kind and signature(kind, condition if isinstance(condition, Mask) else types.boolean, kind, kind)


_instruction(rules.choose, _type_choice, "select")


# Whole numbers


def _whole_lanes(*kinds: Any) -> Any:
    wide = {kind for kind in kinds if not isinstance(kind, types.Integer)}
    kind = wide.pop() if len(wide) == 1 else None
    return signature(kind, *[kind] * len(kinds)) if isinstance(kind, Wholes) else None


for _name in ("add", "sub", "mul", "and_", "xor"):
    _instruction(getattr(operator, _name), _whole_lanes, _name)
_instruction(operator.rshift, _whole_lanes, "ashr")


@primitive(rules.indices, lambda at: signature(Wholes(at.width), at) if isinstance(at, Block) else None)
def _numbers(context: Any, builder: Any, call: Any, values: Any) -> Any:
    width = call.return_type.width
    return builder.add(repeated(builder, values[0], width), ir.VectorType(_I64, width)(list(range(width))))


@primitive(rules.wrapped, lambda *kinds: _whole_lanes(*kinds) or signature(*[types.int64] * 4))
def _wrapped(context: Any, builder: Any, call: Any, values: Any) -> Any:
    low_bits = context.cast(builder, _I64(2**63 - 1), types.int64, call.return_type)
    return builder.and_(builder.add(builder.mul(values[0], values[1]), values[2]), low_bits)


def _type_as_float(kind: Any) -> Any:
    return signature(Lanes(kind.width), kind) if isinstance(kind, Wholes) else signature(types.float32, types.int64)


@primitive(rules.as_float, _type_as_float)
def _as_float(context: Any, builder: Any, call: Any, values: Any) -> Any:
    """By way of 32 bits, as few processors convert vectors of 64."""
    narrow = ir.VectorType(_I32, call.args[0].width) if isinstance(call.args[0], Wholes) else _I32
    return builder.sitofp(builder.trunc(values[0], narrow), context.get_value_type(call.return_type))
