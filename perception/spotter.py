"""Where the detector looks: whole frames until it finds something, then windows around that."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats
from ..core.camera import Camera
from ..core.frames import Window
from ..core.pad import Pad
from ..core.percepts import Box, Detection, PadPose
from .detection.settings import ThresholdSettings
from .detection.threshold import confidence_threshold
from .detector_input import WindowDetector
from .view import View

SWEEP_PERIOD_S = 0.25
SWEEP_PERIOD_WITH_CANDIDATES_S = 1.0
CONFIRM_PERIOD_S = 0.5
FORGET_S = 1.0
MOST_CANDIDATES = 6
PLATFORM_PADS = 1.7  # the long side of the platform's box, in pad sizes
LARGEST_SAMPLES = 80  # a larger platform is read with a step
WINDOW_BOXES = 1.6
MULTIPLE = 32
BYSTANDER_SCORE = 0.25
USUAL_RANGE_M = 25.0


@dataclass(frozen=True)
class _Candidate:
    """Something that looked like the platform. Its bearing is in world axes, free of our turns."""

    time_s: float
    bearing: Floats
    bearing_per_s: Floats
    size_px: float


class Spotter:
    def __init__(
        self,
        detector: WindowDetector,
        camera: Camera,
        pad: Pad,
        threshold: ThresholdSettings,
        every_frame: bool,
    ) -> None:
        """With `every_frame`, no box is carried along between the detector's runs."""
        self._detector, self._camera, self._pad = detector, camera, pad
        self._threshold = threshold
        self._confirm_period_s = 0.0 if every_frame else CONFIRM_PERIOD_S
        self._candidates: list[_Candidate] = []
        self.swept_s = -math.inf
        """When the whole frame was last searched."""
        self._confirmed_s = -math.inf
        self._missed = False
        self._carried: Detection | None = None
        """The platform's box, less the pad's box, in sizes of the pad's box."""

    def around_pad(self, view: View, pose: PadPose) -> list[Detection]:
        """The one platform that a read marker leaves, as long as the detector sees it too."""
        camera = self._camera
        corners_m = self._pad.corners_m @ pose.rotation.T + pose.position_m
        corners_px = camera.project_from_body(corners_m) + 0.5
        x0, y0, x1, y1 = pad_box = *corners_px.min(0).tolist(), *corners_px.max(0).tolist()
        size_px, (x, y) = max(x1 - x0, y1 - y0), _centre(pad_box)
        if not size_px < min(camera.width, camera.height):
            self._candidates, self._carried = [], None
            return []
        if view.time_s - self._confirmed_s >= self._confirm_period_s - 1e-6:
            range_m = math.hypot(*pose.position_m.tolist())
            range_px = self._size_px(range_m)
            found = self._look(view, self._window(x, y, max(range_px, size_px)), range_m)
            hits = [each for each in self._platforms(found, range_m) if _holds(each.box, x, y)]
            best = max(hits, key=lambda each: each.score, default=None)
            if best is not None:
                offsets = tuple((a - b) / size_px for a, b in zip(best.box, pad_box, strict=True))
                self._carried = replace(best, box=offsets)
            elif self._missed or not self._confirm_period_s:
                self._carried = None
            self._missed = best is None  # one miss is forgiven, and tried again sooner
            self._confirmed_s = view.time_s - self._missed * self._confirm_period_s / 2
        if self._carried is None:
            self._candidates = []
            return []
        edges = (a * size_px + b for a, b in zip(self._carried.box, pad_box, strict=True))
        limits = (camera.width, camera.height) * 2
        box = tuple(min(max(edge, 0.0), limit) for edge, limit in zip(edges, limits, strict=True))
        if not (box[0] < box[2] and box[1] < box[3]):
            return []
        bearing = view.attitude @ pose.position_m
        self._candidates = [
            _Candidate(view.time_s, bearing / np.linalg.norm(bearing), np.zeros(3), 1.3 * size_px)
        ]
        return [replace(self._carried, box=box)]

    def search(self, view: View, height_m: float | None, may_sweep: bool) -> list[Detection]:
        """Every candidate for the platform; on a whole frame, people and vehicles too."""
        self._candidates = [c for c in self._candidates if view.time_s - c.time_s < FORGET_S]
        self._carried, self._confirmed_s = None, -math.inf
        expected = [self._expected_px(view, candidate) for candidate in self._candidates]
        sizes_px = [candidate.size_px for candidate in self._candidates]
        range_m = height_m or (self._range_m(max(sizes_px)) if sizes_px else USUAL_RANGE_M)
        period_s = SWEEP_PERIOD_WITH_CANDIDATES_S if sizes_px else SWEEP_PERIOD_S
        due = may_sweep and view.time_s - self.swept_s >= period_s - 1e-6
        platforms: list[Detection] = []
        others: list[Detection] = []
        if due or (self._detector.whole_frames and sizes_px):
            self.swept_s = view.time_s
            step = 2 if range_m < 6 and not self._detector.whole_frames else 1
            whole = Window(0, 0, self._camera.width, self._camera.height)
            found = self._detector.detect(view, whole, step, range_m)
            platforms = self._platforms(found, height_m)
            others = [d for d in found if d.label != "platform" and d.score >= BYSTANDER_SCORE]
        else:
            for (x, y), size_px in zip(expected, sizes_px, strict=True):
                if not any(_holds(each.box, x, y) for each in platforms):
                    found = self._look(view, self._window(x, y, size_px), range_m)
                    platforms += [
                        each
                        for each in self._platforms(found, height_m)
                        if not any(_holds(known.box, *_centre(each.box)) for known in platforms)
                    ]
        self._follow(view, platforms, expected)
        return platforms + others

    def _follow(
        self, view: View, platforms: list[Detection], expected: list[tuple[float, float]]
    ) -> None:
        unmatched = dict(enumerate(self._candidates))
        seen = []
        for found in sorted(platforms, key=lambda each: -each.score):
            centre_px, size_px = _centre(found.box), _long_side(found.box)
            bearing = view.attitude @ self._camera.rays_in_body(np.array(centre_px))[0]
            bearing /= np.linalg.norm(bearing)
            bearing_per_s = np.zeros(3)
            near = [i for i in unmatched if math.dist(expected[i], centre_px) < size_px + 10]
            if near:
                old = unmatched.pop(min(near, key=lambda i: math.dist(expected[i], centre_px)))
                moved_per_s = (bearing - old.bearing) / max(view.time_s - old.time_s, 1e-3)
                bearing_per_s = old.bearing_per_s + 0.3 * (moved_per_s - old.bearing_per_s)
            seen.append(_Candidate(view.time_s, bearing, bearing_per_s, size_px))
        self._candidates = [*seen, *unmatched.values()][:MOST_CANDIDATES]

    def _expected_px(self, view: View, candidate: _Candidate) -> tuple[float, float]:
        bearing = candidate.bearing + candidate.bearing_per_s * (view.time_s - candidate.time_s)
        x, y = self._camera.project(bearing @ view.to_world(self._detector.band))[0].tolist()
        return x, y

    def _look(
        self, view: View, place: tuple[Window, int] | None, range_m: float
    ) -> list[Detection]:
        """What lies whole in a window. What its border cuts would get a wrong box."""
        if place is None:
            return []
        (x0, y0, x1, y1), step = place
        slack = 1.5 * step
        left, top = x0 + slack if x0 else -math.inf, y0 + slack if y0 else -math.inf
        right = x1 - slack if x1 < self._camera.width else math.inf
        bottom = y1 - slack if y1 < self._camera.height else math.inf
        return [
            found
            for found in self._detector.detect(view, *place, range_m)
            if _holds((left, top, right, bottom), *found.box[:2])
            and _holds((left, top, right, bottom), *found.box[2:])
        ]

    def _window(self, x: float, y: float, size_px: float) -> tuple[Window, int] | None:
        width, height = self._camera.width, self._camera.height
        if not _holds(
            (-size_px / 2, -size_px / 2, width + size_px / 2, height + size_px / 2), x, y
        ):
            return None
        if self._detector.whole_frames:
            return Window(0, 0, width, height), 1
        step = max(min(math.ceil(size_px / LARGEST_SAMPLES), min(width, height) // 96), 1)
        side = step * MULTIPLE * max(math.ceil(WINDOW_BOXES * size_px / step / MULTIPLE), 2)
        x0 = max(min(round(x - side / 2), width - side), 0)
        y0 = max(min(round(y - side / 2), height - side), 0)
        return Window(x0, y0, min(x0 + side, width), min(y0 + side, height)), step

    def _platforms(self, found: list[Detection], range_m: float | None) -> list[Detection]:
        """Without a measured range, each one's size tells its range."""
        return [
            each
            for each in found
            if each.label == "platform"
            and each.score
            >= confidence_threshold(range_m or self._range_m(_long_side(each.box)), self._threshold)
        ]

    def _size_px(self, range_m: float) -> float:
        return self._camera.fx * PLATFORM_PADS * self._pad.size_m / range_m

    def _range_m(self, size_px: float) -> float:
        return self._camera.fx * PLATFORM_PADS * self._pad.size_m / max(size_px, 1.0)


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _long_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def _holds(box: Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]
