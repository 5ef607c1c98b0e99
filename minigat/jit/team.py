"""The threads that run kernels: how many there are, and calling them to the board (see launch/board.py).

Work is cut into blocks by its shape alone and partial sums are added in block order, so a result has the same bits
at any thread count.
"""

import atexit
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from queue import SimpleQueue

import numba
import numpy as np

from minigat.arrays import check_count
from minigat.jit.memory import aligned
from minigat.jit.settings import Setting

MOST_BLOCKS = 64

# The board's words. Those that different threads write are kept two cache lines apart.
APART = 16
THREADS, SEATED = 0, 1  # how many may take part, and how many are at the board; the caller counts in both
LEAST_SHARED = 2  # nanoseconds; the caller runs a shorter job alone (see launch/pace.py)
OWNED = APART  # 1 while a job is on the board
EXPECTED = OWNED + 1  # what HELPED comes to when that job is done
POSTED, JOB = 2 * APART, 2 * APART + 1  # a notice, and its job's address
HELPED = 3 * APART  # blocks that helpers have finished, ever
TICKETS = 4 * APART  # for each block, the last notice under which it was taken


class _Team:
    """The calling thread, in seat 0, and its helpers."""

    def __init__(self, size: int) -> None:
        self.size = self._usual_size = min(size, MOST_BLOCKS)
        self._dismissed = False
        self.start_afresh()
        self.wanted_size = Setting(self._resize)

    def start_afresh(self) -> None:
        self.board = aligned(np.zeros(TICKETS + MOST_BLOCKS * APART), np.int64)
        self.board[THREADS], self.board[SEATED] = self.size, 1
        self.address: int = self.board.ctypes.data
        self._changed = threading.Condition()
        self._calls: dict[int, SimpleQueue[None]] = {}  # each helper sleeps on its own
        self._seated: set[int] = set()

    def _resize(self, size: int | None) -> None:
        self.size = min(size or self._usual_size, MOST_BLOCKS)
        self.board[THREADS], self.board[LEAST_SHARED] = 1 if self._dismissed else self.size, 0

    def gather(self, count: int, attendant: Callable[[], Callable[[int, int], None]]) -> None:
        """Call helpers to the first `count` seats. Work need not wait for them: they join in when they wake."""
        with self._changed:
            for seat in set(range(1, count)) - self._seated:
                if seat not in self._calls:
                    calls: SimpleQueue[None] = SimpleQueue()
                    helper = threading.Thread(target=self._help, args=(attendant(), seat, calls), daemon=True)
                    try:
                        helper.start()
                    except RuntimeError:  # Python is ending, or the system allows no more threads
                        break
                    self._calls[seat] = calls
                self._calls[seat].put(None)
                self._seated.add(seat)
            self.board[SEATED] = 1 + len(self._seated)

    def dismiss(self) -> None:
        """Python must not free machine code that a helper is still running."""
        self._dismissed, self.board[THREADS] = True, 1
        with self._changed:
            self._changed.wait_for(lambda: not self._seated)

    def _help(self, attend: Callable[[int, int], None], seat: int, calls: SimpleQueue[None]) -> None:
        while True:
            calls.get()
            attend(self.address, seat)
            while self.board[OWNED] and seat < self.board[THREADS]:  # a job began while it waited for Python's lock
                attend(self.address, seat)
            with self._changed:
                self._seated.discard(seat)
                self.board[SEATED] = 1 + len(self._seated)
                self._changed.notify_all()


team = _Team(numba.config.NUMBA_NUM_THREADS)  # the usable cores, unless that variable is set
atexit.register(team.dismiss)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=team.start_afresh)  # threads do not survive a fork


def threads(count: int | None) -> AbstractContextManager[None]:
    """Run the enclosed code on `count` threads. None leaves the count as it is."""
    if count is None:
        return nullcontext()
    check_count(count, "threads")
    return team.wanted_size.held_at(count)
