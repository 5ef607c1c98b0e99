"""LLVM instructions on a row of numbers, each of which is a lane of a vector.

A row is held as a few pieces, 121 as 64 + 32 + 16 + 8 + 1, because LLVM makes good code for vectors whose width is
a power of two and poor code for other wide ones. A piece of width 1 is a plain scalar, which leaves LLVM free to
vectorise the loop around it. Nothing here needs a particular instruction set.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

Row: TypeAlias = tuple[Any, ...]
Emit: TypeAlias = Callable[..., Any]  # emit(builder, *pieces) adds instructions and returns their result

FUSED = ("contract",)  # allows multiply-add; unlike full fastmath it keeps NaN and infinity
BIT, LANE, SIZE = ir.IntType(1), ir.IntType(32), ir.IntType(64)


def piece_widths(width: int) -> list[int]:
    widths = [1 << bit for bit in reversed(range(3, width.bit_length())) if width >> bit & 1] + [width % 8]
    return [piece for piece in widths if piece]


def piece_type(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


def width_of(piece: Any) -> int:
    return int(piece.type.count) if isinstance(piece.type, ir.VectorType) else 1


def element_of(piece: Any) -> Any:
    return piece.type.element if isinstance(piece.type, ir.VectorType) else piece.type


def bits_of(element: Any) -> int:
    return int(element.width) if isinstance(element, ir.IntType) else 32 if isinstance(element, ir.FloatType) else 64


def like(piece: Any, number: float) -> Any:
    """A constant with this number in every lane."""
    return ir.Constant(piece.type, number if width_of(piece) == 1 else [number] * width_of(piece))


def each_piece(builder: Any, emit: Emit, *rows: Row) -> Row:
    return tuple(emit(builder, *parts) for parts in zip(*rows, strict=True))


def splat(builder: Any, number: Any, width: int) -> Row:
    def fill(count: int) -> Any:
        first = builder.insert_element(ir.Constant(piece_type(number.type, count), ir.Undefined), number, LANE(0))
        return builder.shuffle_vector(first, first, ir.VectorType(LANE, count)(None))

    return tuple(number if count == 1 else fill(count) for count in piece_widths(width))


def _addresses(builder: Any, start: Any, widths: list[int]) -> list[Any]:
    places = [builder.gep(start, [LANE(sum(widths[:n]))]) if n else start for n in range(len(widths))]
    kinds = [piece_type(start.type.pointee, width).as_pointer() for width in widths]
    return [builder.bitcast(place, kind) for place, kind in zip(places, kinds, strict=True)]


def load(builder: Any, start: Any, width: int) -> Row:
    align = bits_of(start.type.pointee) // 8
    return tuple(builder.load(address, align=align) for address in _addresses(builder, start, piece_widths(width)))


def store(builder: Any, start: Any, row: Row) -> None:
    for piece, address in zip(row, _addresses(builder, start, list(map(width_of, row))), strict=True):
        builder.store(piece, address, align=bits_of(start.type.pointee) // 8)


def on_stack(builder: Any, element: Any, count: int = 1) -> Any:
    """Room for so many numbers. It is set aside once, at the start of the function."""
    entry = ir.IRBuilder()
    entry.position_at_start(builder.function.entry_basic_block)
    return entry.bitcast(entry.alloca(ir.ArrayType(element, count)), element.as_pointer())


def fold(builder: Any, combine: Emit, row: Row) -> Any:
    """Combine all the lanes of a row into one number, by halving: the order is the same on every processor."""
    parts = list(row)
    while len(parts) > 1 or width_of(parts[0]) > 1:
        parts.sort(key=width_of)
        widest = parts.pop()
        if parts and parts[-1].type == widest.type:
            parts.append(combine(builder, widest, parts.pop()))
            continue
        half = 1 << ((width_of(widest) - 1).bit_length() - 1)
        parts += [_some_lanes(builder, widest, lanes) for lanes in (range(half), range(half, width_of(widest)))]
    return parts[0]


def fold_groups(builder: Any, combine: Emit, piece: Any, width: int) -> Any:
    """The same for every group of `width` lanes at once, where that is a power of two."""
    while width := width // 2:
        halves = ([lane for lane in range(width_of(piece)) if lane // width % 2 == half] for half in (0, 1))
        piece = combine(builder, *(_some_lanes(builder, piece, half) for half in halves))
    return piece


def _some_lanes(builder: Any, piece: Any, lanes: Sequence[int]) -> Any:
    if len(lanes) == 1:
        return builder.extract_element(piece, LANE(lanes[0]))
    return builder.shuffle_vector(piece, piece, ir.VectorType(LANE, len(lanes))(list(lanes)))


def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=FUSED)


def multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=FUSED)


def _call(builder: Any, symbol: str, values: Row) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)


def intrinsic(name: str) -> Emit:
    """One of the functions that processors have an instruction for."""

    def emit(builder: Any, *pieces: Any) -> Any:
        lanes = "" if width_of(pieces[0]) == 1 else f"v{width_of(pieces[0])}"
        element = element_of(pieces[0])
        kind = "i" if isinstance(element, ir.IntType) else "f"
        return _call(builder, f"llvm.{name}.{lanes}{kind}{bits_of(element)}", pieces)

    return emit


def c_library(name: str) -> Emit:
    """A function of the C library, which takes one number at a time."""

    def emit(builder: Any, *pieces: Any) -> Any:
        element, width = element_of(pieces[0]), width_of(pieces[0])
        symbol = name + "f" * (bits_of(element) == 32)
        if width == 1:
            return _call(builder, symbol, pieces)
        places = [on_stack(builder, element, width) for _ in pieces]
        for place, piece in zip(places, pieces, strict=True):
            store(builder, place, (piece,))
        with cgutils.for_range(builder, SIZE(width)) as lane:
            entries = [builder.gep(place, [lane.index]) for place in places]
            builder.store(_call(builder, symbol, tuple(map(builder.load, entries))), entries[0])
        return load(builder, places[0], width)[0]

    return emit


def exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ exp(r), with r = x − n ln 2 so small that a short Taylor series is exact to rounding."""
    mantissa, bias, degree = (23, 127, 7) if bits_of(element_of(x)) == 32 else (52, 1023, 13)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return add(builder, multiply(builder, a, b), c)

    # Beyond these limits the result is 0 or infinity all the same. A NaN fails both comparisons and stays.
    for beyond, limit in ("<", -(bias + mantissa + 2) * math.log(2)), (">", (bias + 2) * math.log(2)):
        x = builder.select(builder.fcmp_ordered(beyond, x, like(x, limit)), like(x, limit), x)
    # Adding 1.5 · 2^mantissa rounds to a whole number and leaves it in the lowest bits.
    rounder = like(x, 1.5 * 2**mantissa + 2 * bias)
    rounded = multiply_add(x, like(x, 1 / math.log(2)), rounder)
    n = builder.fsub(rounded, rounder)
    # ln 2 = 355/512 − 0.000212…, in two parts so that the first product is exact.
    r = multiply_add(n, like(x, 2.1219444005469058e-4), multiply_add(n, like(x, -355 / 512), x))
    result = like(x, 1 / math.factorial(degree))
    for power in reversed(range(degree)):
        result = multiply_add(result, r, like(x, 1 / math.factorial(power)))
    # At the very ends 2ⁿ is not a float, so it is applied in two halves, each made by writing its exponent's bits.
    both = builder.bitcast(rounded, piece_type(ir.IntType(bits_of(element_of(x))), width_of(x)))
    half = builder.lshr(both, like(both, 1))
    for exponent in half, builder.sub(both, half):
        result = builder.fmul(result, builder.bitcast(builder.shl(exponent, like(both, mantissa)), x.type))
    return result
