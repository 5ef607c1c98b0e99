"""The board: a few words of memory on which a kernel posts its blocks, and helper threads take them.

Waking a thread takes 50 µs, longer than most kernels on a small graph. So a helper stays a while after each job,
watching the board without Python's lock, and then a job reaches it in under a microsecond.
"""

import ctypes
import sys
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, register_jitable

from minigat.jit.compiler import compile_cached
from minigat.jit.memory import aligned

MOST_BLOCKS = 64
PATIENCE = 4000  # looks at an unchanged board before a helper leaves: a millisecond or two

# Words that different threads write are kept two cache lines apart.
APART = 16
SHARE, GIVE_WAY = 0, 1  # addresses of functions
THREADS, SEATED = 2, 3  # how many may take part, and how many are at the board; the caller counts in both
OWNED = APART  # 1 while a job is on the board
POSTED, RUN, FRAME = range(2 * APART, 2 * APART + 3)
EXPECTED = OWNED + 1  # what HELPED comes to when the job is done
HELPED = 3 * APART  # blocks that helpers have finished, ever
TICKETS = 4 * APART  # for each block, the last notice under which it was taken

# A notice is one word, so that a late helper cannot mix up two jobs. Its bytes: blocks, threads, a rising count.
BYTE = 256

WORD, WORDS = ir.IntType(64), types.CPointer(types.int64)
RUNNER = ir.FunctionType(ir.VoidType(), [WORD, WORD])  # run(frame, block)


def new_board() -> Any:
    return aligned(np.zeros(TICKETS + MOST_BLOCKS * APART), np.int64)


def threads_missing(board: Any, blocks: int) -> int:
    """How many threads so many blocks can keep busy, or 0 if that many are at the board."""
    wanted: int = min(board[THREADS], blocks)
    return wanted if blocks > 1 and board[SEATED] < wanted else 0


def emit_share(builder: Any, board: Any, run: Any, frame: Any, blocks: Any) -> None:
    """Instructions that call `_share` or, for one block, `run` itself."""
    with builder.if_else(builder.icmp_signed("==", blocks, WORD(1))) as (alone, shared):
        with alone:
            builder.call(run, [frame, WORD(0)])
        with shared:
            share = builder.load(builder.gep(board, [WORD(SHARE)]))
            _call_address(builder, share, [board, builder.ptrtoint(run, WORD), frame, blocks])


def _share(board: Any, run: int, frame: int, blocks: int) -> None:
    """Call run(frame, block) for every block, with whatever help is at hand, and return when all are done."""
    threads = min(board[THREADS], blocks)
    if threads == 1 or _raise_to(board, OWNED, 1):  # it is taken if the program has threads of its own
        for block in range(blocks):
            _run(run, frame, block)
        return
    board[RUN], board[FRAME] = run, frame
    notice = ((board[POSTED] // BYTE**2 + 1) * BYTE + threads) * BYTE + blocks
    _write(board, POSTED, notice)
    board[EXPECTED] += blocks - _take_blocks(board, notice, 0)
    while _read(board, HELPED) < board[EXPECTED]:
        _give_way(board[GIVE_WAY])
    _write(board, OWNED, 0)


def _attend(board: Any, seat: int) -> None:
    """Help with every job until none has come for a while, or fewer threads are wanted."""
    seen, looks = 0, 0
    while looks < PATIENCE and seat < _read(board, THREADS):
        notice = _read(board, POSTED)
        if notice == seen:
            looks += 1
            _give_way(board[GIVE_WAY])  # on a busy machine, anyone with real work comes first
        else:
            _add(board, HELPED, _take_blocks(board, notice, seat))
            seen, looks = notice, 0


@register_jitable(_nrt=False)
def _take_blocks(board: Any, notice: int, seat: int) -> int:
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
            if (turn and _read(board, ticket) >= notice) or _raise_to(board, ticket, notice) >= notice:
                break
            _run(board[RUN], board[FRAME], block)  # these stay put until every block is finished
            done += 1
    return done


@cache
def functions() -> tuple[int, int, Any]:
    """The words SHARE and GIVE_WAY of a board, and attend(address of the board, seat)."""
    word = types.int64
    share, attend = (
        types.CompileResultWAP(compile_cached(function, signature, no_cpython_wrapper=True)).address
        for function, signature in ((_share, (WORDS, word, word, word)), (_attend, (WORDS, word)))
    )
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    callable_attend = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(attend)  # ctypes lets go of the lock
    return share, ctypes.c_void_p.from_buffer(give_way).value or 0, callable_attend


def _atomic(operation: str) -> Any:
    """board[position] = operation(board[position], value), in one indivisible step. Returns the old word."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw(operation, builder.gep(args[0], [args[1]]), args[2], "acq_rel")

    return intrinsic(lambda typing, board, position, value: (types.int64(board, types.int64, types.int64), emit))


_add, _raise_to = _atomic("add"), _atomic("max")


def _emit_read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load_atomic(builder.gep(args[0], [args[1]]), "acquire", 8)


def _emit_write(context: Any, builder: Any, signature: Any, args: Any) -> None:
    builder.store_atomic(args[2], builder.gep(args[0], [args[1]]), "release", 8)


def _emit_call(context: Any, builder: Any, signature: Any, args: Any) -> None:
    _call_address(builder, args[0], args[1:])


def _call_address(builder: Any, address: Any, args: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
    builder.call(builder.inttoptr(address, kind.as_pointer()), args)


_read: Any = intrinsic(lambda typing, board, position: (types.int64(board, types.int64), _emit_read))
_write: Any = intrinsic(lambda typing, board, at, word: (types.none(board, types.int64, types.int64), _emit_write))
_run: Any = intrinsic(lambda typing, address, frame, block: (types.none(address, frame, block), _emit_call))
_give_way: Any = intrinsic(lambda typing, address: (types.none(address), _emit_call))
