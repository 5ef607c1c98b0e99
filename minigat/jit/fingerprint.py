"""One number for all that machine code assumes of its arguments: their types, row shapes and contiguity.

Asking Python for these takes longer than many kernels do, so they are read from the fields of NumPy's C structures,
which its binary interface fixes.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from minigat.jit.arguments import SIZE
from minigat.jit.compiler import call_c, compile_cached

BYTE, INT, POINTER = ir.IntType(8), ir.IntType(32), cgutils.voidptr_t
HEADER = ir.ArrayType(BYTE, object.__basicsize__)
ARRAY = {
    "data": POINTER,
    "ndim": INT,
    "shape": SIZE.as_pointer(),
    "strides": POINTER,
    "base": POINTER,
    "dtype": POINTER,
    "flags": INT,
}
DTYPE = {"scalar_type": POINTER, "kind": BYTE, "character": BYTE, "byte_order": BYTE}
CONTIGUOUS = 1  # among an array's flags
ODD = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio


@cache
def fingerprinter() -> Callable[[tuple[Any, ...], type], int]:
    """Returns fingerprint(args, np.ndarray). The class's address differs between processes, so it is an argument."""
    signature = _Object(), _Object()
    run: Callable[..., int] = compile_cached(_fingerprint, signature, no_cfunc_wrapper=True).entry_point
    return run


class _Object(types.Type):
    """A Python object, as it is."""

    def __init__(self) -> None:
        super().__init__("Object")


register_model(_Object)(models.OpaqueModel)
unbox(_Object)(lambda kind, obj, c: NativeValue(obj))


def _fingerprint(args: Any, array_class: Any) -> Any:
    return _hash_arguments(args, array_class)


def _emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (args, array_class), python = values, context.get_python_api(builder)
    state = cgutils.alloca_once_value(builder, SIZE(0))

    def absorb(value: Any) -> None:
        word = builder.ptrtoint(value, SIZE) if value.type == POINTER else builder.zext(value, SIZE)
        mixed = builder.mul(builder.xor(builder.load(state), word), SIZE(ODD))
        builder.store(builder.xor(mixed, builder.lshr(mixed, SIZE(29))), state)

    with cgutils.for_range(builder, python.tuple_size(args)) as position:
        arg = call_c(builder, "PyTuple_GetItem", POINTER, args, position.index)
        its_class = python.get_type(arg)
        absorb(its_class)
        is_array = call_c(builder, "PyType_IsSubtype", INT, its_class, array_class)
        with builder.if_then(builder.icmp_signed("!=", is_array, INT(0))):
            array = _fields(builder, arg, ARRAY)
            dtype = _fields(builder, array["dtype"], DTYPE)
            for value in (
                array["ndim"],
                builder.and_(array["flags"], INT(CONTIGUOUS)),
                dtype["character"],
                dtype["byte_order"],
            ):
                absorb(value)
            with cgutils.for_range(builder, builder.zext(array["ndim"], SIZE), start=SIZE(1)) as axis:
                absorb(builder.load(builder.gep(array["shape"], [axis.index])))
    return builder.load(state)


def _fields(builder: Any, obj: Any, layout: dict[str, Any]) -> dict[str, Any]:
    structure = builder.bitcast(obj, ir.LiteralStructType([HEADER, *layout.values()]).as_pointer())
    return {name: builder.load(cgutils.gep_inbounds(builder, structure, 0, n)) for n, name in enumerate(layout, 1)}


_hash_arguments: Any = intrinsic(lambda typing, args, array_class: (types.int64(args, array_class), _emit))
