"""How many blocks a kernel's rows make, and where they are cut.

It follows from shapes alone, never from a clock or the thread count, so a sum has the same bits on every run.
"""

import math
from typing import Any

from minigat.jit.board import MOST_BLOCKS

WORTH_SHARING = 4000  # nanoseconds
BLOCK_NANOSECONDS = 800  # what a block costs besides its work
COPY_NANOSECONDS = 0.05  # to clear a byte of a block's own total, and add it to the others
ROW_IN_EDGES = 4  # what a row costs besides its edges


def costs(width: int, walks_edges: bool) -> tuple[float, float]:
    """Rough nanoseconds for a row and for an edge, from the entries in the widest row of any argument."""
    if walks_edges:
        return 10 + 0.15 * width, 1 + 0.015 * width
    return 0.15 if width == 1 else 1 + 0.2 * width, 0


def count_blocks(nanoseconds: float, copy_bytes: int) -> int:
    """More blocks cost more, but leave less for the last thread to finish alone. The square root weighs the two."""
    if nanoseconds < WORTH_SHARING:
        return 1
    best = min(math.sqrt(nanoseconds / (BLOCK_NANOSECONDS + COPY_NANOSECONDS * copy_bytes)), MOST_BLOCKS)
    blocks = 1
    while 2 * blocks <= best:  # a power of two shares out evenly
        blocks *= 2
    return blocks


def first_row(start: int, stop: int, block: int, blocks: int, offsets: Any) -> int:
    """Where a block begins, such that all have equal numbers of rows or, given CSR offsets, about equal work."""
    if offsets is None:
        return start + (stop - start) * block // blocks
    low, high = offsets[start] + ROW_IN_EDGES * start, offsets[stop] + ROW_IN_EDGES * stop
    wanted = low + (high - low) * block // blocks
    while start < stop:
        middle = (start + stop) // 2
        if offsets[middle] + ROW_IN_EDGES * middle < wanted:
            start = middle + 1
        else:
            stop = middle
    return start
