"""Where things are, for collisions and for judging ground.

Every patch of ground and every obstacle is one row: an upright prism over a rounded rectangle.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.jit import kernel

NORTH, EAST, COS, SIN, HALF_X, HALF_Y, ROUNDING, BOTTOM, TOP, KIND, OBJECT = range(11)
COLUMNS = 11
# A traveller is a footprint at the middle of its loop, followed by the loop: a rounded rectangle,
# or with no rounding a straight line that it travels again and again.
LOOP_X, LOOP_Y, LOOP_ROUNDING, SPEED, START, VARIANT = range(COLUMNS, COLUMNS + 6)
TRAVELLER_COLUMNS = COLUMNS + 6

COVERS = ("grass", "crop", "soil", "paving", "road", "water")
OBSTACLES = (
    "tree", "bush", "hedge", "fence", "building", "pool", "clutter", "rock", "pole",
    "vehicle", "person", "lookalike", "platform",
)  # fmt: skip
_RUN = 32  # neighbouring points share the search for footprints near them


@kernel
def gap(footprints: Floats, row: int, north: float, east: float) -> float:
    """The level distance from a point to a footprint; 0 or less inside it."""
    north, east = north - footprints[row, NORTH], east - footprints[row, EAST]
    cos, sin, rounding = footprints[row, COS], footprints[row, SIN], footprints[row, ROUNDING]
    x = max(abs(cos * north + sin * east) - footprints[row, HALF_X] + rounding, 0.0)
    y = max(abs(cos * east - sin * north) - footprints[row, HALF_Y] + rounding, 0.0)
    return math.sqrt(x * x + y * y) - rounding


@kernel
def _run_circle(points: Floats, first: int, last: int) -> tuple[float, float, float]:
    north = (points[first, 0] + points[last - 1, 0]) / 2
    east = (points[first, 1] + points[last - 1, 1]) / 2
    squared = 0.0
    for i in range(first, last):
        squared = max(squared, (points[i, 0] - north) ** 2 + (points[i, 1] - east) ** 2)
    return north, east, math.sqrt(squared)


@kernel
def lower_clearance(
    obstacles: Floats, points: Floats, reach_m: float, clearance_m: Floats, nearest: NDArray
) -> None:
    """Lower each point's clearance, at most `reach_m`, to its gap to these; note which kind."""
    for first in range(0, len(points), _RUN):
        last = min(first + _RUN, len(points))
        north, east, radius = _run_circle(points, first, last)
        for row in range(len(obstacles)):
            if gap(obstacles, row, north, east) < radius + reach_m:
                for i in range(first, last):
                    distance = max(gap(obstacles, row, points[i, 0], points[i, 1]), 0.0)
                    if distance < clearance_m[i]:
                        clearance_m[i], nearest[i] = distance, obstacles[row, KIND]


@kernel
def raise_cover(patches: Floats, points: Floats, top_m: Floats, cover: NDArray) -> None:
    """Give each point the kind of the uppermost patch that it lies on."""
    for first in range(0, len(points), _RUN):
        last = min(first + _RUN, len(points))
        north, east, radius = _run_circle(points, first, last)
        for row in range(len(patches)):
            if gap(patches, row, north, east) <= radius:
                top = patches[row, TOP]
                for i in range(first, last):
                    if top > top_m[i] and gap(patches, row, points[i, 0], points[i, 1]) <= 0:
                        top_m[i], cover[i] = top, patches[row, KIND]


@kernel
def gaps_to_discs(footprints: Floats, discs: Floats) -> Floats:
    """Each footprint's least gap to any of these discs (north, east, radius)."""
    least = np.empty(len(footprints))
    for row in range(len(footprints)):
        least[row] = math.inf
        for i in range(len(discs)):
            distance = gap(footprints, row, discs[i, 0], discs[i, 1]) - discs[i, 2]
            least[row] = min(least[row], distance)
    return least


@kernel
def touched_kind(obstacles: Floats, north: float, east: float, height: float, radius: float) -> int:
    """The kind of an obstacle that a sphere touches, or -1."""
    for row in range(len(obstacles)):
        rise = max(obstacles[row, BOTTOM] - height, height - obstacles[row, TOP], 0.0)
        if rise <= radius and math.hypot(max(gap(obstacles, row, north, east), 0), rise) <= radius:
            return int(obstacles[row, KIND])
    return -1


@kernel
def travelled(travellers: Floats, time_s: float) -> Floats:
    """The same rows, each moved to where it is at `time_s`."""
    moved = travellers.copy()
    for row in moved:
        distance, rounding = row[START] + row[SPEED] * time_s, row[LOOP_ROUNDING]
        x, y, heading = distance % (2 * row[LOOP_X]) - row[LOOP_X], 0.0, 0.0
        if rounding > 0:
            along, across, bend = (
                row[LOOP_X] - rounding,
                row[LOOP_Y] - rounding,
                rounding * math.pi / 2,
            )
            distance %= 4 * (along + across + bend)
            quarters = 0
            while distance > 2 * along + bend:  # clockwise: a side, then the corner after it
                distance -= 2 * along + bend
                along, across, quarters = across, along, quarters + 1
            turned = max(distance - 2 * along, 0.0) / rounding
            ahead = min(distance, 2 * along) - along + rounding * math.sin(turned)
            right = -across - rounding * math.cos(turned)
            cos, sin = math.cos(quarters * math.pi / 2), math.sin(quarters * math.pi / 2)
            x, y = cos * ahead - sin * right, sin * ahead + cos * right
            heading = quarters * math.pi / 2 + turned
        cos, sin = row[COS], row[SIN]
        row[NORTH] += cos * x - sin * y
        row[EAST] += sin * x + cos * y
        row[COS] = cos * math.cos(heading) - sin * math.sin(heading)
        row[SIN] = sin * math.cos(heading) + cos * math.sin(heading)
    return moved


@kernel
def travelled_near(
    travellers: Floats, time_s: float, north: float, east: float, reach_m: float
) -> Floats:
    """Those of `travelled` that reach within a distance of a point."""
    moved, kept = travelled(travellers, time_s), 0
    for row in range(len(moved)):
        if gap(moved, row, north, east) <= reach_m:
            for column in range(TRAVELLER_COLUMNS):
                moved[kept, column] = moved[row, column]
            kept += 1
    return moved[:kept]
