"""Random changes to a view, so that the student learns the ground and not the camera."""

import math

import cv2
import numpy as np

from ...core.arrays import Image
from .inputs import CELL_PX, thermal_picture
from .views import LOG_DEPTH, NORMALS, OBJECT, SAFE, View

CROP_PX = 192
_BLIND_SHARE = 0.015
_RESTYLED_SHARE = 0.3
_RIGHT, _DOWN = NORMALS.start, NORMALS.start + 1
# RGB to brightness and two colour axes.
_OPPONENT = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


def augmented(view: View, rng: np.random.Generator) -> tuple[Image, Image]:
    """A square picture and its labels."""
    image, labels = turned(*cropped(view, rng), *(rng.random(3) < 0.5))
    if rng.random() < _BLIND_SHARE:  # a camera that shows nothing must not show safe ground
        level = rng.choice([0, 255, rng.uniform(0, 255)])
        image = np.full_like(image, level)
        labels[:] = np.nan
        labels[..., SAFE] = 0
        if view.band == "rgb":
            return _noisy(image, rng.choice([0, 3, 25]), rng).clip(0, 255).astype(np.uint8), labels
        return thermal_picture(_noisy(image, rng.choice([0, 4]), rng)), labels
    if view.band == "ir":
        counts = (image - image.mean()) * math.exp(rng.normal(0, 0.15))
        return thermal_picture(_noisy(_refocused(counts, rng), rng.uniform(0, 4), rng)), labels
    if not view.knows(OBJECT):
        return _recoloured(image, rng.uniform(0.3, 1), rng), labels
    # Objects are marked in simulated frames, most of which should keep the look that is flown in.
    return _recoloured(image, 1 if rng.random() < _RESTYLED_SHARE else 0.1, rng), labels


def cropped(view: View, rng: np.random.Generator) -> tuple[Image, Image]:
    rows, columns = view.labels.shape[:2]
    side = round(min(rows, columns) * min(1, rng.uniform(0.7, 1.15)))
    y, x = rng.integers(rows - side + 1), rng.integers(columns - side + 1)
    image = view.image[y * CELL_PX : (y + side) * CELL_PX, x * CELL_PX : (x + side) * CELL_PX]
    cells = CROP_PX // CELL_PX
    labels = cv2.resize(view.labels[y : y + side, x : x + side], (cells, cells))
    labels[..., LOG_DEPTH] -= math.log(cells / side)  # magnified, it looks that much nearer
    return cv2.resize(image, (CROP_PX, CROP_PX)), labels


def turned(
    image: Image, labels: Image, mirror: bool, upend: bool, transpose: bool
) -> tuple[Image, Image]:
    for wanted, code, component in ((mirror, 1, _RIGHT), (upend, 0, _DOWN)):
        if wanted:
            image, labels = cv2.flip(image, code), cv2.flip(labels, code)
            labels[..., component] *= -1
    if transpose:
        image, labels = cv2.transpose(image), labels.transpose(1, 0, 2).copy()
        labels[..., [_RIGHT, _DOWN]] = labels[..., [_DOWN, _RIGHT]]
    return image, labels


def _recoloured(image: Image, strength: float, rng: np.random.Generator) -> Image:
    hue, saturation, contrast, gain, gamma = rng.normal(
        0, strength * np.array([0.2, 0.35, 0.25, 0.25, 0.25])
    )
    cosine, sine = math.exp(saturation) * math.cos(hue), math.exp(saturation) * math.sin(hue)
    mix = _OPPONENT.T @ np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]]) @ _OPPONENT
    mix *= np.exp(gain + contrast + rng.normal(0, 0.06 * strength, (3, 1)))
    offset = np.mean(cv2.mean(image)[:3]) * math.exp(gain) * (1 - math.exp(contrast))
    curve = (255 * np.linspace(0, 1, 256) ** math.exp(gamma)).round().astype(np.uint8)
    image = cv2.LUT(cv2.transform(image, np.column_stack([mix, np.full(3, offset)])), curve)
    if rng.random() < strength:
        image = _refocused(image, rng)
    if rng.random() < strength / 3:
        image = _noisy(image, rng.uniform(0, 5), rng).clip(0, 255).astype(np.uint8)
    return image


def _refocused(image: Image, rng: np.random.Generator) -> Image:
    """Blurred or sharpened."""
    amount = rng.uniform(-0.5, 1.2)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)


def _noisy(image: Image, deviation: float, rng: np.random.Generator) -> Image:
    return image + rng.standard_normal(image.shape, np.float32) * np.float32(deviation)
