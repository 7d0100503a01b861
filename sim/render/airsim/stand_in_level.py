"""What the stand-in server draws: a meadow, a pond, and whatever its client has spawned."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from ....core.arrays import Floats, Image
from ....core.frames import Window
from ....core.truth import BodyState
from ...scene import Material, Mesh, Mover
from ...weather import Weather, WeatherSettings
from ...world.materials import material
from ..atmosphere import light_in
from ..rasteriser import Rasteriser
from ..rig import pinhole
from ..sensors import VISIBLE, Blur, Sensor

ASSETS = ("Cube", "Plane")
GROUND_DOWN_M = 0.8  # a level's origin is its player start, above the ground
POND_M = (-12.0, 9.0)

_TOP = np.array([[-0.5, -0.5, -0.5], [-0.5, 0.5, -0.5], [0.5, 0.5, -0.5], [0.5, -0.5, -0.5]])
_GROUND_M, _GROUND_REPEATS = 3000.0, 200
_STILL = np.zeros(3)
_FROM_AIRSIM_CAMERA = np.eye(3)[:, [1, 2, 0]]


@dataclass(frozen=True)
class Prop:
    asset: str
    size_m: tuple[float, ...]
    pose: Floats
    """4 x 4."""
    segment: int | None
    picture: Material | None = None
    repeats: int = 1


class StandInLevel:
    """A `Scene` in which everything is a mover."""

    tile_m, tallest_m, deepest_m, overhang_m = 1e4, 20.0, GROUND_DOWN_M, 0.0

    def __init__(self) -> None:
        ground, pond = np.eye(4), np.eye(4)
        ground[2, 3], pond[:3, 3] = GROUND_DOWN_M, (*POND_M, GROUND_DOWN_M - 0.01)
        self.props = {
            "Ground": Prop(
                "Plane", (_GROUND_M,) * 3, ground, 17, material("meadow"), _GROUND_REPEATS
            ),
            "Water_2": Prop("Plane", (6.0, 6.0, 1.0), pond, 90, material("water")),
        }
        self.palette = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8)
        self._rasteriser = Rasteriser(self)
        self._drawn: list[Prop] = []
        self._frame = 0
        overcast = WeatherSettings.model_validate({"light_lux": 1000, "visibility_m": 1e12})
        self._light = light_in(Weather.draw(overcast, 0), thermal=False)

    def load(self, path: str) -> Material | None:
        if (picture := cv2.imread(path)) is None:
            return None
        side = 1 << (max(picture.shape) - 1).bit_length()
        colour = _regraded(cv2.resize(picture[..., ::-1], (side, side)), 2.2 / 2)
        return replace(material("paint"), colour=colour, heat=colour[..., 0])

    def draw(
        self, eye: Floats, width: int, height: int, fov_deg: float, props: dict[str, Prop]
    ) -> dict[int, Image]:
        """Scene, planar depth and segmentation, by AirSim's numbers for them."""
        self._drawn, self._frame = list(props.values()), self._frame + 1
        camera = replace(pinhole(width, height, fov_deg), rotation=_FROM_AIRSIM_CAMERA.copy())
        shot = self._rasteriser.shoot(camera, self._light, self._frame, _at_rest(eye))
        values = shot.draw(Sensor(VISIBLE, 1e12, 1e12), Blur(0.35), Window(0, 0, width, height), 1)
        colour = _regraded(values.view(np.uint8).reshape(height, width, 4)[..., :3], 2 / 2.2)
        truth = shot.geometry(1)
        colours = self.palette[[*(prop.segment or 0 for prop in self._drawn), 0]]
        return {0: colour, 1: np.minimum(truth.depth_m, 65504), 5: colours[truth.object_id]}

    def tile(self, north: int, east: int) -> Mesh:
        return _mesh("Plane", (0.0, 0.0, 0.0), None, 1)

    def movers(self, time_s: float, centre_m: Floats, radius_m: float) -> list[Mover]:
        return [
            Mover(_mesh(p.asset, p.size_m, p.picture, p.repeats), _at_rest(p.pose), index)
            for index, p in enumerate(self._drawn)
        ]


def _at_rest(pose: Floats) -> BodyState:
    return BodyState(pose[:3, 3], pose[:3, :3], _STILL, _STILL)


def _regraded(picture: Any, exponent: float) -> Image:
    return cv2.LUT(picture, np.rint(255 * (np.arange(256) / 255) ** exponent).astype(np.uint8))


@lru_cache(maxsize=64)
def _mesh(asset: str, size_m: tuple[float, ...], picture: Material | None, repeats: int) -> Mesh:
    faces = [np.roll(_TOP, turn, axis=1) for turn in range(3)]
    faces = np.array([*faces, *(-face[::-1] for face in faces)][: 6 if asset == "Cube" else 1])
    count = 2 * len(faces)
    vertices = faces.reshape(-1, 3) * size_m * (1, 1, asset == "Cube")
    corners = np.arange(0, 2 * count, 4)[:, None] + np.array([0, 1, 2, 0, 2, 3])
    return Mesh(
        vertices.astype(np.float32),
        np.repeat(2 * faces.mean(axis=1), 4, axis=0).astype(np.float32),
        np.tile((_TOP[:, :2] + 0.5) * repeats, (len(faces), 1)).astype(np.float32),
        corners.reshape(-1, 3).astype(np.int32),
        np.zeros(count, np.int32),
        np.tile(np.array([1, 1, 1, 0], np.float32), (count, 1)),
        np.zeros(count, np.int32),
        [picture or material("paint")],
    )
