"""Pictures of the pad made with OpenCV alone, so that they owe nothing to landbench's renderer."""

from functools import cache

import cv2
import numpy as np
import pytest

from landbench.core.camera import Camera
from landbench.core.pad import Pad
from landbench.core.pad_settings import PadDrawing


class Studio:
    camera = Camera(640, 480, 457.0, 457.0, 319.5, 239.5)
    pad = Pad.of(PadDrawing())

    def __init__(self):
        self.chance = np.random.default_rng(0)

    def brightness(self, rotation, position_m, pad=None, around=0.3):
        """0 on dark cells and 1 on bright ones, for a pad at a pose in body axes."""
        pad, camera = pad or self.pad, self.camera
        texels = min(2 ** int(np.log2(4 * camera.fx * pad.size_m / position_m[2])), 2048)
        texel_m, edge_m = pad.size_m / texels, pad.size_m * (1 - 1 / texels) / 2
        to_pad = [[0, -texel_m, edge_m], [texel_m, 0, -edge_m], [0, 0, 1]]
        to_image = camera.matrix @ camera.rotation.T @ np.c_[rotation[:, :2], position_m]
        doubled = [[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]] @ to_image @ to_pad
        fine = (
            np.full((960, 1280), np.float32(around)) if np.isscalar(around) else cv2.pyrUp(around)
        )
        over = {"dst": fine, "borderMode": cv2.BORDER_TRANSPARENT}
        cv2.warpPerspective(_pattern(pad, texels), doubled, (1280, 960), **over)
        return cv2.GaussianBlur(
            cv2.resize(fine, (640, 480), interpolation=cv2.INTER_AREA), (0, 0), 0.6
        )

    def expose(self, brightness, dark=30, bright=220, noise=2.0, dtype=np.uint8):
        grain = noise * self.chance.standard_normal(brightness.shape, np.float32)
        counts = dark + (bright - dark) * brightness + grain
        return np.rint(counts.clip(0, np.iinfo(dtype).max)).astype(dtype)

    def photo(self, rotation, position_m, pad=None, **exposure):
        return self.expose(self.brightness(rotation, position_m, pad), **exposure)


@cache
def _pattern(pad, texels):
    return pad.pattern(texels).astype(np.float32) / 255


@pytest.fixture
def studio():
    return Studio()
