"""What makes the kernels fast and is not maths. docs/kernels.md explains the parts."""

from minigat.jit.dense import matmul, matmul_transposed
from minigat.jit.heads import dots
from minigat.jit.kernel import Offsets, Total, inline, kernel
from minigat.jit.memory import aligned, as_rows, empty, result_for, zeros
from minigat.jit.nonzero import nonzero
from minigat.jit.prefetch import prefetch
from minigat.jit.random import Draws, survives
from minigat.jit.threads import one_blas_thread, threads

__all__ = [
    "Draws",
    "Offsets",
    "Total",
    "aligned",
    "as_rows",
    "dots",
    "empty",
    "inline",
    "kernel",
    "matmul",
    "matmul_transposed",
    "nonzero",
    "one_blas_thread",
    "prefetch",
    "survives",
    "result_for",
    "threads",
    "zeros",
]
