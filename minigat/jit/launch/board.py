"""The board: a few words of memory on which a kernel posts its blocks, and helper threads take them.

Waking a thread takes 50 µs, longer than most kernels on a small graph. So a helper stays a while after each job,
watching the board without Python's lock, and then a job reaches it in under a microsecond.
"""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import binding
from numba.core import types

from minigat.jit.launch.blocks import BLOCKS, run_block
from minigat.jit.launch.words import atomic_add, atomic_max, atomic_read, atomic_write, c_function, native, words_at
from minigat.jit.team import APART, EXPECTED, HELPED, JOB, OWNED, POSTED, THREADS, TICKETS

PATIENCE = 4000  # looks at an unchanged board before a helper leaves: a millisecond or two

# A notice is one word, so that a late helper cannot mix up two jobs. Its bytes: blocks, threads, a rising count.
BYTE = 256

if sys.platform == "win32":
    _yield_thread = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_thread = ctypes.CDLL(None).sched_yield
binding.add_symbol("minigat_give_way", ctypes.cast(_yield_thread, ctypes.c_void_p).value)
_give_way = c_function("minigat_give_way", 0, types.int32)  # on a busy machine, anyone with real work comes first


@native
def share(board: Any, job: int, threads: int) -> None:
    """Run every block of a job, with whatever help is at hand, and return when all are done."""
    blocks = words_at(job)[BLOCKS]
    if threads == 1 or atomic_max(board, OWNED, 1):  # it can be taken if the program has threads of its own
        for block in range(blocks):
            run_block(job, block)
        return
    board[JOB] = job
    notice = ((board[POSTED] // BYTE**2 + 1) * BYTE + threads) * BYTE + blocks
    atomic_write(board, POSTED, notice)
    board[EXPECTED] += blocks - _take_blocks(board, notice, np.int64(0))
    while atomic_read(board, HELPED) < board[EXPECTED]:
        _give_way()
    atomic_write(board, OWNED, 0)


def attend(address: int, seat: int) -> None:
    """Help with every job until none has come for a while, or fewer threads are wanted."""
    board, seen, looks = words_at(address), 0, 0
    while looks < PATIENCE and seat < atomic_read(board, THREADS):
        notice = atomic_read(board, POSTED)
        if notice == seen:
            looks += 1
            _give_way()
        else:
            atomic_add(board, HELPED, _take_blocks(board, notice, seat))
            seen, looks = notice, 0


@native
def _take_blocks(board: Any, notice: int, seat: Any) -> int:
    """Run blocks that nobody has taken, and return how many.

    Each seat has a stretch, whose rows are in its cache from the last kernel. A thread works forwards through its own,
    then backwards through each of the others until it meets someone.
    """
    blocks, threads = notice % BYTE, notice // BYTE % BYTE
    done = 0
    for turn in range(threads if seat < threads else 0):
        stretch = (seat + turn) % threads
        first, stop = blocks * stretch // threads, blocks * (stretch + 1) // threads
        for step in range(stop - first):
            block = first + step if turn == 0 else stop - 1 - step
            ticket = TICKETS + block * APART
            if (turn and atomic_read(board, ticket) >= notice) or atomic_max(board, ticket, notice) >= notice:
                break
            run_block(board[JOB], block)  # the job stays put until every block is finished
            done += 1
    return done
