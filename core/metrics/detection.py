"""Overlap of boxes, and average precision as COCO defines it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..percepts import Box

IGNORED = -1
"""The class of a region in which a detection is neither right nor wrong."""
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


def iou(first: Box, second: Box) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return width * height / (areas - width * height)


class Matches(NamedTuple):
    """One class's detections in one image, each judged at every IoU threshold."""

    scores: Floats
    right: Mask
    wrong: Mask
    """A detection in an ignored region is neither."""
    objects: int


def match(boxes: Floats, scores: Floats, objects: Floats, ignored: Floats) -> Matches:
    """Best score first, each detection takes the free object that it overlaps most."""
    order = np.argsort(-scores, kind="stable")
    boxes = boxes[order]
    shared = _shared_areas(boxes, objects)
    overlaps = shared / np.maximum(_areas(boxes)[:, None] + _areas(objects) - shared, 1e-12)
    right = np.zeros((len(boxes), len(IOU_THRESHOLDS)), bool)
    free = np.ones((len(IOU_THRESHOLDS), len(objects)), bool)
    for detection in np.flatnonzero(overlaps.max(1, initial=0) >= IOU_THRESHOLDS[0]):
        offered = overlaps[detection] * free
        right[detection] = hit = offered.max(1) >= IOU_THRESHOLDS
        free[hit, offered.argmax(1)[hit]] = False
    inside = _shared_areas(boxes, ignored).max(1, initial=0) / np.maximum(_areas(boxes), 1e-12)
    return Matches(scores[order], right, ~right & (inside[:, None] < IOU_THRESHOLDS), len(objects))


def _areas(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)


def _shared_areas(first: Floats, second: Floats) -> Floats:
    low = np.maximum(first[:, None, :2], second[:, :2])
    return (np.minimum(first[:, None, 2:], second[:, 2:]) - low).clip(min=0).prod(2)


@dataclass(frozen=True)
class Ranking:
    """One class's detections over many images, best first, with running counts."""

    scores: Floats
    right: NDArray[np.intp]
    wrong: NDArray[np.intp]
    objects: int

    @classmethod
    def of(cls, images: Sequence[Matches]) -> "Ranking":
        scores = np.concatenate([image.scores for image in images])
        order = np.argsort(-scores, kind="stable")
        right = np.concatenate([image.right for image in images])[order].cumsum(0)
        wrong = np.concatenate([image.wrong for image in images])[order].cumsum(0)
        return cls(scores[order], right, wrong, sum(image.objects for image in images))

    def precision_by_recall(self, threshold: int = 0) -> Floats:
        """The best precision at or beyond each of 101 recalls, at one of `IOU_THRESHOLDS`."""
        right, wrong = self.right[:, threshold], self.wrong[:, threshold]
        precision = np.append(right / np.maximum(right + wrong, 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return envelope[np.searchsorted(right / max(self.objects, 1), _RECALLS)]

    @property
    def ap50(self) -> float:
        return float(self.precision_by_recall().mean())

    @property
    def ap50_95(self) -> float:
        return float(np.mean([self.precision_by_recall(i) for i in range(len(IOU_THRESHOLDS))]))

    def at_scores(self, least: Floats) -> tuple[Floats, Floats, Floats]:
        """Precision, recall and F1 at IoU 0.5 for each least score. No detection, no precision."""
        count = np.searchsorted(-self.scores, -least, side="right")
        right, wrong = (np.append(0, tally[:, 0])[count] for tally in (self.right, self.wrong))
        said = right + wrong
        precision = np.where(said > 0, right / np.maximum(said, 1), np.nan)
        return (
            precision,
            right / max(self.objects, 1),
            2 * right / np.maximum(said + self.objects, 1),
        )
