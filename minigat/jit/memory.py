"""Allocating the kernels' outputs."""

import math
from ctypes import addressof, c_char
from sys import getrefcount
from tracemalloc import is_tracing
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from minigat.arrays import Floats
from minigat.jit.recycling import recycler

CACHE_LINE = 64
WORTH_KEEPING, WORTH_RECYCLING = 8 << 10, 4 << 20  # bytes
MOST_KEPT, MOST_OF_A_SIZE = 32 << 20, 16  # bytes, and buffers
WIDEST_JOINED_ROW = 256

# glibc hands freed memory back to the system, to be faulted in again page by page in the next epoch, until it has
# seen a large block freed. Freeing one, never touched, raises its threshold above all that is not recycled.
np.empty(4 * WORTH_RECYCLING, np.uint8)

# For each size, buffers and where their first cache line starts. Every array in a buffer holds a reference to it.
_kept: dict[int, list[tuple[NDArray[Any], int]]] = {}


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Like np.empty. Large arrays start on a cache line, so that reading a row touches as few lines as it can.

    An array gets the memory of a dead one of about its size. Then each thread writes the rows that its own cache holds.
    """
    size = math.prod(shape) * dtype.itemsize
    if size < WORTH_KEEPING or is_tracing():  # reused memory would be hidden from someone who is measuring it
        return np.empty(shape, dtype)
    if size >= WORTH_RECYCLING:
        return recycler.empty(shape, dtype, size)
    size = size - 1 | (1 << size.bit_length() - 5) - 1  # rounded up, since no two mini-batches are quite alike
    for buffer, start in _kept.get(size, ()):
        if getrefcount(buffer) == _UNUSED:  # a thread that is looking at it counts too, so two cannot both take it
            return np.ndarray(shape, dtype, buffer, start)
    return np.ndarray(shape, dtype, *_new_buffer(size))


def _new_buffer(size: int) -> tuple[NDArray[Any], int]:
    buffer = np.empty(size + CACHE_LINE, np.uint8)
    found = buffer, -addressof(c_char.from_buffer(buffer.data)) % CACHE_LINE
    if len(_kept.get(size, ())) < MOST_OF_A_SIZE:
        if sum(each * len(buffers) for each, buffers in _kept.copy().items()) > MOST_KEPT:
            _kept.clear()
        _kept.setdefault(size, []).append(found)
    return found


def _references_when_unused() -> int:
    """Versions of Python count differently, so this asks in just the way that `empty` does."""
    for buffer, _ in [(np.empty(0), 0)]:
        count = getrefcount(buffer)
    return count


_UNUSED = _references_when_unused()


def aligned(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A copy of `values` in memory from `empty`."""
    array = empty(np.shape(values), np.dtype(dtype))
    array[...] = values
    return array


def as_rows(array: Floats) -> Floats:
    """A view of (n, K, F') for work that treats all heads alike: narrow heads join into one row, to fill vectors."""
    length, heads, width = array.shape
    return array.reshape(length, 1, heads * width) if heads * width <= WIDEST_JOINED_ROW else array
