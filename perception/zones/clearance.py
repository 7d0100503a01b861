"""The margin that safe ground keeps from objects, measured on the map and not learnt."""

import cv2
import numpy as np

from ...core.arrays import Image, Mask
from .inputs import CELL_PX, metric_depth_m

CLEARANCE_M = 2.0
_LOGITS_PER_M = 3.0
_FAR_M = 3.5


def distance_m(objects: Mask, log_depth: Image) -> Image:
    """From each cell to the nearest object. Canonical depth gives a cell's size for any lens."""
    cells = cv2.distanceTransform((~objects).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(cells, 1e4) * CELL_PX * metric_depth_m(log_depth, 1.0)


def clearance_logits(objects: Mask, log_depth: Image) -> Image:
    """Above 0 where the nearest object is far enough."""
    return _LOGITS_PER_M * (np.minimum(distance_m(objects, log_depth), _FAR_M) - CLEARANCE_M)
