"""The shipped perception: captures and telemetry in, percepts out."""

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.camera import Band, Camera
from ..core.errors import InputError
from ..core.frames import Capture
from ..core.interfaces import Detector, Onboard
from ..core.percepts import Box, Detection, PadPose, Percept, Safety
from ..core.stopwatch import Stopwatch
from ..core.telemetry import Telemetry
from .detection.detector import load_detector
from .detector_input import WindowDetector
from .flow import GroundFlow
from .patch import window_around
from .pose.tracker import PadTracker
from .settings import PerceptionSettings
from .spotter import Spotter
from .view import NOISE_CLARITY, View
from .zones.assess import ZoneAssessor

# Whole frames are searched for markers often at first, and later only when the detector reads them.
BLINK_S = 0.17  # after so short a loss, the pad is only looked for where it should be
HOPEFUL_S = 3.0
HOPEFUL_PERIOD_S = 0.2
SEARCH_PERIOD_S = 1.0
READABLE_PX = 22  # no marker is read on a platform whose box is smaller
REMEMBER_S = 3.0  # how long after the last pose the deck is still kept out of the flow
PLATFORM_REACH = (1.1, 0.65)  # forward and sideways from the pad's centre, in pad sizes
CLEAR_ENOUGH = 2.0  # the visible band shows more of the ground, if it is at least this clear
LOWEST_ASSESSED_M = 2.0  # closer to the pad, little but the platform is in view


class Pipeline:
    def __init__(
        self, onboard: Onboard, settings: PerceptionSettings, detector: Detector | None = None
    ) -> None:
        """`detector` takes the place of the ONNX file that the settings name."""
        self._cameras: dict[Band, Camera] = {
            band: camera
            for band, camera in onboard.rig.cameras.items()
            if settings.name in ("full", band)
        }
        if not self._cameras:
            raise InputError(f"perception={settings.name}: that camera is not fitted")
        self._settings, self._pad = settings, onboard.pad
        name = settings.detector.target if settings.detector else type(detector).__name__
        if detector is None:
            name = str(settings.detection.weights or "that is shipped")
        self._detector = WindowDetector(
            load_detector(settings.detection) if detector is None else detector,
            self._cameras,
            settings.fusion,
            f"the detector {name}",
        )
        self._box_camera = self._cameras[self._detector.band]
        self._spotter = Spotter(
            self._detector,
            self._box_camera,
            onboard.pad,
            settings.detection.threshold,
            every_frame=detector is not None or settings.detection.weights is not None,
        )
        self._tracker = PadTracker(onboard.pad, list(self._cameras))
        self._flow = GroundFlow(list(self._cameras))
        self._zones = ZoneAssessor(settings.zones)
        self._view: View | None = None
        self._searched_s: dict[Band, float] = dict.fromkeys(self._cameras, -math.inf)
        self._seen_s = math.inf
        self._assessed_s = -math.inf
        self._stopwatch = Stopwatch()
        self.stage_seconds = self._stopwatch.seconds
        """CPU time of each stage so far, with the drawing of the pixels that it read."""
        self.busy_s = 0.0
        """Simulated time that a plug-in detector took in the last call."""

    def perceive(self, capture: Capture, telemetry: Telemetry) -> Percept:
        view = self._view = View(
            capture, self._cameras, telemetry, self._view, self._settings.thermal_lag_s
        )
        calls, self._seen_s = self._detector.calls, min(self._seen_s, view.time_s)
        with self._stopwatch.timing("pose"):
            pose = self._tracker.follow(view)
            coasting = self._tracker.expected(view) is not None
            unseen_s = view.time_s - self._seen_s
            if pose is None and unseen_s < HOPEFUL_S and not (coasting and unseen_s < BLINK_S):
                pose = self._search_frames(view, HOPEFUL_PERIOD_S)
        height_m = _height_m(view, telemetry, pose)
        with self._stopwatch.timing("detect"):
            if pose:
                detections = self._spotter.around_pad(view, pose)
            else:
                detections = self._spotter.search(view, height_m, may_sweep=not coasting)
        if pose is None:
            with self._stopwatch.timing("pose"):
                pose = self._read_candidates(view, detections)
                if pose is None and self._spotter.swept_s == view.time_s:
                    pose = self._search_frames(view, SEARCH_PERIOD_S)
            if pose:  # the marker has told the platform from its look-alikes
                centre_px = self._box_camera.project_from_body(pose.position_m)
                detections = [
                    found
                    for found in detections
                    if found.label != "platform" or _inside(centre_px, found.box, 0.0)[0]
                ]
        if pose:
            self._seen_s = view.time_s
        with self._stopwatch.timing("flow"):
            deck = self._tracker.expected(view, REMEMBER_S)
            flow = self._flow.update(
                view,
                height_m,
                lambda rays, margin_rad: self._may_drive(deck, detections, rays, margin_rad),
                hurried=pose is not None,
            )
        with self._stopwatch.timing("zones"):
            safety = self._assess(view, pose, height_m, detections)
        plugin = self._settings.detector
        self.busy_s = (self._detector.calls - calls) * plugin.compute_s if plugin else 0.0
        return Percept(view.time_s, pose, tuple(detections), self._detector.band, flow, safety)

    def _search_frames(self, view: View, period_s: float) -> PadPose | None:
        """Needs no detection, so that it also finds pads that the detector was never taught."""
        for band, searched_s in self._searched_s.items():
            if view.time_s - searched_s >= period_s - 1e-6 and view.frame(band):
                self._searched_s[band] = view.time_s
                if pose := self._tracker.acquire(view, band):
                    return pose
        return None

    def _read_candidates(self, view: View, detections: list[Detection]) -> PadPose | None:
        for found in detections:
            x0, y0, x1, y1 = found.box
            if found.label != "platform" or max(x1 - x0, y1 - y0) < READABLE_PX:
                continue
            for band, camera in self._cameras.items():
                x0, y0, x1, y1 = self._box_in(band, found.box)
                spare = 4 + 0.15 * max(x1 - x0, y1 - y0)
                window = window_around(
                    x0 - spare, y0 - spare, x1 + spare, y1 + spare, camera.width, camera.height
                )
                if window and (pose := self._tracker.acquire(view, band, window)):
                    return pose
        return None

    def _box_in(self, band: Band, box: Box) -> Box:
        """A detection's box in another camera, as if from afar."""
        if band == self._detector.band:
            return box
        x0, y0, x1, y1 = box
        rays = self._box_camera.rays_in_body(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]))
        pixels = self._cameras[band].project(rays @ self._cameras[band].rotation)
        return *pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist()

    def _may_drive(
        self,
        deck: tuple[Floats, Floats] | None,
        detections: list[Detection],
        rays: Floats,
        margin_rad: float,
    ) -> Mask:
        if deck is not None:
            rotation, position_m = deck
            rays, centre_m = rays @ rotation, position_m @ rotation
            on_deck_m = rays[:, :2] * (centre_m[2] / rays[:, 2:]) - centre_m[:2]
            reach_m = np.multiply(PLATFORM_REACH, self._pad.size_m) + margin_rad * centre_m[2]
            return (np.abs(on_deck_m) < reach_m).all(axis=1)
        camera, driving = self._box_camera, np.zeros(len(rays), bool)
        for found in detections:
            if found.label == "platform":
                pixels = camera.project(rays @ camera.rotation)
                driving |= _inside(pixels, found.box, margin_rad * camera.fx)
        return driving

    def _assess(
        self, view: View, pose: PadPose | None, height_m: float | None, detections: list[Detection]
    ) -> Safety | None:
        period_s = self._settings.zone_period_s / (1 if pose else 2)
        if view.time_s - self._assessed_s < period_s - 1e-6:
            return None
        if pose and (height_m or 0) < LOWEST_ASSESSED_M:
            return None
        if not pose and self._spotter.swept_s != view.time_s:
            return None  # only a search of the whole frame gives the vetoes
        clarity: dict[Band, float] = {band: view.clarity(band) for band in self._cameras}
        band = max(clarity, key=lambda band: min(clarity[band], CLEAR_ENOUGH))
        frame = view.frame(band)
        if frame is None:
            return None
        self._assessed_s = view.time_s
        if clarity[band] < NOISE_CLARITY:
            return None
        vetoes = [replace(found, box=self._box_in(band, found.box)) for found in detections]
        vetoes = [found for found in vetoes if math.isfinite(sum(found.box))]
        camera = self._cameras[band]
        return self._zones.assess(frame, band, camera, height_m, view.down(band), vetoes)


def _height_m(view: View, telemetry: Telemetry, pose: PadPose | None) -> float | None:
    if telemetry.range_m:
        height_m = telemetry.range_m * float(view.attitude[2, 2])
    else:
        height_m = float(view.attitude[2] @ pose.position_m) if pose else 0.0
    return height_m if height_m > 0 else None


def _inside(pixels: Floats, box: Box, margin_px: float) -> Mask:
    inside = (pixels + margin_px > box[:2]) & (pixels - margin_px < box[2:])
    return inside[:, 0] & inside[:, 1]
