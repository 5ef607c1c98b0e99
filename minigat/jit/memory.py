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
WORTH_KEEPING, WORTH_RECYCLING = 2 << 10, 4 << 20  # bytes
MOST_KEPT, MOST_SHAPES, MOST_ALIKE = 32 << 20, 64, 8  # bytes, shapes, and arrays of one shape
WIDEST_JOINED_ROW = 256

# glibc hands freed memory back to the system, to be faulted in again page by page in the next epoch, until it has
# seen a large block freed. Freeing one, never touched, raises its threshold above all that is not recycled.
np.empty(4 * WORTH_RECYCLING, np.uint8)

# Arrays of each shape and type, with their buffers. Every view of an array holds a reference to the buffer.
_kept: dict[tuple[Any, ...], list[tuple[NDArray[Any], NDArray[Any]]]] = {}
_kept_bytes = 0


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Like np.empty. A large array starts on a cache line, so that reading a row touches as few lines as it can.

    It gets the memory of a dead array of its shape, if it can. Then each thread writes rows that its own cache holds.
    """
    if is_tracing():  # reused memory would be hidden from someone who is measuring it
        return np.empty(shape, dtype)
    for array, buffer in _kept.get((shape, dtype), ()):
        if getrefcount(buffer) == _UNUSED:  # a thread that is looking at it counts too, so two cannot both take it
            return array.view()
    size = math.prod(shape) * dtype.itemsize
    if size < WORTH_KEEPING:
        return np.empty(shape, dtype)
    if size >= WORTH_RECYCLING:
        return recycler.empty(shape, dtype, size)
    buffer = np.empty(size + CACHE_LINE, np.uint8)
    array = np.ndarray(shape, dtype, buffer, -addressof(c_char.from_buffer(buffer.data)) % CACHE_LINE)
    _keep(array, buffer)
    return array.view()


def _keep(array: NDArray[Any], buffer: NDArray[Any]) -> None:
    """Mini-batches bring new shapes for ever, so at the limit everything is forgotten."""
    global _kept_bytes
    if len(_kept) > MOST_SHAPES or _kept_bytes > MOST_KEPT:
        _kept.clear()
        _kept_bytes = 0
    if len(alike := _kept.setdefault((array.shape, array.dtype), [])) < MOST_ALIKE:
        alike.append((array, buffer))
        _kept_bytes += len(buffer)


def _references_when_unused() -> int:
    """Versions of Python count differently, so this asks in just the way that `empty` does."""
    buffer = np.empty(1)
    pairs = [(buffer.view(), buffer)]
    for _, buffer in pairs:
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
    return array.reshape(length, 1, heads * width) if heads > 1 and heads * width <= WIDEST_JOINED_ROW else array
