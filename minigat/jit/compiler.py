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
from numba.core import cgutils, compiler, compiler_machinery, event, lowering, typed_passes

OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_dispatchers: list[Any] = []  # each owns its machine code


def compile_kernel(function: Callable[..., None], signature: tuple[Any, ...]) -> int:
    """The address of run(arguments, failure). Both are addresses of words; an exception is left in the second's two."""
    compiled = compile_cached(function, signature, pipeline_class=_KernelCompiler, no_cpython_wrapper=True)
    return int(compiled.library.get_pointer_to_function(f"run_{compiled.fndesc.mangled_name}"))


def compile_cached(function: Callable[..., Any], signature: tuple[Any, ...], **options: Any) -> Any:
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


def _named_copy(function: Callable[..., Any], signature: tuple[Any, ...]) -> Callable[..., Any]:
    # Numba's cache overlooks compile flags and edits to helpers in other files, and two processes can confuse the
    # entries of one function. A copy whose name says everything that it depends on has none of these troubles.
    config = numba.config
    source = Path(function.__code__.co_filename)
    identity = (signature, config.BOUNDSCHECK, config.CPU_NAME, config.CPU_FEATURES, _engine_source(), _digest(source))
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, None, function.__closure__)
    copy.__qualname__ = f"{function.__name__}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"
    return copy


class _KernelCompiler(compiler.Compiler):
    """Promises LLVM that writing one array does not change another, so that running sums can stay in registers.

    A kernel may still be given one array as input and output if each entry is computed from the one it replaces.
    """

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        (pipeline,) = super().define_pipelines()
        lowers = typed_passes.BaseNativeLowering
        pipeline.passes = [(_KernelPass if issubclass(step, lowers) else step, name) for step, name in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


class _KernelLowering(lowering.Lower):
    def post_lower(self) -> None:
        """Adds `run` beside the kernel, in place of the far longer wrapper that would unpack Python objects."""
        super().post_lower()
        word = ir.IntType(64)
        run = ir.Function(
            self.module, ir.FunctionType(ir.VoidType(), [word.as_pointer()] * 2), f"run_{self.function.name}"
        )
        builder, (arguments, failure) = ir.IRBuilder(run.append_basic_block()), run.args
        # Numba's first two parameters are places for the result and for an exception's details.
        places = [cgutils.alloca_once(builder, place.type.pointee, zfill=True) for place in self.function.args[:2]]
        values = [
            _from_word(builder, builder.load(builder.gep(arguments, [word(number)])), parameter.type)
            for number, parameter in enumerate(self.function.args[2:])
        ]
        code = builder.call(self.function, [*places, *values], attrs=("noinline",))
        details = builder.load(places[1])
        with cgutils.if_unlikely(builder, self.call_conv._get_return_status(builder, code, details).is_error):
            builder.store(builder.sext(code, word), failure)
            builder.store(builder.ptrtoint(details, word), builder.gep(failure, [word(1)]))
        builder.ret_void()


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _KernelPass(typed_passes.BaseNativeLowering):
    _name = "minigat_kernel_lowering"
    lowering_class = _KernelLowering


def _from_word(builder: Any, word: Any, kind: Any) -> Any:
    if isinstance(kind, ir.PointerType):
        return builder.inttoptr(word, kind)
    if isinstance(kind, ir.IntType):
        return builder.trunc(word, kind)
    return builder.fptrunc(builder.bitcast(word, ir.DoubleType()), kind)


def emit_raise(context: Any, builder: Any, code: Any, details: Any) -> None:
    """Instructions that pass on the exception, if any, that a kernel left in two words."""
    details = builder.inttoptr(details, builder.function.args[1].type.pointee)
    status = context.call_conv._get_return_status(builder, builder.trunc(code, ir.IntType(32)), details)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)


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
