"""Machine code for the operations that `simd`, `lookup` and `team` declare."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import signature

from hal.exact.rules import LANES
from sim.compiler.lanes import Lanes, mask_bits, primitive, repeated, shuffle
from sim.compiler.lookup import lookup
from sim.compiler.simd import WINDOW, bits, filled, gather, interleave, least, outside, pack, pick, prefetch, start_of
from sim.compiler.team import YIELD, add_one, give_way, read

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)

primitive(start_of, lambda at: signature(types.int64, at))(lambda context, builder, call, values: values[0])
primitive(filled, lambda _: signature(Lanes(LANES), Lanes(LANES)))(lambda context, builder, call, values: values[0])
primitive(bits, lambda mask: signature(types.int64, mask))(
    lambda _, builder, call, values: mask_bits(builder, values[0])
)


def _vector(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any], width: int) -> Any:
    proxy = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, proxy, indices, boundscheck=context.enable_boundscheck)
    return builder.bitcast(first, ir.VectorType(first.type.pointee, width).as_pointer())


def _zip(builder: Any, a: Any, b: Any, run: int) -> list[Any]:
    """Runs of lanes from `a` and `b` in turn: from the first two of every four lanes, and from the last two."""
    starts = list(product(range(0, LANES, 4), range(0, 2, run), (0, LANES), range(run)))
    return [shuffle(builder, a, b, [half + sum(parts) for parts in starts]) for half in (0, 2)]


def _mirror(builder: Any, vectors: list[Any]) -> list[Any]:
    """Transpose each of the squares of four lanes by four vectors. Every processor has instructions for these steps."""
    (low, high), (other_low, other_high) = (
        _zip(builder, vectors[0], vectors[1], 1),
        _zip(builder, vectors[2], vectors[3], 1),
    )
    return [*_zip(builder, low, other_low, 2), *_zip(builder, high, other_high, 2)]


def _type_gather(table: Any, _stride: Any, _column: Any, rows: Any, at: Any) -> Any:
    return signature(types.UniTuple(Lanes(LANES), 4), table, types.int64, types.int64, rows, at)


@primitive(gather, _type_gather)
def _gather(context: Any, builder: Any, call: Any, values: Any) -> Any:
    table, stride, column, rows, at = values
    data = builder.gep(context.make_array(call.args[0])(context, builder, table).data, [column])
    numbers = builder.bitcast(_vector(context, builder, call.args[3], rows, [at], 1), _I32.as_pointer())
    parts = []
    for lane in sorted(range(LANES), key=lambda lane: lane % 4):
        # Atomic, or LLVM merges these loads into one vector and then takes that apart, which is slower.
        row = builder.load_atomic(builder.gep(numbers, [_I64(lane)]), "unordered", 4)
        first = builder.gep(data, [builder.mul(builder.zext(row, _I64), stride)])
        parts.append(builder.load(builder.bitcast(first, ir.VectorType(ir.FloatType(), 4).as_pointer()), align=4))
    while len(parts) > 4:
        parts = [
            shuffle(builder, a, b, list(range(2 * a.type.count))) for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return context.make_tuple(builder, call.return_type, _mirror(builder, parts))


def _has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _from_first(builder: Any, columns: Any, first: Any) -> Any:
    return builder.trunc(builder.sub(columns, repeated(builder, first, LANES)), ir.VectorType(_I32, LANES))


@primitive(outside, lambda columns, _: signature(types.int64, columns, types.int64))
def _outside(context: Any, builder: Any, call: Any, values: Any) -> Any:
    if not _has(context, "avx512f"):
        return _I64(-1)
    offsets = _from_first(builder, *values)
    return mask_bits(builder, builder.icmp_unsigned(">=", offsets, repeated(builder, _I32(WINDOW), LANES)))


@primitive(pick, lambda row, _, columns: signature(Lanes(LANES), row, types.int64, columns))
def _pick(context: Any, builder: Any, call: Any, values: Any) -> Any:
    (row, first, columns), floats = values, ir.VectorType(ir.FloatType(), LANES)
    if not _has(context, "avx512f"):
        return ir.Constant(floats, None)
    start = _vector(context, builder, call.args[0], row, [first], LANES)
    blocks = [builder.load(builder.gep(start, [_I64(n)]), align=4) for n in range(WINDOW // LANES)]
    offsets = _from_first(builder, columns, first)
    kind = ir.FunctionType(floats, [floats, offsets.type, floats])
    permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpermi2var.ps.512")
    low, high = (builder.call(permute, [blocks[n], offsets, blocks[n + 1]]) for n in (0, 2))
    return builder.select(builder.icmp_unsigned("<", offsets, repeated(builder, _I32(2 * LANES), LANES)), low, high)


@primitive(interleave, lambda table, at, *_: signature(types.none, table, at, *[Lanes(LANES)] * 4))
def _interleave(context: Any, builder: Any, call: Any, values: Any) -> Any:
    table, at, *vectors = values
    a, b, c, d = _mirror(builder, vectors)
    for start in range(0, LANES, 4):
        rows = [*range(start, start + 4), *range(LANES + start, LANES + start + 4)]
        four = shuffle(builder, shuffle(builder, a, b, rows), shuffle(builder, c, d, rows), list(range(LANES)))
        place = _vector(context, builder, call.args[0], table, [builder.add(at, _I64(start)), _I64(0)], LANES)
        builder.store(four, place, align=4)
    return context.get_dummy_value()


@primitive(least, lambda values: signature(types.float32, Lanes(LANES)))
def _least(context: Any, builder: Any, call: Any, values: Any) -> Any:
    vector = values[0]
    while (half := vector.type.count // 2) > 0:
        low, high = (shuffle(builder, vector, vector, list(range(start, start + half))) for start in (0, half))
        vector = builder.select(builder.fcmp_ordered("<", low, high), low, high)
    return builder.extract_element(vector, _I32(0))


def _type_pack(table: Any, _end: Any, _chosen: Any, values: Any) -> Any:
    return signature(types.int64, table, types.int64, types.int64, values) if table.dtype.bitwidth == 32 else None


def _orders(lanes: int, pieces: int) -> bytes:
    """For each choice among some lanes: the numbers of the chosen lanes' pieces, and then of the other lanes'."""
    orders = (sorted(range(lanes), key=lambda lane: not chosen >> lane & 1) for chosen in range(2**lanes))
    return bytes(lane * pieces + piece for order in orders for lane in order for piece in range(pieces))


def _packed(context: Any, builder: Any, register: Any, chosen: Any) -> Any:
    """With its chosen lanes first. AVX-512 has an instruction for that. AVX2 can reorder lanes, and ARM bytes."""
    kind = register.type
    if kind.count == LANES:
        mask = builder.bitcast(builder.trunc(chosen, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        name = f"llvm.experimental.vector.compress.v{LANES}{kind.element.intrinsic_name}"
        compress = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind, mask.type, kind]), name)
        return builder.call(compress, [register, mask, ir.Constant(kind, None)])
    pieces = ir.VectorType(_I32, 8) if kind.count == 8 else ir.VectorType(_I8, 16)
    orders = cgutils.make_bytearray(_orders(kind.count, pieces.count // kind.count))
    table = builder.bitcast(
        context.insert_unique_const(builder.module, "orders", orders), ir.VectorType(_I8, pieces.count).as_pointer()
    )
    order = builder.zext(builder.load(builder.gep(table, [chosen]), align=1), pieces)
    found = source = builder.bitcast(register, pieces)
    for place in map(_I32, range(pieces.count)):
        found = builder.insert_element(
            found, builder.extract_element(source, builder.extract_element(order, place)), place
        )
    return builder.bitcast(found, kind)


@primitive(pack, _type_pack)
def _pack(context: Any, builder: Any, call: Any, values: Any) -> Any:
    (table, end, chosen, given), kind = values, call.args[0]
    width = LANES if _has(context, "avx512f") else 8 if _has(context, "avx2") else 4
    for row, block in enumerate(cgutils.unpack_tuple(builder, given) if kind.ndim > 1 else [given]):
        column, whole = end, ir.VectorType(context.get_data_type(kind.dtype), LANES)
        block = block if block.type == whole else builder.trunc(block, whole)
        for start in range(0, LANES, width):
            place = _vector(context, builder, kind, table, [_I64(row), column][-kind.ndim :], width)
            part = shuffle(builder, block, block, list(range(start, start + width)))
            own = builder.and_(builder.lshr(chosen, _I64(start)), _I64(2**width - 1))
            builder.store(_packed(context, builder, part, own), place, align=4)
            column = builder.add(column, builder.ctpop(own))
    return builder.ctpop(chosen)


@primitive(prefetch, lambda table, _: signature(types.none, table, types.int64))
def _prefetch(context: Any, builder: Any, call: Any, values: Any) -> Any:
    table = context.make_array(call.args[0])(context, builder, values[0])
    place = builder.gep(table.data, [builder.mul(values[1], builder.extract_value(table.shape, 1))])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(place, cgutils.voidptr_t), _I32(0), _I32(3), _I32(1)])  # read, keep, data
    return context.get_dummy_value()


@primitive(lookup, lambda table, index: signature(index if isinstance(index, Lanes) else types.float32, table, index))
def _lookup(context: Any, builder: Any, call: Any, values: Any) -> Any:
    data, index = context.make_array(call.args[0])(context, builder, values[0]).data, values[1]

    def load(place: Any) -> Any:
        return builder.load(builder.gep(data, [builder.fptosi(place, _I32)]))

    if not isinstance(call.return_type, Lanes):
        return load(index)
    found = index
    for lane in map(_I32, range(call.return_type.width)):
        found = builder.insert_element(found, load(builder.extract_element(index, lane)), lane)
    return found


def _place(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.gep(context.make_array(call.args[0])(context, builder, values[0]).data, [values[1]])


@primitive(add_one, lambda board, _: signature(types.int64, board, types.int64))
def _emit_add(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.atomic_rmw("add", _place(context, builder, call, values), ir.IntType(64)(1), "acq_rel")


@primitive(read, lambda board, _: signature(types.int64, board, types.int64))
def _emit_read(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.load_atomic(_place(context, builder, call, values), "acquire", 8)


@primitive(give_way, lambda: signature(types.none))
def _emit_give_way(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(32), [])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, YIELD), [])
    return context.get_dummy_value()
