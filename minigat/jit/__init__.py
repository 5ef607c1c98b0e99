"""What makes the kernels fast and is not maths. docs/kernels.md explains the parts."""

from minigat.jit.arguments import Distinct, InOrder, Offsets, Shared, Total
from minigat.jit.blas import one_blas_thread
from minigat.jit.clearing import zeros
from minigat.jit.decorator import kernel
from minigat.jit.dense import matmul, matmul_transposed
from minigat.jit.memory import aligned, as_rows, empty
from minigat.jit.rows import get_rows, set_rows
from minigat.jit.team import threads
from minigat.jit.vocabulary import dots, inline, nonzero, prefetch, survives

__all__ = [
    "Distinct",
    "InOrder",
    "Offsets",
    "Shared",
    "Total",
    "aligned",
    "as_rows",
    "dots",
    "empty",
    "get_rows",
    "inline",
    "kernel",
    "matmul",
    "matmul_transposed",
    "nonzero",
    "one_blas_thread",
    "prefetch",
    "set_rows",
    "survives",
    "threads",
    "zeros",
]
