"""From a tuple of Python objects to a running kernel, in machine code that serves all kernels alike.

Python would take longer to look at the arguments than many kernels take to run. So arrays are read from the fields of
NumPy's C structures.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from minigat.jit import status
from minigat.jit.compiler import target
from minigat.jit.compiler.cache import cached
from minigat.jit.launch import plan as layout
from minigat.jit.launch.blocks import (
    ARGUMENTS,
    BLOCKS,
    COPIES,
    COPY_BYTES,
    FAILURE,
    PLAN,
    WORTH_SHARING,
    add_copies,
    measure,
)
from minigat.jit.launch.board import attend, share
from minigat.jit.launch.words import WORD, bytes_at, c_function, doubles_at, halves_at, native, on_stack, words_at
from minigat.jit.memory import CACHE_LINE
from minigat.jit.team import LEAST_SHARED, SEATED, THREADS

# Bytes from the start of an object. Its class is the last word of the header that all objects have.
HEADER = object.__basicsize__
ARRAY_DATA, ARRAY_NDIM, ARRAY_SHAPE, ARRAY_DTYPE, ARRAY_FLAGS = (HEADER + 8 * word for word in (0, 1, 2, 5, 6))
DTYPE_CHARACTER, DTYPE_BYTE_ORDER = HEADER + 9, HEADER + 10
CONTIGUOUS, WRITEABLE = 0x1, 0x400  # among an array's flags

# The words about a kernel: three addresses, which arguments it uses whole, and a dict from fingerprints to plans.
ARRAY_CLASS, RANGE_CLASS, STEP_NAME, USED_WHOLE, PLANS = range(5)
LOOK_UP, ONLY_ASK = 0, 1  # in place of a plan's address

ODD = 0x1E3779B97F4A7C15  # for mixing bits
ITEM_BYTES = np.array([np.dtype(chr(n)).itemsize if chr(n) in "?bBhHiIlLqfd" else 1 for n in range(256)], np.uint8)

_length, _item = c_function("PyTuple_Size", 1), c_function("PyTuple_GetItem", 2)
_attribute, _let_go = c_function("PyObject_GetAttr", 2), c_function("Py_DecRef", 1, types.none)
_entry, _forget_error = c_function("PyDict_GetItem", 2), c_function("PyErr_Clear", 0, types.none)
_is_subclass, _truth = c_function("PyType_IsSubtype", 2, types.int32), c_function("PyObject_IsTrue", 1, types.int32)
_float, _integer = c_function("PyFloat_AsDouble", 1, types.float64), c_function("PyLong_AsLongLongAndOverflow", 2)
_new_integer = c_function("PyLong_FromLongLong", 1)
_allocate, _free = c_function("PyMem_RawMalloc", 1), c_function("PyMem_RawFree", 1, types.none)
_unlock_python, _lock_python = c_function("PyEval_SaveThread", 0), c_function("PyEval_RestoreThread", 1, types.none)


def layout_is_as_expected() -> bool:
    """Whether this NumPy keeps an array's fields where they are read below."""

    def at(address: int, kind: Any = ctypes.c_int64) -> Any:
        return kind.from_address(address).value

    array, other = (
        np.empty((3, 5, 7), np.float32),
        np.broadcast_to(np.empty(2, np.dtype(np.int16).newbyteorder()), (2, 2)),
    )
    for probe, flags, order in (array, CONTIGUOUS | WRITEABLE, "="), (other, 0, other.dtype.byteorder):
        found = [at(id(probe) + field) for field in (HEADER - 8, ARRAY_DATA, ARRAY_DTYPE)]
        found += [at(id(probe) + ARRAY_NDIM, ctypes.c_int32), at(id(probe) + ARRAY_FLAGS) & (CONTIGUOUS | WRITEABLE)]
        found += [at(id(probe.dtype) + field, ctypes.c_char) for field in (DTYPE_CHARACTER, DTYPE_BYTE_ORDER)]
        expected = [id(np.ndarray), probe.ctypes.data, id(probe.dtype), probe.ndim, flags]
        if found != [*expected, probe.dtype.char.encode(), order.encode()]:
            return False
    # NumPy keeps the strides directly after the shape, and their address in the next field.
    shape = at(id(array) + ARRAY_SHAPE)
    return shape + 8 * 3 == at(id(array) + ARRAY_SHAPE + 8) and [at(shape + 8 * n) for n in range(3)] == [3, 5, 7]


@native
def _fingerprint(args: int, about: int) -> int:
    """One number for all that `describe` would say of the arguments."""
    bits, count, known = 0, _length(args), words_at(about)
    starts, ends = words_at(on_stack(count + 1)), words_at(on_stack(count + 1))
    for position in range(count):
        arg = _item(args, position)
        its_class = words_at(arg + HEADER)[-1]
        bits = _absorb(bits, its_class)
        starts[position] = ends[position] = 0
        if its_class == known[RANGE_CLASS]:
            step = _attribute(arg, known[STEP_NAME])
            bits = _absorb(bits, int(_integer(step, on_stack(1)) == 1))
            _let_go(step)
        elif _is_subclass(its_class, known[ARRAY_CLASS]):
            dtype, ndim = bytes_at(words_at(arg + ARRAY_DTYPE)[0]), halves_at(arg + ARRAY_NDIM)[0]
            flags = halves_at(arg + ARRAY_FLAGS)[0] & (CONTIGUOUS | WRITEABLE)
            bits = _absorb(bits, ndim << 32 | flags << 16 | 256 * dtype[DTYPE_CHARACTER] + dtype[DTYPE_BYTE_ORDER])
            shape, size = words_at(words_at(arg + ARRAY_SHAPE)[0]), np.int64(ITEM_BYTES[dtype[DTYPE_CHARACTER]])
            for axis in range(ndim):
                size *= shape[axis]
                if axis or known[USED_WHOLE] >> position & 1:
                    bits = _absorb(bits, shape[axis])
            start = starts[position] = words_at(arg + ARRAY_DATA)[0]
            ends[position] = start + size if size else 0
            for other in range(position):
                if start < ends[other] and starts[other] < ends[position]:
                    bits = _absorb(bits, 2 * other + (start == starts[other]) + 1 << 48)
    return bits >> status.BITS


@native
def _absorb(bits: int, word: int) -> int:
    mixed = (bits ^ word) * ODD
    return mixed ^ mixed >> 29 & (1 << 35) - 1


def launch(board_address: int, about: int, plan: int, args: int, gathered: bool) -> int:
    """Run a kernel, and return its status. Once the helpers are `gathered`, it does not ask for them again."""
    if plan <= ONLY_ASK:
        fingerprint = _fingerprint(args, about)
        key = _new_integer(fingerprint)
        if not key:
            _forget_error()
            return status.NO_MEMORY
        found = _entry(words_at(about)[PLANS], key)
        _let_go(key)
        if plan == ONLY_ASK or not found:
            return fingerprint << status.BITS | status.UNKNOWN
        plan = _integer(found, on_stack(1))
    count = words_at(plan)[layout.WORD_COUNT]
    for number in range(words_at(plan)[layout.BINDING_COUNT]):
        if not _holds(
            words_at(plan + 8 * (layout.FIRST_READ + count * layout.READ_WORDS + number * layout.BINDING_WORDS))
        ):
            return status.OUT_OF_DATE
    board, address = words_at(board_address), on_stack(ARGUMENTS + count)
    job = words_at(address)
    job[PLAN] = plan
    job[FAILURE] = 0
    for word in range(count):
        read = words_at(plan + 8 * (layout.FIRST_READ + word * layout.READ_WORDS))
        _read_argument(args, read, address + 8 * (ARGUMENTS + word), address + 8 * FAILURE)
        if job[FAILURE]:
            return status.TOO_LARGE
    nanoseconds = measure(job)

    wanted: int = 1 if nanoseconds < board[LEAST_SHARED] else min(board[THREADS], job[BLOCKS])
    if not gathered and board[SEATED] < wanted:
        return wanted << status.BITS | status.CALL_HELPERS
    copy_bytes = (job[BLOCKS] - 1) * job[COPY_BYTES]
    job[COPIES] = _allocate(copy_bytes + CACHE_LINE) if copy_bytes else 0
    if copy_bytes and not job[COPIES]:
        return status.NO_MEMORY

    python = 0 if nanoseconds < WORTH_SHARING else _unlock_python()
    share(board, address, wanted)
    if copy_bytes:
        add_copies(job)
        _free(job[COPIES])
    if python:
        _lock_python(python)
    return job[FAILURE]  # type: ignore[no-any-return]


@native
def _holds(binding: Any) -> Any:
    if binding[layout.IN_A_DICT]:
        return _entry(binding[layout.OWNER], binding[layout.NAME]) == binding[layout.VALUE]
    found = _attribute(binding[layout.OWNER], binding[layout.NAME])
    if found:
        _let_go(found)
    else:
        _forget_error()
    return found == binding[layout.VALUE]


@native
def _read_argument(args: int, read: Any, target: int, overflow: int) -> None:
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
        words_at(target)[0] = _integer(arg, overflow) if how == layout.INTEGER else _truth(arg)
    if read[layout.ATTRIBUTE]:
        _let_go(arg)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`launch` or `attend`, as machine code. Python objects are passed by their `id`."""
    signature = (WORD, WORD, WORD, WORD, types.boolean) if function is launch else (WORD, WORD)

    def build(name: str) -> tuple[Any, Any]:
        return target.compile_function(function, signature, nogil=function is attend)

    return cached(function.__name__, build, target.load_function)[0]  # type: ignore[no-any-return]
