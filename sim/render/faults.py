"""When a camera shows nothing new: its faults, its shutter, and a rate below the rig's."""

import bisect
import math
from typing import NamedTuple

from ...core.camera import Band
from ...core.chance import stream
from ...core.truth import SETTLE_S, TIME_LIMIT_S
from .settings import CamerasSettings

_FIRST_FAULT_S = (-60.0, -20.0)  # long before the start, so a trial meets them at any phase
_BETWEEN_FAULTS_S = (0.5, 2.0)
_SLACK_S = 1e-6


class Fault(NamedTuple):
    start_s: float
    stop_s: float
    band: Band
    frozen: bool
    """Otherwise blinded: the camera still runs, but sees an even veil."""


def draw_faults(cameras: CamerasSettings, seed: int) -> list[Fault]:
    """The bands take turns, with a pause between them."""
    chance = stream(seed, "camera faults")
    bands: tuple[Band, Band] = ("rgb", "ir")
    faults: list[Fault] = []
    turn, start_s = int(chance.integers(2)), chance.uniform(*_FIRST_FAULT_S)
    while cameras.faults and start_s < TIME_LIMIT_S + SETTLE_S:
        stop_s = start_s + chance.uniform(*cameras.fault_s)
        faults.append(Fault(start_s, stop_s, bands[turn], chance.random() < 0.5))
        turn, start_s = 1 - turn, stop_s + chance.uniform(*_BETWEEN_FAULTS_S)
    return [fault for fault in faults if fault.stop_s > 0]


class Interruptions:
    """One camera's timetable."""

    def __init__(self, cameras: CamerasSettings, band: Band, seed: int) -> None:
        self._faults = [fault for fault in draw_faults(cameras, seed) if fault.band == band]
        self._shutter = cameras.ir if band == "ir" else None
        self._phase = stream(seed, "shutter").random()
        self._rate_hz: float | None = getattr(cameras, band).rate_hz
        self._frame_s = 1 / cameras.rate_hz

    def blinded(self, time_s: float) -> bool:
        fault = self._fault_at(time_s)
        return fault is not None and not fault.frozen

    def shutter_age_s(self, time_s: float) -> float:
        """The time since the shutter last closed."""
        period_s = self._shutter.shutter_period_s if self._shutter else math.inf
        return (time_s + self._phase * period_s) % period_s

    def repeats(self, taken_s: float, shown_s: float, time_s: float) -> bool:
        """Whether the frame taken at `taken_s` and last shown at `shown_s` is shown again."""
        if time_s < shown_s:
            return False
        if self._rate_hz and self._tick(taken_s, self._rate_hz) == self._tick(
            time_s, self._rate_hz
        ):
            return True
        return shown_s >= self._frozen_since(time_s) - self._frame_s - _SLACK_S

    def _frozen_since(self, time_s: float) -> float:
        fault = self._fault_at(time_s)
        if fault and fault.frozen:
            return fault.start_s
        if self._shutter and self.shutter_age_s(time_s) < self._shutter.shutter_freeze_s:
            return time_s - self.shutter_age_s(time_s)
        return math.inf

    def _fault_at(self, time_s: float) -> Fault | None:
        begun = bisect.bisect_right(self._faults, time_s, key=lambda fault: fault.start_s)
        return (
            self._faults[begun - 1] if begun and time_s < self._faults[begun - 1].stop_s else None
        )

    @staticmethod
    def _tick(time_s: float, rate_hz: float) -> int:
        return math.floor((time_s + _SLACK_S) * rate_hz)
