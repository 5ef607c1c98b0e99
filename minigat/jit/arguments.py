"""What a kernel can be given, and the annotations with which it makes promises about its arguments."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args

import numpy as np

from minigat.arrays import Floats, Index
from minigat.errors import MinigatError

Offsets: TypeAlias = Annotated[Index, "CSR offsets, which never fall: no two rows have an edge in common"]
Distinct: TypeAlias = Annotated[Index, "no number occurs twice in it, so threads can write where it points"]
Total: TypeAlias = Annotated[Floats, "a sum over all rows: each block of rows adds into a copy of its own"]
InOrder: TypeAlias = Annotated[range, "each row may use what earlier rows wrote, so one thread is to be expected"]
Shared: TypeAlias = Floats  # promises nothing: any argument may be the same array as another

MAX_WIDTH = 4096  # compile time grows with the width of a row
DTYPES = tuple(
    map(np.dtype, ["float32", "float64", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"])
)
PYTHON_DTYPES: dict[type, np.dtype[Any]] = {bool: np.dtype(bool), int: np.dtype(np.int64), float: np.dtype(np.float64)}


class Argument(NamedTuple):
    """All that a kernel's machine code may assume about one argument."""

    name: str
    kind: str  # "array", "range", "python" or "numpy" for a number, or "none"
    dtype: np.dtype[Any] = np.dtype(np.int64)
    row_shape: tuple[int, ...] = ()
    length: int | None = None  # known only for an array that the kernel uses whole
    promise: str = ""  # "offsets", "distinct" or "total"; for a range, "consecutive" or "in order"
    writeable: bool = False
    same_as: int | None = None  # the position of the first argument that is this very array
    overlaps: str = ""  # the name of an argument that shares its memory in any other way


def describe(function: Callable[..., None], args: tuple[Any, ...], whole: int = 0) -> tuple[Argument, ...]:
    """Bit n of `whole` says that argument n is used whole."""
    if not args or not isinstance(args[0], range):
        raise MinigatError(f"the first argument of the kernel {function.__name__} must be a range of rows")
    described = []
    for position, (arg, parameter) in enumerate(
        zip(args, inspect.signature(function).parameters.values(), strict=True)
    ):
        found = _alone(arg, parameter.name, f"the argument `{parameter.name}` of the kernel {function.__name__}")
        if found.kind == "array":
            length = len(arg) if whole >> position & 1 else None
            found = found._replace(length=length, promise=_promise(parameter.annotation, function))
        elif found.promise and _promise(parameter.annotation, function) == "in order":
            found = found._replace(promise="in order")
        described.append(found)
    arrays = [position for position, found in enumerate(described) if found.kind == "array"]
    for a, b in ((a, b) for a in arrays for b in reversed(arrays) if np.may_share_memory(args[a], args[b])):
        layouts = {(args[n].ctypes.data, args[n].dtype, args[n].shape[1:]) for n in (a, b)}
        if len(layouts) > 1:
            described[a] = described[a]._replace(overlaps=described[b].name)
        elif b < a:
            described[a] = described[a]._replace(same_as=b)
    return tuple(described)


def _alone(arg: Any, name: str, called: str) -> Argument:
    if arg is None:
        return Argument(name, "none")
    if isinstance(arg, range):
        return Argument(name, "range", promise="consecutive" if arg.step == 1 else "")
    if type(arg) in PYTHON_DTYPES:
        return Argument(name, "python", PYTHON_DTYPES[type(arg)])
    # Matrices and masked arrays give `[]` and `*` other meanings.
    if not isinstance(arg, np.ndarray | np.generic) or isinstance(arg, np.matrix) or hasattr(arg, "mask"):
        raise MinigatError(f"{called} is a {type(arg).__name__}; a kernel takes arrays, real numbers and None")
    if arg.dtype not in DTYPES:
        raise MinigatError(f"{called} holds {arg.dtype}; convert it to one of {', '.join(map(str, DTYPES))}")
    if isinstance(arg, np.generic):
        return Argument(name, "numpy", arg.dtype)
    if not arg.flags.c_contiguous or arg.ndim == 0:
        raise MinigatError(f"{called} must be contiguous, with at least one axis; pass np.ascontiguousarray({name})")
    if arg.ndim > 1 and not 1 <= arg.shape[-1] <= MAX_WIDTH:
        raise MinigatError(f"heads, features a head and classes can number 1 to {MAX_WIDTH}, not {arg.shape[-1]}")
    return Argument(name, "array", arg.dtype, arg.shape[1:], writeable=arg.flags.writeable)


def _promise(annotation: Any, function: Callable[..., None]) -> str:
    if isinstance(annotation, str):
        with suppress(NameError):  # a name that is imported only for type checkers promises nothing
            annotation = eval(annotation, function.__globals__)
    for promise, note in ("offsets", Offsets), ("distinct", Distinct), ("total", Total), ("in order", InOrder):
        if note in (annotation, *get_args(annotation)):
            return promise
    return ""
