"""Arrays of zeros. Large ones are cleared by all threads."""

import math
from typing import Any

import numpy as np

from minigat.arrays import Floats
from minigat.jit.decorator import kernel
from minigat.jit.memory import WORTH_KEEPING, WORTH_RECYCLING, empty


def zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Floats:
    if math.prod(shape) * dtype.itemsize < WORTH_KEEPING:
        return np.zeros(shape, dtype)
    array = empty(shape, dtype)
    if array.nbytes < WORTH_RECYCLING:
        array.view(np.uint8).fill(0)  # as bytes, it is one memset
    else:
        _clear(range(array.size), array.ravel())
    return array


@kernel
def _clear(entries: range, array: Floats) -> None:
    for n in entries:
        array[n] = 0
