"""The road that the platform drives on, and the room that is kept around it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from . import grounds, props
from .drive import Drive
from .grounds import WHITE_LINE, YELLOW_LINE
from .land import STREET_LAYER, dice_for
from .plan import TILE_M, Plan, Plot

CLEAR_M = 4.0  # nothing stands nearer to the path
TALL_CLEAR_M, TALL_M = 15.0, 10.0  # and nothing taller than the second within the first
_LAYER = STREET_LAYER + 4
_LANE_M = 3.4
_ONCOMING_M = 5.6
_DISC_SPACING_M, _SLACK_M = 1.0, 0.1  # the slack covers the scallops between discs


class Road:
    """A carriageway along the route, and a copy of it for each look-alike, at its offset."""

    def __init__(self, drive: Drive, offsets_m: Sequence[Floats], seed: int) -> None:
        dice = dice_for(seed, "carriageway")
        route = drive.route
        self._straight = bool(np.ptp(route.heading_rad) < 1e-9)
        span = (route.distance_m[0], route.distance_m[-1])
        start, end = (0.0, route.lap_m) if route.lap_m and route.lap_m < span[1] else span
        widening_m = max(drive.deck_size_m[1] / 2 - 0.8, 0)
        lanes = 1 if offsets_m else dice.choice((1, 2, 2, 3 if self._straight else 2))
        self._half_m = (1.9, _LANE_M, 4.7)[lanes - 1] + widening_m
        self._lanes, self._left_m = lanes, (0, _LANE_M / 2, _ONCOMING_M / 2)[lanes - 1]
        self._oncoming_m = _ONCOMING_M + widening_m

        pieces = math.ceil((end - start) / (8.0 if self._straight else 1.6))
        self._piece_m = (end - start) / pieces
        ends = np.linspace(start, end, pieces + 1)
        north, east, heading = route.at(ends[:-1] + self._piece_m / 2)
        bend = np.abs(np.diff(route.at(ends)[2]))
        shifts = [np.zeros(2), *offsets_m]
        self._pieces = np.concatenate(
            [
                np.column_stack((north + n, east + e, heading, bend, range(pieces)))
                for n, e in shifts
            ]
        )
        self._piece_tiles = np.floor(self._pieces[:, :2] / TILE_M)

        north, east, heading = route.at(np.arange(start, end, _DISC_SPACING_M))
        path = np.column_stack((north, east, np.full_like(north, CLEAR_M + widening_m + _SLACK_M)))
        left = np.column_stack((np.sin(heading), -np.cos(heading))) * self._left_m
        carriageway = np.column_stack((path[:, :2] + left, np.full_like(north, self._half_m + 0.8)))
        self._paths = np.concatenate([path + np.append(shift, 0) for shift in shifts])
        self._clear = np.concatenate((self._paths, carriageway))

        grain_yaw = float(heading[0])
        self._surface = grounds.tarmac(dice, "road", grain_yaw)
        self._marked = lanes > 1 or dice.random() < 0.65
        if not self._marked and dice.random() < 0.3:
            self._surface = replace(grounds.bare(dice, "road"), grain_yaw_rad=grain_yaw)
        self._verge = dice.choice((grounds.meadow, grounds.lawn, grounds.bare)[: 2 + self._marked])(
            dice
        )
        self._centre_line = dice.choice((WHITE_LINE, WHITE_LINE, YELLOW_LINE))

    def keep_clear(self, north: int, east: int) -> Floats:
        """Discs (north, east, radius) near a tile, in which nothing may stand."""
        return _near(self._clear, north, east, 16)

    def keep_low(self, north: int, east: int) -> Floats:
        """Discs near a tile, in which nothing may be taller than `TALL_M`."""
        discs = _near(self._paths, north, east, TALL_CLEAR_M + 10)
        discs[:, 2] = TALL_CLEAR_M + _SLACK_M
        return discs

    def lay(self, plan: Plan, north: int, east: int) -> None:
        here = (self._piece_tiles == (north, east)).all(axis=1)
        half_m, dash_every = self._half_m, 1 if self._straight else 4
        for at_north, at_east, heading, bend, number in self._pieces[here].tolist():
            piece = Plot(plan, at_north, at_east, self._piece_m / 2, half_m, heading)
            # On a bend the outer edge is longer than the path.
            length = piece.half_x + min(bend, 1) * (half_m + self._left_m + 0.8) / 2
            piece.within(0, -self._left_m, length, half_m + 0.8).lay(self._verge, _LAYER)
            piece.within(0, -self._left_m, length, half_m).lay(self._surface, _LAYER + 1)
            for side in (-1, 1) if self._marked else ():
                y = side * (half_m - 0.25) - self._left_m
                piece.within(0, y, piece.half_x + bend * abs(y) / 2, 0.05).lay(
                    WHITE_LINE, _LAYER + 2
                )
            for lane in range(1, self._lanes) if number % dash_every == 0 else ():
                y = half_m * (1 - 2 * lane / self._lanes) - self._left_m
                piece.within(0, y, min(piece.half_x, 1.5), 0.06).lay(self._centre_line, _LAYER + 2)

    def send_traffic(self, plan: Plan) -> None:
        """Oncoming cars, in the far lane of a road that has three."""
        if self._lanes == 3:
            north, east, heading = self._pieces[:, :3].mean(axis=0).tolist()
            half_m = len(self._pieces) * self._piece_m / 2
            middle = Plot(plan, north, east, half_m, 0, heading)
            lane = middle.within(0, -self._oncoming_m, half_m, 0, math.pi)
            speed_mps = plan.dice.uniform(6, 14)
            for _ in range(int(half_m / 45)):
                props.moving_car(lane, 0, speed_mps)


def _near(discs: Floats, north: int, east: int, margin_m: float) -> Floats:
    reach_m = TILE_M / 2 + margin_m
    by_north = discs[np.abs(discs[:, 0] - (north + 0.5) * TILE_M) < reach_m]
    return by_north[np.abs(by_north[:, 1] - (east + 0.5) * TILE_M) < reach_m]
