"""A grey piece of a frame, at any resolution, that knows where it came from."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Image
from ..core.frames import Frame, Window
from ..core.jit import kernel

Grey = NDArray[np.float32]


@dataclass(frozen=True)
class Patch:
    values: Grey
    """In the camera's own counts: nothing is stretched, so a hot spot costs no contrast."""
    x0: float = 0.0
    y0: float = 0.0
    """Where the first value's centre lies in the frame."""
    pitch: int = 1
    """Frame pixels from one value to the next."""

    @classmethod
    def read(cls, frame: Frame, window: Window, step: int = 1) -> "Patch":
        return cls(grey(frame.read(window, step)), window.x0, window.y0, step)

    def shrunk(self, factor: int) -> "Patch":
        """Averaged over whole squares of `factor` values a side."""
        if factor == 1:
            return self
        height, width = (side // factor for side in self.values.shape)
        whole_squares = self.values[: height * factor, : width * factor]
        values = cv2.resize(whole_squares, (width, height), interpolation=cv2.INTER_AREA)
        shift = self.pitch * (factor - 1) / 2
        return Patch(
            np.asarray(values, np.float32), self.x0 + shift, self.y0 + shift, self.pitch * factor
        )

    def to_frame(self, points: Floats) -> Floats:
        return points * self.pitch + (self.x0, self.y0)


def grey(image: Image) -> Grey:
    values = np.ascontiguousarray(image, np.float32)
    return (
        values
        if image.ndim == 2
        else np.asarray(cv2.cvtColor(values, cv2.COLOR_RGB2GRAY), np.float32)
    )


def window_around(
    x0: float, y0: float, x1: float, y1: float, width: int, height: int, least: int = 8
) -> Window | None:
    """The part of a rectangle that lies in a frame, unless a side of it is under `least`."""
    if not (x0 < width and y0 < height and x1 > 0 and y1 > 0):
        return None
    window = Window(
        int(max(x0, 0)), int(max(y0, 0)), int(min(x1 + 1, width)), int(min(y1 + 1, height))
    )
    return window if min(window.x1 - window.x0, window.y1 - window.y0) >= least else None


@kernel
def sample(values: Grey, x: float, y: float) -> float:
    """Bilinear, with the border repeated."""
    height, width = values.shape
    x = min(x, width - 1.001) if x > 0 else 0.0
    y = min(y, height - 1.001) if y > 0 else 0.0
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = values[row, column] * (1 - right) + values[row, column + 1] * right
    lower = values[row + 1, column] * (1 - right) + values[row + 1, column + 1] * right
    return upper * (1 - down) + lower * down
