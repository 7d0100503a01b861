"""Training batches: small crops, mostly round an object, each moved, scaled and degraded at random.

A crop teaches as much as a whole frame that is mostly empty ground, at a twentieth of the cost.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Image
from ...core.chance import log_uniform
from ...core.metrics.detection import IGNORED
from .bands import Region
from .detector import PADDING_GREY

# The sides of the crops, in turn. Small ones are tracking windows; large ones stand for frames.
_SIDES = (128, 192, 96, 160, 256, 128, 64, 192)
_LARGEST_WINDOW_PX = 160
_LEAST_FUSED_PX = 32
_ROUND_AN_OBJECT = 0.6
# Crops see little background, so its confusing spots are shown again.
_ROUND_A_MISTAKE = 0.2
_MISTAKE_SCORE = 0.15
_MISTAKES = 2048
_ZOOMS = (0.5, 1.5)
_LEAST_SHOWN = 0.4
_LEAST_SIDE_PX = 3.5
# An object is not shrunk much below this.
_LEGIBLE_PX = 16.0


@dataclass(frozen=True)
class Example:
    """A labelled image. Boxes are x0, y0, x1, y1 as fractions of its size."""

    read: Callable[[Region, bool], Image]
    """A region: cut from the finished image or, if True, stretched and fused on its own."""
    size: tuple[int, ...]
    """Width and height."""
    labels: NDArray[np.int64]
    boxes: Floats


@dataclass(frozen=True)
class Batch:
    images: Image
    """n x side x side x channels."""
    rows: Floats
    """For each box: its image, its class or IGNORED, x0, y0, x1, y1."""
    origins: Floats
    """For each crop: its data set, its example, its zoom, and the 2 x 3 map back to the example."""


class Crops:
    """A batch is a function of the seed, the step and `mistakes`, so a run resumes exactly."""

    def __init__(
        self, sets: Sequence[Sequence[Example]], shares: Sequence[float], batch: int, seed: int
    ) -> None:
        self._sets, self._batch, self._seed = sets, batch, seed
        self._cumulative_shares = np.cumsum(shares) / np.cumsum(shares)[-1]
        self._objects = [_objects_by_class(examples) for examples in sets]
        self._noise = np.random.default_rng(seed).standard_normal((512, 512, 1), np.float32)
        # Recent false alarms: data set, example, zoom (0 in an empty slot), x, y.
        self.mistakes = np.zeros((_MISTAKES, 5))

    def class_weights(self, classes: int) -> Floats:
        """One crowded car park must not outweigh many lone platforms."""
        labels = np.concatenate([example.labels for examples in self._sets for example in examples])
        counts = np.bincount(labels[labels != IGNORED], minlength=classes).clip(1)
        weights = np.minimum(np.sqrt(counts.max() / counts), 3)
        return weights / np.average(weights, weights=counts)

    def batch(self, step: int) -> Batch:
        chance = np.random.default_rng((self._seed, step))
        side = _SIDES[step % len(_SIDES)]
        images, rows, origins = [], [], []
        for index in range(max(2, round(self._batch * (128 / side) ** 2))):
            source, number, centre, zoom = self._aim(side, chance)
            example = self._sets[source][number]
            size = np.array(example.size, float)
            reach = np.minimum(0.45 * side / zoom, size / 2)
            linear = zoom * _turn_and_stretch(chance)
            shift = side / 2 - linear @ centre.clip(reach, size - reach)
            labels, boxes = _moved(
                example.labels, example.boxes * np.tile(size, 2), linear, shift, side
            )
            images.append(self._degraded(_cut(example, linear, shift, side, chance), chance))
            rows.append(np.column_stack([np.full(len(labels), index), labels, boxes]))
            back = np.linalg.inv(linear)
            origins.append([source, number, zoom, *np.column_stack([back, -back @ shift]).flat])
        return Batch(np.stack(images), np.concatenate(rows), np.array(origins))

    def remember(self, step: int, batch: Batch, scores: Floats, places: Floats) -> None:
        """Take each crop's highest false score, and where it was, to come back to it."""
        wrong = scores > _MISTAKE_SCORE
        origins, places = batch.origins[wrong], places[wrong]
        back = origins[:, 3:].reshape(-1, 2, 3)
        places = (back[:, :, :2] @ places[:, :, None])[:, :, 0] + back[:, :, 2]
        slots = np.random.default_rng((self._seed, step, 1)).integers(_MISTAKES, size=len(places))
        self.mistakes[slots] = np.hstack([origins[:, :3], places])

    def _aim(self, side: int, chance: np.random.Generator) -> tuple[int, int, Floats, float]:
        """The data set, example, centre and zoom of one crop."""
        aside = chance.uniform(-0.4, 0.4, 2) * side
        source, number, zoom, *place = self.mistakes[chance.integers(_MISTAKES)]
        if zoom > 0 and chance.random() < _ROUND_A_MISTAKE:
            return int(source), int(number), place + aside / zoom, zoom
        source = int(self._cumulative_shares.searchsorted(chance.random()))
        examples, classes = self._sets[source], self._objects[source]
        zoom = log_uniform(chance, *_ZOOMS)
        if not classes or chance.random() > _ROUND_AN_OBJECT:
            number = int(chance.integers(len(examples)))
            return source, number, chance.random(2) * examples[number].size, zoom
        showing = classes[chance.integers(len(classes))]
        number, objects = showing[chance.integers(len(showing))]
        index = objects[chance.integers(len(objects))]
        low, high = examples[number].boxes[index].reshape(2, 2) * examples[number].size
        fitting = side * chance.uniform(0.5, 1.1) / max((high - low).max(), 1)
        legible = min(1.0, _LEGIBLE_PX / max((high - low).prod(), 1) ** 0.5)
        zoom = max(min(zoom, max(fitting, 0.25)), legible * chance.uniform(0.85, 1.1))
        return source, number, (low + high) / 2 + aside / zoom, zoom

    def _degraded(self, image: Image, chance: np.random.Generator) -> Image:
        """Another camera's gain, gamma, focus and noise."""
        if chance.random() < 0.15:
            image = cv2.GaussianBlur(image, (5, 5), chance.uniform(0.5, 1.3))
        mean, deviation = (float(moment.mean()) for moment in cv2.meanStdDev(image))
        gain = log_uniform(chance, 0.55, 1.5)
        if chance.random() < 0.15:  # A window stretched to its own range.
            gain = min(chance.uniform(25, 60) / (deviation + 1), 5)
        level = mean + chance.uniform(-0.4, 0.4) * min(mean + 20, 275 - mean)
        tones = ((np.arange(256) - mean) * gain + level).clip(0, 255) / 255
        curve = 255 * tones ** log_uniform(chance, 0.7, 1.4)
        image = cv2.LUT(image, curve.round().astype(np.uint8))
        image = image.reshape(*image.shape[:2], -1)
        if chance.random() < 0.3:
            y, x = chance.integers(0, 256, 2)
            spread = chance.uniform(0, min(8, 0.3 * gain * deviation))
            noise = self._noise[y : y + len(image), x : x + len(image)] * spread
            image = (image + noise).round().clip(0, 255).astype(np.uint8)
        return image


def _objects_by_class(examples: Sequence[Example]) -> list[list[tuple[int, NDArray[np.intp]]]]:
    """A class is drawn, then an image, then an object, so that the rare are seen as often."""
    showing: dict[int, list[tuple[int, NDArray[np.intp]]]] = {}
    for number, example in enumerate(examples):
        for label in sorted(set(example.labels.tolist()) - {IGNORED}):
            showing.setdefault(label, []).append((number, np.flatnonzero(example.labels == label)))
    return list(showing.values())


def _turn_and_stretch(chance: np.random.Generator) -> Floats:
    """Mostly upright, since oblique views have an up. Only small turns keep a box tight."""
    angle = chance.uniform(-0.15, 0.15) if chance.random() < 0.5 else 0.0
    if chance.random() < 0.3:
        angle += chance.integers(1, 4) * np.pi / 2
    stretch = log_uniform(chance, 0.87, 1.15)
    mirror = 1 if chance.random() < 0.5 else -1
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, -sine], [sine, cosine]]) * [mirror * stretch, 1 / stretch]


def _cut(
    example: Example, linear: Floats, shift: Floats, side: int, chance: np.random.Generator
) -> Image:
    corners = (np.array([[0, 0], [0, side], [side, 0], [side, side]]) - shift) @ np.linalg.inv(
        linear
    ).T
    low = (corners.min(0) - 1).clip(0).astype(int)
    high = np.minimum(corners.max(0) + 2, example.size).astype(int)
    region = slice(low[1], high[1]), slice(low[0], high[0])
    alone = chance.random() < (0.6 if side <= _LARGEST_WINDOW_PX else 0.1)
    image = example.read(region, alone and (high - low).min() >= _LEAST_FUSED_PX)
    step = round(abs(np.linalg.det(linear)) ** -0.5 - 0.1)
    if chance.random() < 0.6:  # In flight a large window is read at every so-many-th pixel.
        step = max(step, 1)
        first = low - (step - 1) / 2
        return _warped(image[::step, ::step], linear * step, shift + linear @ first, side)
    return _warped(image, linear, shift + linear @ low, side)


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
