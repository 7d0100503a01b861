"""Kernels that find a small square of one patch again in another."""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.jit import kernel
from .patch import Grey, sample

HALF = 8
SIDE = 2 * HALF + 1
LEAST_CORRELATION = 0.7


@kernel
def best_texture(values: Grey) -> tuple[int, int]:
    """The centre of the square whose gradients fix both directions best (Shi and Tomasi)."""
    height, width = values.shape
    best, best_x, best_y = -1.0, width // 2, height // 2
    for spot in range(9):
        x = HALF + 1 + (width - SIDE - 2) * (spot % 3) // 2
        y = HALF + 1 + (height - SIDE - 2) * (spot // 3) // 2
        xx = xy = yy = 0.0
        for row in range(y - HALF + 2, y + HALF - 1, 2):
            for column in range(x - HALF + 2, x + HALF - 1):
                gx = values[row, column + 1] - values[row, column - 1]
                gy = values[row + 1, column] - values[row - 1, column]
                xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
        strength = xx + yy - math.hypot(xx - yy, 2 * xy)
        if strength > best:
            best, best_x, best_y = strength, x, y
    return best_x, best_y


@kernel
def find_again(
    before: Grey, x: int, y: int, warp: Floats, after: Grey, vaguest: float
) -> tuple[float, float, float]:
    """Where the square around (x, y) lies in `after`, and the correlation, which is 0 if unsure.

    `warp` (2 x 2) takes small offsets in `after` to those in `before`.
    `vaguest` is the largest standard error, in samples, that counts as sure.
    """
    template = np.empty((SIDE + 2, SIDE + 2), np.float32)
    mean = 0.0
    for row in range(SIDE + 2):
        for column in range(SIDE + 2):
            dx, dy = column - HALF - 1, row - HALF - 1
            at_x, at_y = (
                x + warp[0, 0] * dx + warp[0, 1] * dy,
                y + warp[1, 0] * dx + warp[1, 1] * dy,
            )
            template[row, column] = sample(before, at_x, at_y)
            mean += template[row, column] * (max(abs(dx), abs(dy)) <= HALF) / SIDE**2
    for row in range(SIDE + 2):
        for column in range(SIDE + 2):
            template[row, column] -= mean
    left, top = _correlate(template, after)
    return _refine(template, after, float(left), float(top), vaguest)


@kernel
def _correlate(template: Grey, after: Grey) -> tuple[int, int]:
    height, width = after.shape
    across = width - SIDE + 1
    sums, squares = np.zeros((height + 1, width + 1)), np.zeros((height + 1, width + 1))
    for row in range(height):
        total = total2 = 0.0
        for column in range(width):
            value = float(after[row, column])
            total, total2 = total + value, total2 + value * value
            sums[row + 1, column + 1] = sums[row, column + 1] + total
            squares[row + 1, column + 1] = squares[row, column + 1] + total2
    # Run over the flattened patch, so that the inner loop is long enough to vectorise.
    flat = after.ravel()
    products = np.zeros((height - SIDE) * width + across, np.float32)
    for row in range(SIDE):
        for column in range(SIDE):
            weight, shifted = template[row + 1, column + 1], flat[row * width + column :]
            for i in range(len(products)):
                products[i] += weight * shifted[i]
    best, best_x, best_y = 0.0, 0, 0
    for y in range(height - SIDE + 1):
        for x in range(across):
            x1, y1 = x + SIDE, y + SIDE
            total = sums[y1, x1] - sums[y, x1] - sums[y1, x] + sums[y, x]
            total2 = squares[y1, x1] - squares[y, x1] - squares[y1, x] + squares[y, x]
            score = products[y * width + x] / math.sqrt(total2 - total * total / SIDE**2 + 1e-3)
            if score > best:
                best, best_x, best_y = score, x, y
    return best_x, best_y


@kernel
def _refine(
    template: Grey, after: Grey, left: float, top: float, vaguest: float
) -> tuple[float, float, float]:
    """Lucas-Kanade, with the product of both pictures' gradients, which noise does not inflate."""
    seen = np.empty((SIDE + 2, SIDE + 2))
    count = SIDE * SIDE
    for _ in range(5):
        for row in range(SIDE + 2):
            for column in range(SIDE + 2):
                seen[row, column] = sample(after, left + column - 1, top + row - 1)
        total = total2 = both = own2 = xx = xy = yy = sum_x = sum_y = 0.0
        seen_x = seen_y = own_x = own_y = own_gradient2 = 0.0
        for row in range(1, SIDE + 1):
            for column in range(1, SIDE + 1):
                own, value = template[row, column], seen[row, column]
                gx = (template[row, column + 1] - template[row, column - 1]) / 2
                gy = (template[row + 1, column] - template[row - 1, column]) / 2
                hx = (seen[row, column + 1] - seen[row, column - 1]) / 2
                hy = (seen[row + 1, column] - seen[row - 1, column]) / 2
                total, total2 = total + value, total2 + value * value
                both, own2 = both + own * value, own2 + own * own
                xx, xy, yy = xx + gx * hx, xy + (gx * hy + gy * hx) / 2, yy + gy * hy
                sum_x, sum_y, own_gradient2 = (
                    sum_x + gx,
                    sum_y + gy,
                    own_gradient2 + gx * gx + gy * gy,
                )
                seen_x, seen_y = seen_x + gx * value, seen_y + gy * value
                own_x, own_y = own_x + gx * own, own_y + gy * own
        gain = math.sqrt((total2 - total * total / count) / own2)
        correlation = both / (gain * own2)
        # An even slope of brightness cannot be told from a change of exposure.
        xx, yy = xx / gain - sum_x**2 / count, yy / gain - sum_y**2 / count
        xy = xy / gain - sum_x * sum_y / count
        weakest = (xx + yy - math.hypot(xx - yy, 2 * xy)) / 2
        if not (weakest > 0.03 * own_gradient2 and correlation > 0.5):
            break
        miss_x = own_x - (seen_x - sum_x * total / count) / gain
        miss_y = own_y - (seen_y - sum_y * total / count) / gain
        step_x = (yy * miss_x - xy * miss_y) / (xx * yy - xy * xy)
        step_y = (xx * miss_y - xy * miss_x) / (xx * yy - xy * xy)
        left, top = left + step_x, top + step_y
        if not (-1 < left < after.shape[1] - SIDE + 1 and -1 < top < after.shape[0] - SIDE + 1):
            break
        if abs(step_x) + abs(step_y) < 0.08:
            variance = 2 * (1 - correlation) * own2 / count / weakest
            sure = correlation > LEAST_CORRELATION and variance < vaguest**2
            return left + HALF, top + HALF, correlation * sure
    return 0.0, 0.0, 0.0


@kernel
def agreeing(before: Floats, after: Floats, tolerance: float) -> NDArray[np.bool_]:
    """The most points of a level plane (n x 2) that one shift and one zoom explain.

    Whatever drives, walks or stands tall moves otherwise.
    """
    count = len(before)
    best, trial, best_score = np.zeros(count, np.bool_), np.zeros(count, np.bool_), 0.0
    for i in range(count):
        for j in range(i):
            apart_x, apart_y = before[j, 0] - before[i, 0], before[j, 1] - before[i, 1]
            zoom = (after[j, 0] - after[i, 0]) * apart_x + (after[j, 1] - after[i, 1]) * apart_y
            zoom /= apart_x**2 + apart_y**2
            shift_x = (after[i, 0] + after[j, 0] - zoom * (before[i, 0] + before[j, 0])) / 2
            shift_y = (after[i, 1] + after[j, 1] - zoom * (before[i, 1] + before[j, 1])) / 2
            allowed = tolerance + 0.1 * math.hypot(shift_x, shift_y)
            score = 0.0
            for k in range(count):
                miss_x = zoom * before[k, 0] + shift_x - after[k, 0]
                miss = math.hypot(miss_x, zoom * before[k, 1] + shift_y - after[k, 1]) / allowed
                trial[k] = miss < 1
                score += trial[k] * (2 - miss)
            if score > best_score:
                best, trial, best_score = trial, best, score
    return best
