"""The platform and its look-alikes as AirSim shows them: a box with a picture on top."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, Image, Mask
from ....core.camera import Camera
from ....core.truth import BodyState
from ...scene import PLATFORM_ID, Material, Mesh, Mover, Scene
from ..lanes import Table
from ..view import ORIGIN

GAP_M = 0.01  # between the box and its picture, which Unreal would otherwise mix
_DEPTH_STEP = 0.002  # of the depth: it comes in half precision
_INSET_PX = 1.5
_CONVOY_RADIUS_M = 60.0

_NO_MESH = Mesh(
    *(np.empty((0, columns), np.float32) for columns in (3, 3, 2)),
    triangles=np.empty((0, 3), np.int32),
    material=np.empty(0, np.int32),
    tint=np.empty((0, 4), np.float32),
    object_id=np.empty(0, np.int32),
    materials=(),
)


@dataclass(frozen=True)
class Shape:
    """In the vehicle's own axes, whose origin is the middle of the picture."""

    size_m: Floats
    top: Material
    top_m: float

    @classmethod
    def of(cls, mesh: Mesh) -> "Shape":
        corners = mesh.vertices_m[mesh.triangles].astype(float)
        highest = int(corners[..., 2].mean(axis=1).argmin())
        level = corners[corners[..., 2].max(axis=1) < GAP_M].reshape(-1, 3)
        size_m = np.array([*np.ptp(level[:, :2], axis=0), corners[..., 2].max()])
        return cls(
            size_m, mesh.materials[int(mesh.material[highest])], np.ptp(corners[highest, :, 0])
        )

    def region(self, camera: Camera, pose: Floats) -> tuple[slice, slice]:
        """The lines and columns of a pinhole camera within which the vehicle shows."""
        own = (np.indices((2, 2, 2)).reshape(3, -1).T - (0.5, 0.5, 0)) * self.size_m * 1.1
        pixels = camera.project(own @ pose[:3].T + pose[ORIGIN])
        if np.isnan(pixels).any():
            return slice(None), slice(None)
        low, high = np.clip([pixels.min(axis=0), pixels.max(axis=0) + 2], 0, 1e6).astype(int)
        return slice(low[1], high[1]), slice(low[0], high[0])

    def holds(self, pose: Floats, points_m: Image) -> Mask:
        """Which points in camera axes lie on the vehicle, at its pose in those axes."""
        own = (points_m - pose[ORIGIN].astype(np.float32)) @ pose[:3].astype(np.float32)
        slack_m = GAP_M + _DEPTH_STEP * points_m[..., 2]
        half_x, half_y, height = self.size_m[0] / 2, self.size_m[1] / 2, self.size_m[2]
        within = (abs(own[..., 0]) < half_x + slack_m) & (abs(own[..., 1]) < half_y + slack_m)
        return within & (own[..., 2] > -slack_m) & (own[..., 2] < 0.9 * height - slack_m)

    def missing_from(self, depth_m: Image, camera: Camera, pose: Floats) -> bool:
        """Whether a depth image shows ground just inside the outline where the deck should be."""
        distance_m = float(np.linalg.norm(pose[ORIGIN]))
        half = np.maximum(self.size_m[:2] / 2 - 2 * _INSET_PX * distance_m / camera.fx - GAP_M, 0)
        own = np.array([(x * half[0], y * half[1], GAP_M) for x in (-1, 0, 1) for y in (-1, 0, 1)])
        points = own @ pose[:3].T + pose[ORIGIN]
        pixels = camera.project(points)
        shown = camera.contains(pixels)
        columns, lines = np.floor(pixels[shown] + 0.5).astype(int).T
        expected_m = points[shown, 2]
        beyond_m = depth_m[lines, columns] - expected_m * (1 + _DEPTH_STEP)
        return bool((beyond_m > self.size_m[2] / 2).any())


class Convoy:
    """A scene's platform and look-alikes alone, as a scene."""

    tile_m, tallest_m, deepest_m, overhang_m = 1e4, 20.0, 0.0, 0.0

    def __init__(self, scene: Scene, platform_at: Callable[[float], BodyState], count: int) -> None:
        self._scene, self._platform_at, self._count = scene, platform_at, count

    def tile(self, north: int, east: int) -> Mesh:
        return _NO_MESH

    def movers(self, time_s: float, centre_m: Table = None, radius_m: float = 0.0) -> list[Mover]:
        """All of them, wherever they are."""
        near = self._scene.movers(time_s, self._platform_at(time_s).position_m, _CONVOY_RADIUS_M)
        return [mover for mover in near if mover.object_id < PLATFORM_ID + self._count]
