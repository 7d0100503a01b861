"""The pattern of the land: streets along the tiles' edges, and plots between them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple

from ...core.chance import stream
from . import grounds, props, uses
from .buildings import homes
from .grounds import WHITE_LINE, YELLOW_LINE
from .models import DISC
from .plan import TILE_M, Ground, Plan, Plot
from .settings import WorldKind

Use = Callable[[Plot], None]
STREET_LAYER = 5


class District(NamedTuple):
    street_share: float
    """Of the grid's lines."""
    whole_share: float
    """Of the blocks: those that are one plot."""
    weights: dict[Use, float]


DISTRICTS = {
    "countryside": District(0.25, 0.35, {
        uses.field: 8, uses.pasture: 4, uses.wood: 2.5, uses.hill: 1.5, uses.pond: 1.2,
        uses.orchard: 0.8, uses.farmyard: 1, homes: 0.7,
    }),
    "suburb": District(0.75, 0, {
        homes: 14, uses.park: 2, uses.square: 0.8, uses.court: 0.5, uses.wood: 0.7,
        uses.car_park: 0.7, uses.pond: 0.5,
    }),
    "town": District(0.9, 0, {
        uses.offices: 6, uses.car_park: 3, uses.square: 2, uses.park: 2, uses.court: 1, homes: 2,
    }),
}  # fmt: skip
_VILLAGE_STREET_SHARE = 0.7
# A village block is two quarters of homes and one of these pairs. Each pair holds about as much
# safe ground as any other, so that a seed cannot make an emergency landing much easier.
_VILLAGE_PAIRS = (
    (uses.park, uses.hill), (uses.park, uses.car_park), (uses.court, uses.pond),
    (uses.park, uses.square), (uses.pasture, uses.pond), (uses.pasture, uses.hill),
    (uses.field, uses.orchard), (uses.field, uses.farmyard), (uses.court, uses.farmyard),
    (uses.field, uses.pond),
)  # fmt: skip


def dice_for(seed: int, source: str, *keys: int) -> Random:
    """Python's generator draws single numbers several times faster than NumPy's."""
    return Random(int(stream(seed, source, *keys).integers(2**63)))


@dataclass(frozen=True)
class Street:
    half_width_m: float
    footway_m: float
    surface: Ground
    footway: Ground
    centre_line: Ground | None


class Land:
    def __init__(self, kind: WorldKind, seed: int) -> None:
        self._seed, self._village = seed, kind == "village"
        dice = dice_for(seed, "land")
        blend = {"countryside": 2 * dice.random() ** 2, "suburb": dice.random() ** 2}
        blend["town"] = 0.5 * dice.random() ** 2
        self._blend = {kind: 1.0} if kind in DISTRICTS else blend
        streets = sum(DISTRICTS[name].street_share * share for name, share in self._blend.items())
        total = sum(self._blend.values())
        self._street_share = _VILLAGE_STREET_SHARE if self._village else streets / total
        self._urban_share = 0.0 if self._village else self._blend.get("town", 0) / total
        self._streets: dict[tuple[int, int], Street | None] = {}

    def lay_out(self, plan: Plan, north: int, east: int) -> None:
        tile = Plot(plan, (north + 0.5) * TILE_M, (east + 0.5) * TILE_M, TILE_M / 2, TILE_M / 2)
        lines = ((0, north + 1), (1, east + 1), (0, north), (1, east))  # clockwise from north
        streets = [self._street(*line) for line in lines]
        insets = [street.half_width_m + street.footway_m if street else 0 for street in streets]
        for side, street in enumerate(streets):
            if street:
                _half_street(tile.turned(side), street, side, insets[side - 1], insets[side - 3])
        if all(streets):
            speed_mps = plan.dice.uniform(4, 8)
            for _ in range(plan.dice.randrange(2) + (self._urban_share > 0.5)):
                props.moving_car(tile.within(0, 0, *[TILE_M / 2 - 1.4] * 2), 3.5, speed_mps)
        x, y = (insets[2] - insets[0]) / 2, (insets[3] - insets[1]) / 2
        halves = ((TILE_M - insets[side] - insets[side + 2]) / 2 for side in (0, 1))
        block = tile.within(x, y, *halves)
        along_streets = bool(streets[1] or streets[3]) and not (streets[0] and streets[2])
        for plot, use in self._divide(block.turned(along_streets)):
            use(plot)

    def _divide(self, block: Plot) -> list[tuple[Plot, Use]]:
        dice = block.dice
        if self._village:
            chosen = [
                partial(homes, count=1),
                partial(homes, count=2),
                *dice.choice(_VILLAGE_PAIRS),
            ]
            dice.shuffle(chosen)
            quarters = [plot for row in _rows(block) for plot in _halves(row, 0.06)]
            return list(zip(quarters, chosen, strict=True))
        district = DISTRICTS[dice.choices(list(self._blend), list(self._blend.values()))[0]]
        choices, weights = list(district.weights), list(district.weights.values())
        if dice.random() < district.whole_share:
            return [(block, dice.choices(choices[:5], weights[:5])[0])]
        plots = [
            plot
            for row in _rows(block)
            for plot in (_halves(row, 0.25) if dice.random() < 0.7 else [row])
        ]
        return list(zip(plots, dice.choices(choices, weights, k=len(plots)), strict=True))

    def _street(self, axis: int, line: int) -> Street | None:
        """The street, if there is one, all along a line of constant north (axis 0) or east."""
        if (axis, line) not in self._streets:
            dice = dice_for(self._seed, "street", axis, line)
            present = dice.random() < self._street_share
            if self._village:  # evenly spread, for the same reason as its pairs of plots
                present = (line + self._seed // 3**axis) % 3 > 0
            self._streets[axis, line] = self._draw_street(dice, axis) if present else None
        return self._streets[axis, line]

    def _draw_street(self, dice: Random, axis: int) -> Street:
        yaw = (1 - axis) * math.pi / 2
        if dice.random() > self._street_share + 0.3:
            return Street(2.6, 1.0, grounds.bare(dice, "road"), grounds.meadow(dice), None)
        wide = dice.random() < self._urban_share
        footway = grounds.paving if dice.random() < self._street_share else grounds.meadow
        return Street(
            dice.uniform(5.2, 6) if wide else dice.uniform(2.7, 3.5),
            dice.uniform(1.5, 2.2),
            grounds.tarmac(dice, "road", yaw),
            footway(dice),
            dice.choice((WHITE_LINE, WHITE_LINE, WHITE_LINE, YELLOW_LINE, None, None)),
        )


def _rows(block: Plot) -> list[Plot]:
    """Two plots back to back, each with its least x on the block's edge."""
    split = block.dice.uniform(-0.1, 0.1) * block.half_x
    return [
        block.within((split + end) / 2, 0, abs(end - split) / 2, block.half_y, math.pi * (end > 0))
        for end in (-block.half_x, block.half_x)
    ]


def _halves(row: Plot, unevenness: float) -> list[Plot]:
    split = row.dice.uniform(-unevenness, unevenness) * row.half_y
    ends = (-row.half_y, row.half_y)
    return [row.within(0, (split + end) / 2, row.half_x, abs(end - split) / 2) for end in ends]


def _half_street(tile: Plot, street: Street, side: int, left_m: float, right_m: float) -> None:
    """This tile's half of the street along its greatest x; other streets cross at its ends."""
    dice, edge, width = tile.dice, TILE_M / 2, street.half_width_m
    kerb, start, end = edge - width, left_m - edge, edge - right_m
    footway = tile.within(kerb - street.footway_m / 2, 0, street.footway_m / 2, edge)
    footway.lay(street.footway, STREET_LAYER)
    tile.within(edge - width / 2, 0, width / 2, edge).lay(
        street.surface, STREET_LAYER + 1 + side % 2
    )
    marks, middle, reach = STREET_LAYER + 3, (start + end) / 2, (end - start) / 2
    if street.centre_line:
        tile.within(kerb + 0.25, middle, 0.05, reach).lay(WHITE_LINE, marks)
        for y in range(round(start) + 6, round(end) - 5, 6) if side < 2 else ():
            tile.within(edge, y, 0.06, 1.4).lay(street.centre_line, marks)
    if street.footway.cover != "paving":
        return
    cover = Ground(None, "setts", (0.12, 0.11, 0.1, 2.0), grain=0.5)
    tile.within(edge - 1.2, dice.uniform(start, end), 0.35, 0.35).lay(cover, marks, DISC)
    if street.centre_line and left_m and side < 2 and dice.random() < 0.5:
        for stripe in range(1 - int(width), int(width)):
            tile.within(edge + stripe, start + 2, 0.25, 1.5).lay(WHITE_LINE, marks)
    for y in range(round(start) + 8, round(end) - 6, 6) if width > 5 else ():
        if dice.random() < 0.5 * tile.plan.density:
            props.parked_car(tile, kerb + 1.3, y, math.pi / 2)
    props.lamp_post(footway, street.footway_m / 2 - 0.15, dice.uniform(start, end))
    for _ in range(tile.plan.count(0.7)):
        half_m = dice.uniform(0.3, 0.9) * reach
        y = middle + dice.uniform(-1, 1) * (reach - half_m)
        props.walker(footway.within(-0.15, y, 0.2, half_m))
