"""Draws a scene for any camera: gathers what is in view, then runs the kernels on it."""

import itertools
import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.camera import Camera
from ...core.frames import Window
from ...core.truth import BodyState
from ..scene import Mesh, Scene
from .atmosphere import Light
from .draw import Grid, draw, read_truth
from .lanes import Table
from .lens import Bounds, Lens, exact_rays, trace_lens
from .meshes import MeshStore, Stored, Tables
from .sensors import RADIANCE, TRIANGLE_INDEX, Blur, Sensor
from .view import (
    PLACEMENT,
    WORLD_POSE,
    Extent,
    View,
    footprint,
    mount_camera,
    pose_of,
    pose_rows,
    relative_poses,
    tiles_in_view,
    whole_bounds,
)
from .workspace import PACKET, Workspace

_MOST_STORED_TRIANGLES = 500_000  # 62 MB; past it, what is still needed is stored again
_AT_REST = np.concatenate([np.eye(3).ravel(), np.zeros(9)])

_shadow_keys = itertools.count(1)


@dataclass(frozen=True)
class Geometry:
    """The truth at each pixel's centre. The sky has infinite depth, id -1 and NaN points."""

    depth_m: NDArray[np.float32]
    """Along the optical axis."""
    normals: NDArray[np.float32]
    """In camera axes."""
    object_id: NDArray[np.int32]
    points_m: Floats
    """In world axes."""


class Shot(NamedTuple):
    """A scene from one camera at one instant, ready to be drawn in any number of windows."""

    camera: Camera
    tables: Tables
    view: View
    light: Light
    triangles: int

    def draw(self, sensor: Sensor, blur: Blur, window: Window, step: int) -> Table:
        """The sensor's values as int32, in memory that the next call reuses."""
        grid = Grid.of(window, step)
        canvas = _scratch.canvas(grid.lines + PACKET, grid.columns + PACKET)
        spot = 0.0 if sensor.kind == RADIANCE else blur.spot_px / self.camera.fx
        work = _scratch.workspace(self.triangles)
        draw(self.tables, self.view, self.light, blur, spot, sensor, grid, work, canvas)
        return canvas[: grid.lines, : grid.columns]

    def geometry(self, step: int) -> Geometry:
        whole = Window(0, 0, self.camera.width, self.camera.height)
        seen = self.draw(Sensor(TRIANGLE_INDEX), Blur(0.0), whole, step).copy()
        facets = _scratch.workspace(self.triangles).facets
        return Geometry(
            *read_truth(self.tables, self.view, facets, seen, exact_rays(self.camera, step))
        )


class _Movers(NamedTuple):
    time_s: float
    centre_m: tuple[float, float]
    radius_m: float
    poses: Floats
    """Of the world, then of each mover."""
    placements: Table
    triangles: int


class Rasteriser:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        sizes = scene.tile_m, scene.tallest_m, scene.deepest_m, scene.overhang_m
        self._extent = Extent(*map(float, sizes))
        self.close()

    def shoot(
        self, camera: Camera, light: Light, time_s: float, body: BodyState, delay_s: float = 0.0
    ) -> Shot:
        """What a camera fixed to `body` sees, as things stood `delay_s` before `time_s`."""
        if self._store.triangle_count > self._most_triangles:
            self.close()
        lens, bounds = optics_of(camera)
        eye = mount_camera(pose_of(body), camera.rotation, camera.position_m)
        north, east, down = light.to_sun
        sunward = (north / -down, east / -down, -1.0) if light.shadows else (0.0, 0.0, 0.0)
        limits, far_m = footprint(eye, bounds, self._extent, sunward)
        if not math.isfinite(sum(limits)):
            raise ValueError(f"the camera's pose is not finite at {time_s} s")
        tiles, in_tiles = self._place_tiles(
            tiles_in_view(eye, bounds, limits, self._extent, sunward)
        )
        movers = self._place_movers(time_s, limits)
        poses = relative_poses(eye, movers.poses, delay_s)
        placements = np.concatenate((tiles, movers.placements))
        view = View(lens, poses, placements, far_m, self._extent.deepest_m)
        triangles = in_tiles + movers.triangles
        self._most_triangles = max(self._most_triangles, 2 * triangles)
        return Shot(camera, self._store.tables, view, light, triangles)

    def close(self) -> None:
        """Free the stored meshes. Shots that are still held keep their own alive."""
        self._store = MeshStore()
        self._most_triangles = _MOST_STORED_TRIANGLES
        self._tiles: dict[tuple[int, int], tuple[tuple[int, ...], int]] = {}
        self._tile_sets: dict[bytes, tuple[Table, int]] = {}
        self._meshes: dict[Mesh, Stored] = {}
        self._movers: _Movers | None = None

    def _place_tiles(self, indices: Table) -> tuple[Table, int]:
        """Placements, and their number of triangles."""
        key = indices.tobytes()
        if key not in self._tile_sets:
            tiles = [self._tile(north, east) for north, east in indices.tolist()]
            placements = np.array([placement for placement, _ in tiles], np.int64).reshape(
                -1, len(PLACEMENT)
            )
            self._tile_sets[key] = placements, sum(count for _, count in tiles)
        return self._tile_sets[key]

    def _tile(self, north: int, east: int) -> tuple[tuple[int, ...], int]:
        if (north, east) not in self._tiles:
            mesh = self._scene.tile(north, east)
            placement = (*self._store.add(mesh), WORLD_POSE, 0, next(_shadow_keys))
            self._tiles[north, east] = placement, len(mesh.triangles)
        return self._tiles[north, east]

    def _place_movers(self, time_s: float, limits: Bounds) -> _Movers:
        south, north, west, east = limits
        centre = (south + north) / 2, (west + east) / 2
        radius_m = math.hypot(north - south, east - west) / 2
        last = self._movers
        if (
            last
            and last.time_s == time_s
            and math.dist(centre, last.centre_m) + radius_m <= last.radius_m
        ):
            return last
        radius_m = 1.1 * radius_m + 1.0  # so that the other camera can use the same answer
        rows, placements, triangles = [_AT_REST], [], 0
        movers = self._scene.movers(time_s, np.array((*centre, 0.0)), radius_m)
        for pose, mover in enumerate(movers, WORLD_POSE + 1):
            if mover.mesh not in self._meshes:
                self._meshes[mover.mesh] = self._store.add(mover.mesh)
            rows += pose_rows(mover.state)
            placements += (*self._meshes[mover.mesh], pose, mover.object_id, next(_shadow_keys))
            triangles += len(mover.mesh.triangles)
        poses = np.concatenate(rows).reshape(-1, 6, 3)
        table = np.array(placements, np.int64).reshape(-1, len(PLACEMENT))
        self._movers = _Movers(time_s, centre, radius_m, poses, table, triangles)
        return self._movers


class _Scratch(threading.local):
    """The memory that all reads of a thread share."""

    def __init__(self) -> None:
        self._work: Workspace | None = None
        self._canvas = np.empty(0, np.int32)

    def workspace(self, triangles: int) -> Workspace:
        if self._work is None or len(self._work.facets) < triangles + 2:
            self._work = Workspace.empty(max(2 * triangles, 100_000))
        return self._work

    def canvas(self, lines: int, columns: int) -> Table:
        if len(self._canvas) < lines * columns:
            self._canvas = np.empty(lines * columns, np.int32)
        return self._canvas[: lines * columns].reshape(lines, columns)


_scratch = _Scratch()


@lru_cache(maxsize=8)
def optics_of(camera: Camera) -> tuple[Lens, Bounds]:
    lens = trace_lens(camera)
    return lens, whole_bounds(lens, camera.width, camera.height)
