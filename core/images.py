"""Images of any depth as 8-bit ones."""

import math

import cv2
import numpy as np

from .arrays import Image
from .jit import inlined, kernel

MOST_NOISE = 4.0  # grey levels: a blank scene stays blank rather than being stretched into noise
F32 = np.float32


def to_grey(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def to_rgb(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def to_8bit(image: Image) -> Image:
    """Stretch 16-bit or float values, in any unit, over 0 to 255. 8-bit images pass unchanged.

    The curve is linear over the bulk of the scene and compresses the rest, so a fire in view
    neither flattens the scene nor clips what is merely warm. Lone dead pixels are ignored.
    """
    if image.dtype == np.uint8:
        return image
    plane = image.astype(F32, order="C").reshape(len(image), -1)
    samples = _sample(plane)
    samples.sort()
    return _stretch(plane, samples).reshape(image.shape)


@kernel
def _sample(plane: Image) -> Image:
    """Two rows: some pixels' values, and how far each lies from its neighbours' plane."""
    height, width = plane.shape
    step = int(math.sqrt(plane.size / 1000)) + 1
    samples = np.empty((2, -(-height // step) * -(-width // step)), F32)
    count = 0
    for y in range(0, height, step):
        for x in range(0, width, step):
            # Two pixels apart, as interpolation makes neighbours share their noise.
            v, u = (y + 2) % height, (x + 2) % width
            samples[0, count] = plane[y, x]
            samples[1, count] = abs((plane[y, x] - plane[y, u]) - (plane[v, x] - plane[v, u]))
            count += 1
    return samples


@kernel
def _extremes(plane: Image) -> tuple[float, float]:
    """The lowest and highest values that a 2 x 2 block of pixels reaches together."""
    height, width = plane.shape
    if min(height, width) < 2:
        return plane.min(), plane.max()
    lows, highs = np.full(width - 1, np.inf, F32), np.full(width - 1, -np.inf, F32)
    for y in range(height - 1):
        a, b = plane[y], plane[y + 1]
        for x in range(width - 1):
            lows[x] = min(lows[x], max(a[x], a[x + 1], b[x], b[x + 1]))
            highs[x] = max(highs[x], min(a[x], a[x + 1], b[x], b[x + 1]))
    return lows.min(), highs.max()


@inlined
def _compress(offset: np.float32) -> np.float32:
    """Linear near zero, a square root beyond one."""
    return offset / np.sqrt(np.sqrt(F32(1) + offset * offset))


@kernel
def _stretch(plane: Image, sorted_samples: Image) -> Image:
    values, count = sorted_samples[0], sorted_samples.shape[1]
    median, noise = values[count // 2], sorted_samples[1, count // 2] / (2 * 0.6745)
    low, high = _extremes(plane)
    low, high = min(low, values[count // 50]), max(high, values[-1 - count // 50])
    bulk = values[-1 - count // 10] - values[count // 10]
    knee = max(bulk, (high - low) / 64, 100 * noise, 1e-12)
    per_knee = F32(1 / knee)
    # An exhaust pipe is too small to deserve a share of the range.
    low = max(low, min(median - 3 * knee, values[count // 300]))
    high = min(high, max(median + 3 * knee, values[-1 - count // 300]))
    bottom, top = _compress(F32(low - median) * per_knee), _compress(F32(high - median) * per_knee)
    # Fine texture passes for noise too, but only in a blank scene does it make up the whole bulk.
    noise *= min(2.563 * noise / max(bulk, 1e-12), 1.0)
    gain = F32(min(255 / max(top - bottom, 1e-6), MOST_NOISE / max(noise * per_knee, 1e-12)))
    offset = F32(128 - gain * (top + bottom) / 2)
    result = np.empty(plane.shape, np.uint8)
    source, out = plane.ravel(), result.ravel()
    for i in range(len(out)):
        level = offset + gain * _compress((source[i] - median) * per_knee)
        out[i] = np.uint8(np.int32(min(max(level, F32(0)), F32(255))))
    return result
