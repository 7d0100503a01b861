"""One finished square of the world."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Mask
from ..scene import Mesh
from . import footprints as fp
from . import shapes
from .land import Land, dice_for
from .plan import Plan, Row
from .road import TALL_M, Road

FIRST_TILE_ID = 2**17  # lower ids are the platform's, the look-alikes' and the road's traffic
_WALK_STEP_M = 0.5


class Tile:
    """A pure function of the seed, the tile's place and the road."""

    def __init__(
        self, land: Land, road: Road | None, density: float, seed: int, north: int, east: int
    ) -> None:
        clear = road.keep_clear(north, east) if road else np.empty((0, 3))
        first_id = FIRST_TILE_ID * (1 + north % 100 * 100 + east % 100)
        plan = Plan(dice_for(seed, "tile", north, east), density, first_id, clear)
        land.lay_out(plan, north, east)
        obstacles = table(plan.obstacles, fp.COLUMNS)
        self._felled = np.empty(0)
        if road:
            road.lay(plan, north, east)
            tall = obstacles[obstacles[:, fp.TOP] > TALL_M]
            too_near = obstacles[fp.gaps_to_discs(obstacles, clear) < 0]
            too_tall = tall[fp.gaps_to_discs(tall, road.keep_low(north, east)) < 0]
            self._felled = np.concatenate((too_near, too_tall))[:, fp.OBJECT]
        patches = table(plan.patches, fp.COLUMNS)
        self.patches = patches[self._standing(patches[:, fp.OBJECT])]
        self.obstacles = obstacles[self._standing(obstacles[:, fp.OBJECT])]
        travellers = spaced_out(table(plan.travellers, fp.TRAVELLER_COLUMNS))
        self.travellers = travellers[self._unhindered(travellers, clear)]
        self.reliefs = plan.reliefs
        self._shapes, self._parts = plan.shapes, table(plan.parts, shapes.PART_COLUMNS)

    @cached_property
    def mesh(self) -> Mesh:
        kept = np.flatnonzero(self._standing(self._parts[:, shapes.OBJECT]))
        return shapes.assemble([self._shapes[i] for i in kept.tolist()], self._parts[kept])

    def _standing(self, object_ids: Floats) -> Mask:
        return np.isin(object_ids, self._felled, invert=True)

    def _unhindered(self, travellers: Floats, clear: Floats) -> Mask:
        """Whose whole loop passes neither through anything nor over the platform's road."""
        in_the_way = self.obstacles[self.obstacles[:, fp.BOTTOM] < 1.5]
        free = np.ones(len(travellers), bool)
        for i, row in enumerate(travellers):
            lap_m = 4 * (row[fp.LOOP_X] + row[fp.LOOP_Y])
            steps = np.repeat(row[None], int(lap_m / _WALK_STEP_M), axis=0)
            steps[:, fp.START] += np.arange(len(steps)) * _WALK_STEP_M
            steps = fp.travelled(steps, 0.0)
            clearance, kinds = np.ones(len(steps)), np.zeros(len(steps), np.int64)
            fp.lower_clearance(in_the_way, steps[:, :2].copy(), 1.0, clearance, kinds)
            free[i] = (
                clearance.min() > min(row[fp.HALF_Y], 0.9)
                and fp.gaps_to_discs(steps, clear).min() > _WALK_STEP_M / 2
            )
        return free


class Region:
    """The footprints of some tiles, gathered so that a query is one pass."""

    def __init__(self, tiles: Sequence[Tile], traffic: Floats) -> None:
        self.patches = np.concatenate([tile.patches for tile in tiles])
        self.obstacles = np.concatenate([tile.obstacles for tile in tiles])
        self.travellers = np.concatenate([traffic, *(tile.travellers for tile in tiles)])
        self.reliefs = [relief for tile in tiles for relief in tile.reliefs]


def table(rows: list[Row], columns: int) -> Floats:
    return np.array(rows, float).reshape(-1, columns)


def spaced_out(travellers: Floats) -> Floats:
    """Cars share one loop and one speed, so those that start apart never meet."""
    cars = np.flatnonzero(travellers[:, fp.KIND] == fp.OBSTACLES.index("vehicle"))
    if len(cars) > 1:
        lap_m = 2 * travellers[cars[0], fp.LOOP_X] + 4 * travellers[cars[0], fp.LOOP_Y]
        jitter = travellers[cars, fp.START] % 0.7
        travellers[cars, fp.START] = (np.arange(len(cars)) + jitter) * lap_m / len(cars)
    return travellers
