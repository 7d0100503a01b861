"""Where and how the aircraft is when a trial starts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.camera import Rig
from ..core.chance import stream
from ..core.errors import InputError
from ..core.geometry import down_axis_to_matrix
from ..core.truth import BodyState
from .start_settings import StartSettings

DRAWS = 2000
VIEW_MARGIN_M = 1.0  # the whole pad, and not only its centre, starts in view
CORNERS = VIEW_MARGIN_M * np.array([[1.0, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]])


@dataclass(frozen=True)
class Start:
    position_m: Floats
    velocity_mps: Floats
    yaw_rad: float


def draw_start(
    settings: StartSettings,
    targets: Sequence[BodyState],
    rig: Rig,
    trim_down: Callable[[Floats, Floats], Floats],
    seed: int,
) -> Start:
    """Above one of `targets`, which is inside every camera's view at the attitude of trim.

    `trim_down(position, velocity)` is the body's z axis in steady flight.
    """
    chance = stream(seed, "start")
    target = targets[int(chance.integers(len(targets)))]
    height_m = chance.uniform(settings.lowest_m, settings.highest_m)

    def in_disc(radius: float) -> Floats:
        bearing, distance = chance.uniform(0, 2 * math.pi), radius * math.sqrt(chance.uniform())
        return distance * np.array([math.cos(bearing), math.sin(bearing), 0.0])

    margin = CORNERS * min(1.0, height_m / 10)
    # A steep trim may look past the pad from everywhere near it.
    for offset_m in [settings.offset_m] * DRAWS + [max(settings.offset_m, 2 * height_m)] * DRAWS:
        position = target.position_m + in_disc(offset_m) - (0, 0, height_m)
        velocity = target.velocity_mps * (1, 1, 0) + in_disc(settings.velocity_error_mps)
        yaw_deg = chance.uniform(-180, 180)
        yaw = math.radians(yaw_deg if settings.heading_deg is None else settings.heading_deg)
        rotation = down_axis_to_matrix(trim_down(position, velocity), yaw)
        corners = (target.position_m + margin - position) @ rotation
        views = rig.cameras.values()
        if all(view.contains(view.project_from_body(corners)).all() for view in views):
            return Start(position, velocity, yaw)
    raise InputError(
        "start: from nowhere nearby is the pad in view of every camera; check the cameras' mounts,"
        " or allow a larger start.offset_m"
    )
