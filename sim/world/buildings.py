"""Buildings, and the homes and gardens around them."""

import math
from typing import NamedTuple

from . import grounds, props
from .grounds import weathered
from .materials import Tint, coloured
from .models import BOX, GABLE, HIP, QUAD, RAMP, VARIANTS, WALLS, blot
from .plan import Ground, Plot, Thing

EAVES_M = 0.4
_WALLS = ((0.7, 0.68, 0.62), (0.65, 0.55, 0.36), (0.32, 0.15, 0.1), (0.45, 0.45, 0.45))
_ROOFS = {
    "tiles": ((0.42, 0.13, 0.06), (0.28, 0.1, 0.06), (0.5, 0.22, 0.12), (0.14, 0.09, 0.07),
              (0.07, 0.07, 0.08)),
    "shingles": ((0.06, 0.06, 0.07), (0.14, 0.14, 0.15), (0.24, 0.24, 0.25), (0.17, 0.12, 0.09)),
    "sheets": ((0.5, 0.52, 0.55), (0.25, 0.27, 0.3), (0.06, 0.15, 0.35), (0.3, 0.06, 0.05),
               (0.07, 0.16, 0.11), (0.7, 0.7, 0.7)),
    "felt": ((0.1, 0.1, 0.11), (0.22, 0.22, 0.22), (0.4, 0.39, 0.37), (0.65, 0.65, 0.66)),
}  # fmt: skip
_SKYLIGHT = coloured((0.1, 0.16, 0.24))


class Style(NamedTuple):
    walls: Tint
    roofing: str
    roof: Tint
    pitch: float
    """Rise over run; 0 is a flat roof."""
    hipped: bool


def draw_style(plot: Plot, roofings: tuple[str, ...]) -> Style:
    dice = plot.dice
    roofing = dice.choice(roofings)
    pitch = {"felt": 0, "sheets": dice.uniform(0.15, 0.4)}.get(roofing, dice.uniform(0.4, 0.85))
    walls, roof = (weathered(dice, dice.choice(colours)) for colours in (_WALLS, _ROOFS[roofing]))
    return Style(walls, roofing, roof, pitch, roofing != "sheets" and dice.random() < 0.35)


def building(site: Plot, walls_m: float, style: Style) -> None:
    """Fills `site`, eaves and all, with the ridge along its longer side."""
    site = site.turned(site.half_y > site.half_x)
    half_x, half_y = site.half_x, site.half_y
    rise = min(style.pitch * half_y, 4.5)
    thing = site.stand("building", 0, 0, (half_x, half_y, walls_m + (rise or 1.0)))
    inset = EAVES_M if rise else 0
    wall = "facade" if half_y > 2.2 else "planks"
    thing.add(WALLS, (half_x - inset, half_y - inset, walls_m), wall, style.walls)
    if not rise:
        _flat_roof(site, thing, walls_m, style)
        return
    roof = HIP if style.hipped else GABLE
    thing.add(roof, (half_x, half_y, rise), style.roofing, style.roof, (0, 0, walls_m))
    ridge_x = half_x * (0.4 if style.hipped else 1)
    red, green, blue, kelvin = style.roof
    capping = (0.75 * red, 0.75 * green, 0.75 * blue, kelvin)
    thing.add(BOX, (ridge_x, 0.1, 0.1), style.roofing, capping, (0, 0, walls_m + rise - 0.1))
    if half_y > 2.5:
        _roof_fittings(site, thing, walls_m, rise, ridge_x)


def _roof_fittings(site: Plot, thing: Thing, walls_m: float, rise: float, ridge_x: float) -> None:
    dice, half_y = site.dice, site.half_y

    def on_slope(
        side: int, x: float, half_x: float, span: float, material: str, tint: Tint
    ) -> None:
        """A sheet over the middle `span` of one slope."""
        at = (x, side * half_y / 2, walls_m + rise * (1 - span) / 2 + 0.08)
        size = (half_x, half_y * span / 2, rise * span)
        thing.add(RAMP, size, material, tint, at, 0 if side > 0 else math.pi)

    for side in (-1, 1):
        if dice.random() < 0.22:
            half_x = ridge_x * dice.uniform(0.5, 0.9)
            on_slope(side, 0, half_x, dice.uniform(0.5, 0.85), "solar", grounds.natural(dice, 0.4))
        else:
            for slot in dice.sample((-0.7, -0.25, 0.25, 0.7), dice.randrange(3)):
                on_slope(side, slot * ridge_x, 0.4, 1.1 / half_y, "glass", _SKYLIGHT)
    if dice.random() < 0.7:
        at = (dice.uniform(-0.8, 0.8) * ridge_x, 0.3 * half_y, walls_m + 0.5 * rise)
        flue = coloured((0.3, 0.22, 0.18), kelvin=dice.uniform(0, 15))
        thing.add(BOX, (0.3, 0.3, 0.5 * rise), "stone", flue, at)


def _flat_roof(site: Plot, thing: Thing, walls_m: float, style: Style) -> None:
    dice, half_x, half_y = site.dice, site.half_x, site.half_y
    material = dice.choice(("felt", "felt", "concrete"))
    thing.add(QUAD, (half_x, half_y, 1), material, style.roof, (0, 0, walls_m))
    coping = weathered(dice, (0.5, 0.5, 0.5))
    for side in (-1, 1):
        thing.add(BOX, (half_x, 0.15, 0.3), "paint", coping, (0, side * (half_y - 0.15), walls_m))
        thing.add(BOX, (0.15, half_y, 0.29), "paint", coping, (side * (half_x - 0.15), 0, walls_m))
    if half_y > 3 and dice.random() < 0.3:
        for row in range(int((half_y - 1) / 1.3)):
            at = (0, 2.6 * row + 2 - half_y, walls_m + 0.1)
            thing.add(RAMP, (half_x - 1.5, 0.85, 0.6), "solar", (1, 1, 1, 0), at)
        return
    for _ in range(min(int(site.area_m2 / 35), 12)):
        size = (dice.uniform(0.3, 1), dice.uniform(0.3, 0.8), dice.uniform(0.3, 1))
        if spot := site.find_room(size[0] + 0.4, size[1] + 0.4):
            plant = coloured((0.55, 0.56, 0.58), dice.uniform(0.3, 1.3), dice.uniform(-3, 12))
            thing.add(BOX, size, "sheets", plant, (*spot, walls_m))


def homes(plot: Plot, count: int = 0) -> None:
    """A row of homes, fronting the plot's least x."""
    count = count or max(round(2 * plot.half_y / plot.dice.uniform(15, 22)), 1)
    half_y = plot.half_y / count
    for i in range(count):
        _home(plot.within(0, (2 * i + 1) * half_y - plot.half_y, plot.half_x, half_y))


def _home(lot: Plot) -> None:
    dice, front, side = lot.dice, -lot.half_x, lot.dice.choice((-1, 1))
    lot.lay(grounds.lawn(dice))
    half_x = min(dice.uniform(3.8, 5.8), 0.45 * lot.half_x)
    half_y = max(min(dice.uniform(4.5, 7.5), lot.half_y - 2.6), 2)
    x, y = front + dice.uniform(2, 5) + half_x, side * (lot.half_y - half_y - 1)
    style = draw_style(lot, ("tiles", "tiles", "tiles", "shingles", "shingles", "sheets", "felt"))
    walls_m = dice.choice((3, 3, 5.8))
    building(lot.take(x, y, half_x, half_y), walls_m, style)
    paving = grounds.paving(dice)
    if dice.random() < 0.45:
        building(lot.take(x + half_x, y + side * half_y * 0.45, 3.4, half_y / 2), 2.9, style)
    terrace = lot.take(x + half_x + 1.7, y - side * half_y / 2, 1.9, half_y / 2)
    decking = Ground("paving", "planks", weathered(dice, (0.24, 0.16, 0.1)))
    props.clutter(terrace.lay(dice.choice((paving, paving, decking)), 3), 1)
    lot.take((front + x) / 2, y, (x - front) / 2, 0.6).lay(paving, 2)
    _driveway(lot, -side * (lot.half_y - 2.1), paving, style)
    _garden(lot)
    props.boundary(lot, lot.half_y - 0.3, front, lot.half_x)
    props.boundary(lot.turned(3), lot.half_x - 0.3, -lot.half_y, lot.half_y)
    if dice.random() < 0.5:
        start, end = sorted((side * lot.half_y, -side * (lot.half_y - 4.2)))
        props.boundary(lot.turned(1), lot.half_x - 0.5, start, end)


def _driveway(lot: Plot, y: float, paving: Ground, style: Style) -> None:
    dice = lot.dice
    half_x = min(dice.uniform(3.2, 5.5), lot.half_x / 2)
    surface = dice.choice(
        (paving, paving, grounds.tarmac(dice, "paving"), grounds.bare(dice, "paving"))
    )
    drive = lot.take(half_x - lot.half_x, y, half_x, 1.7).lay(surface, 4)
    if dice.random() < 0.65 * lot.plan.density:
        props.parked_car(drive, 0, 0, 0)
    if dice.random() < 0.5:
        garage = dice.choice((style, draw_style(lot, ("felt", "sheets"))))
        building(lot.take(2 * half_x - lot.half_x + 2.8, y, 2.8, 1.7), 2.4, garage)


def _garden(lot: Plot) -> None:
    dice = lot.dice
    if dice.random() < 0.3:
        props.pool(lot)
    if dice.random() < 0.5 and (spot := lot.find_room(1.6, 1.3)):
        building(lot.within(*spot, 1.6, 1.3), 2, draw_style(lot, ("sheets", "shingles")))
    half_x, half_y = dice.uniform(1.2, 3), dice.uniform(1, 2.2)
    if dice.random() < 0.6 and (spot := lot.find_room(half_x, half_y)):
        bed = lot.within(*spot, half_x, half_y)
        if dice.random() < 0.4:
            bed.lay(Ground("crop", "seedlings", grounds.natural(dice), grain=0.7), 1)
        else:
            bed.lay(grounds.undergrowth(dice), 1, blot(dice.randrange(VARIANTS)))
            props.plant(bed, 0, 4)
    props.plant(lot, 1.5, 4)
    props.clutter(lot, 2)
    props.strollers(lot, 1)
