"""What the launcher must know about one compiled kernel, as words that machine code can read."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from minigat.errors import MinigatError
from minigat.jit.arguments import Offsets, Rows, Shared, Table, Total, type_of
from minigat.jit.compiler import compile_kernel
from minigat.jit.random import DrawsType

# The plan's first words.
RUN, WORD_COUNT, ROW_PICOSECONDS, EDGE_PICOSECONDS, OFFSETS_WORD, OFFSETS_ITEM_BYTES, FIRST_READ = range(7)
# Then, for each word that the kernel takes: where it comes from and, if it is a Total's address, that array's sizes.
POSITION, ATTRIBUTE, HOW, TOTAL_ROW_BYTES, TOTAL_ITEM_BYTES, READ_WORDS = range(6)
DATA, LENGTH, FLOAT, INTEGER, TRUTH = range(5)  # HOW

ATTRIBUTES = {Rows(): {"start": INTEGER, "stop": INTEGER}, DrawsType(): {"key": INTEGER, "rate": FLOAT}}


class Plan:
    """For arguments of the same types and row shapes as `args`, and no others."""

    def __init__(self, function: Callable[..., None], args: tuple[Any, ...]) -> None:
        if not isinstance(args[0], range):
            raise MinigatError(f"a kernel's first argument is a range of rows, not {type(args[0]).__name__}")
        notes = [parameter.annotation for parameter in inspect.signature(function, eval_str=True).parameters.values()]
        kinds = tuple(type_of(arg, note in (Shared, Shared | None)) for arg, note in zip(args, notes, strict=True))
        reads: list[tuple[int, ...]] = []
        offsets = 0, 0
        for position, (kind, note) in enumerate(zip(kinds, notes, strict=True)):
            if note == Offsets and kind.dtype.bitwidth >= 32:
                offsets = len(reads), kind.dtype.bitwidth // 8
            for attribute, how in _words_of(kind):
                sizes = _total_sizes(kind) if note == Total and how == DATA else (0, 0)
                reads.append((position, attribute, how, *sizes))
        widest = max(math.prod(kind.row_shape) for kind in kinds if isinstance(kind, Table))
        header = compile_kernel(function, kinds), len(reads), *_costs(widest, offsets[0] > 0), *offsets
        self._words = np.concatenate([header, *reads], dtype=np.int64)
        self.address: int = self._words.ctypes.data


def _words_of(kind: Any) -> list[tuple[int, int]]:
    """In the order of Numba's calling convention: the address of an attribute's name, or 0, and how to read it."""
    if isinstance(kind, Table):
        return [(0, DATA), (0, LENGTH)]
    if kind in ATTRIBUTES:
        return [(id(name), how) for name, how in ATTRIBUTES[kind].items()]
    for family, how in (types.Float, FLOAT), (types.Integer, INTEGER), (types.Boolean | types.NoneType, TRUTH):
        if isinstance(kind, family):
            return [(0, how)]
    raise MinigatError(f"after its rows, a kernel takes arrays, real numbers and None, not {kind}")


def _total_sizes(kind: Table) -> tuple[int, int]:
    if not isinstance(kind.dtype, types.Float):
        raise MinigatError(f"a Total holds floats, not {kind.dtype}")
    return math.prod(kind.row_shape) * kind.dtype.bitwidth // 8, kind.dtype.bitwidth // 8


def _costs(width: int, walks_edges: bool) -> tuple[int, int]:
    """Rough picoseconds for a row and for an edge, from the entries in the widest row of any argument."""
    if walks_edges:
        return 10_000 + 150 * width, 1000 + 15 * width
    return 150 if width == 1 else 1000 + 200 * width, 0
