"""The shipped perception: captures and telemetry in, percepts out."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.camera import Band
from ..core.errors import InputError
from ..core.frames import Capture
from ..core.interfaces import Detector, Onboard
from ..core.percepts import PadPose, Percept
from ..core.telemetry import Telemetry
from .flow import GroundFlow
from .pose.tracker import PadTracker
from .settings import PerceptionSettings
from .view import View

SEARCH_PERIOD_S = 0.25
REMEMBER_S = 3.0  # how long after the last pose the deck is still kept out of the flow
PLATFORM_REACH = (1.1, 0.65)  # forward and sideways from the pad's centre, in pad sizes


class Pipeline:
    def __init__(
        self, onboard: Onboard, settings: PerceptionSettings, detector: Detector | None = None
    ) -> None:
        """`detector` takes the place of the one that the settings name."""
        self._cameras = {
            band: camera
            for band, camera in onboard.rig.cameras.items()
            if settings.name in ("full", band)
        }
        if not self._cameras:
            raise InputError(f"perception={settings.name}: that camera is not fitted")
        self._pad = onboard.pad
        self._tracker = PadTracker(onboard.pad, list(self._cameras))
        self._flow = GroundFlow(list(self._cameras))
        self._view: View | None = None
        self._search_at_s: dict[Band, float] = dict.fromkeys(self._cameras, 0.0)
        self.stage_seconds: dict[str, float] = defaultdict(float)
        """CPU time of each stage so far, with the drawing of the pixels that it read."""
        self.busy_s = 0.0
        """Simulated time that a plug-in detector took in the last call."""

    def perceive(self, capture: Capture, telemetry: Telemetry) -> Percept:
        view = self._view = View(capture, self._cameras, telemetry, self._view)
        with self._timed("pose"):
            pose = self._tracker.follow(view) or self._search(view)
        with self._timed("flow"):
            deck = self._tracker.expected(view, REMEMBER_S)
            flow = self._flow.update(
                view,
                self._height_m(view, telemetry, pose),
                lambda rays, margin_rad: self._meets_platform(deck, rays, margin_rad),
                hurried=pose is not None,
            )
        return Percept(capture.time_s, pose, flow=flow)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start_s = time.process_time()
        yield
        self.stage_seconds[stage] += time.process_time() - start_s

    def _search(self, view: View) -> PadPose | None:
        for band, due_s in self._search_at_s.items():
            if view.time_s >= due_s and view.frame(band):
                self._search_at_s[band] = view.time_s + SEARCH_PERIOD_S - 1e-6
                if pose := self._tracker.acquire(view, band):
                    return pose
        return None

    def _height_m(self, view: View, telemetry: Telemetry, pose: PadPose | None) -> float | None:
        if telemetry.range_m is not None:
            return telemetry.range_m * float(view.attitude[2, 2])
        return None if pose is None else float(view.attitude[2] @ pose.position_m)

    def _meets_platform(
        self, deck: tuple[Floats, Floats] | None, rays: Floats, margin_rad: float
    ) -> Mask:
        if deck is None:
            return np.zeros(len(rays), bool)
        rotation, position_m = deck
        rays, centre_m = rays @ rotation, position_m @ rotation
        on_deck_m = rays[:, :2] * (centre_m[2] / rays[:, 2:]) - centre_m[:2]
        reach_m = np.multiply(PLATFORM_REACH, self._pad.size_m) + margin_rad * centre_m[2]
        return (np.abs(on_deck_m) < reach_m).all(axis=1)
