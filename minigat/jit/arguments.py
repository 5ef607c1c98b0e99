"""How a kernel sees its arguments: arrays whose trailing sizes are constants, and a range of rows.

With every index, an array gives one number; with one index fewer, a whole row (see vector.py); with two fewer, all
heads (see heads.py). Negative indices do not wrap around. Bounds are checked only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    type_callable,
)

from minigat.arrays import Floats, Index
from minigat.errors import MinigatError
from minigat.jit import lanes
from minigat.jit.vector import Vector

Offsets: TypeAlias = Annotated[Index, "CSR offsets: blocks get about equal numbers of edges"]
Total: TypeAlias = Annotated[Floats, "a sum over all rows: each block adds into a copy of its own"]
Shared: TypeAlias = Annotated[Floats, "may be the same array as another argument annotated so"]

MAX_WIDTH = 4096  # compile time grows with the width of a row
SIZE = ir.IntType(64)


def type_of(arg: Any, shared: bool = False) -> Any:
    if isinstance(arg, range):
        return Rows()
    if not isinstance(arg, np.ndarray):
        return numba.typeof(arg)
    if not arg.flags.c_contiguous or arg.ndim == 0:
        raise MinigatError("a kernel takes contiguous arrays of at least one dimension")
    if arg.ndim > 1 and not 1 <= arg.shape[-1] <= MAX_WIDTH:
        raise MinigatError(f"heads, features a head and classes can number 1 to {MAX_WIDTH}, not {arg.shape[-1]}")
    return (SharedTable if shared else Table)(numba.from_dtype(arg.dtype), arg.shape[1:])


class Table(types.Type):
    """A contiguous array of any length, each entry of which has the shape `row_shape`."""

    def __init__(self, dtype: Any, row_shape: tuple[int, ...]) -> None:
        self.dtype, self.row_shape, self.ndim = dtype, row_shape, 1 + len(row_shape)
        super().__init__(f"{type(self).__name__}({dtype}, {row_shape})")

    def item(self, index: Any) -> Any:
        """The type of `table[index]`, or None if it cannot be indexed so."""
        parts = _parts(index)
        if not all(isinstance(part, types.Integer) for part in parts):
            return None
        if isinstance(self.dtype, types.Integer):
            return types.int64 if len(parts) == self.ndim else None
        if len(parts) == self.ndim:
            return Vector(self.dtype, 1)
        if len(parts) == self.ndim - 1:
            return Vector(self.dtype, self.row_shape[-1])
        return Heads(self.dtype, *self.row_shape) if self.ndim == 3 else None


class Heads(Table):
    """One entry of an array of (n, K, F'): a table whose length is a constant too."""

    def __init__(self, dtype: Any, count: int, width: int) -> None:
        super().__init__(dtype, (width,))
        self.count, self.name = count, f"Heads({dtype}, {count}, {width})"


@register_model(Heads)
@register_model(Table)
class TableModel(models.StructModel):
    def __init__(self, manager: Any, table: Table) -> None:
        super().__init__(manager, table, [("data", types.CPointer(table.dtype)), ("length", types.int64)])


class SharedTable(Table):
    """One that may be the same array as another of its kind."""


@register_model(SharedTable)
class SharedTableModel(TableModel):
    """Its address is passed as a number, which escapes the promise to LLVM that no two pointers overlap."""

    def get_argument_type(self) -> Any:
        return SIZE, SIZE

    def as_argument(self, builder: Any, value: Any) -> Any:
        return builder.ptrtoint(builder.extract_value(value, 0), SIZE), builder.extract_value(value, 1)

    def from_argument(self, builder: Any, value: Any) -> Any:
        data = builder.inttoptr(value[0], self.get_value_type().elements[0])
        return cgutils.make_anonymous_struct(builder, [data, value[1]])


@infer_getattr
class TableAttributes(AttributeTemplate):
    key = Table

    def resolve_shape(self, table: Table) -> Any:
        return types.UniTuple(types.int64, table.ndim)


def _sizes(builder: Any, table: Table, value: Any) -> list[Any]:
    return [builder.extract_value(value, 1), *map(SIZE, table.row_shape)]


@lower_getattr(Table, "shape")
def _shape(context: Any, builder: Any, table: Table, value: Any) -> Any:
    return cgutils.pack_array(builder, _sizes(builder, table, value))


def _parts(index: Any) -> tuple[Any, ...]:
    return tuple(index) if isinstance(index, types.BaseTuple) else (index,)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table, index = signature.args[:2]
    values = cgutils.unpack_tuple(builder, args[1]) if isinstance(index, types.BaseTuple) else [args[1]]
    positions = [context.cast(builder, v, kind, types.int64) for v, kind in zip(values, _parts(index), strict=True)]
    offset = SIZE(0)
    for axis, size in enumerate(_sizes(builder, table, args[0])):
        offset = builder.mul(offset, size, flags=["nsw"])
        if axis < len(positions):
            if context.enable_boundscheck:
                with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", positions[axis], size)):
                    context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
            offset = builder.add(offset, positions[axis], flags=["nsw"])
    return builder.gep(builder.extract_value(args[0], 0), [offset], inbounds=True)


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda table, index: table.item(index) if isinstance(table, Table) else None


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    return lambda table, index, value: types.none if isinstance(table, Table) and table.item(index) else None


@lower_builtin(operator.getitem, Table, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    dtype, item = signature.args[0].dtype, signature.return_type
    address = _address(context, builder, signature, args)
    if isinstance(item, Heads):
        return cgutils.make_anonymous_struct(builder, [address, SIZE(item.count)])
    if isinstance(dtype, types.Float):
        return lanes.load(builder, address, context.get_value_type(item))
    value = context.unpack_value(builder, dtype, address)
    return lanes.splat(builder, value, 1) if dtype == types.boolean else context.cast(builder, value, dtype, item)


@lower_builtin(operator.setitem, Table, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table, index, given = signature.args
    address = _address(context, builder, signature, args)
    if isinstance(table.dtype, types.Float):
        lanes.store(builder, address, context.cast(builder, args[2], given, table.item(index)))
    else:
        context.pack_value(builder, table.dtype, context.cast(builder, args[2], given, table.dtype), address)
    return context.get_dummy_value()


class Rows(types.SimpleIterableType):
    """A Python `range` with step 1."""

    def __init__(self) -> None:
        super().__init__("Rows", types.range_iter64_type)


@register_model(Rows)
class RowsModel(models.StructModel):
    def __init__(self, manager: Any, rows: Rows) -> None:
        super().__init__(manager, rows, [("start", types.int64), ("stop", types.int64)])


@lower_builtin("getiter", Rows)
def _iterate_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    state = types.range_state64_type
    bounds = cgutils.unpack_tuple(builder, args[0], 2)
    span = context.get_function(range, state(types.int64, types.int64))(builder, bounds)
    return context.get_function("getiter", types.range_iter64_type(state))(builder, [span])
