"""An array that is computed whenever it is read, so that nobody has to keep it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Deferred:
    """`np.asarray` computes all of it. A reader that can work through `pieces` never holds more than one."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    compute: Callable[[slice], NDArray[Any]]  # the rows of a slice

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.compute(slice(0, len(self))), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def head(self, rows: int) -> "Deferred":
        return replace(self, shape=(min(rows, len(self)), *self.shape[1:]))

    def pieces(self, length: int) -> Iterator[tuple[slice, NDArray[Any]]]:
        for start in range(0, len(self), length):
            rows = slice(start, min(start + length, len(self)))
            yield rows, self.compute(rows)
