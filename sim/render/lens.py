"""The ray through each pixel. Triangles are tested against rays, so any lens draws exactly."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.camera import Camera
from ...core.jit import shader
from .lanes import Lanes, Table, fetch_shared, mix, to_float

_WIDEST_RAY = math.tan(math.radians(85))

Bounds = tuple[float, float, float, float]
"""The least and greatest x, then the least and greatest y, of rays with z = 1."""


class Lens(NamedTuple):
    """Rays on a grid a few pixels wide. Interpolation between them errs by under 0.05 px."""

    nodes: Table
    """rows x columns x (x, y) x (this row, the next). NaN outside the lens's image circle."""
    cell_bits: int
    """A cell of the grid is 2 ** cell_bits pixels wide."""


def trace_lens(camera: Camera) -> Lens:
    return _traced(*_intrinsics(camera))


def exact_rays(camera: Camera, step: int) -> Floats:
    """Lines x columns x 3, for every `step`th pixel. Do not write to it."""
    return _unprojected(step, *_intrinsics(camera))


def _intrinsics(camera: Camera) -> tuple[Any, ...]:
    """A key that stays the same from trial to trial."""
    optics = camera.fx, camera.fy, camera.cx, camera.cy, camera.distortion, camera.equidistant
    return camera.width, camera.height, *optics


@lru_cache(maxsize=4)
def _unprojected(step: int, *intrinsics: Any) -> Floats:
    camera = Camera(*intrinsics)
    columns, lines = np.arange(0.0, camera.width, step), np.arange(0.0, camera.height, step)
    pixels = np.stack(np.meshgrid(columns, lines), axis=-1)
    return camera.unproject(pixels).reshape(len(lines), len(columns), 3)


@lru_cache(maxsize=8)
def _traced(*intrinsics: Any) -> Lens:
    camera = Camera(*intrinsics)
    cell_bits = 3 if min(camera.fx, camera.fy) > 400 and not camera.equidistant else 2
    cell = 1 << cell_bits
    axes = (np.arange(0.0, side + cell, cell) for side in (camera.width, camera.height))
    pixels = np.stack(np.meshgrid(*axes), axis=-1)
    rays = camera.unproject(pixels)
    miss = np.abs(camera.project(rays) - pixels.reshape(-1, 2)).max(axis=1)
    rays[~((miss < 0.01) & (np.hypot(rays[:, 0], rays[:, 1]) < _WIDEST_RAY))] = np.nan
    grid = rays[:, :2].reshape(pixels.shape).astype(np.float32)
    return Lens(np.stack([grid[:-1], grid[1:]], axis=-1), cell_bits)


@shader
def rays_through(lens: Lens, column: Lanes, line: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Each pixel's ray (x and y at z = 1), and the pixel's width in the same measure."""
    bits = lens.cell_bits
    within, per_pixel = (1 << bits) - 1, 1.0 / (1 << bits)
    node = ((line >> bits) * lens.nodes.shape[1] + (column >> bits)) << 2
    across, down = to_float(column & within) * per_pixel, to_float(line & within) * per_pixel
    x00, x10, y00, y10 = fetch_shared(lens.nodes, node)
    x01, x11, y01, y11 = fetch_shared(lens.nodes, node + 4)
    left, right = mix(x00, x10, down), mix(x01, x11, down)
    top, bottom = mix(y00, y01, across), mix(y10, y11, across)
    width = (right - left + bottom - top) * (0.5 * per_pixel)
    return mix(left, right, across), mix(top, bottom, down), width


@shader
def ray_bounds(lens: Lens, left: int, top: int, right: int, bottom: int) -> Bounds:
    """Bounds on the rays of a rectangle of pixels, its last column and line included."""
    x0 = y0 = _WIDEST_RAY
    x1 = y1 = -_WIDEST_RAY
    bits, nodes = lens.cell_bits, lens.nodes
    for line in range(top >> bits, (bottom >> bits) + 1):
        for column in range(left >> bits, (right >> bits) + 2):
            for below in range(2):
                x, y = nodes[line, column, 0, below], nodes[line, column, 1, below]
                x0, x1 = x if x < x0 else x0, x if x > x1 else x1
                y0, y1 = y if y < y0 else y0, y if y > y1 else y1
    return x0, x1, y0, y1
