"""What the networks are shown, and the canonical camera in which they state depth."""

import math

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.camera import Band
from ...core.image_files import as_visible
from ...core.images import to_rgb

CELL_PX = 4  # the networks answer once for each square of this side
SMALLEST_PIXELS = 256 * 192
LARGEST_PIXELS = 384 * 256
CANONICAL_FOCAL_PX = 1000.0
# Networks give the logarithm of canonical depth over this, so that it lies near zero.
CANONICAL_UNIT_M = 100.0
_COUNTS_PER_LEVEL = 4  # an 8-bit thermal image is taken to span about 10 K of centikelvin


def working_size(width: int, height: int, multiple: int = 32) -> tuple[int, int]:
    """The width and height at which an image is assessed."""
    pixels = min(max(width * height / 6.25, SMALLEST_PIXELS), LARGEST_PIXELS)
    aspect = math.sqrt(min(max(width / height, 1 / 16), 16))
    sides = math.sqrt(pixels) * aspect, math.sqrt(pixels) / aspect
    return round(sides[0] / multiple) * multiple, round(sides[1] / multiple) * multiple


def reading_step(width: int, height: int, size: tuple[int, int]) -> int:
    """Drawing costs by the pixel, but a large photograph keeps enough to average out its detail."""
    spare = min(width // size[0], height // size[1])
    return max(1, min(spare, 2), spare // 3)


def resized(image: Image, size: tuple[int, int]) -> Image:
    """Averaged when it shrinks by much; OpenCV's bilinear filter is several times quicker."""
    method = cv2.INTER_AREA if image.shape[1] > 1.5 * size[0] else cv2.INTER_LINEAR
    return cv2.resize(image, size, interpolation=method)


def visible_rgb(image: Image) -> Image:
    return to_rgb(as_visible(image))


def thermal_counts(image: Image) -> Image:
    """One float32 channel, in about centikelvin."""
    counts = image.astype(np.float32)
    if counts.ndim == 3:
        counts = counts.mean(2)
    if image.dtype.kind == "f":  # degrees
        return counts * 100
    return counts * _COUNTS_PER_LEVEL if image.dtype == np.uint8 else counts


def thermal_picture(counts: Image) -> Image:
    """Three uint8 channels that do not depend on the air's temperature.

    The first is stretched to the scene. The others keep the size of its contrasts, coarse and
    fine, which is all that tells one material from another when little else is in view.
    """
    sample = np.sort(counts[::4, ::4], axis=None)
    low, middle, high = sample[[len(sample) // 50, len(sample) // 2, -1 - len(sample) // 50]]
    channels = (
        (counts - (low + high) / 2) * (200 / max(high - low, 60)),
        np.arcsinh((counts - middle) / 80) * 40,
        np.arcsinh((counts - cv2.blur(counts, (9, 9))) / 15) * 30,
    )
    return (cv2.merge(channels) + 128).clip(0, 255).astype(np.uint8)


def picture(image: Image, band: Band, size: tuple[int, int]) -> Image:
    """A camera's image as the networks take it: three uint8 channels of `size`."""
    small = resized(image, size)
    return thermal_picture(thermal_counts(small)) if band == "ir" else visible_rgb(small)


def canonical_log_depth(depth_m: Image, focal_px: float) -> Image:
    """Metric3D's transform: the depth at which the canonical camera would see the same image."""
    return np.log(depth_m * (CANONICAL_FOCAL_PX / focal_px / CANONICAL_UNIT_M))


def metric_depth_m(log_depth: Image, focal_px: float) -> Image:
    return np.exp(log_depth) * (focal_px / CANONICAL_FOCAL_PX * CANONICAL_UNIT_M)
