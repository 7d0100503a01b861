"""Hills and pond basins: grids of heights that meet the level ground at their edges."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...core.arrays import Floats
from ...core.jit import kernel
from .shapes import Shape

CELLS = 16
WATER_LEVEL_M = -0.4
HIGHEST_M, DEEPEST_M = 5.0, 1.5


@dataclass(frozen=True, eq=False)
class Relief:
    corner_m: tuple[float, float]
    """The least north and east."""
    cell_m: tuple[float, float]
    heights_m: Floats
    """Upward, `CELLS + 1` each way. Water stands wherever it is below `WATER_LEVEL_M`."""

    def sample(self, points_m: Floats, ground: Floats) -> None:
        """For the points that lie here, write the height and its rise per metre north and east."""
        _sample(self.heights_m, *self.corner_m, *self.cell_m, points_m, ground)

    def shape(self) -> Shape:
        """In world axes, smoothly shaded."""
        rises = np.gradient(self.heights_m, *self.cell_m)
        vertices = np.full((self.heights_m.size, 9), -1.0)
        vertices[:, :2] = node_places(self.corner_m, self.cell_m)
        vertices[:, 2:5] = -np.dstack((self.heights_m, *rises)).reshape(-1, 3)
        return Shape(vertices, _faces())


def node_places(corner_m: tuple[float, float], cell_m: tuple[float, float]) -> Floats:
    nodes = np.indices((CELLS + 1, CELLS + 1), np.float64).reshape(2, -1).T
    return nodes * np.array(cell_m) + np.array(corner_m)


@cache
def _faces() -> Floats:
    """In blocks of 4 x 4 cells, which cull well."""
    cells = sorted(np.ndindex(CELLS, CELLS), key=lambda cell: (cell[0] // 4, cell[1] // 4))
    faces = []
    for north, east in cells:
        here = north * (CELLS + 1) + east
        beyond = here + CELLS + 1
        faces += [(here, beyond + 1, beyond), (here, here + 1, beyond + 1)]
    return np.array([(*corners, -1, 1, 1, 1, 0) for corners in faces], float)


@kernel
def _sample(
    heights: Floats,
    north: float,
    east: float,
    cell_north: float,
    cell_east: float,
    points: Floats,
    ground: Floats,
) -> None:
    for i in range(len(points)):
        x, y = (points[i, 0] - north) / cell_north, (points[i, 1] - east) / cell_east
        if 0 <= x < CELLS and 0 <= y < CELLS:
            row, column = math.floor(x), math.floor(y)
            x, y = x - row, y - column
            near, far = heights[row, column], heights[row + 1, column + 1]
            # Over the same two triangles that are drawn.
            if x > y:
                rise_x, rise_y = heights[row + 1, column] - near, far - heights[row + 1, column]
            else:
                rise_x, rise_y = far - heights[row, column + 1], heights[row, column + 1] - near
            ground[i, 0] = near + x * rise_x + y * rise_y
            ground[i, 1], ground[i, 2] = rise_x / cell_north, rise_y / cell_east
