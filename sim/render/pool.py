"""An array that grows at its end, so that kernels see many meshes or textures as one."""

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def fresh_pages(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Zeros in pages of their own: aligned, free until written, and given back when dropped.

    The heap would keep large freed arrays, and with them some 50 MB of each worker.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)


class Pool:
    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.used = 0

    def claim(self, count: int) -> int:
        """The index of the first of `count` new rows. `array` may be replaced."""
        start, self.used = self.used, self.used + count
        if self.used > len(self.array):
            grown = fresh_pages(self.array.dtype, 2 * self.used)
            grown[:start] = self.array[:start]
            self.array = grown
        return start
