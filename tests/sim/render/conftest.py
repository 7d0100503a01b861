from dataclasses import dataclass, field

import numpy as np
import pytest

from landbench.core.geometry import euler_to_matrix
from landbench.core.truth import BodyState
from landbench.sim.render.renderer import Renderer
from landbench.sim.render.settings import CamerasSettings
from landbench.sim.scene import Material, Mesh, Mover
from landbench.sim.weather import Weather, WeatherSettings

NO_NOISE = {
    "rgb": {"read_noise_e": 0, "full_well_e": 1e7, "pixel_um": 30, "f_number": 0.7},
    "ir": {"netd_k": 0, "fixed_pattern_k": 0, "shutter_freeze_s": 0},
}


@dataclass
class Studio:
    """Level cards on an even ground: a scene whose pictures can be worked out by hand."""

    tile_m, tallest_m, deepest_m, overhang_m = 4000.0, 10.0, 0.1, 0.0
    cards: list = field(default_factory=list)
    questions: int = 0

    @staticmethod
    def state(position=(0, 0, 0), euler=(0, 0, 0), velocity=(0, 0, 0), spin=(0, 0, 0)):
        vectors = [np.array(vector, float) for vector in (position, velocity, spin)]
        return BodyState(vectors[0], euler_to_matrix(*map(float, euler)), *vectors[1:])

    @staticmethod
    def square(bright, side_m, centre=(0, 0, 0), emissivity=1.0, warmth_k=10.0):
        """Albedo runs from 0.1 to 0.5, and heat from 0 to `warmth_k`. North is the first line."""
        bright = np.array(bright, float, ndmin=2)
        colour = np.rint(255 * np.sqrt(0.1 + 0.4 * np.dstack([bright] * 3))).astype(np.uint8)
        heat = np.rint(255 * bright).astype(np.uint8)
        material = Material("card", colour, heat, (emissivity,) * 2, (0, 0), (0, 0), (0, warmth_k))
        uv = np.array([[0, 0], [0, 1], [1, 1], [1, 0]], np.float32)
        vertices = np.c_[0.5 - uv[:, 1], uv[:, 0] - 0.5, np.zeros(4)] * side_m + centre
        return Mesh(
            vertices.astype(np.float32),
            np.tile(np.float32([0, 0, -1]), (4, 1)),
            uv,
            np.int32([[0, 1, 2], [0, 2, 3]]),
            np.zeros(2, np.int32),
            np.tile(np.float32([1, 1, 1, 0]), (2, 1)),
            np.zeros(2, np.int32),
            [material],
        )

    def add(self, bright, side_m, state=None, **material):
        mesh = self.square(bright, side_m, **material)
        self.cards.append(Mover(mesh, state or self.state(), len(self.cards) + 1))

    def tile(self, north, east):
        self.questions += 1
        return self.square(0, self.tile_m, ((north + 0.5) * 4000, (east + 0.5) * 4000, 0.01))

    def movers(self, time_s, centre_m, radius_m):
        self.questions += 1
        return self.cards

    def renderer(self, noise=False, seed=0, rgb=(), ir=(), cameras=(), **weather):
        """Overcast and clear, unless `weather` says otherwise."""
        own = {"rgb": dict(rgb), "ir": dict(ir)}
        bands = {band: ({} if noise else NO_NOISE[band]) | own[band] for band in own}
        settings = WeatherSettings(**{"light_lux": 1000, "visibility_m": 1e9} | weather)
        self.weather = Weather.draw(settings, seed)
        return Renderer(CamerasSettings(**bands, **dict(cameras)), self.weather, self, seed)

    @staticmethod
    def radiance(renderer, band, aircraft, index=0, time_s=0.0):
        image = getattr(renderer.capture(index, time_s, aircraft), band).read().astype(float)
        return (image[..., 1] / 255) ** 2 if band == "rgb" else (image / 28800) ** 4


@pytest.fixture
def studio():
    return Studio()
