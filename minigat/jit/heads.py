"""A dot product for each head, all heads at once.

Summing across a vector's lanes is slow, and a loop over heads pays for that once a head. Narrow heads lie side by side
in a few vectors, whose neighbouring lanes can be added for all of them together.
"""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from minigat.arrays import Floats
from minigat.jit import lanes
from minigat.jit.arguments import SIZE, Heads, Table
from minigat.jit.memory import WIDEST_JOINED_ROW
from minigat.jit.vector import Vector


def dots(a: Floats, b: Floats) -> Floats:
    """a[k] @ b[k] for every head k, from two of (K, F'). In a kernel, b is one node's entry, such as Wh[j]."""
    return np.asarray(np.sum(a * b, axis=-1))


@type_callable(dots)
def _type_dots(context: Any) -> Any:
    def infer(a: Any, b: Any) -> Vector | None:
        alike = isinstance(a, Table) and isinstance(b, Heads) and (a.dtype, a.row_shape) == (b.dtype, b.row_shape)
        return Vector(b.dtype, b.count) if alike else None

    return infer


@lower_builtin(dots, Table, Heads)
def _lower_dots(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    heads, (width,) = signature.args[1].count, signature.args[1].row_shape
    starts = [builder.extract_value(value, 0) for value in args]
    element = starts[0].type.pointee
    sums = cgutils.alloca_once(builder, element, heads)

    def products(offset: Any, count: int) -> Any:
        a, b = (lanes.load(builder, builder.gep(start, [offset]), lanes.row_type(element, count)) for start in starts)
        return lanes.each_piece(builder, lanes.multiply, a, b)

    if width & (width - 1) == 0 and width <= 16 and heads * width <= WIDEST_JOINED_ROW:
        row = products(SIZE(0), heads * width)
        for _ in range(width.bit_length() - 1):
            row = lanes.each_piece(builder, lanes.add_neighbours, row)
        lanes.store(builder, sums, row)
    else:
        with cgutils.for_range(builder, SIZE(heads)) as head:
            total = lanes.fold(builder, lanes.add, products(builder.mul(head.index, SIZE(width)), width))
            lanes.store(builder, builder.gep(sums, [head.index]), total)
    return lanes.load(builder, sums, lanes.row_type(element, heads))
