"""Training batches: small crops, mostly round an object, each moved, scaled and degraded at random.

A crop teaches as much as a whole frame that is mostly empty ground, at a twentieth of the cost.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Image
from ...core.metrics.detection import IGNORED
from .detector import PADDING_GREY

# The sides of the crops, in turn. Small ones are tracking windows; large ones stand for frames.
_SIDES = (128, 192, 96, 160, 256, 128, 64, 192)
_ROUND_AN_OBJECT = 0.7
_ZOOMS = (0.6, 1.6)
_LEAST_SHOWN = 0.4
_LEAST_SIDE_PX = 3.0


@dataclass(frozen=True)
class Example:
    """A labelled image. Boxes are x0, y0, x1, y1 as fractions of its size."""

    read: Callable[[np.random.Generator], Image]
    labels: NDArray[np.int64]
    boxes: Floats


@dataclass(frozen=True)
class Batch:
    images: Image
    """n x side x side x channels."""
    rows: Floats
    """For each box: its image, its class or IGNORED, x0, y0, x1, y1."""


class Crops:
    """Each step's batch is a function of the seed and the step, so a run resumes exactly."""

    def __init__(
        self, sets: Sequence[Sequence[Example]], shares: Sequence[float], batch: int, seed: int
    ) -> None:
        self._sets, self._batch, self._seed = sets, batch, seed
        self._shares = np.divide(shares, sum(shares))
        self._objects = [_objects_by_class(examples) for examples in sets]
        self._noise = np.random.default_rng(seed).standard_normal((512, 512, 1), np.float32)

    def batch(self, step: int) -> Batch:
        chance = np.random.default_rng((self._seed, step))
        side = _SIDES[step % len(_SIDES)]
        count = max(2, round(self._batch * (128 / side) ** 2))
        images, rows = [], []
        for index, source in enumerate(chance.choice(len(self._sets), count, p=self._shares)):
            image, labels, boxes = self._crop(source, side, chance)
            images.append(self._degraded(image, chance))
            rows.append(np.column_stack([np.full(len(labels), index), labels, boxes]))
        return Batch(np.stack(images), np.concatenate(rows))

    def _crop(
        self, source: int, side: int, chance: np.random.Generator
    ) -> tuple[Image, NDArray[np.int64], Floats]:
        examples, classes = self._sets[source], self._objects[source]
        chosen = None
        if classes and chance.random() < _ROUND_AN_OBJECT:
            objects = classes[chance.integers(len(classes))]
            number, chosen = objects[chance.integers(len(objects))]
        else:
            number = chance.integers(len(examples))
        example = examples[number]
        image = example.read(chance)
        size = np.array(image.shape[1::-1], float)
        boxes = example.boxes * np.tile(size, 2)

        zoom = _log_uniform(chance, *_ZOOMS)
        if chosen is None:
            centre = chance.random(2) * size
        else:
            low, high = boxes[chosen, :2], boxes[chosen, 2:]
            fitting = side * chance.uniform(0.5, 1.1) / max((high - low).max(), 1)
            zoom = min(zoom, max(fitting, 0.25))
            centre = (low + high) / 2 + chance.uniform(-0.4, 0.4, 2) * side / zoom
        reach = np.minimum(0.45 * side / zoom, size / 2)
        centre = centre.clip(reach, size - reach)
        linear = zoom * _turn_and_stretch(chance)
        shift = side / 2 - linear @ centre
        labels, boxes = _moved(example.labels, boxes, linear, shift, side)
        return _warped(image, linear, shift, side), labels, boxes

    def _degraded(self, image: Image, chance: np.random.Generator) -> Image:
        """Another camera's gain, gamma, focus and noise."""
        if chance.random() < 0.15:
            image = cv2.GaussianBlur(image, (5, 5), chance.uniform(0.5, 1.3))
        mean, deviation = (float(moment.mean()) for moment in cv2.meanStdDev(image))
        gain = _log_uniform(chance, 0.55, 1.5)
        if chance.random() < 0.15:  # A window stretched to its own range.
            gain = min(chance.uniform(25, 60) / (deviation + 1), 5)
        level = mean + chance.uniform(-0.4, 0.4) * min(mean + 20, 275 - mean)
        tones = ((np.arange(256) - mean) * gain + level).clip(0, 255) / 255
        curve = 255 * tones ** _log_uniform(chance, 0.7, 1.4)
        image = cv2.LUT(image, curve.round().astype(np.uint8))
        image = image.reshape(*image.shape[:2], -1)
        if chance.random() < 0.3:
            y, x = chance.integers(0, 256, 2)
            spread = chance.uniform(0, min(8, 0.3 * gain * deviation))
            noise = self._noise[y : y + len(image), x : x + len(image)] * spread
            image = (image + noise).round().clip(0, 255).astype(np.uint8)
        return image


def _objects_by_class(examples: Sequence[Example]) -> list[list[tuple[int, int]]]:
    """Each class is drawn equally often, however rare it is."""
    objects: dict[int, list[tuple[int, int]]] = {}
    for number, example in enumerate(examples):
        for index, label in enumerate(example.labels.tolist()):
            if label != IGNORED:
                objects.setdefault(label, []).append((number, index))
    return list(objects.values())


def _log_uniform(chance: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** chance.random()


def _turn_and_stretch(chance: np.random.Generator) -> Floats:
    """Mostly upright, since oblique views have an up. Only small turns keep a box tight."""
    angle = chance.uniform(-0.15, 0.15) if chance.random() < 0.5 else 0.0
    if chance.random() < 0.3:
        angle += chance.integers(1, 4) * np.pi / 2
    stretch = _log_uniform(chance, 0.87, 1.15)
    mirror = 1 if chance.random() < 0.5 else -1
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, -sine], [sine, cosine]]) * [mirror * stretch, 1 / stretch]


def _warped(image: Image, linear: Floats, shift: Floats, side: int) -> Image:
    # Boxes run along pixel edges, and OpenCV counts from the first pixel's centre.
    matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
    factor = round(abs(np.linalg.det(linear)) ** -0.5 - 0.2)
    grey = (PADDING_GREY,) * 3
    if factor <= 1:
        return cv2.warpAffine(image, matrix, (side, side), borderValue=grey)
    matrix = matrix * factor + [0, 0, (factor - 1) / 2]
    large = cv2.warpAffine(image, matrix, (side * factor, side * factor), borderValue=grey)
    return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)


def _moved(
    labels: NDArray[np.int64], boxes: Floats, linear: Floats, shift: Floats, side: int
) -> tuple[NDArray[np.int64], Floats]:
    """The boxes in the crop. A sliver or a speck is neither an object nor background."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + shift
    # An object is rounder than its box: a turned box grows as an ellipse's would.
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ linear.T**2)
    clipped = np.hstack([centres - halves, centres + halves]).clip(0, side)
    sides = clipped[:, 2:] - clipped[:, :2]
    clear = (sides.prod(1) >= _LEAST_SHOWN * 4 * halves.prod(1)) & (sides.min(1) >= _LEAST_SIDE_PX)
    shown = sides.min(1) > 0
    return np.where(clear, labels, IGNORED)[shown], clipped[shown]
