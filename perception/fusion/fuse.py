"""The default fusion."""

from functools import cache

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.images import to_8bit, to_grey
from .blend import HARMLESS_NOISE, analyse, blend, paint

LEAST_CONTRAST = 5.0  # grey levels


def fuse(visible: Image, thermal: Image) -> Image:
    """One 8-bit image, grey or RGB as `visible` is, from two that are aligned pixel for pixel."""
    if visible.shape[:2] != thermal.shape[:2]:
        raise ValueError(f"cannot fuse {visible.shape} with {thermal.shape}: register them first")
    _keep_freed_memory()
    visible = to_8bit(visible)
    grey = to_grey(visible).astype(np.float32, order="C")
    fused, share, noise = blend(grey, to_grey(to_8bit(thermal)).astype(np.float32, order="C"))
    if visible.ndim == 2:
        return cv2.convertScaleAbs(np.maximum(fused, 0, out=fused))
    return paint(fused, share, noise, np.require(visible, requirements=["C", "W"]), grey)


def shows_scene(image: Image) -> bool:
    """Whether an 8-bit image is neither noisy nor blank."""
    step = -(-max(image.shape) // 640)
    grey = np.ascontiguousarray(to_grey(image)[::step, ::step], np.float32)
    pyramid, _, noise = analyse(grey)
    return bool(noise < 2 * HARMLESS_NOISE and pyramid[2].std() > LEAST_CONTRAST)


@cache
def _keep_freed_memory() -> None:
    """glibc keeps twice the largest block yet freed, and hands the rest back to the system.

    Without this, faulting a frame's working arrays in again takes longer than fusing them.
    """
    np.empty(16 * 2**20, np.uint8)
