"""Training views: images cut to the networks' size, with whatever labels they have."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Floats, Image
from ...core.camera import Band
from .clearance import CLEARANCE_M, distance_m
from .inputs import (
    CELL_PX,
    canonical_log_depth,
    reading_step,
    resized,
    thermal_counts,
    thermal_picture,
    visible_rgb,
)

# A view's label channels. Any may be NaN, which is unknown. OPEN_GROUND is known only where a data
# set marks objects: it is SAFE without the margin.
SAFE, OPEN_GROUND, LOG_DEPTH, NORMALS, OBJECT = 0, 1, 2, slice(3, 6), 6
LABEL_CHANNELS = 7
_VIEW_PIXELS = 320 * 240
_CUT_PX = 256
_OBJECT_MARGIN = np.ones((7, 7), np.uint8)


@dataclass(frozen=True, eq=False)
class View:
    band: Band
    image: Image
    """RGB, or thermal counts."""
    labels: Image
    """float32, one cell for each 4 x 4 pixels."""
    focal_px: float

    @property
    def picture(self) -> Image:
        return thermal_picture(self.image) if self.band == "ir" else self.image

    def knows(self, channel: int) -> bool:
        return bool(np.isfinite(self.labels[..., channel]).any())


@dataclass(frozen=True)
class Example:
    """One frame of a data set. Labels may be of any size, and span the frame."""

    images: dict[Band, Image]
    focal_widths: float
    """The focal length over the frame's width."""
    safe: Image | None = None
    """float32: 1 is safe, 0 is not, NaN is unlabelled."""
    objects: Image | None = None
    """True where something stands on the ground."""
    depth_m: Image | None = None
    normals: Image | None = None
    condition: str = ""
    """Such as `day` or `night`, where the data set says."""
    height_m: float | None = None
    down: Floats | None = None


def views_of(example: Example, most_cuts: int, rng: np.random.Generator) -> list[View]:
    """The whole frame in each band, and turned cuts of a large photograph that has no depth."""
    views = []
    for band, image in example.images.items():
        height, width = image.shape[:2]
        aspect = math.sqrt(min(max(width / height, 1 / 4), 4))
        side = math.sqrt(_VIEW_PIXELS) / CELL_PX
        cells = round(side * aspect), round(side / aspect)
        size = cells[0] * CELL_PX, cells[1] * CELL_PX
        focal_px = example.focal_widths * size[0]
        pixels = thermal_counts(image) if band == "ir" else visible_rgb(image)
        step = reading_step(width, height, size)
        whole = resized(pixels[::step, ::step], size).copy()
        views.append(View(band, whole, _labels(example, band, cells, focal_px), focal_px))
        if example.depth_m is None and min(width, height) > _CUT_PX:
            count = min(most_cuts, width * height // _CUT_PX**2)
            views += [_cut(band, pixels, example, rng) for _ in range(count)]
    return views


def _labels(example: Example, band: Band, cells: tuple[int, int], focal_px: float) -> Image:
    def shrunk(layer: Image) -> Image:
        return cv2.resize(layer.astype(np.float32), cells, interpolation=cv2.INTER_AREA)

    labels = unknown_labels(cells[1], cells[0])
    if example.safe is not None:
        labels[..., SAFE] = shrunk(example.safe)
    if example.depth_m is not None:
        known = np.isfinite(example.depth_m) & (example.depth_m > 0)
        depth_m = shrunk(np.where(known, example.depth_m, np.nan))
        labels[..., LOG_DEPTH] = canonical_log_depth(depth_m, focal_px)
    if example.normals is not None:
        normals = shrunk(example.normals)
        length = np.linalg.norm(normals, axis=2, keepdims=True)
        labels[..., NORMALS] = normals / np.where(length > 0.1, length, np.nan)
    if example.objects is not None:
        near = cv2.dilate(resized(example.objects.view(np.uint8), (320, 240)), _OBJECT_MARGIN)
        _mark_objects(labels, 1 - shrunk(near), band)
    return labels


def _mark_objects(labels: Image, clear: Image, band: Band) -> None:
    """Far from objects, unsafe ground is mostly road, which in a photograph could be a yard."""
    labels[..., OBJECT] = objects = clear < 0.25
    in_margin = distance_m(objects, labels[..., LOG_DEPTH]) < 0.9 * CLEARANCE_M
    known = (clear < 1) | (labels[..., SAFE] == 1) | in_margin
    otherwise = np.nan if band == "rgb" else labels[..., SAFE]
    labels[..., OPEN_GROUND] = np.where(known, clear, otherwise)


def unknown_labels(rows: int, columns: int) -> Image:
    return np.full((rows, columns, LABEL_CHANNELS), np.nan, np.float32)


def _cut(band: Band, image: Image, example: Example, rng: np.random.Generator) -> View:
    height, width = image.shape[:2]
    side = _CUT_PX * (min(width, height) / _CUT_PX) ** rng.uniform(-0.15, 0.8)
    centre = rng.uniform(side / 2, np.array([width, height]) - side / 2)
    angle = rng.uniform(0, 2 * math.pi)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])

    def sample(layer: Image, size: int) -> Image:
        fine = size * max(1, round(side / size / 1.5))  # averaged down afterwards, not skipped
        linear = turn * side / fine
        to_frame = np.column_stack([linear, centre - linear.sum(1) * (fine - 1) / 2])
        scale = np.array([[layer.shape[1] / width], [layer.shape[0] / height]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(
            layer, to_frame * scale, (fine, fine), flags=flags, borderMode=cv2.BORDER_REFLECT
        )
        return cv2.resize(cut, (size, size), interpolation=cv2.INTER_AREA)

    cells = _CUT_PX // CELL_PX
    labels = unknown_labels(cells, cells)
    if example.safe is not None:
        labels[..., SAFE] = sample(example.safe, cells)
    return View(band, sample(image, _CUT_PX), labels, example.focal_widths * width * _CUT_PX / side)
