"""A loop that visits only the entries that are not 0, as after dropout most are not worth a visit.

An `if` in the loop would be guessed wrong every other time. Here 64 entries are compared at once, giving a word
with a bit for each, and the loop goes from one set bit to the next.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, type_callable

from minigat.arrays import Floats
from minigat.jit.arguments import SIZE, Table

WINDOW = 64


def nonzero(values: Floats, start: int, stop: int) -> Iterable[int]:
    """The positions in range(start, stop) at which `values` is not 0."""
    return [position for position in range(start, stop) if values[position] != 0]


class _Positions(types.SimpleIteratorType):
    def __init__(self, values: Table) -> None:
        self.values = values
        super().__init__(f"Positions({values})", types.int64)


@register_model(_Positions)
class _PositionsModel(models.StructModel):
    """Bit n of `waiting` stands for position `window` + n."""

    def __init__(self, manager: Any, positions: _Positions) -> None:
        changing = types.EphemeralPointer(types.int64)
        members = [("values", positions.values), ("stop", types.int64), ("window", changing), ("waiting", changing)]
        super().__init__(manager, positions, members)


@type_callable(nonzero)
def _type_nonzero(context: Any) -> Any:
    return lambda values, start, stop: _Positions(values) if isinstance(values, Table) and values.ndim == 1 else None


@lower_builtin(nonzero, Table, types.int64, types.int64)
def _lower_nonzero(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    values, start, stop = args
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", stop, builder.extract_value(values, 1))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    loop = context.make_helper(builder, signature.return_type)
    loop.values, loop.stop = values, stop
    loop.window = cgutils.alloca_once_value(builder, builder.sub(start, SIZE(WINDOW)))
    loop.waiting = cgutils.alloca_once_value(builder, SIZE(0))
    return loop._getvalue()


@lower_builtin("iternext", _Positions)
@iternext_impl(RefType.UNTRACKED)
def _next_position(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    loop = context.make_helper(builder, signature.args[0], args[0])
    look, move_on, refill, found, done = (builder.append_basic_block() for _ in range(5))
    result.set_exhausted()
    builder.branch(look)

    builder.position_at_end(look)
    waiting = builder.load(loop.waiting)
    builder.cbranch(builder.icmp_unsigned("!=", waiting, SIZE(0)), found, move_on)

    builder.position_at_end(move_on)
    window = builder.add(builder.load(loop.window), SIZE(WINDOW))
    builder.cbranch(builder.icmp_signed("<", window, loop.stop), refill, done)

    builder.position_at_end(refill)
    builder.store(window, loop.window)
    _compare(builder, loop, window)
    builder.branch(look)

    builder.position_at_end(found)
    builder.store(builder.and_(waiting, builder.sub(waiting, SIZE(1))), loop.waiting)  # clears the lowest bit
    result.set_valid()
    result.yield_(builder.add(builder.load(loop.window), builder.cttz(waiting, cgutils.true_bit)))
    builder.branch(done)
    builder.position_at_end(done)


def _compare(builder: Any, loop: Any, window: Any) -> None:
    data, length = cgutils.unpack_tuple(builder, loop.values, 2)
    start, element, left = builder.gep(data, [window]), data.type.pointee, builder.sub(loop.stop, window)
    with builder.if_else(builder.icmp_signed("<=", builder.add(window, SIZE(WINDOW)), length), True) as (whole, end):
        with whole:
            kind = ir.VectorType(element, WINDOW)
            differs = builder.fcmp_unordered(
                "!=", builder.load(builder.bitcast(start, kind.as_pointer()), align=4), kind(None)
            )
            beyond = builder.select(builder.icmp_signed("<", left, SIZE(WINDOW)), builder.shl(SIZE(-1), left), SIZE(0))
            builder.store(builder.and_(builder.bitcast(differs, SIZE), builder.not_(beyond)), loop.waiting)
        with end, cgutils.for_range(builder, left) as entry:  # one at a time, so as not to read past the array
            differs = builder.fcmp_unordered("!=", builder.load(builder.gep(start, [entry.index])), element(0))
            bit = builder.shl(builder.zext(differs, SIZE), entry.index)
            builder.store(builder.or_(builder.load(loop.waiting), bit), loop.waiting)
