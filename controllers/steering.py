"""Turns a wanted acceleration into an attitude and a thrust.

Drag and gusts are cancelled as they are felt, and the accelerometer's vertical axis calibrates the
thrust, so there is no integrator.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2, down_axis_to_matrix, rotation_vector_to_matrix, wrap_angle
from ..core.interfaces import Airframe
from ..core.telemetry import Telemetry
from .air import BODY_SHARE, Air
from .tracking import Estimate

ATTITUDE_LEAD = 0.9  # overshoot the attitude setpoint, to quicken the autopilot's 0.25 s response
MOST_LEAD = 0.6
SINK_GAIN_PER_S = 3.5
GAIN_SMOOTHING = 0.12  # the share of a new reading, at 20 Hz
YAW_STEP_RAD = math.radians(1.0)
THRUST_RANGE = (0.15, 0.95)  # the rest is left to the attitude loop


@dataclass(frozen=True, slots=True)
class Demand:
    """What guidance asks for."""

    phase: str
    acceleration_mps2: Floats
    """North and east."""
    sink_mps: float
    cut: bool = False
    """The aircraft is down: stop the motors."""
    slope: Floats | None = None
    """An attitude to ask for in place of the acceleration, as in `Estimate`."""


class Steering:
    def __init__(self, airframe: Airframe, max_tilt_deg: float) -> None:
        self._airframe = airframe
        self._most_slope = math.tan(math.radians(max_tilt_deg))
        # Thrust is taken as a power of the setpoint, through the hover and full-thrust points.
        self._exponent = math.log(airframe.hover_thrust) / -math.log(airframe.thrust_to_weight)
        self._gain = 1.0
        self._asked_mps2: float | None = None
        self._yaw_rad: float | None = None

    def steer(
        self, demand: Demand, now: Estimate, air: Air, telemetry: Telemetry
    ) -> tuple[Floats, float]:
        """The attitude in the autopilot's own axes, and the thrust setpoint."""
        self._calibrate_thrust(air, telemetry)
        sink_error = demand.sink_mps - float(now.velocity_mps[2])
        lift = GRAVITY_MPS2 - min(max(SINK_GAIN_PER_S * sink_error, -4.5), 3.0)
        most_lift = GRAVITY_MPS2 * self._airframe.thrust_to_weight * THRUST_RANGE[1] * self._gain
        most_slope = min(self._most_slope, math.sqrt(max((most_lift / lift) ** 2 - 1, 0.1)))
        slope = demand.slope
        if slope is None:
            slope = (GRAVITY_MPS2 * air.gust - demand.acceleration_mps2) / lift
            lead = ATTITUDE_LEAD * (limited(slope, most_slope) - now.slope)
            slope = slope + limited(lead, MOST_LEAD)
        if self._yaw_rad is None:
            self._yaw_rad = math.atan2(now.rotation[1, 0], now.rotation[0, 0])
        elif demand.slope is None:
            self._yaw_rad += _turn_rad(air.lean, self._yaw_rad)
        attitude = down_axis_to_matrix(np.array((*limited(slope, most_slope), 1.0)), self._yaw_rad)
        # The rotors' own drag leans with them, and so bears some of the weight.
        borne_mps2 = air.pressing_mps2 * (1 / BODY_SHARE - 1)
        wanted = (lift / max(now.rotation[2, 2], 0.5) - borne_mps2) / self._gain / GRAVITY_MPS2
        thrust = self._airframe.hover_thrust * max(wanted, 0.0) ** self._exponent
        thrust = min(max(thrust, THRUST_RANGE[0]), THRUST_RANGE[1])
        self._asked_mps2 = GRAVITY_MPS2 * (thrust / self._airframe.hover_thrust) ** (
            1 / self._exponent
        )
        return rotation_vector_to_matrix(-now.tilt_error_rad) @ attitude, thrust

    def _calibrate_thrust(self, air: Air, telemetry: Telemetry) -> None:
        if self._asked_mps2 and telemetry.offboard:
            felt_mps2 = air.pressing_mps2 - telemetry.inertial[-1].specific_force_mps2[2]
            gain = min(max(felt_mps2 / self._asked_mps2, 0.5), 1.6)
            self._gain += GAIN_SMOOTHING * (gain - self._gain)


def _turn_rad(lean: Floats, yaw_rad: float) -> float:
    """Point one foot into strong air. Drag tips the aircraft over a side, but not over a corner."""
    north, east = lean.tolist()
    turn_rad = wrap_angle(4 * (math.atan2(east, north) + math.pi / 4 - yaw_rad)) / 4
    step_rad = YAW_STEP_RAD * ramp(math.hypot(north, east), 0.15, 0.3)
    return min(max(0.1 * turn_rad, -step_rad), step_rad)


def limited(vector: Floats, length: float) -> Floats:
    """The vector, shortened to `length` if it is longer."""
    size = math.hypot(*vector.tolist())
    return vector * (length / size) if size > length else vector


def pursue(error_m: Floats, slip_mps: Floats, bandwidth_radps: float, top_mps: float) -> Floats:
    """The acceleration that closes a gap to a goal which draws away at `slip_mps`."""
    damping = 1.75 * bandwidth_radps
    return damping * (slip_mps + limited(error_m * bandwidth_radps**2 / damping, top_mps))


def ramp(value: float, start: float, end: float) -> float:
    """0 at `start`, 1 at `end`, and level beyond them."""
    return min(max((value - start) / (end - start), 0.0), 1.0)


def permit(share_of_limit: float) -> float:
    """The share of the sink rate that is allowed: all of it well inside a limit, none beyond."""
    return ramp(share_of_limit, 1.0, 0.6)


def towards(height_m: float, goal_m: float, top_mps: float) -> float:
    """The sink rate that brings a height to a goal."""
    return min(max(height_m - goal_m, -top_mps), top_mps)


def jolted(telemetry: Telemetry, since_s: float) -> bool:
    """Whether the gear has struck something since then: a step that the motors cannot make."""
    recent = []
    for sample in reversed(telemetry.inertial):
        recent.append(-sample.specific_force_mps2[2])
        if sample.time_s <= since_s:
            break
    return max(recent) - recent[-1] > 4.0
