"""Asking for a neighbour's row a little before the loop needs it."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from minigat.arrays import Floats, Index
from minigat.jit.arguments import SIZE, Table
from minigat.jit.memory import CACHE_LINE

AHEAD = 64  # edges; about as many as pass while memory answers
MOST_LINES = 8  # on longer rows the processor's own prefetcher takes over


def prefetch(array: Floats, index: Index, position: int) -> None:
    """A hint, with no effect on any result: the loop will soon reach `array[index[position + a few]]`."""


@type_callable(prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda array, index, position: types.none


@lower_builtin(prefetch, Table, Table, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table = signature.args[0]
    row_bytes = math.prod(table.row_shape) * table.dtype.bitwidth // 8
    index, length = cgutils.unpack_tuple(builder, args[1], 2)
    ahead = builder.add(args[2], SIZE(AHEAD))
    ahead = builder.select(builder.icmp_signed("<", ahead, length), ahead, args[2])
    row = builder.sext(builder.load(builder.gep(index, [ahead])), SIZE)
    data = builder.bitcast(builder.extract_value(args[0], 0), cgutils.voidptr_t)
    start = builder.gep(data, [builder.mul(row, SIZE(row_bytes))])

    offsets = list(range(0, row_bytes, CACHE_LINE))
    if row_bytes % CACHE_LINE and CACHE_LINE % max(row_bytes, 1):  # such rows may end in one line more
        offsets.append(row_bytes - 1)
    for offset in offsets[:MOST_LINES]:
        emit_hint(builder, builder.gep(start, [SIZE(offset)]))
    return context.get_dummy_value()


def emit_hint(builder: Any, address: Any) -> None:
    """Ask for one cache line. The address need not be valid."""
    word = ir.IntType(32)
    hint_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], hint_type)
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)])  # read, keep, data
