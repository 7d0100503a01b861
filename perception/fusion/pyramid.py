"""Burt and Adelson's pyramid steps on float32 images, for use inside kernels.

OpenCV's own are as fast on a whole frame, but fifty calls cost more than a small window's work.
"""

import numpy as np

from ...core.arrays import Image
from ...core.jit import inlined, kernel

F32 = np.float32


@inlined
def _binomial(a: float, b: float, c: float, d: float, e: float) -> np.float32:
    return (a + e + F32(4) * (b + d) + F32(6) * c) * F32(1 / 16)


@kernel
def smooth(image: Image, step: int) -> Image:
    """The 1 4 6 4 1 blur, at every row and column (`step` 1) or every second (2)."""
    height, width = image.shape
    result = np.empty((-(-height // step), -(-width // step)), F32)
    row = np.empty(width + 4, F32)
    for index in range(len(result)):
        y, last, out = index * step, height - 1, result[index]
        a, b, c = image[max(y - 2, 0)], image[max(y - 1, 0)], image[y]
        d, e = image[min(y + 1, last)], image[min(y + 2, last)]
        for x in range(width):
            row[x + 2] = _binomial(a[x], b[x], c[x], d[x], e[x])
        row[0] = row[1] = row[2]
        row[width + 2] = row[width + 3] = row[width + 1]
        if step == 2:
            for x in range(len(out)):
                at = np.uint32(x) * np.uint64(2)  # unsigned, or the loop does not vectorise
                left, right = row[at + np.uint64(1)], row[at + np.uint64(3)]
                out[x] = _binomial(
                    row[at], left, row[at + np.uint64(2)], right, row[at + np.uint64(4)]
                )
        else:
            for x in range(width):
                out[x] = _binomial(row[x], row[x + 1], row[x + 2], row[x + 3], row[x + 4])
    return result


@kernel
def widen(image: Image) -> Image:
    """The first half of doubling an image's size: twice the columns. `expanded` does the rows."""
    height, width = image.shape
    result = np.empty((height, 2 * width), F32)
    row = np.empty(width + 2, F32)
    for y in range(height):
        source, out = image[y], result[y]
        for x in range(width):
            row[x + 1] = source[x]
        row[0], row[width + 1] = source[0], source[width - 1]
        for x in range(width):
            at = np.uint32(x) * np.uint64(2)
            out[at] = (row[x] + F32(6) * row[x + 1] + row[x + 2]) * F32(1 / 8)
            out[at + np.uint64(1)] = (row[x + 1] + row[x + 2]) * F32(1 / 2)
    return result


@inlined
def taps(y: int, coarse_height: int) -> tuple[int, int, int, np.float32, np.float32, np.float32]:
    """The three rows of a widened image that make row `y` at double size, and their weights."""
    middle = y // 2
    above, below = max(middle - 1, 0), min(middle + 1, coarse_height - 1)
    if y % 2:
        return above, middle, below, F32(0), F32(1 / 2), F32(1 / 2)
    return above, middle, below, F32(1 / 8), F32(6 / 8), F32(1 / 8)


@inlined
def expanded(wide: Image, rows: tuple, x: int) -> np.float32:
    return rows[3] * wide[rows[0], x] + rows[4] * wide[rows[1], x] + rows[5] * wide[rows[2], x]
