"""Thermal pictures that were saved in false colour, back in the order of their temperatures."""

from functools import cache

import cv2
import numpy as np

from .arrays import Image

# Rainbows do not brighten with heat, so each has to be known. So has `hot`, which passes through
# their reds and yellows in the other direction.
KNOWN_PALETTES = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_HOT)
MATCHING_SHARE = 0.9  # a logo or a scale may cover the rest


def heat_of(picture: Image) -> Image | None:
    """8-bit grey from 8-bit RGB; None if the colours do not follow one palette."""
    step = max(1, max(picture.shape) // 160)
    sample = np.ascontiguousarray(picture[::step, ::step])
    vivid = np.ptp(sample, axis=2).mean() > 40
    # What compression does to a colour. A photograph's dull colours need the finer test.
    tolerance = 16 if vivid else 3
    if vivid:
        tables = map(_nearest_in, KNOWN_PALETTES)
        level, distance = min(tables, key=lambda table: table[1][_cell(sample)].mean())
        if np.quantile(distance[_cell(sample)], MATCHING_SHARE) < 1.5 * tolerance:
            return level[_cell(picture)]
    # Iron, inferno and their like brighten with heat, so a pixel's brightness tells its colour.
    brightness, *chroma = cv2.cvtColor(sample, cv2.COLOR_RGB2YCrCb).reshape(-1, 3).T
    shade = brightness.astype(np.intp) // 4
    counts = np.maximum(np.bincount(shade), 1)
    misses = [values - (np.bincount(shade, values) / counts)[shade] for values in chroma]
    if np.quantile(np.hypot(*misses), MATCHING_SHARE) >= tolerance:
        return None
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def _cell(picture: Image) -> tuple[Image, ...]:
    return tuple(np.moveaxis(picture >> 3, 2, 0))


@cache
def _nearest_in(colour_map: int) -> tuple[Image, Image]:
    """For each cell of a 32 x 32 x 32 colour cube: the palette's nearest level, and how near."""
    palette = cv2.applyColorMap(np.arange(256, dtype=np.uint8), colour_map).reshape(256, 3)
    palette = palette[:, ::-1].astype(np.float32)
    cells = np.moveaxis(np.mgrid[3.5:256:8, 3.5:256:8, 3.5:256:8], 0, 3).astype(np.float32)
    squared = (palette**2).sum(axis=1) - 2 * cells @ palette.T
    distance = np.sqrt(np.maximum(squared.min(axis=3) + (cells**2).sum(axis=3), 0))
    return squared.argmin(axis=3).astype(np.uint8), distance
