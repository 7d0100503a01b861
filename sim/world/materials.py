"""What each surface looks like in both bands.

The middle of each temperature range, for grass, asphalt, soil, water, paint and engines, is the
value that docs/world.md lists. The ranges, and the other surfaces' values, are assumed.
"""

import contextlib
import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.chance import stream
from ...core.files import appearing_whole
from ...core.jit import cache_folder
from ..scene import Material
from . import textures as paint

Pair = tuple[float, float]
Tint = tuple[float, float, float, float]
"""Factors on red, green and blue albedo, then an offset in kelvin."""
PLAIN: Tint = (1.0, 1.0, 1.0, 0.0)
_HEAT_SPREAD = 0.18  # the share of a temperature range that one standard deviation spans


class Thermal(NamedTuple):
    emissivity: Pair
    day_k: Pair
    night_k: Pair
    powered_k: Pair = (0.0, 0.0)


class Surface(NamedTuple):
    painter: paint.Painter
    pixels: int
    repeat_m: float
    thermal: Thermal


_GRASS = Thermal((0.98, 0.98), (-2, 8), (-2, -6))
_CROP = Thermal((0.98, 0.95), (-1, 13), (-5, -1))
_SOIL = Thermal((0.95, 0.92), (6, 18), (-4, 0))
_ASPHALT = Thermal((0.97, 0.97), (16, 24), (1, 5))
_PAVING = Thermal((0.94, 0.94), (8, 16), (0, 4))
_WATER = Thermal((0.96, 0.96), (-4.5, -3.5), (3.5, 4.5))
_LEAVES = Thermal((0.98, 0.98), (-2, 4), (1, -2))
_ROOF = Thermal((0.92, 0.92), (16, 26), (-6, -2))
_PAINT = Thermal((0.94, 0.94), (14, 16), (-3.5, -2.5))
_WOOD = Thermal((0.92, 0.92), (6, 14), (-3, 0))

SURFACES = {
    "lawn": Surface(paint.grass(0.15), 1024, 22, _GRASS),
    "mown_lawn": Surface(paint.grass(0.3, stripes=0.09), 512, 13, _GRASS),
    "worn_lawn": Surface(paint.grass(0.85, tufts=0.15), 1024, 24, _GRASS),
    "meadow": Surface(paint.grass(0.55, tufts=0.8), 512, 19, _GRASS),
    "ploughed": Surface(paint.field(0.6, 0), 512, 15, _SOIL),
    "seedlings": Surface(paint.field(0.75, 0.5), 512, 15, _CROP),
    "crop": Surface(paint.field(0.3, 0.85), 512, 15, _CROP),
    "stubble": Surface(paint.field(0.25, 0.8, (0.38, 0.3, 0.14)), 512, 15, _SOIL),
    "dirt": Surface(paint.earth((0.24, 0.19, 0.13), 0.14, 0.55), 512, 14, _SOIL),
    "gravel": Surface(paint.earth((0.3, 0.285, 0.26), 0.26, 0.15), 512, 9, _PAVING),
    "undergrowth": Surface(paint.earth((0.07, 0.055, 0.03), 0.4, 1.2), 256, 9, _GRASS),
    "asphalt": Surface(paint.asphalt(0.6), 1024, 16, _ASPHALT),
    "road": Surface(paint.asphalt(0.2, traffic=0.8), 512, 11, _ASPHALT),
    "old_road": Surface(paint.asphalt(1.0, traffic=1.0), 512, 13, _ASPHALT),
    "concrete": Surface(paint.masonry(3, 4, 0.03, 0.05, 0), 512, 12, _PAVING),
    "slabs": Surface(paint.masonry(0.5, 0.5, 0.02, 0.07), 512, 8, _PAVING),
    "setts": Surface(paint.masonry(0.22, 0.12, 0.014, 0.14), 512, 6, _PAVING),
    "marking": Surface(paint.mottled(0.12), 64, 2, Thermal((0.94, 0.94), (13, 17), (0, 2))),
    "water": Surface(paint.water, 512, 18, _WATER),
    "leaves": Surface(paint.foliage(0.3, 1.1), 512, 11, _LEAVES),
    "small_leaves": Surface(paint.foliage(0.12, 0.45), 256, 4, _LEAVES),
    "tiles": Surface(paint.roof_tiles, 256, 7, _ROOF),
    "shingles": Surface(paint.masonry(0.4, 0.2, 0.025, 0.12), 256, 6, _ROOF),
    "sheets": Surface(paint.roof_sheets, 256, 8, Thermal((0.74, 0.8), (18, 24), (-5, -3))),
    "felt": Surface(paint.masonry(1, 10, 0.05, 0.06), 256, 10, _ROOF),
    "solar": Surface(paint.solar_panels, 256, 4, Thermal((0.5, 0.88), (16, 26), (-4, -6))),
    "facade": Surface(paint.facade, 128, 6, Thermal((0.92, 0.88), (9, 3), (1, 5))),
    "planks": Surface(paint.masonry(0.14, 2, 0.015, 0.13), 256, 4, _WOOD),
    "stone": Surface(paint.mottled(0.2), 128, 3, _PAVING),
    "paint": Surface(paint.mottled(0.025), 64, 3, _PAINT),
    "car_paint": Surface(paint.mottled(0.03), 64, 4, Thermal((0.8, 0.88), (10, 15), (-4, -2))),
    "glass": Surface(paint.mottled(0.2), 16, 5, Thermal((0.8, 0.86), (5, 9), (-1, 1))),
    "rubber": Surface(paint.mottled(0.1), 16, 1, Thermal((0.95, 0.95), (6, 9), (0, 1))),
    "engine": Surface(paint.grille, 64, 0.48, _PAINT._replace(powered_k=(12, 26))),
    "exhaust": Surface(paint.mottled(0.1), 16, 1, Thermal((0.8, 0.8), (0, 0), (0, 0), (140, 160))),
    "clothes": Surface(paint.mottled(0.15), 16, 1, Thermal((0.95, 0.95), (4, 8), (0, 0), (6, 12))),
    "skin": Surface(paint.mottled(0.03), 16, 1, Thermal((0.98, 0.98), (1, 2), (0, 0), (15, 18))),
}
NAMES = tuple(SURFACES)
INDEX = {name: index for index, name in enumerate(NAMES)}
REPEAT_M = np.array([surface.repeat_m for surface in SURFACES.values()], float)


def coloured(albedo: paint.Colour, gain: float = 1.0, kelvin: float = 0.0) -> Tint:
    """The tint that gives a neutral surface this albedo."""
    scale = gain / paint.NEUTRAL
    return albedo[0] * scale, albedo[1] * scale, albedo[2] * scale, kelvin


def stored(albedo: paint.Field) -> NDArray[np.uint8]:
    return np.rint(255 * np.sqrt(np.clip(albedo, 0, 1))).astype(np.uint8)


@cache
def material(name: str) -> Material:
    texels = _texels(name)
    colour, heat = np.ascontiguousarray(texels[..., :3]), np.ascontiguousarray(texels[..., 3])
    return Material(name, colour, heat, *SURFACES[name].thermal)


def _texels(name: str) -> NDArray[np.uint8]:
    path = _texture_folder() / f"{name}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.load(path)
    surface = SURFACES[name]
    albedo, heat = surface.painter(paint.Canvas(surface.pixels, surface.repeat_m, stream(0, name)))
    heat = np.rint(255 * np.clip(0.5 + _HEAT_SPREAD * heat, 0, 1)).astype(np.uint8)
    texels = np.dstack((stored(albedo), heat))
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with appearing_whole(path) as staged, staged.open("wb") as file:
            np.save(file, texels)
    return texels


@cache
def _texture_folder() -> Path:
    sources = Path(__file__).read_bytes() + Path(paint.__file__).read_bytes()
    return cache_folder() / "textures" / hashlib.sha256(sources).hexdigest()[:16]
