"""Kinds of ground, each drawn with a colour, a warmth and a grain of its own."""

import math
from random import Random

from .materials import Tint, coloured
from .plan import Ground
from .textures import Colour

_PAVING_COLOURS: tuple[Colour, ...] = (
    (0.3, 0.3, 0.29), (0.36, 0.34, 0.3), (0.2, 0.2, 0.21), (0.42, 0.41, 0.4), (0.27, 0.26, 0.25),
    (0.3, 0.19, 0.15), (0.38, 0.31, 0.23),
)  # fmt: skip
WHITE_LINE = Ground(None, "marking", coloured((0.7, 0.7, 0.68)))
YELLOW_LINE = Ground(None, "marking", coloured((0.7, 0.5, 0.07)))


def natural(dice: Random, spread: float = 1.0) -> Tint:
    """Lighter or darker, and from blue-green to dry yellow."""
    light, dryness = math.exp(dice.gauss(0, 0.2 * spread)), dice.gauss(0, 0.17 * spread)
    blue = math.exp(dice.gauss(0, 0.22 * spread))
    return light * math.exp(dryness), light, light * blue, dice.gauss(0, 0.6)


def weathered(dice: Random, colour: Colour) -> Tint:
    red, green, blue = (part * dice.uniform(0.95, 1.05) for part in colour)
    return coloured((red, green, blue), dice.uniform(0.75, 1.15), dice.gauss(0, 1))


def _grown(dice: Random, cover: str, material: str, yaw: float, spread: float) -> Ground:
    yaw += dice.randrange(4) * math.pi / 2
    return Ground(cover, material, natural(dice, spread), yaw, dice.uniform(0.75, 1.35))


def lawn(dice: Random) -> Ground:
    return _grown(dice, "grass", dice.choice(("lawn", "lawn", "mown_lawn", "worn_lawn")), 0, 1)


def meadow(dice: Random) -> Ground:
    material = dice.choice(("meadow", "meadow", "worn_lawn"))
    return _grown(dice, "grass", material, dice.random(), 1)


def undergrowth(dice: Random) -> Ground:
    return _grown(dice, "soil", "undergrowth", dice.random(), 0.7)


def farmland(dice: Random) -> Ground:
    material = dice.choice(("ploughed", "seedlings", "crop", "stubble"))
    return _grown(dice, "soil" if material == "ploughed" else "crop", material, 0, 0.7)


def bare(dice: Random, cover: str = "soil") -> Ground:
    return _grown(dice, cover, dice.choice(("dirt", "gravel")), 0, 0.4)


def paving(dice: Random) -> Ground:
    material = dice.choice(("concrete", "slabs", "slabs", "setts", "setts"))
    tint = weathered(dice, dice.choice(_PAVING_COLOURS))
    return Ground("paving", material, tint, dice.randrange(2) * math.pi / 2, dice.uniform(0.8, 1.5))


def tarmac(dice: Random, cover: str, yaw: float = 0.0) -> Ground:
    grey, blue = dice.uniform(0.08, 0.22 if cover == "road" else 0.28), dice.uniform(0.95, 1.15)
    material = dice.choice(("road", "old_road")) if cover == "road" else "asphalt"
    return Ground(cover, material, weathered(dice, (grey, grey, grey * blue)), yaw)


def open_water(dice: Random) -> Ground:
    colours = ((0.025, 0.05, 0.05), (0.03, 0.06, 0.1), (0.06, 0.075, 0.035), (0.1, 0.09, 0.06))
    return Ground(None, "water", weathered(dice, dice.choice(colours)), dice.uniform(0, 3))
