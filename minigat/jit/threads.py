"""The engine's one thread pool.

Work is cut into blocks by its shape alone and partial sums are added in block order, so a result has the same bits
at any thread count.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba
from threadpoolctl import ThreadpoolController

from minigat.arrays import check_count
from minigat.jit.board import GIVE_WAY, MOST_BLOCKS, OWNED, SEATED, SHARE, THREADS, functions, new_board


class _Team:
    """The calling thread, in seat 0, and its helpers."""

    def __init__(self, size: int) -> None:
        self.board = new_board()
        self.pool = ThreadPoolExecutor(2 * MOST_BLOCKS, thread_name_prefix="minigat")
        self._lock = threading.Lock()
        self._helpers: set[int] = set()
        self.size = size

    @property
    def size(self) -> int:
        return int(self.board[THREADS])

    @size.setter
    def size(self, count: int) -> None:
        self.board[THREADS] = min(count, MOST_BLOCKS)

    def gather(self, count: int) -> None:
        """Call helpers to the first `count` seats. Work need not wait for them: they join in when they wake."""
        self.board[SHARE], self.board[GIVE_WAY], attend = functions()
        with self._lock:
            for seat in set(range(1, count)) - self._helpers:
                self.pool.submit(self._help, attend, seat)
                self._helpers.add(seat)
            self.board[SEATED] = 1 + len(self._helpers)

    def _help(self, attend: Callable[[int, int], None], seat: int) -> None:
        attend(self.board.ctypes.data, seat)
        while self.board[OWNED] and seat < self.size:  # a job began while this thread waited for Python's lock
            attend(self.board.ctypes.data, seat)
        with self._lock:
            self._helpers.discard(seat)
            self.board[SEATED] = 1 + len(self._helpers)


team = _Team(numba.config.NUMBA_NUM_THREADS)  # the usable cores, unless that variable is set
if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=lambda: vars(team).update(vars(_Team(team.size))))


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Run the enclosed code on `count` threads. None leaves the count as it is."""
    before = team.size
    if count is not None:
        check_count(count, "threads")
        team.size = count
    try:
        yield
    finally:
        team.size = before


def run_blocks(work: Callable[[int], object], blocks: int) -> None:
    """Call the Python function work(0) … work(blocks − 1), on this thread and the pool's, and wait for all."""
    waiting = list(reversed(range(blocks)))

    def drain() -> None:
        while True:
            try:
                block = waiting.pop()
            except IndexError:
                return
            work(block)

    helpers = [team.pool.submit(drain) for _ in range(min(team.size, blocks) - 1)]
    try:
        drain()
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():  # one that has not woken yet is not worth waiting for
                helper.result()


class _OneBlasThread:
    """Holds BLAS to one thread, whose own pool would fight ours and change the bits. Cheap to enter again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._blas: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                self._limit = self._blas.limit(limits=1)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()
