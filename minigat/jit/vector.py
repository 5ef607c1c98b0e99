"""A row of an array, such as `Wh[j, k]`, as a value in the processor's vector registers.

Numba would allocate a temporary array for `alpha * Wh[j, k]`. Here the row's width is part of its type, so the
same NumPy expression becomes a few vector instructions. As in NumPy, width 1 broadcasts and a Python number takes
the precision of the row that it meets.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from minigat.jit import lanes


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")

    def unify(self, context: Any, other: Any) -> "Vector | None":
        """Lets `total = 0.0` become a row when rows are added to it."""
        return _broadcast(self, other)


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, lanes.row_type(manager.lookup(vector.dtype).get_value_type(), vector.width))


def _broadcast(*operands: Any) -> Vector | None:
    """The type that NumPy's rules give to an operation on these, if any of them is a row."""
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    if not vectors or not all(isinstance(operand, Vector | types.Number) for operand in operands):
        return None
    widest = max(vectors, key=lambda vector: (vector.width, vector.dtype != types.boolean))
    alike = all(v.dtype in (widest.dtype, types.boolean) and v.width in (1, widest.width) for v in vectors)
    return widest if alike else None


@lower_cast(types.Number, Vector)
@lower_cast(Vector, Vector)
def _splat(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    if isinstance(source, Vector):
        if source.width != 1:
            raise TypeError(f"cannot store {source} as {target}")
        source, value = source.dtype, builder.extract_value(value, 0)
    return lanes.splat(builder, context.cast(builder, value, source, target.dtype), target.width)


def _define(function: Any, emit: Callable[..., Any], arity: int, result: Callable[[Vector], Vector]) -> None:
    """Teach Numba `function` on rows: `emit` gets the operands, broadcast to one type."""

    def infer(*operands: Any) -> Vector | None:
        common = _broadcast(*operands)
        return None if common is None else result(common)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        common = _broadcast(*signature.args)
        operands = zip(args, signature.args, strict=True)
        return emit(builder, *(context.cast(builder, value, kind, common) for value, kind in operands))

    type_callable(function)(lambda context: (lambda a: infer(a)) if arity == 1 else (lambda a, b: infer(a, b)))
    for kinds in product((Vector, types.Number), repeat=arity):
        if Vector in kinds:
            lower_builtin(function, *kinds)(lower)


def _elementwise(function: Any, emit: Callable[..., Any], arity: int, dtype: Any = None) -> None:
    def on_rows(builder: Any, *rows: Any) -> Any:
        return lanes.each_piece(builder, emit, *rows)

    _define(function, on_rows, arity, lambda row: Vector(dtype or row.dtype, row.width))


def _reduction(function: Any, emit: Callable[..., Any], arity: int) -> None:
    _define(function, emit, arity, lambda row: Vector(row.dtype, 1))


def _dot(builder: Any, a: Any, b: Any) -> Any:
    return lanes.fold(builder, lanes.add, lanes.each_piece(builder, lanes.multiply, a, b))


for _plain, _in_place, _emit in (
    (operator.add, operator.iadd, lanes.add),
    (operator.sub, operator.isub, lambda builder, a, b: builder.fsub(a, b, flags=lanes.FUSED)),
    (operator.mul, operator.imul, lanes.multiply),
    (operator.truediv, operator.itruediv, lambda builder, a, b: builder.fdiv(a, b)),
):
    _elementwise(_plain, _emit, 2)
    _elementwise(_in_place, _emit, 2)
_elementwise(operator.neg, lambda builder, x: builder.fneg(x), 1)
_elementwise(abs, lanes.intrinsic("fabs"), 1)
_elementwise(np.sqrt, lanes.intrinsic("sqrt"), 1)
_elementwise(np.log, lanes.intrinsic("log"), 1)
_elementwise(np.exp, lanes.exp, 1)
_elementwise(np.maximum, lanes.maximum, 2)
_elementwise(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), 2, types.boolean)
_elementwise(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), 2, types.boolean)
_reduction(np.sum, lambda builder, x: lanes.fold(builder, lanes.add, x), 1)
_reduction(np.max, lambda builder, x: lanes.fold(builder, lanes.maximum, x), 1)
_reduction(operator.matmul, _dot, 2)


@type_callable(np.where)
def _type_where(context: Any) -> Any:
    return lambda condition, a, b: _broadcast(a, b) if isinstance(condition, Vector) else None


@lower_builtin(np.where, Vector, types.Any, types.Any)
def _lower_where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b = (context.cast(builder, args[n], signature.args[n], signature.return_type) for n in (1, 2))
    return lanes.each_piece(builder, lambda builder, *parts: builder.select(*parts), args[0], a, b)
