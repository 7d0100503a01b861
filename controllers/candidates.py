"""Chooses among vehicles that look like the platform, until the markers of one are read."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.camera import Camera
from ..core.percepts import Box, Percept

PLATFORM_OVER_PAD = 1.6  # the mean side of a platform's box, over the pad's side
SIZE_DOUBT = 0.15
MEMORY_S = 2.0
FORGET_S = 12.0
TRUSTED_EVIDENCE = 1.2
CONVINCING_EVIDENCE = 12.0


@dataclass
class Candidate:
    position_m: Floats
    seen_s: float
    evidence: float = 0.0
    """Scores, summed with a fading memory."""
    offset_m: Floats | None = None
    """From the aircraft, if it is in the latest frame."""
    rejected: bool = False


def ray_through(camera: Camera, box: Box) -> Floats:
    """In body axes, one unit deep."""
    x0, y0, x1, y1 = box
    return camera.rays_in_body(np.array([(x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2]))[0]


class Candidates:
    def __init__(self, pad_size_m: float) -> None:
        self.chosen: Candidate | None = None
        self._size_m = PLATFORM_OVER_PAD * pad_size_m
        self._all: list[Candidate] = []
        self._time_s = 0.0

    @property
    def convincing(self) -> bool:
        """The chosen one is found in frame after frame, as a roof or a shadow seldom is."""
        return self.chosen is not None and self.chosen.evidence > CONVINCING_EVIDENCE

    def clear(self) -> None:
        self._all.clear()
        self.chosen = None

    def reject_chosen(self) -> None:
        if self.chosen:
            self.chosen.rejected = True
        self.chosen = None

    def doubt(self, offset_m: Floats, rotation: Floats) -> Floats:
        """The covariance that no filtering of boxes removes: the vehicle's size is a guess, and
        the platform may be another one. `offset_m` is in body axes, as is the result."""
        spread = np.outer(offset_m, offset_m) * SIZE_DOUBT**2
        total = sum(known.evidence for known in self._all)
        if self.chosen is None:
            return spread
        for known in self._all:
            gap_m = (known.position_m - self.chosen.position_m) @ rotation
            spread += np.outer(gap_m, gap_m) * max(known.evidence / total, 0.2)
        return spread

    def update(
        self, percept: Percept, camera: Camera, rotation: Floats, own_m: Floats, drift_mps: Floats
    ) -> None:
        """Vehicles in one view are taken to travel together, at `drift_mps`."""
        elapsed_s, self._time_s = percept.time_s - self._time_s, percept.time_s
        self._all = [known for known in self._all if percept.time_s - known.seen_s < FORGET_S]
        for known in self._all:
            known.position_m[:2] += drift_mps * elapsed_s
            known.evidence *= math.exp(-elapsed_s / MEMORY_S)
            known.offset_m = None
        for detection in sorted(percept.detections, key=lambda found: -found.score):
            x0, y0, x1, y1 = detection.box
            if detection.label != "platform" or min(x1 - x0, y1 - y0) <= 0:
                continue
            depth_m = camera.fx * self._size_m / math.sqrt((x1 - x0) * (y1 - y0))
            offset_m = rotation @ (camera.position_m + ray_through(camera, detection.box) * depth_m)
            if offset_m[2] > 0:
                known = self._match(own_m, offset_m)
                known.position_m, known.offset_m = own_m + offset_m, offset_m
                known.seen_s = percept.time_s
                known.evidence += detection.score
        self._choose()

    def _match(self, own_m: Floats, offset_m: Floats) -> Candidate:
        """By bearing, since the range that a box gives is rough."""

        def excess(known: Candidate) -> float:
            expected = known.position_m - own_m
            gap_m = math.dist(expected[:2], offset_m[:2] * expected[2] / offset_m[2])
            return gap_m / (1.5 + 0.01 * abs(expected[2]) + 1.5 * (self._time_s - known.seen_s))

        free = [known for known in self._all if known.offset_m is None]
        nearest = min(free, key=excess, default=None)
        if nearest is None or excess(nearest) > 1:
            nearest = Candidate(own_m + offset_m, self._time_s)
            self._all.append(nearest)
        return nearest

    def _choose(self) -> None:
        hopeful = (known for known in self._all if not known.rejected)
        best = max(hopeful, key=lambda known: known.evidence, default=None)
        to_beat = 1.5 * self.chosen.evidence if self.chosen else 0.0
        if best and best.offset_m is not None and best.evidence > max(to_beat, TRUSTED_EVIDENCE):
            self.chosen = best
