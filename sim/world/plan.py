"""A tile while it is being laid out: its ground, what stands on it, and who moves over it."""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats
from ...core.percepts import Label
from ..scene import GROUND_ID
from .footprints import COVERS, OBSTACLES
from .materials import INDEX, PLAIN, Tint
from .models import QUAD
from .relief import Relief
from .shapes import Shape

TILE_M = 64.0
LAYER_M = 0.002  # patches of ground lie on one another this far apart
_LABELS: tuple[Label | None, ...] = (None, None, "vehicle", "person")  # by an id's two last bits
_COVER, _OBSTACLE = ({name: i for i, name in enumerate(names)} for names in (COVERS, OBSTACLES))

Row = tuple[float, ...]


def label_in(object_id: int) -> Label | None:
    return _LABELS[object_id % 4]


@dataclass(frozen=True, slots=True)
class Ground:
    """A kind of ground, as it is drawn and as it is judged."""

    cover: str | None
    """One of `COVERS`; None is a mark that changes nothing."""
    material: str
    tint: Tint = PLAIN
    grain_yaw_rad: float = 0.0
    grain: float = 1.0
    """Scales its texture."""


@dataclass
class Plan:
    dice: random.Random
    density: float
    first_id: int
    keep_level: Floats
    """Discs (north, east, radius) in which the ground must stay at z = 0."""
    shapes: list[Shape] = field(default_factory=list)
    parts: list[Row] = field(default_factory=list)
    patches: list[Row] = field(default_factory=list)
    obstacles: list[Row] = field(default_factory=list)
    travellers: list[Row] = field(default_factory=list)
    reliefs: list[Relief] = field(default_factory=list)
    _objects: int = 0

    def new_id(self, kind: str) -> int:
        self._objects += 1
        return self.first_id + 4 * self._objects + (_LABELS.index(kind) if kind in _LABELS else 0)

    def count(self, mean: float) -> int:
        """How many of something to scatter: around `mean`, times the density."""
        return int(mean * self.density * self.dice.uniform(0.5, 1.5) + self.dice.random())


class Plot:
    """A rectangle of a plan with axes of its own, from its middle: x, and y to the right of it."""

    def __init__(
        self, plan: Plan, north: float, east: float, half_x: float, half_y: float, yaw: float = 0.0
    ) -> None:
        self.plan, self.dice = plan, plan.dice
        self.north, self.east, self.half_x, self.half_y, self.yaw = north, east, half_x, half_y, yaw
        self.cos, self.sin = math.cos(yaw), math.sin(yaw)
        self.relief: Relief | None = None
        self._taken: list[tuple[float, float, float, float]] = []

    @property
    def area_m2(self) -> float:
        return 4 * self.half_x * self.half_y

    def to_world(self, x: float, y: float) -> tuple[float, float]:
        return self.north + self.cos * x - self.sin * y, self.east + self.sin * x + self.cos * y

    def within(self, x: float, y: float, half_x: float, half_y: float, yaw: float = 0.0) -> "Plot":
        return Plot(self.plan, *self.to_world(x, y), half_x, half_y, self.yaw + yaw)

    def turned(self, quarters: int) -> "Plot":
        halves = (self.half_y, self.half_x) if quarters % 2 else (self.half_x, self.half_y)
        return self.within(0, 0, *halves, quarters * math.pi / 2)

    def take(self, x: float, y: float, half_x: float, half_y: float) -> "Plot":
        self._taken.append((x, y, half_x, half_y))
        return self.within(x, y, half_x, half_y)

    def find_room(self, half_x: float, half_y: float) -> tuple[float, float] | None:
        """Take a free rectangle somewhere, if a few tries find one."""
        spare_x, spare_y = self.half_x - half_x, self.half_y - half_y
        for _ in range(5 if min(spare_x, spare_y) > 0 else 0):
            x, y = self.dice.uniform(-spare_x, spare_x), self.dice.uniform(-spare_y, spare_y)
            for at_x, at_y, reach_x, reach_y in self._taken:
                if abs(x - at_x) < half_x + reach_x and abs(y - at_y) < half_y + reach_y:
                    break
            else:
                self._taken.append((x, y, half_x, half_y))
                return x, y
        return None

    def lay(self, ground: Ground, layer: int = 0, shape: Shape = QUAD) -> "Plot":
        """Cover the plot. Any shape but `QUAD` is judged as if its ends were round."""
        plan = self.plan
        lift_m = LAYER_M * (layer + len(plan.parts) % 8 / 10)
        halves = (self.half_x + 0.01, self.half_y + 0.01)  # no cracks between neighbours
        self.draw_ground(ground, shape, (self.north, self.east, lift_m, self.yaw, *halves, 1))
        self.mark(ground, lift_m, 0 if shape is QUAD else min(halves))
        return self

    def draw_ground(self, ground: Ground, shape: Shape, placing: Row) -> None:
        look = (INDEX[ground.material], *ground.tint, ground.grain_yaw_rad, ground.grain)
        self.plan.shapes.append(shape)
        self.plan.parts.append((*placing, *look, GROUND_ID))

    def mark(self, ground: Ground, lift_m: float = 0, rounding: float = 0, owner: int = 0) -> None:
        if ground.cover:
            outline = (
                self.north,
                self.east,
                self.cos,
                self.sin,
                self.half_x,
                self.half_y,
                rounding,
            )
            self.plan.patches.append((*outline, 0, lift_m, _COVER[ground.cover], owner))

    def stand(
        self, kind: str, x: float, y: float, size: Row, yaw: float = 0.0, rounded: bool = False
    ) -> "Thing":
        """An obstacle of `size` (half x, half y, height), to which the caller adds its parts."""
        north, east = self.to_world(x, y)
        base = np.zeros((1, 3))
        if self.relief:
            self.relief.sample(np.array([[north, east]]), base)
        thing = Thing(self.plan, kind, north, east, self.yaw + yaw, float(base[0, 0]))
        return thing.occupy(size, rounded)

    def travel(
        self, kind: str, size: Row, rounding_m: float, speed_mps: float, variant: int
    ) -> None:
        """Send someone of `size` clockwise around the plot's edge."""
        outline = (self.north, self.east, self.cos, self.sin, size[0], size[1])
        body = (size[1] * (kind == "person"), 0, size[2], _OBSTACLE[kind], self.plan.new_id(kind))
        loop = (self.half_x, self.half_y, rounding_m, speed_mps, self.dice.uniform(0, 1e4), variant)
        self.plan.travellers.append((*outline, *body, *loop))


class Thing:
    def __init__(
        self, plan: Plan, kind: str, north: float, east: float, yaw: float, base_m: float
    ) -> None:
        self.plan, self.kind, self.id = plan, _OBSTACLE[kind], plan.new_id(kind)
        self.north, self.east, self.yaw, self.base_m = north, east, yaw, base_m
        self.cos, self.sin = math.cos(yaw), math.sin(yaw)

    def occupy(self, size: Row, rounded: bool = False, bottom_m: float = 0.0) -> "Thing":
        outline = (self.north, self.east, self.cos, self.sin, size[0], size[1])
        heights = (self.base_m + bottom_m, self.base_m + size[2])
        self.plan.obstacles.append(
            (*outline, min(size[:2]) * rounded, *heights, self.kind, self.id)
        )
        return self

    def add(
        self,
        shape: Shape,
        size: Row,
        material: str,
        tint: Tint,
        at: Row = (0, 0, 0),
        yaw: float = 0.0,
        grain: float = 1.0,
    ) -> "Thing":
        north = self.north + self.cos * at[0] - self.sin * at[1]
        east = self.east + self.sin * at[0] + self.cos * at[1]
        placing = (north, east, self.base_m + at[2], self.yaw + yaw, *size)
        self.plan.shapes.append(shape)
        self.plan.parts.append((*placing, INDEX[material], *tint, 0, grain, self.id))
        return self
