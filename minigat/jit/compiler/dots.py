"""A dot product for each head."""

from typing import Any

import numpy as np

from minigat.jit.compiler import lanes
from minigat.jit.compiler.arrays import as_view, each_entry, part_at, read, scratch, write
from minigat.jit.compiler.code import Code
from minigat.jit.compiler.elementwise import apply
from minigat.jit.compiler.reductions import reduce
from minigat.jit.compiler.values import Numbers

SIDE_BY_SIDE = 256  # entries, in all the heads together


def dots(code: Code, a: Any, b: Any) -> Numbers:
    a, b = as_view(code, a), as_view(code, b)
    if not (a.shape == b.shape and len(a.shape) == 2 and a.dtype == b.dtype and a.dtype.kind == "f"):
        return reduce(np.add, code, apply(code, np.multiply, a, b), -1)
    (heads, width), builder = a.shape, code.builder
    sums = scratch(code, a.dtype, (heads,))
    if heads * width <= SIDE_BY_SIDE and width.bit_count() == 1:
        terms = apply(code, np.multiply, a, b).pieces
        lanes.store(builder, sums.start, tuple(_sum_each_head(builder, piece, width) for piece in terms))
    else:  # a loop, since all the heads together may be too wide for one expression
        with each_entry(code, (heads,)) as head:
            products = apply(code, np.multiply, part_at(code, a, head), part_at(code, b, head))
            write(code, part_at(code, sums, head), reduce(np.add, code, products))
    return read(code, sums)


def _sum_each_head(builder: Any, piece: Any, width: int) -> Any:
    """Add the second half of every head to its first half, in all heads at once, until each has one number."""
    while width := width // 2:
        halves = ([lane for lane in range(lanes.width_of(piece)) if lane // width % 2 == half] for half in (0, 1))
        piece = lanes.add(builder, *(lanes.some_lanes(builder, piece, half) for half in halves))
    return piece
