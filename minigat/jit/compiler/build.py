"""Compiling a kernel for one set of argument types, or saying why that cannot be done."""

from collections.abc import Callable
from typing import Any, NamedTuple

from minigat.errors import MinigatError
from minigat.jit.arguments import Argument
from minigat.jit.compiler import target
from minigat.jit.compiler.arrays import NeedsLength, OutOfRange
from minigat.jit.compiler.cache import cached, say_once
from minigat.jit.compiler.code import Code
from minigat.jit.compiler.identity import Identity
from minigat.jit.compiler.source import Line
from minigat.jit.compiler.translate import Progress, Walk
from minigat.jit.compiler.values import Array, Refusal
from minigat.jit.progress import compiled_kernels


class KernelIndexError(MinigatError, IndexError):
    """A kernel used an index that is out of range."""


class Compiled(NamedTuple):
    name: str = ""  # of the function in `library`
    totals: tuple[int, ...] = ()  # the arguments that each block needs a copy of
    one_thread: str = ""  # why the rows cannot run side by side, if they cannot
    needs_length: int | None = None  # nothing was compiled, because this argument's length must be known
    library: Any = None


class Job(NamedTuple):
    function: Callable[..., None]
    arguments: tuple[Argument, ...]
    careful: bool

    def compiled(self, identity: Identity) -> Compiled:
        about = identity.text, self.function.__name__, self.arguments, self.careful
        result: Compiled = cached(about, self._build, _load)
        if result.one_thread and self.arguments[0].promise != "in order":
            say_once(f"minigat: the kernel {self.function.__name__} runs on one thread, because {result.one_thread}")
        return result

    def error(self, failure: int, number: int) -> BaseException:
        """What the running kernel meant by this report. It is rare, so the list is made again and not saved."""
        with target.lock:
            line, problem = self._translate("again").failures[failure]
        error = problem(number)
        return self._explained("stopped", line, error) if isinstance(error, Refusal) else error

    def _build(self, name: str) -> tuple[Compiled, Compiled]:
        try:
            code = self._translate(name)
        except NeedsLength as need:
            return (Compiled(needs_length=need.args[0]),) * 2
        totals = code.races.conclude([value for value in code.values if isinstance(value, Array)])
        if not self.arguments[0].promise:
            one_thread = "its rows have a step other than 1"
        else:
            one_thread = next((f"{reason}. See {line.quoted()}" for line, reason in code.races.doubts), "")
        compiled_kernels.append(self.function.__name__)
        library, saved = target.compile_module(code.function.module)
        result = Compiled(name, () if one_thread else tuple(totals), one_thread)
        return result._replace(library=library), result._replace(library=saved)

    def _translate(self, name: str) -> Code:
        code = Code(target.new_module(name), name, self.arguments, self.careful)
        code.line = Line(self.function.__code__.co_filename, self.function.__code__.co_firstlineno)
        progress = Progress(code)
        try:
            for block, _ in Walk(progress, self.function, code.values).run():
                code.builder.position_at_end(block)
                code.builder.branch(code.exit)
            refused = progress.first_refusal()
        except NeedsLength:
            raise
        except Refusal as refusal:
            refused = code.line, refusal
        except Exception as error:
            reason = Refusal(f"The compiler gave up here ({error}). Write this in simpler steps.")
            raise self._explained("cannot be compiled", code.line, reason) from error
        if refused:
            raise self._explained("cannot be compiled", *refused) from None
        code.finish()
        return code

    def _explained(self, what: str, line: Line, refusal: Refusal) -> MinigatError:
        return (KernelIndexError if isinstance(refusal, OutOfRange) else MinigatError)(
            f"the kernel {self.function.__name__} {what} at {line.quoted()}\n{refusal}\n"
            "With NUMBA_DISABLE_JIT=1, kernels run as plain NumPy: slowly, but with print and everything else."
        )


def _load(saved: Compiled) -> Compiled:
    return saved._replace(library=saved.library and target.load_library(saved.library))
