"""Compiling a function for one set of argument types, and finding it on disk the next time."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, compiler, event

OPTIONS = {"error_model": "numpy", "_nrt": False}

_dispatchers: list[Any] = []  # each owns its machine code


def compile_cached(function: Callable[..., None], signature: tuple[Any, ...], **options: bool) -> Any:
    """Numba's compile result, from disk if it is there."""
    dispatcher = numba.njit(**OPTIONS, **options)(_named_copy(function, signature))
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # nowhere to write
        _say_once("minigat: no folder for compiled kernels can be written; set NUMBA_CACHE_DIR to keep them")
    with event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(signature)
    _dispatchers.append(dispatcher)
    return dispatcher.overloads[signature]


@cache
def compile_body(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """Numba's compile result, for other machine code to call."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(pipeline_class=_SeparateArrays, **OPTIONS, **wrappers)(_named_copy(function, signature))
    dispatcher.compile(signature)
    return dispatcher.overloads[signature]


def _named_copy(function: Callable[..., Any], signature: tuple[Any, ...]) -> Callable[..., Any]:
    # Numba's cache overlooks compile flags and edits to helpers in other files, and two processes can confuse the
    # entries of one function. A copy whose name says everything that it depends on has none of these troubles.
    config = numba.config
    source = Path(function.__code__.co_filename)
    identity = (signature, config.BOUNDSCHECK, config.CPU_NAME, config.CPU_FEATURES, _engine_source(), _digest(source))
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, None, function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"
    return copy


def call_c(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Instructions that call a function of the C library or of Python."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


class _SeparateArrays(compiler.Compiler):
    """Promises LLVM that writing one array does not change another, so that running sums can stay in registers.

    A kernel may still be given one array as input and output if each entry is computed from the one it replaces.
    """

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        _say_once("minigat: compiling kernels for these layer sizes; this happens once")

    def on_end(self, ended: Any) -> None:
        """Nothing to add."""


@cache
def _say_once(message: str) -> None:
    logging.getLogger("minigat").warning(message)


@cache
def _engine_source() -> list[str]:
    package = Path(__file__).parent.parent
    return [_digest(path) for folder in ("jit", "equations") for path in sorted((package / folder).glob("*.py"))]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
