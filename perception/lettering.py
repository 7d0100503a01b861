"""Text on an RGB picture that can be read against any background."""

import cv2

from ..core.arrays import Image

Colour = tuple[int, int, int]
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_BLACK = (0, 0, 0)


def text_size_px(text: str, scale: float, line_px: int) -> tuple[int, int]:
    (across, tall), _ = cv2.getTextSize(text, _FONT, scale, line_px)
    return across, tall


def write_text(
    canvas: Image, text: str, left: int, bottom: int, colour: Colour, scale: float, line_px: int
) -> None:
    """With a shadow, and moved as far as it takes to stay in the picture."""
    across, tall = text_size_px(text, scale, line_px)
    left = max(0, min(left, canvas.shape[1] - across))
    bottom = max(tall, min(bottom, canvas.shape[0] - 3))
    for ink, shift in ((_BLACK, line_px), (colour, 0)):
        corner = (left + shift, bottom + shift)
        cv2.putText(canvas, text, corner, _FONT, scale, ink, line_px, cv2.LINE_AA)
