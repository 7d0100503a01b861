"""Finding and reading a pad's markers in a grey image, at any contrast and in either polarity.

A marker's border is a ring darker (or brighter) than the mean around it. Each such blob is fitted
with a quadrilateral, whose sides are then moved onto the edges, and whose cells are read.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.jit import kernel
from ...core.pad import Marker, Pad
from ..patch import Grey, Patch, sample
from .solver import fit_homography

SMALLEST_SIDE_PX = 8
LEAST_CORRELATION = 0.75
MOST_READINGS = 512
_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


class Reading(NamedTuple):
    marker: Marker
    corners_px: Floats
    """4 x 2 in the frame, matching `marker.corners_m`."""
    negative: bool
    """The pad's bright cells look dark, as on a passive thermal pad."""

    @property
    def side_px(self) -> float:
        return math.sqrt(cv2.contourArea(self.corners_px.astype(np.float32)))


def find_markers(patch: Patch, pad: Pad, thorough: bool = True) -> Iterator[list[Reading]]:
    """What is read at each resolution, largest first. Coarse ones, being cheap, come first.

    `thorough` adds a last pass, which doubles the time, for small markers among bright things.
    """
    pyramid = [patch]
    while min(pyramid[-1].values.shape) >= 96:
        pyramid.append(pyramid[-1].shrunk(2))
    passes = [(level, False) for level in reversed(pyramid)] + [(patch, True)] * thorough
    for level, strict in passes:
        if readings := _read_level(level, pad, strict):
            yield sorted(readings, key=lambda reading: -reading.side_px)


def _read_level(patch: Patch, pad: Pad, strict: bool) -> list[Reading]:
    values = patch.values - patch.values[0, 0]  # float32 is too coarse to filter raw 16-bit counts
    detail = cv2.GaussianBlur(values, (3, 3), 0.6) - cv2.blur(values, (7, 7))
    # Where there is only noise, this leaves specks too small to touch a marker or to cost time.
    dead_band = float(np.median(np.abs(detail[::7, ::7]))) + 1e-3
    if strict:  # a thin margin looks dark beside something brighter still, and joins the border
        dead_band = np.maximum(0.7 * cv2.blur(np.abs(detail), (5, 5)), dead_band)
    signs = (detail > dead_band).view(np.int8) - (detail < -dead_band).view(np.int8)
    signs[0] = signs[-1] = signs[:, 0] = signs[:, -1] = 0
    readings = []
    for row in _read_blobs(values, signs, _codes(pad)):
        index, turns = divmod(int(row[0]), 4)
        marker = pad.markers[index]
        corners = np.roll(row[2:].reshape(4, 2), turns - marker.quarter_turns, axis=0)
        readings.append(Reading(marker, patch.to_frame(corners), (row[1] > 0) != marker.inverted))
    return readings


@lru_cache(maxsize=16)
def _codes(pad: Pad) -> NDArray[np.bool_]:
    """Each marker in each quarter turn; True where a cell is unlike the border."""
    cells = [marker.cells ^ marker.inverted for marker in pad.markers]
    return np.ascontiguousarray([np.rot90(code, turns) for code in cells for turns in range(4)])


@kernel
def _read_blobs(values: Grey, signs: NDArray[np.int8], codes: NDArray[np.bool_]) -> Floats:
    """A row for each marker: its code's index, its border's sign, and its corners."""
    height, width = signs.shape
    xs, ys = np.empty(height * width, np.int32), np.empty(height * width, np.int32)
    found, corners, count = np.empty((MOST_READINGS, 10)), np.empty((4, 2)), 0
    for row in range(height):
        for column in range(width):
            sign = signs[row, column]
            if sign == 0:
                continue
            signs[row, column], xs[0], ys[0] = 0, column, row
            done, size = 0, 1
            while done < size:
                x, y = np.int64(xs[done]), np.int64(ys[done])
                done += 1
                for next_x, next_y in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
                    if signs[next_y, next_x] == sign:
                        signs[next_y, next_x], xs[size], ys[size] = 0, next_x, next_y
                        size += 1
            if size < 4 * SMALLEST_SIDE_PX:
                continue
            _fit_quadrilateral(xs[:size], ys[:size], corners)
            cells = codes.shape[1]
            if not (_snap(values, corners, sign, cells) and _snap(values, corners, sign, cells)):
                continue
            code = _decode(values, corners, sign, codes)
            if code >= 0 and count < MOST_READINGS:
                found[count, 0], found[count, 1] = code, sign
                for i in range(8):
                    found[count, 2 + i] = corners[i // 2, i % 2]
                count += 1
    return found[:count]


@kernel
def _fit_quadrilateral(xs: NDArray[np.int32], ys: NDArray[np.int32], corners: Floats) -> None:
    """Clockwise corners: each pair lies furthest to either side of the other pair's diagonal."""
    far, reach = 0, 0
    for i in range(len(xs)):
        distance2 = (xs[i] - xs[0]) ** 2 + (ys[i] - ys[0]) ** 2
        if distance2 > reach:
            far, reach = i, distance2
    first, second = 0, far
    for corner in (1, 0, 1):
        along_x, along_y = xs[second] - xs[first], ys[second] - ys[first]
        lowest, highest = 1 << 60, -(1 << 60)
        for i in range(len(xs)):
            side = along_x * ys[i] - along_y * xs[i]
            if side < lowest:
                lowest, first = side, i
            if side > highest:
                highest, second = side, i
        if corner == 0:
            first, second = second, first
        corners[corner, 0], corners[corner, 1] = xs[first], ys[first]
        corners[corner + 2, 0], corners[corner + 2, 1] = xs[second], ys[second]
    for corner in range(2):  # a blob's last pixel lies inside its true corner
        dx, dy = (
            corners[corner, 0] - corners[corner + 2, 0],
            corners[corner, 1] - corners[corner + 2, 1],
        )
        for axis, outward in enumerate((dx, dy)):
            corners[corner, axis] += outward / math.hypot(dx, dy)
            corners[corner + 2, axis] -= outward / math.hypot(dx, dy)


@kernel
def _snap(values: Grey, corners: Floats, sign: int, cells: int) -> bool:
    """Moves each side onto the edge beside it. False unless all four are straight edges."""
    lines = np.empty((4, 3))
    for side in range(4):
        x, y = corners[side, 0], corners[side, 1]
        along_x, along_y = corners[(side + 1) % 4, 0] - x, corners[(side + 1) % 4, 1] - y
        length = math.hypot(along_x, along_y)
        out_x, out_y = along_y / length, -along_x / length
        depth = (x - corners[(side + 2) % 4, 0]) * out_x + (y - corners[(side + 2) % 4, 1]) * out_y
        if not min(length, depth) >= SMALLEST_SIDE_PX - 1:
            return False
        stride = min(max(0.2 * depth / cells, 0.45), 1.0)
        stations = min(max(int(length / 2), 6), 24)
        weight = at = at2 = offset = at_offset = 0.0
        misses = 0
        for station in range(stations):
            share = 0.15 + 0.7 * station / (stations - 1)
            on_x, on_y = x + share * along_x, y + share * along_y
            inner = last = sample(values, on_x - 4 * stride * out_x, on_y - 4 * stride * out_y)
            energy = moment = 0.0
            for k in range(-3, 5):
                value = sample(values, on_x + k * stride * out_x, on_y + k * stride * out_y)
                rise = max(sign * (last - value), 0.0) ** 2
                energy, moment, last = energy + rise, moment + rise * (k - 0.5) * stride, value
            misses += energy == 0 or 0.5 * math.sqrt(energy) < sign * (last - inner)
            if 5 * misses > stations:
                return False
            if energy > 0:
                weight, at, at2 = weight + 1, at + share, at2 + share * share
                offset, at_offset = offset + moment / energy, at_offset + share * moment / energy
        slope = (weight * at_offset - at * offset) / (weight * at2 - at * at)
        start = (offset - slope * at) / weight
        normal_x, normal_y = along_y + slope * out_y, -along_x - slope * out_x
        lines[side, 0], lines[side, 1] = normal_x, normal_y
        lines[side, 2] = normal_x * (x + start * out_x) + normal_y * (y + start * out_y)
    for corner in range(4):
        a, b = lines[corner - 1], lines[corner]
        crossing = a[0] * b[1] - a[1] * b[0]
        if not crossing > 0:
            return False
        corners[corner, 0] = (a[2] * b[1] - a[1] * b[2]) / crossing
        corners[corner, 1] = (a[0] * b[2] - a[2] * b[0]) / crossing
    return True


@kernel
def _decode(values: Grey, corners: Floats, sign: int, codes: NDArray[np.bool_]) -> int:
    """The index of the code that the quadrilateral holds, or -1."""
    h = fit_homography(_UNIT_SQUARE.copy(), corners)
    side = codes.shape[1]
    levels = np.zeros((side, side))
    total = squares = 0.0
    for row in range(side):
        for column in range(side):
            for spot in range(9):  # spread out, since a smaller marker may sit in the cell
                u = (column + 0.5 + 0.24 * (spot % 3 - 1)) / side - 0.5
                v = (row + 0.5 + 0.24 * (spot // 3 - 1)) / side - 0.5
                w = h[6] * u + h[7] * v + 1
                x, y = (h[0] * u + h[1] * v + h[2]) / w, (h[3] * u + h[4] * v + h[5]) / w
                levels[row, column] -= sign * sample(values, x, y)
            total, squares = total + levels[row, column], squares + levels[row, column] ** 2
    count = side * side
    best, best_correlation, threshold = -1, LEAST_CORRELATION, 0.0
    for index in range(len(codes)):
        ones, high = 0, 0.0
        for row in range(1, side - 1):
            for column in range(1, side - 1):
                ones += codes[index, row, column]
                high += codes[index, row, column] * levels[row, column]
        high, low = high / ones, (total - high) / (count - ones)
        spread = math.sqrt(ones * (count - ones) / (count * squares - total * total))
        if (high - low) * spread > best_correlation:
            best, best_correlation, threshold = index, (high - low) * spread, (high + low) / 2
    wrong = 0
    for row in range(side):
        for column in range(side):
            wrong += (levels[row, column] > threshold) != codes[best, row, column]
    spare_bits = ((side - 2) ** 2 - 16) // 10  # none for a 16-bit code, two for a 36-bit one
    return best if wrong <= spare_bits else -1
