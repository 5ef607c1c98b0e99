"""LLVM instructions on a row of floats.

A row is held as a few pieces, 121 as 64 + 32 + 16 + 8 + 1, because LLVM makes good code for vectors whose width is
a power of two and poor code for other wide ones. A piece of width 1 is a plain scalar, which leaves LLVM free to
vectorise the loop around it. Nothing here needs a particular instruction set.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

FUSED = ("contract",)  # allows multiply-add; unlike full fastmath it keeps NaN and infinity
LANE = ir.IntType(32)


def piece_widths(width: int) -> list[int]:
    widths = [1 << bit for bit in reversed(range(3, width.bit_length())) if width >> bit & 1] + [width % 8]
    return [piece for piece in widths if piece]


def row_type(element: Any, width: int) -> Any:
    return ir.LiteralStructType([_piece_type(element, piece) for piece in piece_widths(width)])


def _piece_type(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


def _width(kind: Any) -> int:
    return int(kind.count) if isinstance(kind, ir.VectorType) else 1


def _bits(kind: Any) -> int:
    return 32 if isinstance(kind.element if isinstance(kind, ir.VectorType) else kind, ir.FloatType) else 64


def pieces(builder: Any, row: Any) -> list[Any]:
    return [builder.extract_value(row, n) for n in range(len(row.type.elements))]


def each_piece(builder: Any, emit: Callable[..., Any], *rows: Any) -> Any:
    operands = zip(*(pieces(builder, row) for row in rows), strict=True)
    return cgutils.make_anonymous_struct(builder, [emit(builder, *parts) for parts in operands])


def splat(builder: Any, number: Any, width: int) -> Any:
    def fill(kind: Any) -> Any:
        if _width(kind) == 1:
            return number
        first = builder.insert_element(ir.Constant(kind, ir.Undefined), number, LANE(0))
        return _select_lanes(builder, first, [0] * _width(kind))

    return cgutils.make_anonymous_struct(builder, [fill(kind) for kind in row_type(number.type, width).elements])


def _addresses(builder: Any, start: Any, row: Any) -> list[tuple[Any, int]]:
    """Where each piece lies in memory, and the alignment that can be counted on."""
    found, offset = [], 0
    for kind in row.elements:
        found.append((builder.bitcast(builder.gep(start, [LANE(offset)]), kind.as_pointer()), _bits(kind) // 8))
        offset += _width(kind)
    return found


def load(builder: Any, start: Any, row: Any) -> Any:
    parts = [builder.load(address, align=align) for address, align in _addresses(builder, start, row)]
    return cgutils.make_anonymous_struct(builder, parts)


def store(builder: Any, start: Any, row: Any) -> None:
    for piece, (address, align) in zip(pieces(builder, row), _addresses(builder, start, row.type), strict=True):
        builder.store(piece, address, align=align)


def _select_lanes(builder: Any, piece: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(piece, piece, ir.Constant(ir.VectorType(LANE, len(lanes)), lanes))


def fold(builder: Any, combine: Callable[..., Any], row: Any) -> Any:
    """Combine all the lanes of a row into one number, by halving: the order is the same on every processor."""
    parts = pieces(builder, row)
    while len(parts) > 1 or _width(parts[0].type) > 1:
        parts.sort(key=lambda part: _width(part.type))
        widest = parts.pop()
        width = _width(widest.type)
        if parts and parts[-1].type == widest.type:
            parts.append(combine(builder, widest, parts.pop()))
            continue
        half = 1 << ((width - 1).bit_length() - 1)
        parts += [_some_lanes(builder, widest, list(lanes)) for lanes in (range(half), range(half, width))]
    return splat(builder, parts[0], 1)


def add_neighbours(builder: Any, piece: Any) -> Any:
    """Lanes 0 + 1, 2 + 3 and so on: a piece half as wide."""
    width = _width(piece.type)
    return add(builder, *(_some_lanes(builder, piece, list(range(first, width, 2))) for first in (0, 1)))


def _some_lanes(builder: Any, piece: Any, lanes: list[int]) -> Any:
    return builder.extract_element(piece, LANE(*lanes)) if len(lanes) == 1 else _select_lanes(builder, piece, lanes)


def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=FUSED)


def multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=FUSED)


def maximum(builder: Any, a: Any, b: Any) -> Any:
    """One instruction; a NaN in `b` comes through."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def intrinsic(name: str) -> Callable[[Any, Any], Any]:
    def emit(builder: Any, x: Any) -> Any:
        lanes = "" if _width(x.type) == 1 else f"v{_width(x.type)}"
        symbol = f"llvm.{name}.{lanes}f{_bits(x.type)}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(x.type, [x.type]), symbol), [x]
        )

    return emit


def exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ exp(r), with r = x − n ln 2 so small that a short Taylor series is exact to rounding.

    The C library's exp takes one number at a time. Results too small for full precision become 0.
    """
    mantissa, bias, degree = (23, 127, 7) if _bits(x.type) == 32 else (52, 1023, 13)
    width = _width(x.type)
    integers = _piece_type(ir.IntType(_bits(x.type)), width)

    def number(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, value if width == 1 else [value] * width)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return add(builder, multiply(builder, a, b), c)

    # Adding 1.5 · 2^mantissa rounds to a whole number and leaves it in the lowest bits.
    rounder = number(1.5 * 2**mantissa + bias)
    rounded = multiply_add(x, number(1 / math.log(2)), rounder)
    n = builder.fsub(rounded, rounder)
    # ln 2 = 355/512 − 0.000212…, in two parts so that the first product is exact.
    r = multiply_add(n, number(2.1219444005469058e-4), multiply_add(n, number(-355 / 512), x))
    series = number(1 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = multiply_add(series, r, number(1 / math.factorial(power)))
    two_to_n = builder.bitcast(builder.shl(builder.bitcast(rounded, integers), number(mantissa, integers)), x.type)
    result = builder.fmul(series, two_to_n)
    result = builder.select(builder.fcmp_ordered("<", x, number((2 - bias) * math.log(2))), number(0.0), result)
    return builder.select(builder.fcmp_ordered(">", n, number(bias)), number(math.inf), result)
