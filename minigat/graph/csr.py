"""Small operations on compressed sparse rows: row r owns the entries indptr[r] to indptr[r + 1] − 1."""

import numpy as np
from numpy.typing import ArrayLike

from minigat.arrays import MAX_INDEX, Bools, Index, frozen
from minigat.errors import MinigatError


def checked_csr(indptr: ArrayLike, columns: ArrayLike, num_columns: int, name: str) -> tuple[Index, Index]:
    """Read-only 32-bit copies of a structure that a kernel can walk without leaving its arrays."""
    columns = _integers(columns, name)
    if num_columns > MAX_INDEX:
        raise MinigatError(f"{name} is too large: the limit is {MAX_INDEX:,} columns")
    if len(columns) and (columns.min() < 0 or columns.max() >= num_columns):
        raise MinigatError(f"{name} has an index out of range 0 to {num_columns - 1}")
    return checked_offsets(indptr, len(columns), name), frozen(columns, np.int32)


def checked_offsets(indptr: ArrayLike, entries: int | None, name: str) -> Index:
    indptr = _integers(indptr, name)
    if len(indptr) == 0 or indptr[0] != 0 or entries not in (None, indptr[-1]) or (indptr[1:] < indptr[:-1]).any():
        raise MinigatError(f"the offsets of {name} must rise from 0" + (f" to {entries}" if entries else ""))
    if max(len(indptr), indptr[-1]) > MAX_INDEX:
        raise MinigatError(f"{name} is too large: the limit is {MAX_INDEX:,} rows and as many entries")
    return frozen(indptr, np.int32)


def _integers(values: ArrayLike, name: str) -> Index:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise MinigatError(f"the offsets and indices of {name} must be one-dimensional integer arrays")
    return array


def offsets_of(counts: Index | Bools) -> Index:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def take_rows(indptr: Index, rows: Index) -> tuple[Index, Index]:
    """The offsets of the chosen rows alone, and where their entries stand in the original."""
    starts = indptr[rows]
    counts = indptr[rows + 1] - starts
    offsets = offsets_of(counts)
    return offsets, np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def distinct(values: Index) -> Index:
    """Like np.unique, which is several times slower on large integer arrays."""
    ordered = np.sort(values)
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered.compress(first)
