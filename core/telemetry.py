"""What the autopilot has said so far, decoded from its MAVLink bytes."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats
from .geometry import quaternion_to_matrix, rotation_vector_to_matrix
from .mavlink import OFFBOARD_MODE, Codec, mavlink

HISTORY = 512  # samples kept of each stream: ten seconds at 50 Hz


class Inertial(NamedTuple):
    time_s: float
    specific_force_mps2: tuple[float, float, float]
    """Body axes; z is -9.81 at rest."""
    pressure_altitude_m: float
    """Up, from an unknown datum."""


class Range(NamedTuple):
    time_s: float
    distance_m: float | None
    """From the aircraft's centre along body z; None without an echo."""


class Telemetry:
    """Times are on the trial's clock, which is also the cameras'."""

    def __init__(self, boot_offset_s: float = 0.0) -> None:
        """`boot_offset_s` is what the autopilot's clock reads at the trial's time 0."""
        self.inertial: deque[Inertial] = deque(maxlen=HISTORY)
        self.ranges: deque[Range] = deque(maxlen=HISTORY)
        self.latest: dict[str, Any] = {}
        """The last pymavlink message of each type, by name."""
        self.listeners: list[Callable[[bytes], object]] = []
        """Each is handed the raw bytes as they come."""
        self.system_id = 1
        self.armed = False
        self.offboard = False
        self._boot_offset_s = boot_offset_s
        self._codec = Codec()
        self._attitude_times_s: list[float] = []
        self._attitudes: list[tuple[Floats, tuple[float, float, float]]] = []

    def feed(self, data: bytes) -> None:
        for listener in self.listeners:
            listener(data)
        for message in self._codec.decode(data):
            kind = message.get_type()
            self.latest[kind] = message
            if kind == "ATTITUDE_QUATERNION":
                self._add_attitude(message)
            elif kind == "HIGHRES_IMU":
                time_s = message.time_usec * 1e-6 - self._boot_offset_s
                force = (message.xacc, message.yacc, message.zacc)
                self.inertial.append(Inertial(time_s, force, message.pressure_alt))
            elif kind == "DISTANCE_SENSOR":
                echo = message.min_distance <= message.current_distance < message.max_distance
                echo &= message.signal_quality != 1  # MAVLink's value for an invalid signal
                time_s = message.time_boot_ms * 1e-3 - self._boot_offset_s
                self.ranges.append(Range(time_s, message.current_distance / 100 if echo else None))
            elif kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
                self.system_id = message.get_srcSystem()
                self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
                self.offboard = message.custom_mode == OFFBOARD_MODE

    def attitude_at(self, time_s: float) -> Floats | None:
        """The estimated rotation from body to world axes, or None before any was sent."""
        times = self._attitude_times_s
        if not times:
            return None
        after = bisect_left(times, time_s)
        if 0 < after < len(times):
            first, second = self._attitudes[after - 1][0], self._attitudes[after][0]
            share = (time_s - times[after - 1]) / (times[after] - times[after - 1])
            return quaternion_to_matrix(
                first * (1 - share) + second * math.copysign(share, first @ second)
            )
        nearest = min(after, len(times) - 1)
        quaternion, rates = self._attitudes[nearest]
        ahead_s = min(max(time_s - times[nearest], -0.1), 0.1)
        turn = rotation_vector_to_matrix(np.array(rates) * ahead_s)
        return quaternion_to_matrix(quaternion) @ turn

    def body_rates_at(self, time_s: float) -> tuple[float, float, float]:
        """In rad/s, from the first attitude since then."""
        later = bisect_left(self._attitude_times_s, time_s)
        return self._attitudes[later][1] if later < len(self._attitudes) else self.body_rates_radps

    @property
    def body_rates_radps(self) -> tuple[float, float, float]:
        return self._attitudes[-1][1] if self._attitudes else (0.0, 0.0, 0.0)

    @property
    def range_m(self) -> float | None:
        """The rangefinder's last reading."""
        return self.ranges[-1].distance_m if self.ranges else None

    def _add_attitude(self, message: Any) -> None:
        if len(self._attitudes) == 2 * HISTORY:
            del self._attitudes[:HISTORY], self._attitude_times_s[:HISTORY]
        quaternion = np.array((message.q1, message.q2, message.q3, message.q4))
        rates = (message.rollspeed, message.pitchspeed, message.yawspeed)
        self._attitude_times_s.append(message.time_boot_ms * 1e-3 - self._boot_offset_s)
        self._attitudes.append((quaternion, rates))
