"""Large arrays get the memory of dead ones. The system clears every fresh page, which can cost a fifth of a step."""

import ctypes
import mmap
import os
import sys
import threading
import time
import weakref
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minigat.machine import spare_holders

IDLE_SECONDS = 1.0  # with no request for so long, spare memory goes back to the system
SLACK = 48 << 20  # bytes; gaps never fit exactly, so with none, every step would need some fresh pages
LINUX = sys.platform == "linux"
# How little of a region an array may be given. Elsewhere, no part of a region goes back until all of it does.
LEAST_SHARE = 1 / 16 if LINUX else 7 / 8
# A forked process must get a copy. Windows does not fork, and would set aside memory for both the pages and the copy.
ACCESS = mmap.ACCESS_WRITE if sys.platform == "win32" else mmap.ACCESS_COPY

# glibc sits on freed memory that these arrays cannot use. It is asked to give that up before they need more.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if LINUX else None


class _Span(NamedTuple):
    region: mmap.mmap
    start: int
    size: int

    def misfit(self, size: int) -> tuple[int, int]:
        """A snug gap is best. Failing that, whole regions are spared, since a large array will want them again."""
        if self.size < 1.15 * size:
            return 0, self.size
        return 2 if self.size == len(self.region) else 1, -self.size


class Recycler:
    """In arrays and in gaps together, it holds at most SLACK more than arrays have needed at one moment."""

    def __init__(self) -> None:
        self._gaps: list[_Span] = []
        self._returned: list[_Span] = []  # a dying array appends to it at any time, without the lock
        self._held = self._most_in_use = self._requests = 0
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock, self._watched = threading.RLock(), False

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> NDArray[Any]:
        """An array of `size` bytes. Its memory is spare again once it and all views of it are gone."""
        with self._lock:
            span = self._take(-(-size // mmap.PAGESIZE) * mmap.PAGESIZE)
            self._requests += 1
            if not self._watched:
                with suppress(RuntimeError):  # Python is ending, and starts no more threads
                    threading.Thread(target=self._watch, name="minigat-memory", daemon=True).start()
                    self._watched = True
        array: NDArray[Any] = np.ndarray(shape, dtype, span.region, span.start)
        weakref.finalize(array, self._returned.append, span).atexit = False
        return array

    def give_back(self) -> None:
        """Return all spare memory to the system."""
        with self._lock:
            self._collect()
            self._release(keep=0)
            self._most_in_use = 0

    def _take(self, size: int) -> _Span:
        """The start of the gap that suits it best, or else of a new region."""
        self._collect()
        fitting = [gap for gap in self._gaps if gap.size >= size >= LEAST_SHARE * len(gap.region)]
        if fitting:
            gap = min(fitting, key=lambda gap: gap.misfit(size))
            self._gaps.remove(gap)
        else:
            step = 1 << (size.bit_length() - 5)  # room for the next mini-batch's, which may be a little larger
            gap = self._new_region(-(-size // step) * step)
        if gap.size > size:
            self._gaps.append(_Span(gap.region, gap.start + size, gap.size - size))
        return _Span(gap.region, gap.start, size)

    def _collect(self) -> None:
        """Join what has been returned to the gaps beside it."""
        while self._returned:
            span = self._returned.pop()
            for gap in [gap for gap in self._gaps if gap.region is span.region]:
                if gap.start + gap.size == span.start or gap.start == span.start + span.size:
                    self._gaps.remove(gap)
                    span = _Span(span.region, min(span.start, gap.start), span.size + gap.size)
            self._gaps.append(span)

    def _new_region(self, size: int) -> _Span:
        most = max(self._most_in_use, self._held - sum(gap.size for gap in self._gaps) + size)
        self._release(keep=most + min(SLACK, most // 8) - size)
        if most > self._most_in_use and _trim:
            _trim(0)
        try:
            region = mmap.mmap(-1, size, access=ACCESS)
        except (OSError, OverflowError):
            raise MemoryError(f"cannot allocate {size:,} bytes") from None
        with suppress(AttributeError, OSError):  # large pages are Linux's, and can be switched off
            region.madvise(mmap.MADV_HUGEPAGE)
        self._held, self._most_in_use = self._held + size, most
        return _Span(region, 0, size)

    def _release(self, keep: int) -> None:
        """Give gaps back, smallest first. A region is unmapped when the last array or gap in it is gone."""
        self._gaps.sort(key=lambda gap: -gap.size)
        while self._gaps and self._held > keep:
            gap = self._gaps.pop()
            self._held -= gap.size
            if LINUX:
                gap.region.madvise(mmap.MADV_DONTNEED, gap.start, gap.size)

    def _watch(self) -> None:
        while True:
            requests = self._requests
            time.sleep(IDLE_SECONDS)
            with self._lock:
                if requests == self._requests:
                    self.give_back()
                if self._held == 0:
                    self._watched = False
                    return


recycler = Recycler()
spare_holders.append(recycler.give_back)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=recycler.start_afresh)
