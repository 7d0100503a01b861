"""A detector of your own: the heated pad is the largest hot, roughly square patch in view.

    landbench run --config-dir examples scenario=night \
        perception.detector._target_=hot_spot_detector.HotSpotDetector
"""

import cv2
import numpy as np

from landbench.core.arrays import Image
from landbench.core.percepts import Detection


class HotSpotDetector:
    band = "ir"

    def __init__(self, least_side_px: int = 6) -> None:
        self._least_side_px = least_side_px

    def detect(self, image: Image) -> list[Detection]:
        """`image` is a whole frame or a window of one, in 8 bits; boxes are in its pixels."""
        ground, peak = float(np.median(image)), float(image.max())
        hot = (image > ground + 0.6 * (peak - ground)).astype(np.uint8)
        hot = cv2.morphologyEx(hot, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        patches = [
            (x, y, x + width, y + height)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(hot)[2][1:].tolist()
            if max(self._least_side_px, 0.6 * max(width, height)) <= min(width, height)
        ]
        if not patches:
            return []
        box = max(patches, key=lambda box: box[2] - box[0])
        return [Detection("platform", min(1.0, (peak - ground) / 128), box)]
