"""Gives a detector the window and band that it needs, and checks what it returns."""

import math
from itertools import islice

from ..core.arrays import Image
from ..core.camera import Band, Camera, Rig
from ..core.errors import InputError, PluginError
from ..core.frames import Window
from ..core.images import to_8bit
from ..core.interfaces import Detector
from ..core.percepts import LABELS, Detection
from .fusion.methods import fusion_method
from .fusion.register import Registration
from .fusion.settings import FusionSettings
from .view import View

MOST_DETECTIONS = 10_000


class WindowDetector:
    def __init__(
        self, detector: Detector, cameras: dict[Band, Camera], fusion: FusionSettings, name: str
    ) -> None:
        self._detector, self._name = detector, name
        wanted = getattr(detector, "band", None)
        if wanted not in ("rgb", "ir", "fused"):
            raise PluginError(f"{name}: its band must be rgb, ir or fused, not {wanted!r}")
        if wanted != "fused" and wanted not in cameras:
            raise InputError(f"{name} needs the {wanted} camera, which this perception lacks")
        self.band: Band = next(iter(cameras)) if wanted == "fused" else wanted
        """The camera whose pixels windows and boxes are in."""
        self.whole_frames = bool(getattr(detector, "whole_frames", False))
        self.calls = 0
        self._fuse = fusion_method(fusion)
        fusing = wanted == "fused" and len(cameras) == 2
        self._registration = Registration(Rig(cameras["rgb"], cameras["ir"])) if fusing else None

    def detect(self, view: View, window: Window, step: int, range_m: float) -> list[Detection]:
        """Nothing is found by a frozen camera."""
        image = self._image(view, window, step, range_m)
        if image is None:
            return []
        self.calls += 1
        # A stepped sample stands for the pixel at its own corner, not for the whole step.
        left, top = window.x0 - (step - 1) / 2, window.y0 - (step - 1) / 2
        detections = []
        for found in checked_detect(self._detector, image, self._name):
            x0, y0, x1, y1 = (edge * step for edge in found.box)
            box = left + x0, top + y0, left + x1, top + y1
            detections.append(Detection(found.label, found.score, box))
        return detections

    def _image(self, view: View, window: Window, step: int, range_m: float) -> Image | None:
        frame = view.frame(self.band)
        image = frame.read(window, step) if frame else None
        if self._registration and (ir := view.frame("ir")):
            thermal = self._registration.thermal_on_visible(ir, window, range_m, step)
            return to_8bit(thermal) if image is None else self._fuse(image, thermal)
        return None if image is None else to_8bit(image)


def checked_detect(detector: Detector, image: Image, name: str) -> list[Detection]:
    """Raises PluginError, naming the detector, if it fails or returns something unusable."""
    try:
        returned = list(islice(detector.detect(image), MOST_DETECTIONS + 1))
    except Exception as error:
        raise PluginError(f"{name} failed: {type(error).__name__}: {error}") from error
    if len(returned) > MOST_DETECTIONS:
        raise PluginError(f"{name} returned over {MOST_DETECTIONS} detections")
    return [_checked(found, name) for found in returned]


def _checked(found: Detection, name: str) -> Detection:
    try:
        label, score = found.label, float(found.score)
        x0, y0, x1, y1 = map(float, found.box)
    except (AttributeError, TypeError, ValueError) as error:
        raise PluginError(
            f"{name} returned {found!r:.100}, not a Detection(label, score, box of 4)"
        ) from error
    sound = math.isfinite(x0 + y0 + x1 + y1) and x0 <= x1 and y0 <= y1 and 0 <= score <= 1
    if not (sound and isinstance(label, str) and label in LABELS):
        raise PluginError(
            f"{name} returned {found!r:.150}: the label must be one of "
            f"{', '.join(LABELS)}, the score 0 to 1, and the box a finite x0, y0, x1, y1"
        )
    return Detection(label, score, (x0, y0, x1, y1))
