"""The threads that run kernels: how many there are, and calling them to the board.

Work is cut into blocks by its shape alone and partial sums are added in block order, so a result has the same bits
at any thread count.
"""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import numba

from minigat.arrays import check_count
from minigat.jit.blocks import MOST_BLOCKS
from minigat.jit.board import OWNED, SEATED, THREADS, new_board
from minigat.jit.launcher import attendant


class _Team:
    """The calling thread, in seat 0, and its helpers."""

    def __init__(self, size: int) -> None:
        self.size = min(size, MOST_BLOCKS)
        self.start_afresh()

    def start_afresh(self) -> None:
        self.board = new_board()
        self.board[THREADS], self.board[SEATED] = self.size, 1
        self.address: int = self.board.ctypes.data
        self._changed = threading.Condition()
        self._calls: dict[int, SimpleQueue[None]] = {}  # each helper sleeps on its own
        self._seated: set[int] = set()
        self._holds = 0

    def resize(self, size: int) -> None:
        with self._changed:
            self.size = min(size, MOST_BLOCKS)
            self.board[THREADS] = 1 if self._holds else self.size

    def hold(self, change: int) -> None:
        """+1 keeps the helpers away from the board, until a −1."""
        with self._changed:
            self._holds += change
            self.resize(self.size)

    def gather(self, count: int) -> None:
        """Call helpers to the first `count` seats. Work need not wait for them: they join in when they wake."""
        attend = attendant()
        with self._changed:
            for seat in set(range(1, count)) - self._seated:
                if seat not in self._calls:
                    calls: SimpleQueue[None] = SimpleQueue()
                    threading.Thread(target=self._help, args=(attend, seat, calls), name="minigat", daemon=True).start()
                    self._calls[seat] = calls
                self._calls[seat].put(None)
                self._seated.add(seat)
            self.board[SEATED] = 1 + len(self._seated)

    def dismiss(self) -> None:
        """Python must not free machine code that a helper is still running."""
        self.hold(+1)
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


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Run the enclosed code on `count` threads. None leaves the count as it is."""
    before = team.size
    if count is not None:
        check_count(count, "threads")
        team.resize(count)
    try:
        yield
    finally:
        team.resize(before)
