"""The vehicle that carries the pad, and its look-alikes. Both are modelled in pad axes."""

import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.pad import Pad
from ...core.truth import BodyState
from ..scene import Material, Mesh
from .drive import TRACK_SHARE, WHEELBASE_SHARE, Drive
from .materials import PLAIN, SURFACES, coloured, stored
from .models import BRIGHT_COLOURS, RUBBER
from .settings import PadSettings, UgvSettings
from .shapes import Finish, Modeller, alone, rectangle

DARK_ALBEDO, BRIGHT_ALBEDO = 0.04, 0.85
MIRROR_EMISSIVITY = 0.06  # bare aluminium
LOOKALIKE_WARMTH_K = 10.0
LOOKALIKE_PATTERNS = 12
_PAD_PIXELS = (1024, 2048, 4096)
_TEXELS_PER_CELL = 3  # more makes no pose better, and costs memory
_PAD_THICKNESS_M = 0.006  # the deck lies this far under the pad's face, so that the pad shows
_DECK_COLOURS = ((0.1, 0.11, 0.12), (0.07, 0.1, 0.05), (0.2, 0.21, 0.22), (0.25, 0.2, 0.11))
# Look-alikes keep to lanes beside the platform's, and gain and lose a little ground on it.
_LANES_M, _WITHIN_M, _DRIFT_M, _APART_M = (-10.0, -5.5, 5.5, 10.0), 11.9, 3.0, 6.3


def _patterned(name: str, bright: NDArray[np.uint8], warmth_k: float) -> Material:
    albedos = DARK_ALBEDO + (BRIGHT_ALBEDO - DARK_ALBEDO) * np.arange(256) / 255
    colour = np.repeat(stored(albedos)[:, None], 3, axis=1).take(bright, axis=0)
    paint = SURFACES["paint"].thermal
    day_k, night_k = sum(paint.day_k) / 2, sum(paint.night_k) / 2
    return Material(
        name, colour, bright, paint.emissivity, (day_k, day_k), (night_k, night_k), (0.0, warmth_k)
    )


def pad_material(pad: PadSettings) -> Material:
    warmth_k = pad.thermal_contrast_k if pad.kind == "heated" else 0.0
    glow_lux = pad.glow_lux if pad.kind == "lit" else 0.0
    return _pad_material(Pad.of(pad), warmth_k, glow_lux, pad.kind == "passive")


@lru_cache(maxsize=8)
def _pad_material(pad: Pad, warmth_k: float, glow_lux: float, mirrored: bool) -> Material:
    printed = _printed_pad(pad)
    dark, bright = printed.emissivity
    emissivity = (MIRROR_EMISSIVITY if mirrored else dark, bright)
    return replace(printed, emissivity=emissivity, powered_k=(0.0, warmth_k), glow_lux=glow_lux)


@lru_cache(maxsize=2)
def _printed_pad(pad: Pad) -> Material:
    needed = _TEXELS_PER_CELL * pad.size_m / min(marker.cell_m for marker in pad.markers)
    pixels = next((side for side in _PAD_PIXELS if side >= needed), _PAD_PIXELS[-1])
    return _patterned("pad", pad.pattern(pixels), 0.0)


@cache
def lookalike_material(pattern: int) -> Material:
    """Bold patterns inside a bright margin, as the pad has, but none is a marker."""
    x, y = np.mgrid[-1:1:256j, -1:1:256j] / 0.8
    square, count = np.maximum(abs(x), abs(y)), 3 + pattern // 6 * 2
    column, row = (np.floor((axis + 1) / 2 * count) for axis in (x, y))
    letter_h = ((abs(abs(y) - 0.3) < 0.09) & (abs(x) < 0.5)) | ((abs(y) < 0.3) & (abs(x) < 0.09))
    dark = (
        (column + row) % 2 == 0,
        column % 2 == 0,
        np.floor(np.hypot(x, y) * count) % 2 == 0,
        ~(letter_h | (abs(np.hypot(x, y) - 0.95) < 0.03 * count)),
        np.minimum(abs(x), abs(y)) > 0.6 / count,
        np.floor((x + abs(y) + 2) * count / 2) % 2 == 0,
    )[pattern % 6] & (square < 1)
    return _patterned("look-alike", np.where(dark, 0, 255).astype(np.uint8), LOOKALIKE_WARMTH_K)


def vehicle_mesh(ugv: UgvSettings, top: Material, top_m: float, dice: Random) -> Mesh:
    """A wheeled flat-bed whose deck carries a square of `top`."""
    half_x, half_y, height = ugv.deck_length_m / 2, ugv.deck_width_m / 2, ugv.deck_height_m
    deck: Finish = ("paint", coloured(dice.choice(_DECK_COLOURS), dice.uniform(0.7, 1.3)))
    trim: Finish = ("paint", coloured(dice.choice(BRIGHT_COLOURS), 0.8))
    level, wheel = -_PAD_THICKNESS_M, min(0.42 * height, 0.3 * half_x, 0.5)
    model = Modeller().box((0, 0, level - 0.03), (half_x, half_y, 0.03), deck)
    body = ((0.85, wheel - height), (0.97, level - 0.06))
    model.loft([rectangle(s * half_x, 0.75 * half_y, at) for s, at in body], trim, None)
    spare = half_x - top_m / 2
    if spare > 0.15:
        vent = min(spare / 2 - 0.06, 0.3)
        model.face(rectangle(vent, half_y / 2, level / 2, half_x - vent - 0.04), ("engine", PLAIN))
        model.face(rectangle(0.03, 0.95 * half_y, level / 2, 0.04 - half_x), trim)
    model.box(
        (0.8 * half_x, 0, -0.4 * height), (0.19 * half_x, half_y / 2, height / 5), ("engine", PLAIN)
    )
    pipe = (0.02 - half_x, 0.4 * half_y, -0.5 * height)
    model.box(pipe, (0.06, 0.025, 0.025), ("exhaust", coloured((0.15, 0.13, 0.12))))
    tyre: Finish = (RUBBER[0], (*RUBBER[1][:3], 6.0))
    for x in (-WHEELBASE_SHARE * half_x, WHEELBASE_SHARE * half_x):
        for y in (-TRACK_SHARE * half_y, TRACK_SHARE * half_y):
            _add_wheel(model, (x, y, wheel - height), wheel, 0.17 * half_y, tyre)
    return _topped(alone(model.shape()), top, top_m)


def _add_wheel(
    model: Modeller, hub: tuple[float, float, float], radius: float, half_width: float, tyre: Finish
) -> None:
    angles = [math.pi * i / 5 for i in range(10)]
    left, right = (
        [(hub[0] + radius * math.cos(a), hub[1] + y, hub[2] + radius * math.sin(a)) for a in angles]
        for y in (-half_width, half_width)
    )
    model.loft([left, right], tyre, tyre).face(left[::-1], tyre)


def _topped(mesh: Mesh, top: Material, size_m: float) -> Mesh:
    """The mesh with a square at z = 0, whose picture has +x at its top and +y to its right."""
    corners = np.array(rectangle(size_m / 2, size_m / 2, 0))
    first = len(mesh.vertices_m)

    def joined(own: NDArray, more: object) -> NDArray:
        return np.concatenate((own, np.array(more, own.dtype)))

    return Mesh(
        joined(mesh.vertices_m, corners),
        joined(mesh.normals, [(0, 0, -1)] * 4),
        joined(mesh.uv, 0.5 + corners[:, [1, 0]] * (1, -1) / size_m),
        joined(mesh.triangles, first + np.array([(0, 1, 2), (0, 2, 3)])),
        joined(mesh.material, [len(mesh.materials)] * 2),
        joined(mesh.tint, [PLAIN] * 2),
        joined(mesh.object_id, mesh.object_id[:2]),
        [*mesh.materials, top],
    )


@dataclass(frozen=True, eq=False)
class Lookalike:
    """It drives a shifted copy of the platform's route, so the two can never meet."""

    mesh: Mesh
    offset_m: Floats
    lead_s: float
    """The most that it runs ahead of the platform's own timing."""
    period_s: float

    def state_at(self, drive: Drive, time_s: float) -> BodyState:
        rate = 2 * math.pi / self.period_s
        deck = drive.deck_at(time_s + self.lead_s * (1 - math.cos(rate * time_s)) / 2)
        pace = 1 + self.lead_s * rate * math.sin(rate * time_s) / 2
        deck.position_m[:2] += self.offset_m
        return BodyState(
            deck.position_m,
            deck.rotation,
            deck.velocity_mps * pace,
            deck.angular_velocity_radps * pace,
        )


def draw_lookalikes(
    count: int, ugv: UgvSettings, pad: PadSettings, drive: Drive, dice: Random
) -> list[Lookalike]:
    places = [(0.0, 0.0)]
    while len(places) <= count:
        lane = dice.choice(_LANES_M)
        place = (dice.uniform(-1, 1) * math.sqrt(_WITHIN_M**2 - lane**2), lane)
        fits = all(math.dist(place, other) >= _APART_M for other in places)
        places = [*places, place] if fits else places[:1]
    scale = max(math.hypot(ugv.deck_length_m, ugv.deck_width_m) / 2.8, 1)  # larger decks spread out
    to_world = drive.deck_at(0).rotation[:2, :2] * scale
    lead_s = _DRIFT_M / max(float(drive.speed_mps.max()), 4)
    return [
        Lookalike(
            vehicle_mesh(ugv, lookalike_material(pattern), pad.size_m, dice),
            to_world @ place,
            lead_s * dice.uniform(0.4, 1),
            dice.uniform(12, 30),
        )
        for place, pattern in zip(
            places[1:], dice.sample(range(LOOKALIKE_PATTERNS), count), strict=True
        )
    ]
