"""A dot product for each head. If all the heads together are wide, it is a loop over them."""

from typing import Any

import numpy as np

from minigat.jit.compiler.arrays import as_view, each_entry, part_at, read, scratch, write
from minigat.jit.compiler.code import Code
from minigat.jit.compiler.elementwise import apply
from minigat.jit.compiler.reductions import folds_side_by_side, reduce
from minigat.jit.compiler.values import Numbers


def dots(code: Code, a: Any, b: Any) -> Numbers:
    a, b = as_view(code, a), as_view(code, b)
    alike = a.shape == b.shape and len(a.shape) == 2 and a.dtype == b.dtype and a.dtype.kind == "f"
    if not alike or folds_side_by_side(a.shape):
        return reduce(np.add, code, apply(code, np.multiply, a, b), -1)
    sums = scratch(code, a.dtype, a.shape[:1])
    with each_entry(code, a.shape[:1]) as head:
        terms = apply(code, np.multiply, part_at(code, a, head), part_at(code, b, head))
        write(code, part_at(code, sums, head), reduce(np.add, code, terms))
    return read(code, sums)
