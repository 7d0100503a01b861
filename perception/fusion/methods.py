"""The fusion that the settings choose."""

from collections.abc import Callable

import cv2

from ...core.arrays import Image
from ...core.images import to_8bit, to_grey, to_rgb
from .fuse import fuse
from .settings import FusionSettings

Fusion = Callable[[Image, Image], Image]


def fusion_method(settings: FusionSettings) -> Fusion:
    """A function like `fuse`: aligned visible and thermal images in, an 8-bit image out."""
    if settings.method == "paper":
        from .paper import PaperFusion  # needs torch

        return PaperFusion(settings)
    return average if settings.method == "average" else fuse


def average(visible: Image, thermal: Image) -> Image:
    visible, thermal = to_8bit(visible), to_grey(to_8bit(thermal))
    return cv2.addWeighted(visible, 0.5, to_rgb(thermal) if visible.ndim == 3 else thermal, 0.5, 0)
