"""A map of where the ground has looked safe."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Mask
from ..core.camera import Camera

CELL_M = 0.5
CELLS = 160
FADING = 0.75  # what is left of a cell's evidence each time that it is seen again
SAFE_ABOVE = 0.6
# From lower down, a tree's crown leaves the view, and the ground under it looks clear.
OVERVIEW_HEIGHT_M = 17.0


class GroundMap:
    def __init__(self, centre_m: Floats) -> None:
        self._corner_m = centre_m[:2] - CELL_M * (CELLS - 1) / 2
        self._safety = np.zeros((CELLS, CELLS), np.float32)
        self._weight = np.zeros((CELLS, CELLS), np.float32)
        self._doubted = np.zeros((CELLS, CELLS), np.uint8)
        """Unsafe when last seen from high up. No lower view clears it."""
        self.overviewed = False
        self._ruled_out: list[tuple[Floats, float]] = []

    def points_m(self) -> Floats:
        """North and east of every cell."""
        return self._corner_m + CELL_M * np.indices((CELLS, CELLS)).transpose(1, 2, 0)

    def cell_of(self, point_m: Floats) -> tuple[int, int]:
        row, column = self._cells_of(point_m[:2]).clip(0, CELLS - 1)
        return int(row), int(column)

    def _cells_of(self, points_m: Floats) -> NDArray[np.int64]:
        """Rows and columns, which may lie off the map."""
        return np.rint((points_m - self._corner_m) / CELL_M).astype(np.int64)

    def keep_near(self, point_m: Floats) -> None:
        """Scroll the map, if the point has strayed from its middle."""
        shift = np.rint((point_m[:2] - self._corner_m) / CELL_M - (CELLS - 1) / 2)
        if np.abs(shift).max() > CELLS / 5:
            move = np.array([[1, 0, -shift[1]], [0, 1, -shift[0]]], float)
            self._safety = cv2.warpAffine(self._safety, move, (CELLS, CELLS))
            self._weight = cv2.warpAffine(self._weight, move, (CELLS, CELLS))
            self._doubted = cv2.warpAffine(self._doubted, move, (CELLS, CELLS))
            self._corner_m = self._corner_m + shift * CELL_M

    def add_view(
        self, probability: Floats, camera: Camera, rotation: Floats, own_m: Floats, height_m: float
    ) -> None:
        offsets = np.empty((CELLS * CELLS, 3))
        offsets[:, :2], offsets[:, 2] = self.points_m().reshape(-1, 2) - own_m[:2], height_m
        near = np.flatnonzero(np.abs(offsets[:, :2]).max(axis=1) < 1.2 * height_m)
        pixels = camera.project_from_body(offsets[near] @ rotation)
        inside = camera.contains(pixels)
        scale = np.array(probability.shape[::-1]) / (camera.width, camera.height)
        columns, rows = ((pixels[inside] + 0.5) * scale).astype(int).T
        cells = np.unravel_index(near[inside], (CELLS, CELLS))
        # From low down, too little is in view to tell a lawn from a roof, or paving from a road.
        weight = min(height_m / 12.0, 1.0) ** 2
        fading = FADING**weight
        self._safety[cells] = (
            fading * self._safety[cells] + weight * probability[rows, columns] / 255
        )
        self._weight[cells] = fading * self._weight[cells] + weight
        if height_m > OVERVIEW_HEIGHT_M:
            self.overviewed = True
            self._doubted[cells] = self._safety[cells] < SAFE_ABOVE * self._weight[cells]

    def forget_views(self) -> None:
        self._safety[:] = self._weight[:] = self._doubted[:] = 0

    def rule_out(self, centre_m: Floats, radius_m: float) -> None:
        """For good, however safe it looks."""
        self._ruled_out.append((centre_m[:2].copy(), radius_m))

    def clearance_m(self) -> Floats:
        """From each cell to the nearest that is not known to be safe."""
        safe = (self._safety > SAFE_ABOVE * np.maximum(self._weight, 0.5)) & (self._doubted == 0)
        for centre_m, radius_m in self._ruled_out:
            row, column = self._cells_of(centre_m).tolist()
            cv2.circle(
                safe.view(np.uint8), (column, row), round(radius_m / CELL_M), (0,), cv2.FILLED
            )
        return _distance_to_false_m(safe)

    def distance_m(self, points_m: Sequence[Floats]) -> Floats:
        """From each cell to the nearest of the points that lie on the map."""
        cells = self._cells_of(np.reshape(points_m, (-1, 2)))
        free = np.ones((CELLS, CELLS), bool)
        free[tuple(cells[((cells >= 0) & (cells < CELLS)).all(axis=1)].T)] = False
        return _distance_to_false_m(free)


def _distance_to_false_m(cells: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform(cells.view(np.uint8), cv2.DIST_L2, 5), float) * CELL_M
