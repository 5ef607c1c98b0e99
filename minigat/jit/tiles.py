"""Narrow dense products inside a kernel, a tile at a time: as much of the result as the vector registers hold."""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from minigat.arrays import Floats
from minigat.jit import lanes
from minigat.jit.arguments import SIZE, Rows, Table
from minigat.jit.prefetch import emit_hint

STRIP = 48  # nodes, whose rows stay in the cache while every tile reads them
MOST_TILE_ROWS = 12


def product(rows: range, x: Floats, weights: Floats, out: Floats) -> None:
    out[rows] = x[rows] @ weights


def add_transposed_product(rows: range, x: Floats, y: Floats, total: Floats) -> None:
    total += x[rows].T @ y[rows]


for _function in product, add_transposed_product:
    type_callable(_function)(lambda context: lambda rows, a, b, out: types.none)


@lower_builtin(product, Rows, Table, Table, Table)
def _lower_product(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    x, weights, out = _matrices(builder, signature, args)
    shape = _tile_shape(context, signature.args[1].dtype, out.row_step)
    with _strips(builder, args[0], STRIP // shape[0] * shape[0]) as (first, nodes):
        strip = x.at(first, SIZE(0))
        _multiply(strip, weights, out.at(first, SIZE(0)), nodes, SIZE(x.row_step), shape, [strip], add=False)
    return context.get_dummy_value()


@lower_builtin(add_transposed_product, Rows, Table, Table, Table)
def _lower_transposed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    x, y, total = _matrices(builder, signature, args)
    shape = _tile_shape(context, signature.args[1].dtype, y.row_step)
    with _strips(builder, args[0], STRIP) as (first, nodes):
        strips = [matrix.at(first, SIZE(0)) for matrix in (x, y)]
        transposed = replace(strips[0], row_step=1, column_step=x.row_step)
        _multiply(transposed, strips[1], total, SIZE(x.row_step), nodes, shape, strips, add=True)
    return context.get_dummy_value()


@dataclass(frozen=True)
class _Matrix:
    builder: Any
    start: Any
    row_step: int
    column_step: int = 1

    def at(self, row: Any, column: Any) -> "_Matrix":
        """The part from this entry on."""
        down, along = self.builder.mul(row, SIZE(self.row_step)), self.builder.mul(column, SIZE(self.column_step))
        return replace(self, start=self.builder.gep(self.start, [self.builder.add(down, along)]))


def _matrices(builder: Any, signature: Any, args: Any) -> list[_Matrix]:
    tables = zip(signature.args[1:], args[1:], strict=True)
    return [_Matrix(builder, builder.extract_value(value, 0), *kind.row_shape) for kind, value in tables]


@contextmanager
def _strips(builder: Any, rows: Any, length: int) -> Iterator[tuple[Any, Any]]:
    start, stop = cgutils.unpack_tuple(builder, rows, 2)
    with cgutils.for_range_slice(builder, start, stop, SIZE(length)) as (first, _):
        left = builder.sub(stop, first)
        yield first, builder.select(builder.icmp_signed("<", left, SIZE(length)), left, SIZE(length))


def _tile_shape(context: Any, dtype: Any, columns: int) -> tuple[int, int]:
    """Rows and columns. The shape changes the speed alone: each entry is summed in the same order in any tile."""
    features = context.codegen().magic_tuple()[2].split(",")
    bits = 512 if "+avx512f" in features else 256 if "+avx" in features else 128
    registers = 32 if bits == 512 or platform.machine().lower() in ("arm64", "aarch64") else 16
    in_a_register = bits // dtype.bitwidth
    width = min(columns, in_a_register * registers // 8)
    for_a_row = sum(-(-piece // in_a_register) for piece in lanes.piece_widths(width))
    return min((registers - 2) // for_a_row - 1, MOST_TILE_ROWS), width


def _multiply(
    a: _Matrix,
    b: _Matrix,
    out: _Matrix,
    rows: Any,
    depth: Any,
    shape: tuple[int, int],
    strips: list[_Matrix],
    add: bool,
) -> None:
    """out = a @ b, or out += a @ b, where a is (rows, depth). What follows `strips` is fetched meanwhile."""
    builder, (height, width) = a.builder, shape
    whole_rows = builder.sub(rows, builder.srem(rows, SIZE(height)))
    whole_columns = out.row_step // width * width
    # Each turn of a tile's loop does a share of the strip's multiplications, and asks for as much of the next strip.
    fetch = _fetcher(builder, strips, height * width / (STRIP * max(a.row_step, a.column_step) * out.row_step))
    for left, right, wide in (0, whole_columns, width), (whole_columns, out.row_step, out.row_step % width):
        if wide == 0:
            continue
        with cgutils.for_range_slice(builder, SIZE(left), SIZE(right), SIZE(wide)) as (column, _):
            for top, bottom, high in (SIZE(0), whole_rows, height), (whole_rows, rows, 1):
                with cgutils.for_range_slice(builder, top, bottom, SIZE(high)) as (row, _):
                    parts = a.at(row, SIZE(0)), b.at(SIZE(0), column), out.at(row, column)
                    _tile(*parts, high, wide, depth, fetch, add)


def _fetcher(builder: Any, strips: list[_Matrix], share: float) -> Callable[[], None]:
    """Returns a function whose instructions ask for a further `share` of the strips after these."""
    places = [cgutils.alloca_once_value(builder, strip.at(SIZE(STRIP), SIZE(0)).start) for strip in strips]

    def fetch() -> None:
        for place, strip in zip(places, strips, strict=True):
            address = builder.load(place)
            emit_hint(builder, address)
            builder.store(builder.gep(address, [SIZE(max(round(share * STRIP * strip.row_step), 1))]), place)

    return fetch


def _tile(
    a: _Matrix, b: _Matrix, out: _Matrix, height: int, width: int, depth: Any, fetch: Callable[[], None], add: bool
) -> None:
    builder, element = a.builder, a.start.type.pointee
    kind = lanes.row_type(element, width)
    sums = [cgutils.alloca_once_value(builder, lanes.splat(builder, element(0), width)) for _ in range(height)]
    with cgutils.for_range(builder, depth) as turn:
        fetch()
        right = lanes.load(builder, b.at(turn.index, SIZE(0)).start, kind)
        for row, total in enumerate(sums):
            left = lanes.splat(builder, builder.load(a.at(SIZE(row), turn.index).start), width)
            term = lanes.each_piece(builder, lanes.multiply, left, right)
            builder.store(lanes.each_piece(builder, lanes.add, builder.load(total), term), total)
    for row, total in enumerate(sums):
        target, value = out.at(SIZE(row), SIZE(0)).start, builder.load(total)
        if add:
            value = lanes.each_piece(builder, lanes.add, lanes.load(builder, target, kind), value)
        lanes.store(builder, target, value)
