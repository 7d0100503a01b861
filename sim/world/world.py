"""The world of one trial: endless, made tile by tile where it is looked at."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Mask
from ...core.percepts import Label
from ...core.truth import BodyState, Site
from ..scene import PLATFORM_ID, Mesh, Mover
from . import footprints as fp
from . import models
from .drive import Drive
from .land import Land, dice_for
from .plan import TILE_M, Plan, label_in
from .platform import draw_lookalikes, pad_material, vehicle_mesh
from .relief import DEEPEST_M, WATER_LEVEL_M
from .road import Road
from .settings import PadSettings, UgvSettings, WorldSettings
from .tile import Region, Tile, spaced_out, table

SAFE_SLOPE_DEG = 10.0
SAFE_CLEARANCE_M = 2.0
SURVEY_M = 20.0  # a site's clearance is measured this far
PEOPLE_WITHIN_M = 50.0
_ROAD, _WATER = fp.COVERS.index("road"), fp.COVERS.index("water")
_PERSON = fp.OBSTACLES.index("person")
_TILES_KEPT, _REGIONS_KEPT = 128, 8
_STRIDE_M = 1.4
_NOT_TURNING = np.zeros(3)


@dataclass(frozen=True)
class Survey:
    """The ground at each of some points, and the one definition of safe ground."""

    cover: NDArray[np.int64]
    slope_deg: Floats
    clearance_m: Floats
    nearest_kind: NDArray[np.int64]

    @property
    def hazards(self) -> dict[str, Mask]:
        return {
            "water": self.cover == _WATER,
            "road": self.cover == _ROAD,
            "obstacle": self.clearance_m < SAFE_CLEARANCE_M,
            "slope": self.slope_deg >= SAFE_SLOPE_DEG,
        }


class World:
    tile_m = TILE_M
    tallest_m = 17.0
    deepest_m = DEEPEST_M
    overhang_m = 9.0

    def __init__(
        self, settings: WorldSettings, ugv: UgvSettings, pad: PadSettings, drive: Drive, seed: int
    ) -> None:
        self._settings, self._drive, self._seed = settings, drive, seed
        self._land = Land(settings.kind, seed)
        self._tiles: dict[tuple[int, int], Tile] = {}
        self._regions: dict[tuple[range, range], Region] = {}
        self._platform, self._lookalikes, self._road = None, [], None
        self.platform_points_m = np.empty((0, 3))
        """The platform's vertices in pad axes."""
        dice = dice_for(seed, "platform")
        traffic = Plan(dice_for(seed, "traffic"), settings.density, 16, np.empty((0, 3)))
        if pad.present:
            self._platform = vehicle_mesh(ugv, pad_material(pad), pad.size_m, dice)
            self.platform_points_m = np.unique(self._platform.vertices_m, axis=0).astype(float)
            self._lookalikes = draw_lookalikes(settings.lookalikes, ugv, pad, drive, dice)
            self._road = Road(drive, [other.offset_m for other in self._lookalikes], seed)
            self._road.send_traffic(traffic)
        self._traffic = spaced_out(table(traffic.travellers, fp.TRAVELLER_COLUMNS))
        self._vehicle_reach_m = math.hypot(*drive.deck_size_m) / 2 + 0.2
        self._tallest_mover_m = max(ugv.deck_height_m + 0.5, models.CAR_STYLES[-1].height_m)
        self._convoy_at: tuple[float, list[Mover]] = (math.nan, [])

    def tile(self, north: int, east: int) -> Mesh:
        return self._tile(north, east).mesh

    def movers(self, time_s: float, centre_m: Floats, radius_m: float) -> list[Mover]:
        north, east = float(centre_m[0]), float(centre_m[1])
        reach_m = radius_m + self._vehicle_reach_m
        found = [
            mover
            for mover in self._convoy(time_s)
            if math.dist(mover.state.position_m[:2].tolist(), (north, east)) <= reach_m
        ]
        travellers = self._region(north, east, north, east, radius_m).travellers
        rows = fp.travelled_near(travellers, float(time_s), north, east, radius_m + 0.2)
        return found + [_mover(row, time_s) for row in rows.tolist()]

    def start_targets(self) -> list[BodyState]:
        """The platform and then its look-alikes; with no platform, a place among the houses."""
        if self._platform is not None:
            return [mover.state for mover in self._convoy(0.0)]
        dice = dice_for(self._seed, "start_place")
        place = np.array([dice.uniform(0, TILE_M), dice.uniform(0, TILE_M), 0])
        return [BodyState(place, np.eye(3), np.zeros(3), np.zeros(3))]

    def label_of(self, object_id: int) -> Label | None:
        if object_id == PLATFORM_ID:
            return "platform"
        if object_id <= PLATFORM_ID + len(self._lookalikes):
            return "vehicle" if object_id > PLATFORM_ID else None
        return label_in(object_id)

    def ground_at(self, north: float, east: float) -> tuple[float, Floats]:
        """The z of the ground, or of the water over it, and its upward normal."""
        ground = np.zeros((1, 3))
        for relief in self._tile(math.floor(north / TILE_M), math.floor(east / TILE_M)).reliefs:
            relief.sample(np.array([[north, east]], float), ground)
        height, rise_north, rise_east = ground[0].tolist()
        if height < WATER_LEVEL_M:
            height, rise_north, rise_east = WATER_LEVEL_M, 0.0, 0.0
        return -height, np.array([rise_north, rise_east, 1]) / -math.hypot(rise_north, rise_east, 1)

    def obstacle_at(self, position_m: Floats, radius_m: float, time_s: float) -> str | None:
        """What a sphere there touches, other than the ground and the platform."""
        north, east, height = float(position_m[0]), float(position_m[1]), -float(position_m[2])
        if height - radius_m > self.tallest_m:
            return None
        region = self._region(north, east, north, east, radius_m)
        groups = [region.obstacles]
        if height - radius_m < self._tallest_mover_m:
            groups.append(fp.travelled(region.travellers, float(time_s)))
            if self._lookalikes:
                groups.append(self._convoy_footprints(time_s)[1:])
        for obstacles in groups:
            if (kind := fp.touched_kind(obstacles, north, east, height, float(radius_m))) >= 0:
                return fp.OBSTACLES[kind]
        return None

    def nearest_person_m(self, position_m: Floats, time_s: float) -> float | None:
        """The level distance to the nearest person's middle; None with nobody within 50 m."""
        north, east = float(position_m[0]), float(position_m[1])
        for reach_m in (PEOPLE_WITHIN_M / 4, PEOPLE_WITHIN_M):  # the second makes more tiles
            travellers = self._region(north, east, north, east, reach_m).travellers
            people = fp.travelled(travellers[travellers[:, fp.KIND] == _PERSON], float(time_s))
            nearest = np.hypot(people[:, 0] - north, people[:, 1] - east).min(initial=math.inf)
            if nearest <= reach_m:
                return float(nearest)
        return None

    def site(self, north: float, east: float, time_s: float) -> Site:
        point = np.array([[north, east]], float)
        survey = self._survey(point, time_s, SURVEY_M)
        slope_deg, clearance_m = float(survey.slope_deg[0]), float(survey.clearance_m[0])
        reasons = {
            "water": "water",
            "road": "a road",
            "obstacle": f"{fp.OBSTACLES[survey.nearest_kind[0]]} {clearance_m:.1f} m away",
            "slope": f"a slope of {slope_deg:.0f} degrees",
        }
        because = next((reasons[name] for name, found in survey.hazards.items() if found[0]), None)
        person_m = self.nearest_person_m(point[0], time_s)
        return Site(fp.COVERS[survey.cover[0]], slope_deg, clearance_m, person_m, because)

    def safe_at(self, points_m: Floats, time_s: float) -> Mask:
        """Whether the ground under each point (n x 3) is safe. Quickest in picture order."""
        known = np.isfinite(points_m[:, 0] + points_m[:, 1])
        points = np.ascontiguousarray(
            points_m[:, :2] if known.all() else points_m[known, :2], float
        )
        safe = np.zeros(len(points_m), bool)
        if len(points):
            safe[known] = self._safe(points, time_s)
        return safe

    def _safe(self, points: Floats, time_s: float) -> Mask:
        spans = np.ptp(points[:, 0]), np.ptp(points[:, 1])
        if max(spans) <= 4 * TILE_M:
            hazards = self._survey(points, time_s, SAFE_CLEARANCE_M).hazards
            return ~np.logical_or.reduce(list(hazards.values()))
        # Points far apart are judged in groups, so that the tiles between them are never made.
        along = points[:, int(np.argmax(spans))]
        lower, safe = along < (along.min() + along.max()) / 2, np.empty(len(points), bool)
        for group in (lower, ~lower):
            safe[group] = self._safe(points[group], time_s)
        return safe

    def _survey(self, points: Floats, time_s: float, reach_m: float) -> Survey:
        north, east, count = points[:, 0], points[:, 1], len(points)
        box = (north.min(), east.min(), north.max(), east.max())
        region = self._region(*box, reach_m)
        cover, nearest = np.zeros((2, count), np.int64)
        fp.raise_cover(_reaching(region.patches, box, 0), points, np.full(count, -1.0), cover)
        moving = fp.travelled(region.travellers, float(time_s))[:, : fp.COLUMNS]
        obstacles = np.concatenate((region.obstacles, moving, self._convoy_footprints(time_s)))
        clearance_m, slope_deg = np.full(count, reach_m), np.zeros(count)
        fp.lower_clearance(
            _reaching(obstacles, box, reach_m), points, reach_m, clearance_m, nearest
        )
        if region.reliefs:
            ground = np.zeros((count, 3))
            for relief in region.reliefs:
                relief.sample(points, ground)
            flooded = ground[:, 0] < WATER_LEVEL_M
            cover[flooded] = _WATER
            rise = np.sqrt(ground[:, 1] ** 2 + ground[:, 2] ** 2)
            slope_deg = np.degrees(np.arctan(rise * ~flooded))
        return Survey(cover, slope_deg, clearance_m, nearest)

    def _tile(self, north: int, east: int) -> Tile:
        if (north, east) not in self._tiles:
            if len(self._tiles) >= _TILES_KEPT:
                del self._tiles[next(iter(self._tiles))]
            density = self._settings.density
            self._tiles[north, east] = Tile(
                self._land, self._road, density, self._seed, north, east
            )
        return self._tiles[north, east]

    def _region(
        self, south: float, west: float, north: float, east: float, reach_m: float
    ) -> Region:
        """The tiles whose contents may come within reach of a box."""
        reach_m += self.overhang_m
        rows = range(
            math.floor((south - reach_m) / TILE_M), math.floor((north + reach_m) / TILE_M) + 1
        )
        columns = range(
            math.floor((west - reach_m) / TILE_M), math.floor((east + reach_m) / TILE_M) + 1
        )
        if (rows, columns) not in self._regions:
            if len(self._regions) >= _REGIONS_KEPT:
                del self._regions[next(iter(self._regions))]
            tiles = [self._tile(row, column) for row, column in product(rows, columns)]
            self._regions[rows, columns] = Region(tiles, self._traffic)
        return self._regions[rows, columns]

    def _convoy(self, time_s: float) -> list[Mover]:
        """The platform, then its look-alikes."""
        if self._platform is not None and self._convoy_at[0] != time_s:
            movers = [Mover(self._platform, self._drive.deck_at(time_s), PLATFORM_ID)]
            for object_id, other in enumerate(self._lookalikes, PLATFORM_ID + 1):
                movers.append(Mover(other.mesh, other.state_at(self._drive, time_s), object_id))
            self._convoy_at = (time_s, movers)
        return self._convoy_at[1]

    def _convoy_footprints(self, time_s: float) -> Floats:
        half_x, half_y = (side / 2 for side in self._drive.deck_size_m)
        rows = []
        for mover in self._convoy(time_s):
            (north, east, down), (cos, sin) = mover.state.position_m, mover.state.rotation[:2, 0]
            kind = fp.OBSTACLES.index("platform" if mover.object_id == PLATFORM_ID else "lookalike")
            rows.append((north, east, cos, sin, half_x, half_y, 0, 0, -down, kind, mover.object_id))
        return table(rows, fp.COLUMNS)


def _reaching(footprints: Floats, box: tuple[float, float, float, float], reach_m: float) -> Floats:
    south, west, north, east = box
    radius_m = math.hypot(north - south, east - west) / 2 + reach_m
    disc = np.array([[(south + north) / 2, (west + east) / 2, radius_m]])
    return footprints[fp.gaps_to_discs(footprints, disc) <= 0]


def _mover(row: list[float], time_s: float) -> Mover:
    cos, sin, speed, variant = row[fp.COS], row[fp.SIN], row[fp.SPEED], int(row[fp.VARIANT])
    if row[fp.KIND] == _PERSON:
        strides = (row[fp.START] + speed * time_s) / _STRIDE_M
        mesh = models.person(variant, round(math.sin(2 * math.pi * strides)))
    else:
        mesh = models.moving_car(variant)
    place, velocity = (row[fp.NORTH], row[fp.EAST], 0), (speed * cos, speed * sin, 0)
    state = np.array((place, velocity, (cos, -sin, 0), (sin, cos, 0), (0, 0, 1)), float)
    return Mover(mesh, BodyState(state[0], state[2:], state[1], _NOT_TURNING), int(row[fp.OBJECT]))
