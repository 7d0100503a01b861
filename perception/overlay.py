"""Detections and the pad's pose, drawn in place on an RGB picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from ..core.arrays import Floats, Image
from ..core.camera import Camera
from ..core.percepts import Detection, PadPose
from .lettering import Colour, write_text

LABEL_COLOURS = {"platform": (255, 80, 220), "vehicle": (255, 170, 0), "person": (255, 70, 70)}
PAD_COLOUR = (0, 235, 255)
WEAKEST_DRAWN = 0.25
_CORNERS = np.array([(1, -1, 0), (1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]) / 2


def draw_detections(canvas: Image, detections: Iterable[Detection], scale: float = 1.0) -> None:
    """`canvas` is `scale` times the size of the frame that the boxes are in."""
    for found in detections:
        if found.score >= WEAKEST_DRAWN:
            x0, y0, x1, y1 = (round(edge * scale) for edge in found.box)
            colour = LABEL_COLOURS[found.label]
            cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour, _line_px(canvas))
            _label(
                canvas, f"{found.label} {found.score:.2f}", x0, y0 - 3 * _line_px(canvas), colour
            )


def draw_pad(
    canvas: Image, camera: Camera, pose: PadPose, size_m: float, scale: float = 1.0
) -> None:
    """The pad's outline, a line from its centre to its front, and its range."""

    def pixels(points: Floats) -> Floats:
        in_body_m = size_m * points @ pose.rotation.T + pose.position_m
        return (camera.project_from_body(in_body_m) + 0.5) * scale - 0.5

    edges = np.linspace(_CORNERS[:-1], _CORNERS[1:], 8, axis=1).reshape(-1, 3)  # lenses bend them
    outline = pixels(edges)
    draw_path(canvas, outline)
    draw_path(canvas, pixels(np.array([(0, 0, 0), (0.5, 0, 0)])))
    x, y = np.nan_to_num([outline[:, 0].min(), outline[:, 1].max()]).clip(-1e5, 1e5)
    range_m = np.linalg.norm(pose.position_m - camera.position_m)
    _label(canvas, f"pad {range_m:.2f} m", round(x), round(y) + 16 * _line_px(canvas), PAD_COLOUR)


def draw_path(canvas: Image, pixels: Floats) -> None:
    """A line through those of the pixels (n x 2) that the lens could place."""
    placed = pixels[(np.abs(pixels) < 1e5).all(axis=1)]
    sixteenths = np.rint(16 * placed).astype(np.int32)
    cv2.polylines(canvas, [sixteenths], False, PAD_COLOUR, _line_px(canvas), cv2.LINE_AA, 4)


def _line_px(canvas: Image) -> int:
    return max(1, round(max(canvas.shape) / 640))


def _label(canvas: Image, text: str, x: int, y: int, colour: Colour) -> None:
    line = _line_px(canvas)
    write_text(canvas, text, x, y, colour, 0.42 * line, line)
