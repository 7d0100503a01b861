"""Single things that stand on a plot: plants, boundaries, cars, clutter; and people."""

import math

from . import models
from .grounds import natural, weathered
from .materials import Tint, coloured
from .models import BOX, BRIGHT_COLOURS, CONE, DISC, DRUM, GABLE, HEDGE, POLE, QUAD, RIM, VARIANTS
from .plan import Ground, Plot

TALLEST_TREE_M = 14.0
_BARK = coloured((0.07, 0.05, 0.035))
_TIMBERS = ((0.2, 0.12, 0.06), (0.3, 0.25, 0.19), (0.08, 0.05, 0.03), (0.6, 0.6, 0.58))
# Copper beech, autumn leaves and blossom, as factors on green leaves.
_ODD_LEAVES = ((1.1, 0.35, 1.1, 0.0), (3.0, 1.3, 0.8, 0.0), (2.8, 0.8, 0.7, 0.0), (3.5, 2, 6, 0.0))


def _leaves(plot: Plot) -> Tint:
    return plot.dice.choice(_ODD_LEAVES) if plot.dice.random() < 0.06 else natural(plot.dice, 1.1)


def tree(plot: Plot, x: float, y: float, radius_m: float, conifers: float = 0.2) -> None:
    dice = plot.dice
    needles = dice.random() < conifers
    radius_m *= 0.75 if needles else 1
    height = min(radius_m * dice.uniform(*(3, 4.5) if needles else (2, 3)), TALLEST_TREE_M)
    stem, trunk = height * (0.12 if needles else 0.3), 0.05 * radius_m + 0.05
    thing = plot.stand("tree", x, y, (trunk, trunk, stem), dice.uniform(0, 7), rounded=True)
    thing.occupy((radius_m, radius_m, height), rounded=True, bottom_m=stem)
    thing.add(POLE, (trunk, trunk, height / 2), "stone", _BARK)
    variant, size = dice.randrange(VARIANTS), (radius_m, radius_m, height - stem)
    if needles:
        red, green, blue, kelvin = natural(dice, 0.7)
        tint = (0.6 * red, 0.7 * green, blue, kelvin)
        thing.add(models.conifer(variant), size, "small_leaves", tint, (0, 0, stem), grain=1.5)
    else:
        shape, grain = models.crown(variant, 8 if radius_m > 2.5 else 4), dice.uniform(0.6, 1.3)
        thing.add(shape, size, "leaves", _leaves(plot), (0, 0, stem), grain=grain)


def bush(plot: Plot, x: float, y: float, radius_m: float) -> None:
    dice = plot.dice
    size = (radius_m, radius_m, radius_m * dice.uniform(0.9, 1.6))
    shape = models.crown(dice.randrange(VARIANTS), 2 if radius_m > 0.8 else 0)
    thing = plot.stand("bush", x, y, size, dice.uniform(0, 7), rounded=True)
    thing.add(shape, size, "small_leaves", _leaves(plot), grain=dice.uniform(0.6, 1.3))


def rock(plot: Plot, x: float, y: float, radius_m: float) -> None:
    dice = plot.dice
    size = (radius_m, radius_m * dice.uniform(0.6, 1), radius_m)
    thing = plot.stand("rock", x, y, size, dice.uniform(0, 7), rounded=True)
    tint = weathered(dice, (0.3, 0.28, 0.26))
    thing.add(models.boulder(dice.randrange(VARIANTS)), size, "stone", tint)


def plant(plot: Plot, trees: float, bushes: float) -> None:
    """Scatter about so many where there is room. Crowns may overhang their neighbours."""
    for _ in range(plot.plan.count(trees)):
        radius_m = plot.dice.uniform(1.4, 4.6)
        if spot := plot.find_room(0.6 * radius_m, 0.6 * radius_m):
            tree(plot, *spot, radius_m)
    for _ in range(plot.plan.count(bushes)):
        radius_m = plot.dice.uniform(0.4, 1.5)
        if spot := plot.find_room(0.7 * radius_m, 0.7 * radius_m):
            bush(plot, *spot, radius_m)


def boundary(plot: Plot, y: float, from_x: float, to_x: float, kind: str | None = None) -> None:
    """A hedge, fence or wall along x, in lengths, so that a road can pass through it."""
    dice = plot.dice
    kind = kind or dice.choice(("hedge", "hedge", "fence", "fence", "wall"))
    height, half_width = dice.uniform(0.9, 2), 0.05
    shape, material, tint = BOX, "planks", weathered(dice, dice.choice(_TIMBERS))
    if kind == "hedge":
        shape, material, tint, half_width = (
            HEDGE,
            "small_leaves",
            natural(dice),
            dice.uniform(0.4, 0.8),
        )
    elif kind == "wall":
        material, tint, half_width = "setts", weathered(dice, (0.38, 0.35, 0.32)), 0.14
    lengths = math.ceil((to_x - from_x) / 5)
    for i in range(lengths):
        half = (to_x - from_x) / lengths / 2
        size = (half, half_width * dice.uniform(0.9, 1.1), height)
        thing = plot.stand(
            "hedge" if kind == "hedge" else "fence", from_x + (2 * i + 1) * half, y, size
        )
        thing.add(shape, size, material, tint)


def parked_car(plot: Plot, x: float, y: float, yaw: float, lorries: bool = False) -> None:
    dice = plot.dice
    style = dice.randrange(models.SMALL_CARS + lorries)
    half_length, half_width, height = models.CAR_STYLES[style][:3]
    yaw += dice.gauss(0, 0.03) + math.pi * dice.randrange(2)
    thing = plot.stand("vehicle", x, y, (half_length, half_width + 0.1, height), yaw)
    tint = coloured(dice.choice(models.CAR_COLOURS), dice.uniform(0.8, 1.05), dice.gauss(0, 2))
    thing.add(models.car(style, dice.random() < 0.25), (1, 1, 1), "car_paint", tint)


def moving_car(loop: Plot, rounding_m: float, speed_mps: float) -> None:
    variant = loop.dice.randrange(len(models.CAR_STYLES) * len(models.CAR_COLOURS))
    size = models.CAR_STYLES[variant % len(models.CAR_STYLES)][:3]
    loop.travel("vehicle", size, rounding_m, speed_mps, variant)


def walker(loop: Plot) -> None:
    size = (models.PERSON_RADIUS_M, models.PERSON_RADIUS_M, models.PERSON_HEIGHT_M)
    speed_mps, variant = loop.dice.uniform(0.7, 1.6), loop.dice.randrange(models.PEOPLE)
    loop.travel("person", size, min(loop.half_x, loop.half_y), speed_mps, variant)


def strollers(plot: Plot, mean: float) -> None:
    """People who walk loops over the plot. Those whose way is blocked are dropped later."""
    dice, room = plot.dice, min(plot.half_x, plot.half_y) - 0.5
    for _ in range(plot.plan.count(mean) if room > 2 else 0):
        half_x = dice.uniform(2, min(room, 10))
        x, y = (dice.uniform(-1, 1) * (half - half_x) for half in (plot.half_x, plot.half_y))
        walker(plot.within(x, y, half_x, half_x * dice.uniform(0.15, 0.6), dice.uniform(0, 7)))


def lamp_post(plot: Plot, x: float, y: float) -> None:
    steel = coloured((0.35, 0.36, 0.37))
    thing = plot.stand("pole", x, y, (0.15, 0.4, 6.1))
    thing.add(POLE, (0.09, 0.09, 6), "paint", steel)
    thing.add(BOX, (0.14, 0.4, 0.1), "paint", steel, (0, 0, 6))


def pool(plot: Plot) -> None:
    dice = plot.dice
    rounded = dice.random() < 0.35
    half_x = dice.uniform(1.5, 2.3)
    half_y = half_x if rounded else dice.uniform(2.8, 4.2)
    if spot := plot.find_room(half_x + 0.4, half_y + 0.4):
        size = (half_x, half_y, 0.9 if rounded else 0.15)
        thing = plot.stand("pool", *spot, size, rounded=rounded)
        thing.add(DRUM if rounded else BOX, size, "slabs", weathered(dice, (0.6, 0.58, 0.54)))
        blue = weathered(
            dice, dice.choice(((0.08, 0.42, 0.6), (0.04, 0.22, 0.55), (0.2, 0.5, 0.5)))
        )
        water = (half_x - 0.3, half_y - 0.3, 1)
        thing.add(
            DISC if rounded else QUAD, water, "water", blue, (0, 0, size[2] + 0.01), grain=0.5
        )
        surface = plot.within(*spot, *water[:2])
        surface.mark(Ground("water", "water"), size[2], water[0] * rounded, thing.id)


def clutter(plot: Plot, mean: float) -> None:
    """Bins, crates, benches, tables, parasols, tents and trampolines."""
    dice = plot.dice
    for _ in range(plot.plan.count(mean)):
        kind = dice.choice(
            ("bin", "bin", "crate", "bench", "table", "parasol", "tent", "trampoline")
        )
        radius = dice.uniform(0.3, 0.5) if kind == "bin" else dice.uniform(0.8, 1.6)
        if not (spot := plot.find_room(radius, radius)):
            continue
        bright = weathered(dice, dice.choice(BRIGHT_COLOURS))
        timber, yaw = weathered(dice, dice.choice(_TIMBERS)), dice.uniform(0, 7)
        rounded = kind in ("table", "parasol", "trampoline")
        half_y = radius * (1 if rounded else 0.25 if kind == "bench" else 0.7)
        size = (radius, half_y, 2.4 if kind == "parasol" else dice.uniform(0.5, 1.2))
        thing = plot.stand("clutter", *spot, size, yaw, rounded)
        if kind == "parasol":
            thing.add(POLE, (0.03, 0.03, 2), "paint", timber)
            thing.add(CONE, (radius, radius, 0.4), "paint", bright, (0, 0, 2))
        elif kind == "trampoline":
            thing.add(RIM, size, "paint", bright)
            thing.add(DISC, size, "rubber", coloured((0.03, 0.03, 0.035)), (0, 0, size[2] - 0.05))
        elif kind == "table":
            thing.add(DRUM, (radius / 2, radius / 2, size[2]), "planks", timber)
            for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1)):
                seat = (0.14 * radius, 0.14 * radius, 0.45)
                thing.add(BOX, seat, "paint", bright, (0.8 * radius * x, 0.8 * radius * y, 0))
        elif kind in ("crate", "bench"):
            thing.add(BOX, size, "planks", timber)
        else:
            thing.add(GABLE if kind == "tent" else BOX, size, "paint", bright)
