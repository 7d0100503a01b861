"""An array that grows at its end, so that kernels see many meshes or textures as one."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Pool:
    def __init__(self, dtype: DTypeLike, capacity: int) -> None:
        self.array: NDArray[Any] = np.empty(capacity, dtype)  # pages cost nothing until written
        self.used = 0

    def claim(self, count: int) -> int:
        """The index of the first of `count` new rows. `array` may be replaced."""
        start, self.used = self.used, self.used + count
        if self.used > len(self.array):
            grown = np.empty(2 * self.used, self.array.dtype)
            grown[:start] = self.array[:start]
            self.array = grown
        return start
