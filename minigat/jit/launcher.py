"""From a tuple of Python objects to a running kernel, in machine code that serves all kernels alike.

Python would take longer to look at the arguments than many kernels take to run. So arrays are read from the fields of
NumPy's C structures, which its binary interface fixes.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numba.core import types

from minigat.jit import plan as layout
from minigat.jit.blocks import (
    ARGUMENTS,
    BLOCKS,
    COPIES,
    COPY_BYTES,
    FAILURE,
    FAILURE_DETAILS,
    PLAN,
    WORTH_SHARING,
    add_copies,
    measure,
)
from minigat.jit.board import SEATED, THREADS, attend, share
from minigat.jit.compiler import compile_cached, emit_raise
from minigat.jit.memory import CACHE_LINE
from minigat.jit.words import WORD, bytes_at, c_function, doubles_at, halves_at, native, on_stack, operation, words_at

# Bytes from the start of an object. Its class is the last word of the header that all objects have.
HEADER = object.__basicsize__
ARRAY_DATA, ARRAY_NDIM, ARRAY_SHAPE, ARRAY_DTYPE, ARRAY_FLAGS = (HEADER + 8 * word for word in (0, 1, 2, 5, 6))
DTYPE_CHARACTER, DTYPE_BYTE_ORDER = HEADER + 9, HEADER + 10
CONTIGUOUS = 1  # among an array's flags

ODD = 0x1E3779B97F4A7C15  # for mixing bits

_length, _item = c_function("PyTuple_Size", 1), c_function("PyTuple_GetItem", 2)
_attribute, _let_go = c_function("PyObject_GetAttr", 2), c_function("Py_DecRef", 1, types.none)
_is_subclass, _truth = c_function("PyType_IsSubtype", 2, types.int32), c_function("PyObject_IsTrue", 1, types.int32)
_float, _integer = c_function("PyFloat_AsDouble", 1, types.float64), c_function("PyLong_AsUnsignedLongLongMask", 1)
_allocate, _free = c_function("PyMem_RawMalloc", 1), c_function("PyMem_RawFree", 1, types.none)
_unlock_python, _lock_python = c_function("PyEval_SaveThread", 0), c_function("PyEval_RestoreThread", 1, types.none)
_raise_if_failed = operation(types.none(WORD, WORD), emit_raise)


def fingerprint(args: int, array_class: int) -> int:
    """One number for all that a kernel's machine code assumes of its arguments: types, row shapes and contiguity."""
    bits = 0
    for position in range(_length(args)):
        arg = _item(args, position)
        its_class = words_at(arg + HEADER)[-1]
        bits = _absorb(bits, its_class)
        if _is_subclass(its_class, array_class):
            dtype, ndim = bytes_at(words_at(arg + ARRAY_DTYPE)[0]), halves_at(arg + ARRAY_NDIM)[0]
            contiguous = halves_at(arg + ARRAY_FLAGS)[0] & CONTIGUOUS
            bits = _absorb(bits, ndim << 24 | contiguous << 16 | 256 * dtype[DTYPE_CHARACTER] + dtype[DTYPE_BYTE_ORDER])
            for axis in range(1, ndim):
                bits = _absorb(bits, words_at(words_at(arg + ARRAY_SHAPE)[0])[axis])
    return bits


@native
def _absorb(bits: int, word: int) -> int:
    mixed = (bits ^ word) * ODD
    return mixed ^ mixed >> 29 & (1 << 35) - 1


def launch(board_address: int, plan: int, args: int, gathered: bool) -> int:
    """Run a kernel and return 0. Unless `gathered`, it may instead return how many threads to call to the board."""
    board, address = words_at(board_address), on_stack(ARGUMENTS + words_at(plan)[layout.WORD_COUNT])
    job = words_at(address)
    job[PLAN] = plan
    job[FAILURE] = job[FAILURE_DETAILS] = 0
    for word in range(words_at(plan)[layout.WORD_COUNT]):
        read = words_at(plan + 8 * (layout.FIRST_READ + word * layout.READ_WORDS))
        _read_argument(args, read, address + 8 * (ARGUMENTS + word))
    short = measure(job) < WORTH_SHARING

    wanted: int = min(board[THREADS], job[BLOCKS])
    if not gathered and board[SEATED] < wanted:
        return wanted
    copy_bytes = (job[BLOCKS] - 1) * job[COPY_BYTES]
    job[COPIES] = _allocate(copy_bytes + CACHE_LINE) if copy_bytes else 0
    if copy_bytes and not job[COPIES]:
        raise MemoryError("no room for the partial sums")

    python = 0 if short else _unlock_python()
    share(board, address)
    if copy_bytes:
        add_copies(job)
        _free(job[COPIES])
    if python:
        _lock_python(python)
    _raise_if_failed(job[FAILURE], job[FAILURE_DETAILS])
    return 0


@native
def _read_argument(args: int, read: Any, target: int) -> None:
    arg, how = _item(args, read[layout.POSITION]), read[layout.HOW]
    if read[layout.ATTRIBUTE]:
        arg = _attribute(arg, read[layout.ATTRIBUTE])
    if how == layout.DATA:
        words_at(target)[0] = words_at(arg + ARRAY_DATA)[0]
    elif how == layout.LENGTH:
        words_at(target)[0] = words_at(words_at(arg + ARRAY_SHAPE)[0])[0]
    elif how == layout.FLOAT:
        doubles_at(target)[0] = _float(arg)
    else:
        words_at(target)[0] = _integer(arg) if how == layout.INTEGER else _truth(arg)
    if read[layout.ATTRIBUTE]:
        _let_go(arg)


class Launcher(NamedTuple):
    """The functions of those names, compiled. Python objects are passed by their `id`."""

    fingerprint: Callable[[int, int], int]
    launch: Callable[[int, int, int, bool], int]


@cache
def launcher() -> Launcher:
    return Launcher(
        compile_cached(fingerprint, (WORD, WORD)).entry_point,
        compile_cached(launch, (WORD, WORD, WORD, types.boolean)).entry_point,
    )


@cache
def attendant() -> Callable[[int, int], None]:
    run: Callable[[int, int], None] = compile_cached(attend, (WORD, WORD), nogil=True).entry_point
    return run
