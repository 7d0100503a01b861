"""One camera's frame, read the way the pad's pose needs it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.camera import Camera
from ...core.frames import Frame, Window
from ...core.jit import kernel
from ..patch import Grey, Patch

STILL_SAMPLES = 40_000  # a single picture is fitted far more finely than a frame in flight
FLIGHT_SAMPLES = 3_000


class Sight(NamedTuple):
    frame: Frame
    camera: Camera
    down: Floats | None
    """The vertical in camera axes."""
    smear: Floats | None = None
    """The scene's turn, then its shift over its depth, in camera axes, during the sensor's lag."""
    still: bool = False
    """There is time to look closely."""

    def read(self, window: Window, step: int, shrink: int = 1) -> Patch:
        patch = Patch.read(self.frame, window, step).shrunk(shrink)
        if self.smear is None:
            return patch
        place = float(patch.x0), float(patch.y0), float(patch.pitch)
        return replace(patch, values=_unsmear(patch.values, self.camera.lens, *place, self.smear))

    def read_for_fit(self, window: Window) -> Patch:
        """Each value averages four pixels or more, lest the skipped ones hide an edge."""
        width, height = window.x1 - window.x0, window.y1 - window.y0
        samples = STILL_SAMPLES if self.still else FLIGHT_SAMPLES
        pitch = min(math.sqrt(width * height / samples), width / 8, height / 8)
        if pitch < 1.3:
            return self.read(window, 1)
        if self.still:
            return self.read(window, 1, round(pitch))
        return self.read(window, int(pitch / 2 + 0.7), 2)


@kernel
def _unsmear(values: Grey, lens: Floats, x0: float, y0: float, pitch: float, smear: Floats) -> Grey:
    """A bolometer lags at first order, so the scene is the picture plus its change in one lag."""
    height, width = values.shape
    sharp = np.empty_like(values)
    fx, fy = lens[0] / pitch, lens[1] / pitch
    turn_x, turn_y, turn_z = smear[0], smear[1], smear[2]
    shift_x, shift_y, shift_z = smear[3], smear[4], smear[5]
    first_x = (x0 - lens[2]) / lens[0]
    for row in range(height):
        y = (y0 + row * pitch - lens[3]) / lens[1]
        above, below = max(row - 1, 0), min(row + 1, height - 1)
        for column in range(width):
            x = first_x + column * (1 / fx)
            left, right = max(column - 1, 0), min(column + 1, width - 1)
            receding = turn_x * y - turn_y * x + shift_z
            moved_x = fx * (turn_y - turn_z * y + shift_x - x * receding)
            moved_y = fy * (turn_z * x - turn_x + shift_y - y * receding)
            change = moved_x * (values[row, right] - values[row, left])
            change += moved_y * (values[below, column] - values[above, column])
            sharp[row, column] = values[row, column] - change / 2
    return sharp
