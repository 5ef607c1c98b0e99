"""Random choices by position, so that any thread can draw any entry and get the same answer."""

import math
from dataclasses import dataclass
from operator import getitem
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable, typeof_impl

from minigat.jit import lanes
from minigat.jit.vector import Vector

LOW = 0xFFFFFFFF
WORD = ir.IntType(32)


def survives(key: int, position: int, rate: float) -> bool:
    """False with probability `rate`. Each `key`, of up to 63 bits, gives another pattern."""
    return bool(_hash(position, key & LOW, key >> 32) >= int(rate * 2**32))


@dataclass(slots=True)
class Draws:
    """Stands in a kernel for the boolean array whose entry n is survives(key, n, rate), and takes no memory."""

    shape: tuple[int, ...]
    key: int
    rate: float

    def __getitem__(self, position: int) -> bool:
        return survives(self.key, position, self.rate)

    def ravel(self) -> "Draws":
        return self

    def part(self, rows: slice) -> "Draws":
        """The same entries as these rows have. The key's lower half is added to every position."""
        key = self.key & ~LOW | (self.key + rows.start * math.prod(self.shape[1:])) & LOW
        return Draws((rows.stop - rows.start, *self.shape[1:]), key, self.rate)


def _hash(position: Any, first_key: Any, second_key: Any) -> Any:
    return _mix(_mix((position + first_key) & LOW) ^ second_key)


def _mix(bits: Any) -> Any:
    # The constants are from Christopher Wellons's hash prospector (public domain).
    bits = ((bits ^ (bits >> 16)) * 0x21F0AAAD) & LOW
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & LOW
    return bits ^ (bits >> 15)


def _instruction(name: str) -> Any:
    def emit(word: "_Word", other: "_Word | int") -> "_Word":
        operand = other.value if isinstance(other, _Word) else WORD(other)
        return _Word(word.builder, getattr(word.builder, name)(word.value, operand))

    return emit


@dataclass
class _Word:
    """Arithmetic on it emits 32-bit instructions. Numba's own would be 64-bit, with half as many lanes."""

    builder: Any
    value: Any

    __add__, __mul__ = _instruction("add"), _instruction("mul")
    __and__, __xor__, __rshift__ = _instruction("and_"), _instruction("xor"), _instruction("lshr")


@type_callable(survives)
def _type_survives(context: Any) -> Any:
    return lambda key, position, rate: types.boolean


@lower_builtin(survives, types.int64, types.int64, types.float64)
def _lower_survives(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    key, position, rate = args
    words = (_Word(builder, builder.trunc(value, WORD)) for value in (position, key, builder.lshr(key, key.type(32))))
    return builder.icmp_unsigned(">=", _hash(*words).value, builder.fptoui(builder.fmul(rate, rate.type(2**32)), WORD))


class DrawsType(types.Type):
    def __init__(self) -> None:
        super().__init__("Draws")


typeof_impl.register(Draws)(lambda draws, context: DrawsType())


@register_model(DrawsType)
class _DrawsModel(models.StructModel):
    def __init__(self, manager: Any, draws: DrawsType) -> None:
        super().__init__(manager, draws, [("key", types.int64), ("rate", types.float64)])


@type_callable(getitem)
def _type_draw(context: Any) -> Any:
    return lambda draws, position: Vector(types.boolean, 1) if isinstance(draws, DrawsType) else None


@lower_builtin(getitem, DrawsType, types.int64)
def _lower_draw(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    key, rate = cgutils.unpack_tuple(builder, args[0], 2)
    return lanes.splat(builder, _lower_survives(context, builder, signature, (key, args[1], rate)), 1)
