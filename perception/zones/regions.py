"""From a map of safe ground to zones: their areas and their largest clear circles."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ...core.arrays import Floats, Image, Mask
from ...core.camera import Camera
from ...core.percepts import Box, Zone

_SMALLEST_RADIUS_CELLS = 2.0  # anything narrower is the map's noise
_STEEPEST_COSINE = 0.2  # the formula diverges on a surface seen edge-on
_LOWEST_RAY = 0.05  # rays nearer the horizon than this say nothing of the height


@dataclass(frozen=True)
class Surface:
    """The ground behind each cell of a map that spans a camera's frame."""

    camera: Camera
    depth_m: Image
    normals: Image
    height_m: float | None = None
    """The camera's measured height above the ground, which sets the scale."""
    down: Floats | None = None
    """In camera axes; the optical axis if unknown."""

    def scale(self, cells: Mask) -> float:
        """The factor on depth that puts these cells the measured height below the camera."""
        if self.height_m is None:
            return 1.0
        rays, _ = cell_rays(self.camera, *cells.shape)
        descent = rays[cells] @ ((0.0, 0.0, 1.0) if self.down is None else self.down)
        heights_m = self.depth_m[cells] * np.maximum(descent, _LOWEST_RAY)
        return self.height_m / float(heights_m.mean())

    def area_m2(self, cells: Mask) -> float:
        """VisLanding's equations 9 and 10, before `scale`."""
        _, sizes = cell_rays(self.camera, *cells.shape)
        tilt = np.maximum(np.abs(self.normals[..., 2][cells]), _STEEPEST_COSINE)
        return float(np.sum(self.depth_m[cells] ** 2 * sizes[cells] / tilt))

    def cell_m(self, row: int, column: int) -> float:
        """The side of a cell on the ground, before `scale`."""
        _, sizes = cell_rays(self.camera, *self.depth_m.shape)
        return float(self.depth_m[row, column] * math.sqrt(sizes[row, column]))


@lru_cache(maxsize=16)
def cell_rays(camera: Camera, rows: int, columns: int) -> tuple[Floats, Floats]:
    """Each cell's ray, and its area at unit depth: 1 / (fx fy) a pixel, without distortion."""
    x = (np.arange(columns) + 0.5) * camera.width / columns - 0.5
    y = (np.arange(rows) + 0.5) * camera.height / rows - 0.5
    rays = camera.unproject(np.stack(np.meshgrid(x, y), -1)).reshape(rows, columns, 3)
    downward, across = np.asarray(np.gradient(rays, axis=(0, 1)))
    return rays, np.abs(across[..., 0] * downward[..., 1] - across[..., 1] * downward[..., 0])


def veto(
    probability: Image,
    frame_size: tuple[int, int],
    boxes: Iterable[Box],
    surface: Surface | None,
    margin_m: float,
) -> None:
    """Make the map unsafe in and around each box of the frame."""
    rows, columns = probability.shape
    x, y = np.arange(columns) + 0.5, np.arange(rows) + 0.5
    cells_per_px = np.tile([columns / frame_size[0], rows / frame_size[1]], 2)
    for box in boxes:
        x0, y0, x1, y1 = box * cells_per_px
        margin = max(x1 - x0, y1 - y0) / 2
        if surface is not None:
            row = int(np.clip((y0 + y1) / 2, 0, rows - 1))
            column = int(np.clip((x0 + x1) / 2, 0, columns - 1))
            scale = surface.scale(np.ones((rows, columns), bool))
            margin = margin_m / (surface.cell_m(row, column) * scale)
        outside = np.hypot(x - x.clip(x0, x1), (y - y.clip(y0, y1))[:, None])
        probability[outside <= max(margin, math.sqrt(0.5))] = 0


def find_zones(
    safe: Mask, frame_size: tuple[int, int], surface: Surface | None, count: int
) -> list[tuple[Zone, Mask]]:
    """The largest connected patches with their cells. What lies outside the view is not clear."""
    bordered = np.pad(safe, 1).view(np.uint8)
    clear = cv2.distanceTransform(bordered, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    # OpenCV's last digit depends on where the array lies in memory. The squares are whole numbers.
    clear = np.sqrt(np.rint(np.square(clear, dtype=float)))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(safe.view(np.uint8), connectivity=4)
    across_px, down_px = frame_size[0] / safe.shape[1], frame_size[1] / safe.shape[0]
    found = []
    for label in np.unique(labels[clear >= _SMALLEST_RADIUS_CELLS]):
        cells = labels == label
        row, column = divmod(int(np.argmax(clear * cells)), safe.shape[1])
        radius = float(clear[row, column]) - 0.5
        area_m2 = radius_m = None
        if surface is not None:
            scale = surface.scale(cells)
            area_m2 = surface.area_m2(cells) * scale**2
            radius_m = radius * surface.cell_m(row, column) * scale
        x, y, width, height, cell_count = boxes[label].tolist()
        zone = Zone(
            box=(x * across_px, y * down_px, (x + width) * across_px, (y + height) * down_px),
            centre_px=((column + 0.5) * across_px - 0.5, (row + 0.5) * down_px - 0.5),
            radius_px=radius * min(across_px, down_px),
            area_m2=area_m2,
            radius_m=radius_m,
        )
        found.append((cell_count if area_m2 is None else area_m2, zone, cells))
    found.sort(key=lambda entry: -entry[0])
    return [(zone, cells) for _, zone, cells in found[:count]]
