"""The machine code around a kernel: it counts the blocks, posts them on the board, and adds up their totals."""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from minigat.jit import board, cuts
from minigat.jit.arguments import SIZE, Offsets, Shared, Table, Total, type_of
from minigat.jit.compiler import call_c, compile_body, compile_cached
from minigat.jit.memory import CACHE_LINE

PADDING = 2 * CACHE_LINE  # between the copies of totals, which different threads write


def _entry(words: Any, gathered: bool, args: Any) -> Any:
    return _in_blocks(words, gathered, args)


_in_blocks: Any = None  # each kernel's entry has its own


class _Copy(NamedTuple):
    """One block's copy of the total `args[position]`."""

    position: int
    start: Any
    entries: Any
    size: Any


class Entry:
    """entry(board, gathered, args) runs the kernel and returns 0.

    Unless `gathered`, it may instead return the number of threads that should be called to the board first.
    """

    def __init__(self, function: Callable[..., None], args: tuple[Any, ...]) -> None:
        notes = [note for name, note in function.__annotations__.items() if name != "return"]
        self.function = function
        self.offsets_at = notes.index(Offsets) if Offsets in notes else None
        self.totals_at = [position for position, note in enumerate(notes) if note == Total]
        shared_at = [position for position, note in enumerate(notes) if note in (Shared, Shared | None)]
        self.kinds = tuple(type_of(arg, position in shared_at) for position, arg in enumerate(args))

    def compile(self) -> Callable[..., int]:
        """For arguments of the same types and row shapes, and no others."""
        signature = Table(types.int64, ()), types.boolean, types.Tuple(self.kinds)
        in_blocks = intrinsic(lambda typing, words, gathered, args: (types.int64(*signature), self._emit))
        # Filed under the kernel's own name and file, which is where Numba looks for edits.
        source = self.function.__code__
        code = _entry.__code__.replace(co_filename=source.co_filename, co_firstlineno=source.co_firstlineno)
        named = FunctionType(code, {"_in_blocks": in_blocks, "__name__": __name__}, self.function.__name__)
        run: Callable[..., int] = compile_cached(named, signature, nogil=True, no_cfunc_wrapper=True).entry_point
        return run

    def _emit(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, gathered, args = builder.extract_value(values[0], 0), values[1], values[2]
        copy_bytes = self._copy_bytes(builder, args)
        work = self._nanoseconds(builder, args)
        blocks, _ = _call(context, builder, cuts.count_blocks, (types.float64, types.int64), [work, copy_bytes])
        wanted, _ = _call(context, builder, board.threads_missing, (board.WORDS, types.int64), [words, blocks])
        wanted = builder.select(gathered, SIZE(0), wanted)
        with builder.if_then(builder.icmp_signed("==", wanted, SIZE(0))):
            self._emit_run(context, builder, words, args, blocks)
        return wanted

    def _emit_run(self, context: Any, builder: Any, words: Any, args: Any, blocks: Any) -> None:
        copies = SIZE(0)
        if self.totals_at:
            size = builder.mul(builder.sub(blocks, SIZE(1)), self._copy_bytes(builder, args))
            copies = call_c(builder, "malloc", cgutils.voidptr_t, builder.add(size, SIZE(1)))
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, copies)):
                context.call_conv.return_user_exc(builder, MemoryError, ("no room for the partial sums",))
        # The frame is all that a block needs. In `failure` it can leave Numba's record of an exception.
        failure = [ir.IntType(32)(0), builder.function.args[1].type.pointee(None)]
        failure_at = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, failure))
        contents = cgutils.make_anonymous_struct(builder, [args, copies, blocks, failure_at])
        frame = builder.ptrtoint(cgutils.alloca_once_value(builder, contents), SIZE)
        board.emit_share(builder, words, self._define_runner(context, builder.module, contents.type), frame, blocks)

        if self.totals_at:
            with cgutils.for_range(builder, blocks, start=SIZE(1)) as block:
                for copy in self._copies(builder, args, copies, block.index):
                    _add_to(builder, builder.extract_value(args, [copy.position, 0]), copy)
            call_c(builder, "free", ir.VoidType(), copies)
        status = context.call_conv._get_return_status(
            builder, *cgutils.unpack_tuple(builder, builder.load(failure_at), 2)
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)

    def _define_runner(self, context: Any, module: Any, frame_type: Any) -> Any:
        """run(frame, block): the kernel on one block's rows."""
        runner = ir.Function(module, board.RUNNER, "run_block")
        runner.linkage = "internal"
        runner.attributes.add("noinline")
        builder, block = ir.IRBuilder(runner.append_basic_block()), runner.args[1]
        frame = builder.load(builder.inttoptr(runner.args[0], frame_type.as_pointer()))
        whole, copies, blocks, failure_at = cgutils.unpack_tuple(builder, frame, 4)
        args = cgutils.unpack_tuple(builder, whole, len(self.kinds))

        kind, offsets = types.none, context.get_dummy_value()
        if self.offsets_at is not None:
            kind, offsets = self.kinds[self.offsets_at], args[self.offsets_at]
        rows = cgutils.unpack_tuple(builder, args[0], 2)
        for end, number in enumerate([block, builder.add(block, SIZE(1))]):
            row, _ = _call(
                context, builder, cuts.first_row, (*[types.int64] * 4, kind), [*rows, number, blocks, offsets]
            )
            args[0] = builder.insert_value(args[0], row, end)

        later = builder.icmp_signed(">", block, SIZE(0))  # the first block adds to the totals themselves
        for copy in self._copies(builder, whole, copies, block):
            with builder.if_then(later):
                cgutils.memset(builder, copy.start, copy.size, 0)
            total = builder.select(later, copy.start, builder.extract_value(args[copy.position], 0))
            args[copy.position] = builder.insert_value(args[copy.position], total, 0)

        _, status = _call(context, builder, self.function, self.kinds, args)
        with cgutils.if_unlikely(builder, status.is_error):
            builder.store(cgutils.make_anonymous_struct(builder, [status.code, status.excinfoptr]), failure_at)
        builder.ret_void()
        return runner

    def _nanoseconds(self, builder: Any, args: Any) -> Any:
        widest = max(math.prod(kind.row_shape) for kind in self.kinds if isinstance(kind, Table))
        a_row, an_edge = map(ir.DoubleType(), cuts.costs(widest, self.offsets_at is not None))
        rows = builder.extract_value(args, [0, 1])
        total = builder.fmul(builder.sitofp(rows, a_row.type), a_row)
        if self.offsets_at is None:
            return total
        edges = builder.load(builder.gep(builder.extract_value(args, [self.offsets_at, 0]), [rows]))
        return builder.fadd(total, builder.fmul(builder.sitofp(edges, a_row.type), an_edge))

    def _sizes(self, builder: Any, args: Any, position: int) -> tuple[Any, Any]:
        """A total's entries and bytes."""
        kind = self.kinds[position]
        entries = builder.mul(builder.extract_value(args, [position, 1]), SIZE(math.prod(kind.row_shape)))
        return entries, builder.mul(entries, SIZE(kind.dtype.bitwidth // 8))

    def _copy_bytes(self, builder: Any, args: Any) -> Any:
        """The room for one block's copies of all totals."""
        room = SIZE(PADDING * len(self.totals_at))
        for position in self.totals_at:
            room = builder.add(room, self._sizes(builder, args, position)[1])
        return room

    def _copies(self, builder: Any, args: Any, copies: Any, block: Any) -> list[_Copy]:
        found, offset = [], builder.mul(builder.sub(block, SIZE(1)), self._copy_bytes(builder, args))
        for position in self.totals_at:
            entries, size = self._sizes(builder, args, position)
            address = builder.add(builder.ptrtoint(copies, SIZE), offset)
            aligned = builder.and_(builder.add(address, SIZE(CACHE_LINE - 1)), SIZE(-CACHE_LINE))
            start = builder.inttoptr(aligned, builder.extract_value(args, [position, 0]).type)
            found.append(_Copy(position, start, entries, size))
            offset = builder.add(offset, builder.add(size, SIZE(PADDING)))
        return found


def _add_to(builder: Any, total: Any, copy: _Copy) -> None:
    with cgutils.for_range(builder, copy.entries) as entry:
        target, part = (builder.gep(start, [entry.index]) for start in (total, copy.start))
        builder.store(builder.fadd(builder.load(target), builder.load(part)), target)


def _call(context: Any, builder: Any, function: Any, kinds: tuple[Any, ...], values: Any) -> tuple[Any, Any]:
    """Compile a Python function and emit a call to it. Returns its result, and a status that tells of exceptions."""
    compiled = compile_body(function, kinds)
    context.add_linking_libs([compiled.library])
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, values)
    return result, status
