"""Scores perception frame by frame. A frame without an answer counts against it."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.camera import Camera, Rig
from ..core.geometry import angle_between
from ..core.metrics.detection import iou
from ..core.metrics.segmentation import confusion, false_safe_share, mean_iou
from ..core.percepts import Box, Percept
from ..core.truth import Truth

POSE_RANGE_M = (1.0, 20.0)
NARROWEST_PX = 6.0
MATCHING_IOU = 0.5
LOWEST_ASSESSED_M = 5.0


@dataclass(slots=True)
class FrameScore:
    """None is "does not apply to this frame"."""

    range_m: float | None = None
    pad_in_view: bool = False
    pose_error_m: float | None = None
    """Infinite for a missing pose while the pad's centre is in view."""
    attitude_error_deg: float | None = None
    platform_shown: bool = False
    """Whole, and wide enough to be scored."""
    platform_detected: bool | None = None
    platform_detections: int | None = None


def box_of(camera: Camera, points_in_body_m: Floats) -> Box | None:
    """The box around points that all lie in the frame."""
    pixels = camera.project_from_body(points_in_body_m) + 0.5
    (x0, y0), (x1, y1) = pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist()
    whole = x0 >= 0 and y0 >= 0 and x1 <= camera.width and y1 <= camera.height
    return (x0, y0, x1, y1) if whole else None


def pad_in_body(truth: Truth) -> tuple[Floats, Floats]:
    """Position and rotation."""
    to_body = truth.aircraft.rotation.T
    return (
        to_body @ (truth.deck.position_m - truth.aircraft.position_m),
        to_body @ truth.deck.rotation,
    )


class FrameScorer:
    def __init__(self, rig: Rig, platform_points_m: Floats | None) -> None:
        """`platform_points_m` is the platform's hull in pad axes; None where there is none."""
        self.frames: list[FrameScore] = []
        self.zone_confusion = np.zeros((2, 2), np.int64)
        self._cameras = rig.cameras
        self._main_camera = next(iter(rig.cameras.values()))
        self._hull_m = platform_points_m

    def score(self, truth: Truth, percept: Percept | None) -> FrameScore:
        """`percept` is None for a frame that was dropped."""
        score = FrameScore()
        self.frames.append(score)
        if self._hull_m is None:
            return score
        position, rotation = pad_in_body(truth)
        camera = self._main_camera
        score.range_m = math.dist(position, camera.position_m)
        score.pad_in_view = bool(camera.contains(camera.project_from_body(position))[0])
        if score.pad_in_view:
            score.pose_error_m = score.attitude_error_deg = math.inf
            if percept and (pad := percept.pad):
                score.pose_error_m = math.dist(pad.position_m, position)
                turn = angle_between(np.ascontiguousarray(pad.rotation, float), rotation)
                score.attitude_error_deg = math.degrees(turn)
        detections = percept.detections if percept else ()
        if percept:
            camera = self._cameras.get(percept.band, camera)
        box = box_of(camera, self._hull_m @ rotation.T + position)
        if box and box[2] - box[0] >= NARROWEST_PX:
            claims = [found.box for found in detections if found.label == "platform"]
            score.platform_shown = True
            score.platform_detections = len(claims)
            score.platform_detected = any(iou(claim, box) >= MATCHING_IOU for claim in claims)
        return score

    def score_zones(self, called_safe: Mask, truly_safe: Mask) -> None:
        self.zone_confusion += confusion(truly_safe, called_safe)

    def totals(self) -> dict[str, float | None]:
        """The perception columns of trials.csv."""
        nearest, furthest = POSE_RANGE_M
        posed = [
            (frame.pose_error_m, frame.attitude_error_deg)
            for frame in self.frames
            if frame.pose_error_m is not None
            and frame.attitude_error_deg is not None
            and nearest <= (frame.range_m or 0) <= furthest
        ]
        shown = [frame for frame in self.frames if frame.platform_shown]
        hits = sum(bool(frame.platform_detected) for frame in shown)
        claims = sum(frame.platform_detections or 0 for frame in shown)
        assessed = bool(self.zone_confusion.any())
        found = sum(math.isfinite(error) for error, _ in posed)
        return {
            "pose_availability": found / len(posed) if posed else None,
            "pose_error_m": median(error for error, _ in posed) if posed else None,
            "attitude_error_deg": median(error for _, error in posed) if posed else None,
            "detection_precision": hits / claims if claims else None,
            "detection_recall": hits / len(shown) if shown else None,
            "slz_miou": mean_iou(self.zone_confusion) if assessed else None,
            "slz_false_safe": false_safe_share(self.zone_confusion) if assessed else None,
        }
