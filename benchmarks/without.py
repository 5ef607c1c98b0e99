"""benchmarks/ours.py with one piece of minigat/jit/ switched off, to see what that piece is worth.

    python -m benchmarks.without PIECE FOLDER WORKLOAD...

Give it an empty NUMBA_CACHE_DIR: the cache cannot tell that the compiler has been tampered with.
"""

import importlib
import runpy
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from minigat.jit import clearing, dense, memory, rows, vocabulary
from minigat.jit.compiler import elementwise, functions, lanes, loops, reductions
from minigat.jit.launch import board, pace, runner


def _setting(owner: Any, name: str, value: Any) -> Callable[[], None]:
    return lambda: owner.update({name: value}) if isinstance(owner, dict) else setattr(owner, name, value)


def _arguments_read_in_python() -> None:
    compiled = runner.runner

    def slow_runner(function: Any) -> Any:
        run = compiled(function)

        def slow_run(args: tuple[Any, ...]) -> None:  # the least that Python would have to look at
            [(a.dtype, a.shape, a.flags.c_contiguous, a.ctypes.data) for a in args if isinstance(a, np.ndarray)]
            run(args)

        return slow_run

    runner.runner = slow_runner


def _plain_survives(code: Any, key: Any, position: Any, rate: Any) -> Any:
    """The same hash in 64-bit lanes."""
    random = importlib.import_module("minigat.jit.compiler.random")
    random.LANE = lanes.SIZE
    return random.survives(code, key, position, rate)


PIECES: dict[str, Callable[[], None]] = {
    "nothing": lambda: None,
    "prefetch": _setting(functions.OTHERS, vocabulary.prefetch, lambda *args: None),
    "nonzero": _setting(
        functions.OTHERS, vocabulary.nonzero, lambda code, values, *ends: loops.make_range(code, *ends)
    ),
    "exp": _setting(elementwise.UFUNCS, np.exp, (lanes.c_library("exp"), None)),
    "survives": _setting(functions.PURE, vocabulary.survives, _plain_survives),
    "tiles": _setting(dense, "NARROW", 0),
    "BLAS in blocks": _setting(dense, "MOST_BLAS_BLOCKS", 1),
    "launcher": _arguments_read_in_python,
    "board": _setting(board, "PATIENCE", 1),
    "recycling": _setting(memory.recycler, "empty", lambda shape, dtype, size: np.empty(shape, dtype)),
    "alignment": _setting(memory, "CACHE_LINE", 16),
    "kept buffers": _setting(memory, "MOST_ALIKE", 0),
    "pace": _setting(pace, "SHORT_KERNEL", 0),
    "dots": _setting(reductions, "SIDE_BY_SIDE", 0),
    "joined heads": _setting(memory, "WIDEST_JOINED_ROW", 0),
    "clearing": _setting(clearing, "WORTH_KEEPING", 1 << 62),
    "rows": _setting(rows, "LARGE", 1 << 62),
}

if __name__ == "__main__":
    PIECES[sys.argv.pop(1)]()
    runpy.run_module("benchmarks.ours", run_name="__main__")
