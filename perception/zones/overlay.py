"""Safe ground in green, the best zones in blue, and their areas in yellow, as in VisLanding."""

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.percepts import Safety
from ..lettering import text_size_px, write_text
from .assess import safe_mask

_BLUE, _YELLOW, _WHITE = (40, 110, 255), (255, 230, 0), (255, 255, 255)
# Blends 35% of green into a pixel.
_TINT = np.column_stack([0.65 * np.eye(3), 0.35 * np.array([0, 255, 60])])


def draw_safety(canvas: Image, safety: Safety, scale: float = 1.0) -> None:
    """Draw on an RGB image of the assessed frame, which is `scale` times that frame's size."""
    height, width = canvas.shape[:2]
    cv2.copyTo(cv2.transform(canvas, _TINT), safe_mask(safety.probability, width, height), canvas)
    line = max(1, round(max(width, height) / 500))
    size = max(0.35, max(width, height) / 1300)
    for rank, zone in enumerate(safety.zones, 1):
        x0, y0, x1, y1 = (round(edge * scale) for edge in zone.box)
        x, y = (round(value * scale) for value in zone.centre_px)
        cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), _BLUE, line)
        cv2.circle(canvas, (x, y), round(zone.radius_px * scale), _WHITE, line, cv2.LINE_AA)
        text = f"{rank}" if zone.area_m2 is None else f"{rank}: {zone.area_m2:.0f} m2"
        across, tall = text_size_px(text, size, line)
        write_text(canvas, text, x - across // 2, y + tall // 2, _YELLOW, size, line)
