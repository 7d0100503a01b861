"""The shapes of plants, roofs, cars and people.

Still things span -1 to 1 across and 0 to 1 in height, and are scaled where they are placed. Cars
and people are in metres.
"""

import math
import random
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.chance import stream
from ..scene import Mesh
from .materials import coloured
from .shapes import ANY, Finish, Modeller, Point, Shape, alone, circle, rectangle
from .textures import Colour

QUAD = Modeller().face(rectangle(1, 1, 0)).shape()
DISC = Modeller().face(circle(1, 0, 20)).shape()
BOX = Modeller().box((0, 0, 0.5), (1, 1, 0.5)).shape()
WALLS = Modeller().loft([rectangle(1, 1, 0), rectangle(1, 1, 1)], top=None).shape()
DRUM = Modeller().loft([circle(1, 0), circle(1, 1)]).shape()
POLE = Modeller().loft([circle(1, 0, 4), circle(0.7, 1, 4)], top=None).shape()
CONE = Modeller().loft([circle(1, 0, 8), circle(0, 1, 8)], top=None).shape()
HEDGE = Modeller().loft([rectangle(1, 1, 0), rectangle(1, 1, 0.8), rectangle(1, 0.6, 1)]).shape()
RAMP = Modeller().face([(1, 1, 0), (1, -1, 1), (-1, -1, 1), (-1, 1, 0)]).shape()
GABLE = Modeller().loft([rectangle(1, 1, 0), rectangle(1, 0, 1)], top=None).shape()
HIP = Modeller().loft([rectangle(1, 1, 0), rectangle(0.4, 0, 1)], top=None).shape()
_RING = (circle(1, 0, 16), circle(1, 1, 16), circle(0.85, 1, 16))
RIM = Modeller().loft(_RING, top=None).shape()

VARIANTS = 8
CAR_COLOURS: tuple[Colour, ...] = (
    *[(0.8, 0.8, 0.8)] * 3,
    *[(0.4, 0.42, 0.45), (0.015, 0.015, 0.02), (0.1, 0.11, 0.12)] * 2,
    (0.5, 0.02, 0.02), (0.2, 0.015, 0.02), (0.02, 0.08, 0.35), (0.02, 0.035, 0.1),
    (0.2, 0.35, 0.5), (0.03, 0.12, 0.06), (0.7, 0.5, 0.04), (0.4, 0.33, 0.22),
)  # fmt: skip
BRIGHT_COLOURS: tuple[Colour, ...] = (
    (0.8, 0.8, 0.78), (0.02, 0.02, 0.025), (0.55, 0.04, 0.03), (0.03, 0.12, 0.5), (0.2, 0.2, 0.22),
    (0.75, 0.55, 0.04), (0.04, 0.22, 0.08), (0.75, 0.22, 0.03), (0.02, 0.04, 0.1), (0.5, 0.42, 0.3),
)  # fmt: skip
_GLASS: Finish = ("glass", coloured((0.025, 0.035, 0.045)))
RUBBER: Finish = ("rubber", coloured((0.025, 0.025, 0.025)))


@cache
def blot(variant: int) -> Shape:
    """A ragged patch of ground."""
    chance, sides = stream(variant, "blot"), 28
    angles = np.arange(sides) * -2 * np.pi / sides
    waves = sum(np.sin(k * angles + chance.uniform(0, 7)) / k for k in (2, 3, 4, 7))
    radii = 0.75 + 0.2 * waves + chance.uniform(-0.04, 0.04, sides)
    outline = [(r * math.cos(a), r * math.sin(a), 0.0) for r, a in zip(radii, angles, strict=True)]
    model = Modeller()
    for i in range(sides):
        model.face([(0, 0, 0), outline[i - 1], outline[i]])
    return model.shape()


@cache
def crown(variant: int, lobes: int) -> Shape:
    """Boughs around a core, with loose sprays that break up the outline."""
    chance, model = stream(variant, "crown", lobes), Modeller()

    def lump(centre: Point, radius: float, rise: float, sides: int, light: float) -> None:
        radii = chance.uniform(0.8, 1.15, (2, sides, 1)) * np.array([radius, radius, rise])
        model.dome(centre, radii, (None, (light * chance.uniform(0.9, 1.15), light, light, 0)))

    lump((0, 0, 0.3), 0.72, 0.62, 7, 0.85)
    for lobe in range(lobes):
        angle = 2.4 * lobe + chance.uniform(-0.4, 0.4)
        reach, radius = 0.66 * ((lobe + 1) / lobes) ** 0.4, chance.uniform(0.27, 0.4)
        centre = (reach * math.cos(angle), reach * math.sin(angle), 0.85 - 0.8 * reach)
        lump(centre, radius, radius * 0.9, 5, chance.uniform(0.8, 1.3))
    for angle in chance.uniform(0, 2 * math.pi, 4 * lobes):
        outward = np.array([math.cos(angle), math.sin(angle), 0])
        middle = outward * chance.uniform(0.68, 0.88) + (0, 0, chance.uniform(0.2, 0.45))
        points = middle + np.array(circle(0.07, 0, 3)) + chance.uniform(-0.025, 0.025, (3, 3))
        normals = np.tile(0.5 * outward + (0, 0, 0.87), (3, 1))
        model.surface(points, normals, points[:, :2], np.array([[0, 1, 2]]), ANY)
    return model.shape()


@cache
def conifer(variant: int) -> Shape:
    chance, model, sides = stream(variant, "conifer"), Modeller(), 22
    triangles = np.array([(sides, i, (i + 1) % sides) for i in range(sides)])
    for tier, radius in enumerate((1.0, 0.78, 0.55, 0.3)):
        angles = (np.arange(sides) + chance.uniform(0, 2)) * -2 * np.pi / sides
        outward = np.column_stack((np.cos(angles), np.sin(angles)))
        reach = radius * chance.uniform(0.68, 1, sides) * np.resize([1, 0.8], sides)
        rim = np.column_stack((outward * reach[:, None], np.full(sides, 0.2 * tier)))
        points = np.vstack((rim, (0, 0, 0.2 * tier + 0.4)))
        normals = np.vstack((np.column_stack((outward, np.full(sides, 3.0))), (0, 0, 1)))
        light = 0.7 + 0.17 * tier
        places = points[:, :2] + tier
        model.surface(points, normals, places, triangles, (None, (light, light, light, 0)))
    return model.shape()


@cache
def boulder(variant: int) -> Shape:
    radii = stream(variant, "boulder").uniform(0.7, 1, (2, 6, 3)) * (1, 1, 0.75)
    return Modeller().dome((0, 0, 0.25), radii).shape()


class CarStyle(NamedTuple):
    half_length_m: float
    half_width_m: float
    height_m: float
    waist_m: float
    cabin: tuple[float, float, float, float]
    """Rear window foot and head, then windscreen head and foot, from -1 to 1."""
    load_height_m: float = 0.0


CAR_STYLES = (
    CarStyle(2.0, 0.87, 1.48, 0.92, (-0.94, -0.7, 0.15, 0.52)),  # hatchback
    CarStyle(1.8, 0.82, 1.5, 0.92, (-0.95, -0.74, 0.2, 0.6)),  # city car
    CarStyle(2.3, 0.9, 1.43, 0.9, (-0.72, -0.42, 0.12, 0.46)),  # saloon
    CarStyle(2.3, 0.9, 1.5, 0.92, (-0.95, -0.78, 0.12, 0.45)),  # estate
    CarStyle(2.25, 0.94, 1.72, 1.08, (-0.95, -0.8, 0.17, 0.46)),  # off-roader
    CarStyle(2.55, 0.98, 2.1, 1.2, (-0.97, -0.95, 0.48, 0.74)),  # van
    CarStyle(2.6, 0.94, 1.8, 1.1, (-0.24, -0.18, 0.24, 0.48), 1.12),  # pick-up
    CarStyle(3.5, 1.15, 3.1, 1.5, (0.45, 0.47, 0.82, 0.93), 3.1),  # lorry
)
SMALL_CARS = len(CAR_STYLES) - 1


def _outline(
    rear: float, front: float, half_width: float, height: float, cut: float
) -> list[Point]:
    """A rectangle with its corners cut off."""
    side = [(front, half_width - cut), (front - 1.3 * cut, half_width)]
    side += [(rear + cut, half_width), (rear, half_width - cut)]
    return [(x, -y, height) for x, y in side] + [(x, y, height) for x, y in reversed(side)]


@cache
def car(style: int, running: bool) -> Shape:
    length, width, height, waist, cabin, load = CAR_STYLES[style]
    tail, roof_rear, roof_front, scuttle = (length * share for share in cabin)
    roof = min(height, waist + 0.9)
    sill, shoulder = (_outline(-length, length, width, at, 0.28) for at in (0.22, waist - 0.18))
    model = Modeller().loft(
        [sill, shoulder, _outline(0.08 - length, length - 0.14, width - 0.08, waist, 0.28)]
    )
    eaves = _outline(roof_rear, roof_front, width - 0.22, roof - 0.05, 0.1)
    model.loft([_outline(tail, scuttle, width - 0.09, waist, 0.16), eaves], _GLASS, None)
    model.loft([eaves, _outline(roof_rear + 0.12, roof_front - 0.12, width - 0.34, roof, 0.08)])
    if load:
        finish = ("car_paint", coloured((0.75, 0.75, 0.73) if load > roof else (0.05, 0.05, 0.05)))
        half = ((tail + length) / 2 - 0.1, width - 0.14 * (load < roof), (load - waist) / 2)
        model.box(((tail - length) / 2, 0, (load + waist) / 2), half, finish)
    if running:
        half_bonnet = max((length - scuttle) / 2 - 0.15, 0.03)
        bonnet = rectangle(half_bonnet, width - 0.3, waist + 0.01, scuttle + half_bonnet)
        model.face(bonnet, (None, (1, 1, 1, 14)))
    tyre = (RUBBER[0], (*RUBBER[1][:3], 10.0 * running))
    for side in (-1, 1):
        for axle in (-0.6, 0.62):
            model.box((axle * length, side * (width - 0.1), 0.3), (0.32, 0.11, 0.3), tyre)
        model.face(rectangle(0.06, 0.1, waist + 0.05, scuttle - 0.35, side * (width + 0.04)))
    return model.shape()


@cache
def moving_car(variant: int) -> Mesh:
    colour = CAR_COLOURS[variant // len(CAR_STYLES) % len(CAR_COLOURS)]
    return alone(car(variant % len(CAR_STYLES), True), ("car_paint", coloured(colour, kelvin=3)))


PEOPLE = 24
PERSON_RADIUS_M, PERSON_HEIGHT_M = 0.3, 1.75


@cache
def person(variant: int, stride: int) -> Mesh:
    """`stride` is -1, 0 or 1: which foot leads."""
    dice, model = random.Random(variant), Modeller()
    tone = dice.choice(((0.55, 0.36, 0.27), (0.38, 0.22, 0.14), (0.15, 0.08, 0.05)))
    hair = dice.choice(((0.02, 0.015, 0.01), (0.09, 0.05, 0.02), (0.4, 0.3, 0.15)))
    top: Finish = ("clothes", coloured(dice.choice(BRIGHT_COLOURS), kelvin=dice.uniform(-2, 3)))
    legs: Finish = ("clothes", coloured(dice.choice(BRIGHT_COLOURS), 0.3, 1))
    skin: Finish = ("skin", coloured(tone))
    sleeves = dice.choice((top, skin))
    for side in (-1, 1):
        step = 0.3 * stride * side
        foot, hip = (
            rectangle(0.1, 0.055, 0, step, 0.11 * side),
            rectangle(0.09, 0.08, 0.9, 0, 0.09 * side),
        )
        hand = rectangle(0.04, 0.04, 0.8, -0.7 * step, 0.28 * side)
        model.loft([foot, hip], legs, None)
        model.loft([hand, rectangle(0.06, 0.05, 1.43, 0, 0.22 * side)], sleeves, top)
    model.loft(
        [rectangle(0.11, 0.17, 0.85), rectangle(0.13, 0.2, 1.38), rectangle(0.07, 0.16, 1.5)],
        top,
        top,
    )
    model.loft([circle(0.06, 1.5, 6), circle(0.1, 1.64, 6)], skin, None)
    scalp: Finish = ("skin", coloured(hair, kelvin=-3))
    model.loft([circle(0.1, 1.64, 6), circle(0.06, PERSON_HEIGHT_M, 6)], scalp, scalp)
    return alone(model.shape())
