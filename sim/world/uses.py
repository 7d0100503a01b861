"""What a plot of land can be, other than homes."""

import math
from dataclasses import replace

import numpy as np

from . import grounds, props
from .buildings import building, draw_style
from .grounds import WHITE_LINE, weathered
from .models import DISC, DRUM, QUAD, VARIANTS, blot
from .plan import Ground, Plot
from .relief import CELLS, DEEPEST_M, HIGHEST_M, WATER_LEVEL_M, Relief, node_places


def field(plot: Plot) -> None:
    plot.lay(grounds.farmland(plot.dice))
    _field_edge(plot)
    props.strollers(plot, 0.4)


def pasture(plot: Plot) -> None:
    dice = plot.dice
    plot.lay(grounds.meadow(dice))
    _blots(plot, grounds.bare(dice), 1)
    _field_edge(plot)
    props.plant(plot, plot.area_m2 / 700, plot.area_m2 / 350)
    straw = weathered(dice, (0.45, 0.36, 0.16))
    for _ in range(plot.plan.count(plot.area_m2 / 300) if dice.random() < 0.25 else 0):
        if spot := plot.find_room(1, 1):
            size = (0.7, 0.7, 1.2)
            plot.stand("clutter", *spot, size, rounded=True).add(DRUM, size, "stone", straw)
    props.strollers(plot, 1.5)


def _field_edge(plot: Plot) -> None:
    dice = plot.dice
    side = plot.turned(dice.randrange(4))
    margin = side.within(0, side.half_y - 1.5, side.half_x, 1.5).lay(grounds.meadow(dice), 2)
    edge = dice.choice(("open", "hedge", "fence", "trees", "trees"))
    if edge == "trees":
        for _ in range(plot.plan.count(side.half_x / 5)):
            props.tree(margin, dice.uniform(-1, 1) * side.half_x, 0, dice.uniform(1.8, 4.5))
        props.plant(margin, 0, side.half_x / 3)
    elif edge != "open":
        props.boundary(margin, 0, -side.half_x, side.half_x, edge)


def _blots(plot: Plot, ground: Ground, mean: float) -> None:
    dice = plot.dice
    for _ in range(plot.plan.count(mean)):
        radius = dice.uniform(1, 4)
        if spot := plot.find_room(radius, radius):
            patch = plot.within(*spot, radius, radius * dice.uniform(0.4, 1), dice.uniform(0, 7))
            patch.lay(ground, 1, blot(dice.randrange(VARIANTS)))


def _grid(plot: Plot, spacing_m: float) -> list[tuple[float, float]]:
    """Evenly spread places, closer together in a denser world."""
    scale = 2 * math.sqrt(plot.plan.density) / spacing_m
    xs, ys = (
        [(2 * i + 1) * half / round(half * scale) - half for i in range(round(half * scale))]
        for half in (plot.half_x, plot.half_y)
    )
    return [(x, y) for x in xs for y in ys]


def wood(plot: Plot) -> None:
    dice = plot.dice
    plot.lay(grounds.undergrowth(dice))
    conifers, spacing_m = dice.choice((0, 0.1, 0.3, 0.9)), dice.uniform(5.5, 7)
    for x, y in _grid(plot, spacing_m):
        x, y = x + dice.uniform(-1.8, 1.8), y + dice.uniform(-1.8, 1.8)
        props.tree(plot, x, y, spacing_m * dice.uniform(0.5, 0.8), conifers)


def orchard(plot: Plot) -> None:
    dice = plot.dice
    plot.lay(grounds.lawn(dice))
    radius_m = dice.uniform(1.3, 2.2)
    for x, y in _grid(plot, radius_m * dice.uniform(3, 4)):
        if dice.random() < 0.9:
            props.tree(plot, x, y, radius_m * dice.uniform(0.8, 1.1), 0)


def _shape_ground(plot: Plot, ground: Ground, peak_m: float) -> Plot:
    """A lopsided mound, or with a negative peak a basin, that stays clear of the vehicle's road."""
    plot = plot.turned(-round(plot.yaw / (math.pi / 2)))
    corner = (plot.north - plot.half_x, plot.east - plot.half_y)
    cell = (2 * plot.half_x / CELLS, 2 * plot.half_y / CELLS)
    x, y = np.mgrid[-1 : 1 : (CELLS + 1) * 1j, -1 : 1 : (CELLS + 1) * 1j]
    angle = np.arctan2(y, x)
    ripple = sum(np.sin(k * angle + plot.dice.uniform(0, 7)) for k in (1, 2, 3, 5)) / 4
    rise = np.clip(
        1 - np.hypot(x, y) * np.maximum(1.2 + 0.35 * ripple, 1), 0, None
    ) * plot.dice.uniform(1.2, 2)
    if len(discs := plot.plan.keep_level[::2]):
        offsets = node_places(corner, cell)[:, None] - discs[:, :2]
        gaps = (np.hypot(offsets[..., 0], offsets[..., 1]) - discs[:, 2]).min(axis=1)
        rise = np.minimum(rise, (gaps.reshape(x.shape) - math.hypot(*cell)) / 8)
    rise = np.clip(rise, 0, 1)
    plot.relief = Relief(corner, cell, peak_m * rise**2 * (3 - 2 * rise))
    plot.plan.reliefs.append(plot.relief)
    plot.draw_ground(ground, plot.relief.shape(), (0, 0, 0, 0, 1, 1, 1))
    plot.mark(ground)
    return plot


def hill(plot: Plot) -> None:
    dice = plot.dice
    peak_m = min(dice.uniform(0.15, 0.3) * min(plot.half_x, plot.half_y), HIGHEST_M)
    plot = _shape_ground(plot, grounds.meadow(dice), peak_m)
    props.plant(plot, 0, plot.area_m2 / 120)
    for _ in range(plot.plan.count(plot.area_m2 / 120)):
        if spot := plot.find_room(1, 1):
            props.rock(plot, *spot, dice.uniform(0.3, 1.3))


def pond(plot: Plot) -> None:
    dice = plot.dice
    plot = _shape_ground(plot, grounds.meadow(dice), -DEEPEST_M)
    placing = (plot.north, plot.east, WATER_LEVEL_M, 0, plot.half_x, plot.half_y, 1)
    plot.draw_ground(grounds.open_water(dice), QUAD, placing)
    for _ in range(plot.plan.count(14)):
        angle, reach = dice.uniform(0, 7), dice.uniform(0.72, 0.95)
        x, y = reach * plot.half_x * math.cos(angle), reach * plot.half_y * math.sin(angle)
        prop = dice.choice((props.bush, props.bush, props.rock, props.tree))
        prop(plot, x, y, dice.uniform(0.5, 1.3) * (3 if prop is props.tree else 1))


def park(plot: Plot) -> None:
    dice = plot.dice
    plot.lay(grounds.lawn(dice))
    path = dice.choice((grounds.paving(dice), grounds.bare(dice, "paving")))
    y = dice.uniform(-0.7, 0.7) * plot.half_y
    plot.take(0, y, plot.half_x, dice.uniform(0.7, 1.5)).lay(path, 2)
    if dice.random() < 0.4:
        radius = min(dice.uniform(2, 5), plot.half_y - abs(y))
        plot.take(0, y, radius, radius).lay(path, 3, DISC)
    _blots(plot, grounds.bare(dice), 0.7)
    props.plant(plot, plot.area_m2 / 260, plot.area_m2 / 220)
    props.clutter(plot, plot.area_m2 / 500)
    props.strollers(plot, 4)


def square(plot: Plot) -> None:
    dice = plot.dice
    plot.lay(grounds.paving(dice))
    band = grounds.paving(dice)
    for x in (-0.6, 0, 0.6) if dice.random() < 0.5 else ():
        plot.within(x * plot.half_x, 0, 0.4, plot.half_y).lay(band, 1)
    if spot := plot.find_room(4, 3):
        props.plant(plot.within(*spot, 4, 3).lay(grounds.lawn(dice), 2), 1, 3)
    for _ in range(2):
        if spot := plot.find_room(0.5, 0.5):
            props.lamp_post(plot, *spot)
    props.plant(plot, plot.area_m2 / 500, 1)
    props.clutter(plot, plot.area_m2 / 200)
    props.strollers(plot, 4)


def car_park(plot: Plot) -> None:
    dice = plot.dice
    plot.lay(dice.choice((grounds.tarmac(dice, "paving"),) * 3 + (grounds.paving(dice),)))
    taken, bays = dice.uniform(0.15, 0.8) * plot.plan.density, int((plot.half_y - 1) / 1.3)
    x, back_to_back = 3 - plot.half_x, False
    while x < plot.half_x - 2.6:
        for bay in range(bays + 1):
            y = 2.6 * bay - 1.3 * bays
            plot.within(x, y, 2.4, 0.05).lay(WHITE_LINE, 1)
            if bay < bays and dice.random() < taken:
                props.parked_car(plot, x + dice.uniform(-0.1, 0.1), y + 1.3, 0)
        x, back_to_back = x + (5.4 if back_to_back else 11.5), not back_to_back
    props.strollers(plot, 3)


def court(plot: Plot) -> None:
    dice = plot.dice
    plot = plot.turned(plot.half_y > plot.half_x).lay(grounds.lawn(dice))
    half_x, half_y = min(plot.half_x - 1.5, 16), min(plot.half_y - 1.5, 9)
    colour = dice.choice(((0.35, 0.1, 0.06), (0.06, 0.2, 0.1), (0.06, 0.14, 0.32), (0.2, 0.2, 0.2)))
    surface = Ground("paving", "asphalt", weathered(dice, colour))
    if dice.random() < 0.7:
        plot.within(0, 0, half_x + 1, half_y + 1).lay(surface, 1)
        plot.within(0, 0, 1.85, 1.85).lay(WHITE_LINE, 2, DISC)
        plot.within(0, 0, 1.75, 1.75).lay(replace(surface, cover=None), 3, DISC)
    for share in (-1, -0.55, 0, 0.55, 1):
        plot.within(share * half_x, 0, 0.05, half_y).lay(WHITE_LINE, 4)
    for side in (-1, 1):
        plot.within(0, side * half_y, half_x, 0.05).lay(WHITE_LINE, 4)
    props.boundary(plot, plot.half_y - 0.2, -plot.half_x, plot.half_x, "fence")
    props.strollers(plot, 3)


def _premises(plot: Plot, yard: Ground, roofings: tuple[str, ...], walls_m: float) -> None:
    dice = plot.dice
    plot.lay(yard)
    half_x = min(plot.half_x * dice.uniform(0.4, 0.65), 11)
    half_y = min(plot.half_y * dice.uniform(0.55, 0.9), 18)
    site = plot.take(plot.half_x - half_x - 1, 0, half_x, half_y)
    building(site, walls_m, draw_style(plot, roofings))
    for _ in range(plot.plan.count(3)):
        if spot := plot.find_room(1.4, 3.6):
            props.parked_car(plot, *spot, math.pi / 2, lorries=True)
    props.plant(plot, 2, 4)
    props.clutter(plot, 4)
    props.strollers(plot, 3)


def farmyard(plot: Plot) -> None:
    _premises(plot, grounds.bare(plot.dice), ("sheets", "sheets", "tiles"), plot.dice.uniform(3, 5))


def offices(plot: Plot) -> None:
    dice = plot.dice
    yard = dice.choice((grounds.paving(dice), grounds.tarmac(dice, "paving"), grounds.lawn(dice)))
    _premises(plot, yard, ("felt", "felt", "sheets", "tiles"), dice.choice((3.5, 6, 9, 12)))
