"""From labelled files to training examples, decoded once and kept in memory while they fit."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Floats, Image
from ...core.images import to_grey, to_rgb
from ...core.metrics.detection import IGNORED
from .bands import Bands, Region
from .crops import Example
from .detector import LONGEST_SIDE_PX
from .yolo import LabelledImage

_MEMORY_BYTES = 4 << 30
_CELLS = 8
_LEAST_CONTRAST_TO_NOISE = 1.8


class Examples:
    def __init__(self, colour: bool, on_image: Callable[[], None]) -> None:
        self._colour, self._on_image = colour, on_image
        self._kept: dict[Path, tuple[Bands, dict[str, Image]]] = {}
        self._room_bytes = _MEMORY_BYTES

    def load(self, images: Sequence[LabelledImage], numbers: Sequence[int | None]) -> list[Example]:
        """Every image is read now, so that a bad one stops the run before it starts."""
        examples = []
        for image in images:
            labels, boxes = image.relabelled(numbers)
            bands = self._read(image.path)
            shown = {band: self._in_colour(bands.show(band)) for band in bands.names}
            needed = sum(pixels.nbytes for pixels in shown.values())
            needed += 0 if bands.thermal is None else bands.thermal.nbytes
            if needed <= self._room_bytes:
                self._kept[image.path] = bands, shown
                self._room_bytes -= needed
            for band, pixels in shown.items():
                size, taught = pixels.shape[1::-1], labels
                if len(shown) > 1:  # The labels come from truth, and this band may be blind.
                    seen = [_stands_out(pixels, box) for box in boxes * (size * 2)]
                    taught = np.where(seen, labels, IGNORED)
                example = Example(partial(self._show, image.path, band), size, taught, boxes)
                examples += [example] * (2 if band == "fused" else 1)  # Fused is what flies.
            self._on_image()
        return examples

    def _show(self, path: Path, band: str, region: Region, alone: bool) -> Image:
        bands, shown = self._kept.get(path) or (self._read(path), {})
        if alone:
            return self._in_colour(bands.show(band, region))
        return (shown[band] if shown else self._in_colour(bands.show(band)))[region]

    def _read(self, path: Path) -> Bands:
        """At the size at which the runtime will give it to the network."""
        bands = Bands.read(path)
        thermal = None if bands.thermal is None else _shrunk(bands.thermal)
        return Bands(self._in_colour(_shrunk(bands.image)), thermal)

    def _in_colour(self, image: Image) -> Image:
        return to_rgb(image) if self._colour else to_grey(image)


def _shrunk(image: Image) -> Image:
    scale = LONGEST_SIDE_PX / max(image.shape)
    if scale >= 1:
        return image
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _stands_out(image: Image, box: Floats) -> bool:
    """Whether the box and its surround hold more than noise, judged on a coarse grid of cells."""
    margin = (box[2:] - box[:2]) / 4 + 4
    x0, y0, x1, y1 = np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0).astype(int)
    patch = to_grey(image[y0:y1, x0:x1]).astype(np.float32)
    if min(patch.shape) < 3:
        return False
    noise = max(float(np.median(np.abs(patch[2:] - patch[:-2]))), 0.5)
    cells = cv2.resize(patch, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    return float(cells.std()) > _LEAST_CONTRAST_TO_NOISE * noise * _CELLS / patch.size**0.5 + 0.3
