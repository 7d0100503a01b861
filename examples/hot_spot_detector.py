"""A detector of your own: at night the platform is the largest warm, roughly square patch in view.

landbench run --config-dir examples scenario=night \
    perception.detector._target_=hot_spot_detector.HotSpotDetector
"""

import cv2
import numpy as np

from landbench.core.arrays import Image
from landbench.core.percepts import Detection


class HotSpotDetector:
    band = "ir"
    whole_frames = True  # it needs the ground around to tell what is warm

    def __init__(self, warmer_by: int = 25) -> None:
        """`warmer_by` is in grey levels, over the warmest twentieth of the image's border."""
        self._warmer_by = warmer_by

    def detect(self, image: Image) -> list[Detection]:
        ground = np.percentile(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), 95)
        warm = (image > ground + self._warmer_by).astype(np.uint8)
        warm = cv2.morphologyEx(warm, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        patches = [
            (x, y, x + width, y + height)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(warm)[2][1:].tolist()
            if min(width, height) >= max(6, 0.5 * max(width, height))
        ]
        if not patches:
            return []
        x0, y0, x1, y1 = max(patches, key=lambda box: box[2] - box[0])
        deck = 0.1 * (x1 - x0)  # the cold deck and wheels belong in the box too
        return [Detection("platform", 1.0, (x0 - deck, y0 - deck, x1 + deck, y1 + deck))]
