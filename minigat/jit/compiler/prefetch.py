"""Asking for a neighbour's row a little before the loop needs it."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from minigat.jit.compiler.arrays import as_index
from minigat.jit.compiler.code import Code
from minigat.jit.compiler.lanes import SIZE
from minigat.jit.compiler.values import Array
from minigat.jit.memory import CACHE_LINE

# About as many edges as pass while memory answers. A loop goes faster through rows that are shorter than a cache line.
AHEAD, AHEAD_FOR_SHORT_ROWS = 64, 128
MOST_LINES = 8  # on longer rows the processor's own prefetcher takes over


def prefetch(code: Code, array: Any, index: Any, position: Any) -> None:
    if not (isinstance(array, Array) and isinstance(index, Array) and index.argument.dtype.kind == "i"):
        return
    builder, row_bytes = code.builder, math.prod(array.argument.row_shape) * array.argument.dtype.itemsize
    distance = AHEAD_FOR_SHORT_ROWS if row_bytes < CACHE_LINE else AHEAD
    ahead = builder.add(as_index(code, position).pieces[0], SIZE(distance))
    inside = builder.icmp_unsigned("<", ahead, index.length)
    place = builder.select(inside, builder.gep(index.start, [ahead]), builder.bitcast(code.spare, index.start.type))
    row = builder.sext(builder.load(place), SIZE)
    start = builder.gep(builder.bitcast(array.start, cgutils.voidptr_t), [builder.mul(row, SIZE(row_bytes))])

    offsets = list(range(0, row_bytes, CACHE_LINE))
    if row_bytes % CACHE_LINE and CACHE_LINE % max(row_bytes, 1):  # such rows may end in one line more
        offsets.append(row_bytes - 1)
    for offset in offsets[:MOST_LINES]:
        emit_hint(builder, builder.gep(start, [SIZE(offset)]))


def emit_hint(builder: Any, address: Any) -> None:
    """Ask for one cache line. The address need not be valid."""
    word = ir.IntType(32)
    hint_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint_type)
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)])  # read, keep, data
