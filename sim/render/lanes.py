"""Sixteen pixels at a time: a SIMD value for kernels, with the usual operators.

A `Lanes` holds 16 float32, int32 or bool values, and a plain number beside it stands for 16 copies.
LLVM maps it onto whatever vector registers the CPU has. Shaders so read as formulas for one pixel,
and their speed does not hang on a compiler's guess. Memory is accessed without bounds checks.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import intrinsic, lower_builtin, register_model, type_callable

from ...core.jit import shader

LANES = 16

# Names for signatures. These values exist only inside kernels.
Lanes = Any
Record = Any
Table = Any

_INT = ir.IntType(32)
_ELEMENTS = {"float": ir.FloatType(), "int": _INT, "bool": ir.IntType(1)}


class _LanesType(types.Type):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        super().__init__(f"Lanes[{kind}]")


_FLOATS, _INTS, _BOOLS = map(_LanesType, _ELEMENTS)


def _vector(lanes: _LanesType) -> Any:
    return ir.VectorType(_ELEMENTS[lanes.kind], LANES)


@register_model(_LanesType)
class _LanesModel(PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, _vector(lanes))


def _common(*operands: Any) -> _LanesType:
    """The type that operands are brought to: that of the lanes among them, if any."""
    kinds = {operand for operand in operands if isinstance(operand, _LanesType)}
    if len(kinds) > 1:
        raise numba.TypingError(f"convert with to_int or to_float before mixing {kinds}")
    if kinds:
        return kinds.pop()
    return _INTS if isinstance(operands[0], types.Integer) else _FLOATS


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    order = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(order))(order))


def _widen(context: Any, builder: Any, value: Any, given: Any, lanes: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    number = context.cast(builder, value, given, types.int32 if lanes == _INTS else types.float32)
    one = builder.insert_element(_vector(lanes)(ir.Undefined), number, _INT(0))
    return _pick(builder, one, one, [0] * LANES)


def _call(builder: Any, name: str, value: Any) -> Any:
    signature = ir.FunctionType(value.type, [value.type])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [value])


def _operator(name: str, on_floats: str | None, on_ints: str | None) -> None:
    """Give lanes one of Python's operators: an LLVM instruction's name, or a comparison's sign."""
    compares = on_floats in ("<", "<=", ">", ">=", "==", "!=")

    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, _LanesType) or isinstance(right, _LanesType):
            return _BOOLS if compares else _common(left, right)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        left, right = (_widen(context, builder, *pair, lanes) for pair in pairs)
        if compares:
            compare = builder.fcmp_ordered if lanes == _FLOATS else builder.icmp_signed
            return compare(on_floats, left, right)
        if lanes == _FLOATS:
            return getattr(builder, str(on_floats))(left, right, flags=["contract"])
        return getattr(builder, str(on_ints))(left, right)

    for spelling in [name] if compares else [name, "i" + name.rstrip("_")]:
        function = getattr(operator, spelling)
        type_callable(function)(lambda _: typer)
        lower_builtin(function, _LanesType, _LanesType)(lower)
        lower_builtin(function, _LanesType, types.Number)(lower)
        lower_builtin(function, types.Number, _LanesType)(lower)


for _name in ("add", "sub", "mul"):
    _operator(_name, "f" + _name, _name)
_operator("truediv", "fdiv", None)
_BITWISE = {"and_": "and_", "or_": "or_", "xor": "xor", "lshift": "shl", "rshift": "lshr"}
for _name, _instruction in _BITWISE.items():
    _operator(_name, None, _instruction)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _operator(_name, _sign, _sign)


def _instruction_of(given: _LanesType, result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def typer(_: Any, lanes: Any) -> Any:
        return result(given), lambda _context, builder, _signature, values: emit(builder, values[0])

    return intrinsic(typer)


sqrt = _instruction_of(_FLOATS, _FLOATS, lambda b, x: _call(b, "sqrt", x))
floor = _instruction_of(_FLOATS, _FLOATS, lambda b, x: _call(b, "floor", x))
to_int = _instruction_of(_FLOATS, _INTS, lambda b, x: b.fptosi(x, _vector(_INTS)))
to_float = _instruction_of(_INTS, _FLOATS, lambda b, x: b.sitofp(x, _vector(_FLOATS)))
bits_of = _instruction_of(_FLOATS, _INTS, lambda b, x: b.bitcast(x, _vector(_INTS)))
from_bits = _instruction_of(_INTS, _FLOATS, lambda b, x: b.bitcast(x, _vector(_FLOATS)))
first = _instruction_of(_INTS, types.int32, lambda b, x: b.extract_element(x, _INT(0)))
# An integer whose bit i is lane i: true if any lane is.
which = _instruction_of(
    _BOOLS, types.int64, lambda b, x: b.zext(b.bitcast(x, ir.IntType(LANES)), ir.IntType(64))
)


def _primitive(typer: Callable[..., Any]) -> Any:
    """Callers leave out the typer's first argument."""
    return intrinsic(typer)


@_primitive
def lane_numbers(_: Any) -> Any:
    return _INTS(), lambda *_: _vector(_INTS)(list(range(LANES)))


@_primitive
def lowest_bit(_: Any, bits: Any) -> Any:
    """The first lane among those that `which` gave."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))


def _reduced(builder: Any, values: list[Any], sign: str) -> Any:
    """Lane i is the least ("<") or greatest (">") lane of value i, for up to 16 values."""
    for half in (8, 4, 2, 1):  # halve each value, and pack the halves of two values in one
        pairs = zip(values[::2], values[1::2] or values, strict=True)
        low = [lane for lane in range(2 * LANES) if not lane & half]
        halves = [
            (_pick(builder, *p, low), _pick(builder, *p, (i + half for i in low))) for p in pairs
        ]
        values = [builder.select(builder.fcmp_ordered(sign, *p), *p) for p in halves]
    return values[0]


@_primitive
def four_minima(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The least lane of each of four values, found together."""
    result = types.UniTuple(types.float32, 4)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        least = _reduced(builder, list(values), "<")
        parts = [builder.extract_element(least, _INT(part)) for part in range(4)]
        return context.make_tuple(builder, result, parts)

    return result(_FLOATS, _FLOATS, _FLOATS, _FLOATS), emit


@_primitive
def row_extremes(_: Any, array: Any) -> Any:
    """The least and the greatest value in each row of a 16 x 16 array."""
    result = types.UniTuple(_FLOATS, 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        starts = (_INT(row * LANES) for row in range(LANES))
        rows = [_read(context, builder, array, values[0], start, LANES) for start in starts]
        return context.make_tuple(builder, result, [_reduced(builder, rows, s) for s in "<>"])

    return result(array), emit


@_primitive
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    lanes = _common(number)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _widen(context, builder, values[0], number, lanes)

    return lanes(number), emit


@_primitive
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    lanes = _common(chosen, other)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values[1:], (chosen, other), strict=True)
        return builder.select(values[0], *(_widen(context, builder, *p, lanes) for p in pairs))

    return lanes(mask, chosen, other), emit


def _lanes_of(array: Any) -> _LanesType:
    return {types.float32: _FLOATS, types.int32: _INTS}[array.dtype]


def _address(context: Any, builder: Any, array: Any, value: Any, index: Any, count: int) -> Any:
    """Where `count` values start, `index` elements into a contiguous array of any shape."""
    start = builder.gep(context.make_array(array)(context, builder, value).data, [index])
    vector = ir.VectorType(_ELEMENTS[_lanes_of(array).kind], count)
    return builder.bitcast(start, vector.as_pointer()), vector


def _read(context: Any, builder: Any, array: Any, value: Any, index: Any, count: int) -> Any:
    pointer, vector = _address(context, builder, array, value, index, count)
    return builder.load(pointer, align=4, typ=vector)


@_primitive
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of an array, taken as rows of 16."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        index = builder.mul(values[1], values[1].type(LANES))
        return _read(context, builder, array, values[0], index, LANES)

    return _lanes_of(array)(array, types.int64), emit


@_primitive
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        index = builder.mul(values[1], values[1].type(LANES))
        builder.store(values[2], _address(context, builder, array, values[0], index, LANES)[0], 4)

    return types.void(array, types.int64, _lanes_of(array)), emit


@_primitive
def store_square(_: Any, array: Any, start: Any, stride: Any, lanes: Any) -> Any:
    """Write the lanes as 4 rows of 4, from flat index `start` on."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        data, index, step, square = values
        for row in range(4):
            part = _pick(builder, square, square, range(4 * row, 4 * row + 4))
            builder.store(part, _address(context, builder, array, data, index, 4)[0], 4)
            index = builder.add(index, step)

    return types.void(array, types.int64, types.int64, _lanes_of(array)), emit


def _scalars(builder: Any, indices: Any) -> list[Any]:
    """The lanes as numbers, by way of memory: faster than the extractions that LLVM would choose
    if empty assembly did not hide from it where they are read from."""
    spilled = cgutils.alloca_once(builder, _vector(_INTS))
    builder.store(indices, spilled)
    start = builder.bitcast(spilled, _INT.as_pointer())
    hidden = builder.asm(ir.FunctionType(start.type, [start.type]), "", "=r,0", [start], False)
    loaded = (builder.load(builder.gep(hidden, [_INT(lane)])) for lane in range(LANES))
    return [builder.zext(index, ir.IntType(64)) for index in loaded]


def _transposed(builder: Any, quads: list[Any]) -> list[Any]:
    """From four values for each lane to four `Lanes`: several times faster than four gathers."""
    halves = [_pick(builder, quads[i], quads[i + 4], range(8)) for i in (0, 1, 2, 3, 8, 9, 10, 11)]
    rows = [_pick(builder, halves[i], halves[i + 4], range(LANES)) for i in range(4)]
    evens = [4 * quad + offset for quad in range(4) for offset in (0, 2, LANES, LANES + 2)]
    orders = evens, [lane + 1 for lane in evens]
    for _ in range(2):
        rows = [_pick(builder, rows[i], rows[i + 1], order) for order in orders for i in (0, 2)]
    return rows


@_primitive
def fetch_four(_: Any, array: Any, index: Any) -> Any:
    """The four consecutive values that start at each lane's own flat index."""
    result = types.UniTuple(_lanes_of(array), 4)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        quads = [
            _read(context, builder, array, values[0], i, 4) for i in _scalars(builder, values[1])
        ]
        return context.make_tuple(builder, result, _transposed(builder, quads))

    return result(array, _INTS), emit


@_primitive
def copy_pair(_: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy two consecutive values from one flat index to another."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        pair = _read(context, builder, source, values[0], values[1], 2)
        builder.store(pair, _address(context, builder, target, values[2], values[3], 2)[0], 4)

    return types.void(source, types.uint64, target, types.int64), emit


@_primitive
def unzip(_: Any, first: Any, second: Any) -> Any:
    """The even and the odd values of 32."""
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        halves = [_pick(builder, values[0], values[1], range(odd, 2 * LANES, 2)) for odd in (0, 1)]
        return context.make_tuple(builder, result, halves)

    return result(first, first), emit


@_primitive
def fetch_four_for_all(_: Any, array: Any, index: Any) -> Any:
    result = types.UniTuple(_lanes_of(array), 4)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        quad = _read(context, builder, array, values[0], values[1], 4)
        parts = [_pick(builder, quad, quad, [part] * LANES) for part in range(4)]
        return context.make_tuple(builder, result, parts)

    return result(array, types.int64), emit


@shader
def fetch_shared(array: Table, index: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """`fetch_four`, faster when all lanes have the same index."""
    if which(index != first(index)):
        return fetch_four(array, index)
    return fetch_four_for_all(array, first(index))


@shader
def at_least(value: Lanes, bound: Lanes) -> Lanes:
    """NaN becomes the bound, which keeps addresses inside their arrays."""
    return where(value > bound, value, bound)


@shader
def at_most(value: Lanes, bound: Lanes) -> Lanes:
    return where(value < bound, value, bound)


@shader
def clamp(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    above = where(value > low, value, low)
    return where(above < high, above, high)


@shader
def mix(start: Lanes, end: Lanes, share: Lanes) -> Lanes:
    return start + (end - start) * share


@shader
def on_plane(plane: Any, x: Lanes, y: Lanes) -> Lanes:
    return x * plane[0] + (y * plane[1] + plane[2])


@shader
def accumulate(array: Table, row: int, lanes: Lanes) -> None:
    store(array, row, load(array, row) + lanes)


@shader
def decay(exponent: Lanes) -> Lanes:
    """exp(-exponent) for exponent >= 0, to 1 part in 10,000."""
    power = at_least(exponent * -1.442695, -100.0)
    whole = floor(power)
    rest = power - whole
    mantissa = 1.0 + rest * (0.695121 + rest * (0.227645 + rest * 0.077058))
    return mantissa * from_bits((to_int(whole) + 127) << 23)
