"""The thermal image as the visible camera would have seen it."""

import math

import cv2
import numpy as np

from ...core.arrays import Floats, Image, Mask
from ...core.camera import Camera, Rig, project_point, unproject_pixel
from ...core.frames import Frame, Window
from ...core.jit import kernel

NODE_SPACING = 8  # output pixels between exact projections


class Registration:
    """Maps visible pixels to thermal ones, for a scene at one depth along the visible axis."""

    def __init__(self, rig: Rig) -> None:
        if rig.rgb is None or rig.ir is None:
            raise ValueError("registration needs both cameras")
        self._lenses = rig.rgb.lens, rig.ir.lens
        self._turn = np.ascontiguousarray(rig.ir.rotation.T @ rig.rgb.rotation)
        self._shift_m = rig.ir.rotation.T @ (rig.rgb.position_m - rig.ir.position_m)

    @classmethod
    def from_homography(cls, visible_to_thermal: Image) -> "Registration":
        """A homography is a pair of unit pinholes at one place, with any matrix between them."""
        unit = Camera(1, 1, 1.0, 1.0, 0.0, 0.0)
        registration = cls(Rig(unit, unit))
        registration._turn = np.ascontiguousarray(
            visible_to_thermal / visible_to_thermal[2, 2], float
        )
        return registration

    def thermal_on_visible(
        self, ir: Frame, window: Window, range_m: float | None, step: int = 1
    ) -> Image:
        """The thermal image on the pixels of `visible.read(window, step)`.

        Only the part of `ir` that is needed is read. Beyond its view, its border is repeated.
        """
        columns, rows = self._maps(window, range_m, step)
        x0, x1 = _span(columns, ir.width, step)
        y0, y1 = _span(rows, ir.height, step)
        source = ir.read(Window(x0, y0, x1, y1), step)
        _rebase(columns, x0, step)
        _rebase(rows, y0, step)
        return cv2.remap(source, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def covered(self, ir: Frame, window: Window, range_m: float | None, step: int = 1) -> Mask:
        """Which pixels of `thermal_on_visible` the thermal camera really sees."""
        columns, rows = self._maps(window, range_m, step)
        across = (columns >= -0.5) & (columns <= ir.width - 0.5)
        return across & (rows >= -0.5) & (rows <= ir.height - 0.5)

    def _maps(self, window: Window, range_m: float | None, step: int) -> tuple[Image, Image]:
        parallax = self._shift_m / (range_m or math.inf)
        x0, y0, x1, y1 = map(int, window)
        return _maps(*self._lenses, self._turn, parallax, x0, y0, x1, y1, step)


@kernel
def _transfer(
    visible_lens: Floats, thermal_lens: Floats, turn: Floats, parallax: Floats, pixels: Floats
) -> Floats:
    result = np.empty_like(pixels)
    for i in range(len(pixels)):
        x, y = unproject_pixel(visible_lens, pixels[i, 0], pixels[i, 1])
        result[i, 0], result[i, 1] = project_point(
            thermal_lens,
            turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] + parallax[0],
            turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] + parallax[1],
            turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] + parallax[2],
        )
    return result


@kernel
def _maps(
    visible_lens: Floats,
    thermal_lens: Floats,
    turn: Floats,
    parallax: Floats,
    x0: int,
    y0: int,
    x1: int,
    y1: int,
    step: int,
) -> tuple[Image, Image]:
    """The thermal column and row of each pixel of a window, interpolated between exact nodes."""
    width, height = -((x0 - x1) // step), -((y0 - y1) // step)
    across, down = (width - 1) // NODE_SPACING + 2, (height - 1) // NODE_SPACING + 2
    nodes = np.empty((down * across, 2))
    for node in range(len(nodes)):
        nodes[node, 0] = x0 + node % across * NODE_SPACING * step
        nodes[node, 1] = y0 + node // across * NODE_SPACING * step
    nodes = _transfer(visible_lens, thermal_lens, turn, parallax, nodes)
    return _between(nodes, 0, across, width, height), _between(nodes, 1, across, width, height)


@kernel
def _between(nodes: Floats, axis: int, across: int, width: int, height: int) -> Image:
    node_rows = np.empty((len(nodes) // across, width), np.float32)
    for row in range(len(node_rows)):
        for x in range(width):
            node, along = row * across + x // NODE_SPACING, x % NODE_SPACING / NODE_SPACING
            value = (1 - along) * nodes[node, axis] + along * nodes[node + 1, axis]
            node_rows[row, x] = value if abs(value) < 1e5 else -1e5  # NaN is out of view too
    result = np.empty((height, width), np.float32)
    for y in range(height):
        above, below, out = (
            node_rows[y // NODE_SPACING],
            node_rows[y // NODE_SPACING + 1],
            result[y],
        )
        along = np.float32(y % NODE_SPACING / NODE_SPACING)
        for x in range(width):
            out[x] = above[x] + along * (below[x] - above[x])
    return result


def _span(coordinates: Image, size: int, step: int) -> tuple[int, int]:
    """The pixels, taken every `step`, that interpolation at `coordinates` touches."""
    low, high = cv2.minMaxLoc(coordinates)[:2]
    first = min(max(math.floor(low), 0), size - 1) // step * step
    return first, min(max(math.floor(high) + step + 1, first + 1), size)


def _rebase(coordinates: Image, origin: int, step: int) -> None:
    coordinates -= origin
    if step > 1:
        coordinates /= step
