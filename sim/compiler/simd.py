"""Operations that only the simulator's own kernels use. They exist in compiled code alone."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import signature

from hal.rules import LANES, Array, Value
from sim.compiler.lanes import Block, mask_bits, primitive, shuffle

_I8, _I64 = ir.IntType(8), ir.IntType(64)


def eight(start: int) -> Any:
    """An index for eight places in a row."""
    raise NotImplementedError


def bits(condition: Value) -> int:
    """A bit for each lane in which `condition` holds."""
    raise NotImplementedError


def append(items: Array, end: int, chosen: int, first: int) -> int:
    """Write `first + n` from `items[end]` on for each set bit n of the byte `chosen`, and return how many.

    It has no branch, and so always overwrites eight places.
    """
    raise NotImplementedError


def transpose(source: Array, robot: Any, target: Array, row: int, fill: Value) -> None:
    """Move a block of robots' eight values each from the flat `source` to eight rows of `target`, leaving `fill`."""
    raise NotImplementedError


primitive(eight, lambda start: signature(Block(8), types.int64))(lambda context, builder, call, values: values[0])
primitive(bits, lambda mask: signature(types.int64, mask))(
    lambda _, builder, call, values: mask_bits(builder, values[0])
)

_SET_BITS = b"".join(bytes(n for n in range(8) if byte >> n & 1).ljust(8, b"\0") for byte in range(256))


def _vector(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any], width: int) -> Any:
    proxy = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, proxy, indices, boundscheck=context.enable_boundscheck)
    return builder.bitcast(first, ir.VectorType(first.type.pointee, width).as_pointer())


def _repeated(builder: Any, value: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, _I64(0)), empty, [0] * width)


@primitive(append, lambda items, *_: signature(types.int64, items, *[types.int64] * 3))
def _append(context: Any, builder: Any, call: Any, values: Any) -> Any:
    items, end, chosen, first = values
    table = context.insert_unique_const(builder.module, "set_bits", cgutils.make_bytearray(_SET_BITS))
    row = builder.gep(builder.bitcast(table, ir.VectorType(_I8, 8).as_pointer()), [chosen])
    offsets = builder.zext(builder.load(row, align=1), ir.VectorType(_I64, 8))
    place = _vector(context, builder, call.args[0], items, [end], 8)
    builder.store(builder.add(offsets, _repeated(builder, first, 8)), place, align=8)
    return builder.ctpop(chosen)


@primitive(
    transpose, lambda source, at, target, *_: signature(types.none, source, at, target, types.int64, types.float32)
)
def _transpose(context: Any, builder: Any, call: Any, values: Any) -> Any:
    source, robot, target, row, fill = values
    vectors = []
    for part in range(8):
        start = builder.add(builder.mul(robot, _I64(8)), _I64(part * LANES))
        place = _vector(context, builder, call.args[0], source, [start], LANES)
        vectors.append(builder.load(place, align=4))
        builder.store(_repeated(builder, fill, LANES), place, align=4)
    for _ in range(3):  # each deal into evens and odds sorts by one more bit of the ray's number
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [shuffle(builder, a, b, list(range(odd, 2 * LANES, 2))) for odd in (0, 1) for a, b in pairs]
    for ray, vector in enumerate(vectors):
        place = _vector(context, builder, call.args[2], target, [builder.add(row, _I64(ray)), robot], LANES)
        builder.store(vector, place, align=4)
    return context.get_dummy_value()
