"""NumPy's indexing by a list of rows. Large arrays are copied by all threads."""

from typing import Any

from minigat.arrays import FLOAT32, Floats, Index, floats
from minigat.jit.arguments import MAX_WIDTH, Distinct
from minigat.jit.decorator import kernel
from minigat.jit.memory import empty
from minigat.jit.vocabulary import prefetch

LARGE = 1 << 18  # entries; for fewer, NumPy is as fast as a kernel


def get_rows(x: Any, chosen: Index) -> Any:
    """x[chosen]."""
    if not _suits_a_kernel(x):
        return x.take(chosen, axis=0)
    out = empty((len(chosen), x.shape[1]), x.dtype)
    _get(range(len(chosen)), chosen, x, out)
    return out


@kernel
def _get(rows: range, chosen: Index, x: Floats, out: Floats) -> None:
    for n in rows:
        prefetch(x, chosen, n)
        for f in range(x.shape[1]):
            out[n, f] = x[chosen[n], f]


def set_rows(x: Floats, chosen: Index, values: Floats) -> None:
    """x[chosen] = values. No row may be chosen twice."""
    if _suits_a_kernel(values):
        _set(range(len(chosen)), chosen, floats(values, "the rows", (len(chosen), "F")), x)
    else:
        x[chosen] = values


@kernel
def _set(rows: range, chosen: Distinct, values: Floats, x: Floats) -> None:
    for n in rows:
        for f in range(x.shape[1]):
            x[chosen[n], f] = values[n, f]


def _suits_a_kernel(x: Any) -> bool:
    return bool(x.size >= LARGE and x.ndim == 2 and x.shape[1] <= MAX_WIDTH and x.dtype == FLOAT32 and x.flags.carray)
