"""Arrays in NumPy, SciPy, MATLAB and Matrix Market files, and features that come as a matrix or as lists."""

import io
import json
import re
import struct
import zlib
from collections import Counter
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from minigat.arrays import Index
from minigat.datasets.own.columns import coded, frame_of, is_text, refuse
from minigat.datasets.own.files import check_size, reading
from minigat.datasets.own.names import shortened
from minigat.datasets.own.numbers import LARGEST, is_missing, is_number
from minigat.errors import MinigatError
from minigat.graph.csr import offsets_of
from minigat.io.archive import holds_objects, open_zip, read_member, read_npy
from minigat.machine import check_fits

MAX_ROWS, MAX_FEATURES = 200_000_000, 10_000_000
_ENTRIES = re.compile(r"(?:(?:-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|nan)(?: |$))*")
_WRAPPING = re.compile(r"^(tensor|array|c)(?=\()|np\.\w+|dtype=[\w.]+")
_BETWEEN = str.maketrans(dict.fromkeys("[](){}'\",;|", " "))


class Matrix(NamedTuple):
    name: str
    values: Any  # a two-dimensional array or a CSR matrix
    ids: pd.Series | None = None  # of its rows, if it says
    open_ended: bool = False  # lists of indices do not say how many features there are


def as_matrix(values: Any, name: str) -> Matrix:
    with reading(name, "a rectangular matrix"):
        matrix = sparse.csr_matrix(values) if sparse.issparse(values) else np.asarray(values)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise MinigatError(f"{name} must have a row of numbers a node; it has {matrix.dtype} in shape {matrix.shape}")
    _check_shape(matrix.shape, name)
    if matrix.dtype.kind == "f" and len((huge := (abs(matrix) > np.float64(LARGEST)).nonzero())[0]):
        raise MinigatError(f"{name}, row {huge[0][0]}, column {huge[1][0]} (from 0) is infinite or too large")
    return Matrix(name, matrix)


def take_rows(matrix: Matrix, rows: Index) -> Matrix:
    """The row −1 has no entries in a sparse matrix, and missing ones in a dense."""
    values = matrix.values
    if sparse.issparse(values):
        taken = sparse.vstack([values, sparse.csr_matrix((1, values.shape[1]))], format="csr")[rows]
    else:
        taken = values[rows].astype(np.result_type(values.dtype, np.float32), copy=False)
        taken[rows < 0] = np.nan
    return matrix._replace(values=taken, ids=None)


def _check_shape(shape: Any, name: str) -> None:
    rows, columns = map(int, shape)
    if rows > MAX_ROWS or columns > max(MAX_FEATURES, rows):
        limits = f"the limits are {MAX_ROWS:,} and {MAX_FEATURES:,}"
        raise MinigatError(f"{name} claims {rows:,} rows of {columns:,} columns; {limits}")
    check_fits(64 * (rows + columns), f"the {rows:,} by {columns:,} matrix in {name}")


def read_array(data: bytes, name: str) -> Any:
    with reading(name, "a .npy file of numbers"):
        return read_npy(io.BytesIO(data), len(data))


def read_arrays(data: bytes, name: str) -> Any:
    """The arrays of an .npz file by name, with None for a pickled one, which is never opened; or its only array."""
    with open_zip(name, "an .npz file", io.BytesIO(data)) as archive:
        members = {n: None if holds_objects(archive, n) else read_member(archive, n) for n in archive.namelist()}
    arrays = {member.removesuffix(".npy").replace("_matrix.", "_"): array for member, array in members.items()}
    if "header" in arrays:
        raise MinigatError(f"{name} is not a graph; it is a model")
    # SciPy stores a sparse matrix as several arrays, and gnn-benchmark starts their names with "adj_" or "attr_".
    for prefix in [title.removesuffix("shape") for title in arrays if title.endswith("shape")]:
        if prefix + "data" in arrays:
            parts = ("data", "indices", "indptr", "shape", "format", "row", "col", "coords", "_is_array")
            stored = {part: arrays.pop(prefix + part) for part in parts if prefix + part in arrays}
            arrays[prefix.rstrip("_")] = _stored_sparse(stored, name)
    return arrays.popitem()[1] if len(arrays) == 1 else arrays


def _stored_sparse(stored: dict[str, Any], name: str) -> sparse.csr_matrix:
    try:
        shape, kind = tuple(map(int, stored["shape"])), stored.get("format", np.array("csr")).astype(str).item()
        _check_shape(shape, name)
        if kind == "coo":
            places = stored["coords"] if "coords" in stored else (stored["row"], stored["col"])
            return sparse.coo_matrix((stored["data"], tuple(places)), shape).tocsr()
        if kind not in ("csr", "csc"):
            raise ValueError(f"its format is {kind}; save it as CSR")
        matrix = getattr(sparse, f"{kind}_matrix")((stored["data"], stored["indices"], stored["indptr"]), shape)
        matrix.check_format()
        return matrix.tocsr()
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise MinigatError(f"{name} does not hold a sparse matrix that can be read: {error}") from None


def read_matlab(data: bytes, name: str) -> dict[str, Any]:
    with reading(name, "a MATLAB file of version 7 or older (save it with -v7)"):
        # Each variable of a version 5 to 7 file starts with its type and size. Type 15 is another such, compressed.
        place, size, layout = 128, 0, "<II" if data[126:128] == b"IM" else ">II"
        while scipy.io.matlab.matfile_version(io.BytesIO(data))[0] == 1 and place < len(data):
            kind, length = struct.unpack_from(layout, data, place)
            if kind == 15:
                size += struct.unpack(layout, zlib.decompressobj().decompress(data[place + 8 : place + 4096], 8))[1]
            place += 8 + length
        check_size(size, name)
        found = scipy.io.loadmat(io.BytesIO(data), simplify_cells=True)
        for title in [title for title, value in found.items() if isinstance(value, dict)]:
            found |= found.pop(title)  # the fields of a struct count as variables
        for matrix in filter(sparse.issparse, found.values()):
            _check_shape(matrix.shape, name)
            matrix.tocsc().check_format()
        return {title: value for title, value in found.items() if not title.startswith("__")}


def read_matrix_market(data: bytes, name: str) -> Any:
    with reading(name, "a Matrix Market file"):
        data = re.sub(rb"^%+", b"%%", data)  # the Network Repository starts its files with a single %
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(data))
        _check_shape((rows, columns), name)
        if entries > len(data):
            raise MinigatError(f"{name} claims {entries:,} entries, but has only {len(data):,} bytes")
        return scipy.io.mmread(io.BytesIO(data))


def read_json(data: bytes, name: str) -> Matrix:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise MinigatError(f"{name} has the id {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
        return found

    with reading(name, "valid JSON"):
        found = json.loads(data, object_pairs_hook=without_repeats)
        if not isinstance(found, dict | list) or not found:
            raise MinigatError(f'{name} must give each id a list of feature indices, as in {{"a": [0, 7], "b": [3]}}')
        lists = found if isinstance(found, dict) else dict(enumerate(found))
        for node, row in lists.items():
            if not isinstance(row, list) or not set(map(type, row)) <= {int, float}:
                raise MinigatError(f"{name}, node {node!r}: {shortened(json.dumps(row))} is not a list of numbers")
        rows = list(lists.values())
        flags = len(rows[0]) > 2 and max(chain(*rows)) <= 1  # so many indices could not all be 0 or 1
        matrix = from_lists(rows, name, len(set(map(len, rows))) > 1 or (are_indices(rows) and not flags))
    return matrix._replace(ids=frame_of({"id": list(found)}, name)["id"]) if found is lists else matrix


def are_indices(numbers: Any) -> bool:
    entries = np.asarray(numbers, float)
    return bool(np.all(np.isfinite(entries) & (entries >= 0) & (entries == np.floor(entries))))


def from_lists(rows: list[Any], name: str, indices: bool) -> Matrix:
    """Each row is a node's features or, with `indices`, the numbers of the features that it has."""
    if not indices:
        missing = [np.nan] * max(map(len, rows))
        return as_matrix([row if len(row) else missing for row in rows], name)
    entries = np.concatenate(rows, dtype=float, casting="unsafe")  # JSON's whole numbers can be too large for int64
    if not are_indices(entries):
        raise MinigatError(f"{name} has lists of different lengths, and their numbers are not all indices")
    _check_shape(shape := (len(rows), int(entries.max(initial=0)) + 1), name)
    starts = offsets_of(np.array(list(map(len, rows))))
    return Matrix(name, sparse.csr_matrix((np.ones(len(entries)), entries.astype(int), starts), shape), None, True)


def _entries(text: str) -> list[str]:
    if len(text) >= 8 and not text.strip("01"):  # a fingerprint
        return list(text)
    return [] if is_missing(text) else (_WRAPPING.sub(" ", text) if "(" in text else text).translate(_BETWEEN).split()


def holds_lists(column: pd.Series) -> bool:
    """Whether the cells are lists of numbers, such as "[0.5, 2]" or "3 17 40"."""
    texts = [text for text in coded(column).texts[:500] if not is_missing(text)] if is_text(column) else []
    lists = [text for text in texts if _ENTRIES.fullmatch(" ".join(_entries(text)))]
    several = [text for text in lists if len(_entries(text)) > 1]
    # "108,101,111" could be one number. But among numbers, one group of thousands in ten starts with 0.
    groups = re.findall(r",(\d)\d\d\b", joined := " ".join(texts))
    if len(groups) < 60 or "0" in groups or "." in joined or all(text.count(",") < 2 for text in texts):
        # Accountants write a negative number in brackets, and a fingerprint is all digits.
        several = [text for text in several if not is_number(text.strip("()")) or text.isdigit()]
    return len(lists) > 0.9 * len(texts) and len(several) > 0.1 * len(texts)


def lists_in(column: pd.Series) -> list[Any]:
    """An array for each cell. Python's own lists of so many numbers would take several times the memory."""
    codes, texts = coded(column)
    lists = [np.array(row, float) if _ENTRIES.fullmatch(" ".join(row)) else None for row in map(_entries, texts)]
    wrong = np.array([row is None for row in lists])
    refuse(column, wrong[codes], "is not a list of numbers, unlike the rest. Correct it, or use --ignore")
    return [lists[code] for code in codes]
