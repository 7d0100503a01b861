"""A controller as a class: PID on the pad's offset, with no filter and no feed-forward.

landbench run --config-dir examples controller._target_=simple_controller.SimpleController
"""

from collections.abc import Sequence

import numpy as np

from landbench.controllers.link import Link
from landbench.core.geometry import GRAVITY_MPS2, down_axis_to_matrix, matrix_to_euler
from landbench.core.interfaces import Onboard, Status
from landbench.core.percepts import Percept
from landbench.core.telemetry import Telemetry


class SimpleController:
    def __init__(self, onboard: Onboard, gain: float = 1.6) -> None:
        self.airframe, self.gain, self.link = onboard.airframe, gain, Link()
        self.offset, self.rate = None, np.zeros(3)
        self.seen_s = self.yaw = 0.0
        self.trim = None
        self.status = Status("search")

    def command(self, time_s: float, percepts: Sequence[Percept], telemetry: Telemetry) -> bytes:
        if self.trim is None:  # it starts in steady flight, so its lean is the drag to overcome
            attitude = telemetry.attitude_at(time_s)
            self.yaw = matrix_to_euler(attitude)[2]
            self.trim = -GRAVITY_MPS2 * attitude[:, 2] * (1, 1, 0)
        for percept in percepts:
            if percept.pad:  # the attitude when the frame was taken, not now
                self.track(percept, telemetry.attitude_at(percept.time_s) @ percept.pad.position_m)
        push = self.trim
        if self.offset is not None:
            offset = self.offset + self.rate * min(time_s - self.seen_s, 0.5)
            if offset[2] < self.airframe.gear_height_m + 0.01 or self.status.phase == "down":
                self.status = Status("down")
                return self.link.disarm(telemetry)
            on_course = np.hypot(*offset[:2]) < 0.1 + 0.25 * offset[2]
            sink = min(0.35 + 0.3 * offset[2], 2.0) * on_course
            error = self.rate + np.append(np.clip(0.6 * offset[:2], -1, 1), sink)
            self.trim = self.trim + 0.04 * np.clip(error, -0.5, 0.5)
            push = self.trim + np.clip(self.gain * error, -1.5, 1.5)
            self.status = Status("descend" if on_course else "follow")
        down = np.array([0, 0, GRAVITY_MPS2]) - push
        thrust = self.airframe.hover_thrust * float(np.linalg.norm(down)) / GRAVITY_MPS2
        return self.link.fly(time_s, telemetry, down_axis_to_matrix(down, self.yaw), thrust)

    def track(self, percept: Percept, offset: np.ndarray) -> None:
        if self.offset is not None:
            smoothing = 0.5 if offset[2] < 5 else 0.15
            rate = (offset - self.offset) / (percept.time_s - self.seen_s)
            self.rate += smoothing * (rate - self.rate)
        self.offset, self.seen_s = offset, percept.time_s
