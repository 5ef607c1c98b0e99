"""Functions that combine many numbers into fewer: sums, extremes, means and products of matrices."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minigat.jit.compiler import lanes
from minigat.jit.compiler.arrays import as_numbers, as_view, cast, each_entry, part_at, read, scratch, supported, write
from minigat.jit.compiler.code import Code
from minigat.jit.compiler.elementwise import FLOAT64, INT64, UFUNCS, apply, ask_numpy
from minigat.jit.compiler.values import Numbers, Refusal, is_known

SIDE_BY_SIDE = 256  # entries


def folds_side_by_side(shape: tuple[int, ...]) -> bool:
    """Whether the last axis can be combined in all its rows at once."""
    return math.prod(shape) <= SIDE_BY_SIDE and shape[-1].bit_count() == 1


def reduce(ufunc: Any, code: Code, x: Any, axis: Any = None, *, keepdims: bool = False) -> Numbers:
    """ufunc.reduce(x, axis)."""
    numbers = as_numbers(code, x)
    if not is_known((axis, keepdims)) or isinstance(axis, tuple):
        raise Refusal("In a kernel, `axis` is one constant, such as -1.")
    example = np.asarray(ask_numpy(ufunc.reduce, np.ones(numbers.shape, numbers.dtype), axis, keepdims=keepdims))
    dtype = supported(example.dtype)
    working = dtype if dtype.kind == "f" else INT64

    combine: Any = UFUNCS[ufunc][working.kind != "f"]

    def folded(part: Numbers) -> Numbers:
        row = cast(code, cast(code, part, dtype), working).pieces
        total = lanes.fold(code.builder, combine, row)
        return cast(code, Numbers((total,), working), dtype)

    if example.size == 1:
        result = folded(numbers)
    elif (
        numbers.dtype == dtype == working and axis in (-1, len(numbers.shape) - 1) and folds_side_by_side(numbers.shape)
    ):
        results, width = scratch(code, dtype, numbers.shape[:-1]), numbers.shape[-1]
        row = tuple(lanes.fold_groups(code.builder, combine, piece, width) for piece in numbers.pieces)
        lanes.store(code.builder, results.start, row)
        result = read(code, results)
    else:
        view, axis = as_view(code, numbers), axis % len(numbers.shape)
        order = [*range(axis), *range(axis + 1, len(view.shape)), axis]
        view = replace(view, shape=tuple(view.shape[n] for n in order), strides=tuple(view.strides[n] for n in order))
        results = scratch(code, dtype, view.shape[:-1])
        with each_entry(code, results.shape) as counters:
            write(code, part_at(code, results, counters), folded(read(code, part_at(code, view, counters))))
        result = read(code, results)
    return Numbers(result.pieces, dtype, example.shape, born=code.place if example.shape else None)


def _floats(code: Code, x: Any) -> Numbers:
    numbers = as_numbers(code, x)
    return numbers if numbers.dtype.kind == "f" else cast(code, numbers, FLOAT64)


def _mean(code: Code, x: Any, axis: Any = None, *, keepdims: bool = False) -> Numbers:
    numbers = _floats(code, x)
    total = reduce(np.add, code, numbers, axis, keepdims=keepdims)
    return apply(code, np.divide, total, math.prod(numbers.shape) // math.prod(total.shape))


def _variance(code: Code, x: Any, axis: Any = None, *, keepdims: bool = False) -> Numbers:
    deviations = apply(code, np.subtract, x, _mean(code, x, axis, keepdims=True))
    return _mean(code, apply(code, np.square, deviations), axis, keepdims=keepdims)


def _deviation(code: Code, x: Any, axis: Any = None, *, keepdims: bool = False) -> Numbers:
    return apply(code, np.sqrt, _variance(code, x, axis, keepdims=keepdims))


def _norm(code: Code, x: Any, *, axis: Any = None, keepdims: bool = False) -> Numbers:
    return apply(code, np.sqrt, reduce(np.add, code, apply(code, np.square, _floats(code, x)), axis, keepdims=keepdims))


def _place_of(extreme: Any, code: Code, x: Any) -> Numbers:
    """The first position of the extreme or, as in NumPy, of a NaN."""
    numbers = as_numbers(code, x)
    size, best = math.prod(numbers.shape), reduce(extreme, code, numbers)
    found = apply(code, np.logical_or, apply(code, np.equal, numbers, best), apply(code, np.isnan, numbers))
    countdown = np.arange(size, 0, -1, dtype=np.int64).reshape(numbers.shape)
    return apply(code, np.subtract, size, reduce(np.maximum, code, apply(code, np.multiply, found, countdown)))


def _matmul(code: Code, a: Any, b: Any) -> Numbers:
    a, b = as_numbers(code, a), as_numbers(code, b)
    if not all(1 <= len(side.shape) <= 2 for side in (a, b)) or a.shape[-1] != b.shape[0]:
        raise Refusal(f"The shapes {a.shape} and {b.shape} have no matrix product. For plain multiplication, use *.")
    terms = apply(code, np.multiply, replace(a, shape=a.shape + (1,) * (len(b.shape) - 1)), b)
    return cast(code, reduce(np.add, code, terms, len(a.shape) - 1), terms.dtype)


def _dot(code: Code, a: Any, b: Any) -> Numbers:
    a, b = (replace(as_numbers(code, side), python=False) for side in (a, b))
    return _matmul(code, a, b) if a.shape and b.shape else apply(code, np.multiply, a, b)


def _python_sum(code: Code, x: Any) -> Numbers:
    numbers = as_numbers(code, x)
    if not numbers.shape or numbers.dtype.kind not in "fb":
        raise Refusal("Write np.sum here, in place of Python's sum.")
    return reduce(np.add, code, numbers, 0)


_BY_UFUNC = {np.sum: np.add, np.prod: np.multiply, np.any: np.logical_or, np.all: np.logical_and}
_BY_UFUNC |= {np.max: np.maximum, np.amax: np.maximum, np.min: np.minimum, np.amin: np.minimum}  # type: ignore[dict-item]

FUNCTIONS: dict[Any, Callable[..., Numbers]] = {
    **{function: partial(reduce, ufunc) for function, ufunc in _BY_UFUNC.items()},
    np.mean: _mean,
    np.var: _variance,
    np.std: _deviation,
    np.linalg.norm: _norm,
    np.argmax: partial(_place_of, np.maximum),
    np.argmin: partial(_place_of, np.minimum),
    np.dot: _dot,
    np.matmul: _matmul,
    operator.matmul: _matmul,
    sum: _python_sum,
}
