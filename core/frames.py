"""Camera frames. A simulated frame is drawn only where it is read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .arrays import Image


class Window(NamedTuple):
    """The pixels `[y0:y1, x0:x1]` of a frame."""

    x0: int
    y0: int
    x1: int
    y1: int


@dataclass(frozen=True)
class Frame:
    width: int
    height: int
    _draw: Callable[[Window, int], Image]

    @classmethod
    def of(cls, image: Image) -> "Frame":
        def crop(window: Window, step: int) -> Image:
            return image[window.y0 : window.y1 : step, window.x0 : window.x1 : step]

        return cls(image.shape[1], image.shape[0], crop)

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def read(self, window: Window | None = None, step: int = 1) -> Image:
        """Exactly `read()[y0:y1:step, x0:x1:step]`. Do not write to the result."""
        x0, y0, x1, y1 = window = window or self.whole
        if not (0 <= x0 < x1 <= self.width and 0 <= y0 < y1 <= self.height and step >= 1):
            raise ValueError(f"{window}, step {step}, is not in a {self.width}x{self.height} frame")
        return self._draw(window, step)


@dataclass(frozen=True)
class Capture:
    """What the rig took at one instant. A camera does not say when it is frozen or blinded."""

    time_s: float
    rgb: Frame | None
    ir: Frame | None
