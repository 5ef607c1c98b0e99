"""Large arrays get the memory of dead ones. The system clears every fresh page, which can cost a fifth of a step."""

import ctypes
import mmap
import os
import sys
import threading
import time
import weakref
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

IDLE_SECONDS = 1.0  # with no request for so long, spare memory goes back to the system

# glibc sits on freed memory that these arrays cannot use. It is asked to give that up before they need more.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class Recycler:
    """Never holds more, spare and in use together, than has been in use at one moment."""

    def __init__(self) -> None:
        self._spare: list[mmap.mmap] = []  # oldest first; a dying array may append at any time
        self._held = self._most_in_use = self._requests = 0
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock, self._watched = threading.Lock(), False

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> NDArray[Any]:
        """An array of `size` bytes. Its memory is spare again once it and all views of it are gone."""
        step = 1 << (size.bit_length() - 4)  # nearly equal sizes, as in mini-batches, can share
        with self._lock:
            memory = self._take(-(-size // step) * step)
            self._requests += 1
            if not self._watched:
                self._watched = True
                threading.Thread(target=self._watch, name="minigat-memory", daemon=True).start()
        array: NDArray[Any] = np.ndarray(shape, dtype, memory)
        weakref.finalize(array, self._spare.append, memory)
        return array

    def _take(self, size: int) -> mmap.mmap:
        spare = self._spare.copy()
        for memory in reversed(spare):
            if len(memory) == size:
                self._spare.remove(memory)
                return memory
        most = max(self._most_in_use, self._held - sum(map(len, spare)) + size)
        del spare
        if most > self._most_in_use and _trim:
            _trim(0)
        self._release(keep=most - size)
        try:
            memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        except (OSError, OverflowError):
            raise MemoryError(f"cannot allocate {size:,} bytes") from None
        with suppress(AttributeError, OSError):  # large pages are Linux's, and can be switched off
            memory.madvise(mmap.MADV_HUGEPAGE)
        self._held, self._most_in_use = self._held + size, most
        return memory

    def _release(self, keep: int) -> None:
        while self._spare and self._held > keep:
            self._held -= len(self._spare.pop(0))

    def _watch(self) -> None:
        while True:
            requests = self._requests
            time.sleep(IDLE_SECONDS)
            with self._lock:
                if requests == self._requests:
                    self._release(keep=0)
                    self._most_in_use = 0
                if self._held == 0:
                    self._watched = False
                    return


recycler = Recycler()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=recycler.start_afresh)
