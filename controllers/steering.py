"""Turns a wanted acceleration into an attitude and a thrust.

The accelerometer's sideways axes feel only the air, so drag and gusts are measured and cancelled
without a wind estimate or an integrator. Its vertical axis calibrates the thrust in the same way.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2, down_axis_to_matrix, rotation_vector_to_matrix, wrap_angle
from ..core.interfaces import Airframe
from ..core.telemetry import Telemetry
from .tracking import Estimate

ATTITUDE_LEAD = 0.9  # overshoot the attitude setpoint, to quicken the autopilot's 0.25 s response
MOST_LEAD = 0.6
DRAG_SMOOTHING = 0.5  # shares of a new reading, at 20 Hz
LEAN_SMOOTHING = 0.06
GAIN_SMOOTHING = 0.12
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
    flare: bool = False
    """Contact is a moment away: level off."""


class Steering:
    def __init__(self, airframe: Airframe, max_tilt_deg: float) -> None:
        self.lean = np.zeros(2)
        """Where the body's z axis points in steady flight, as north and east over down."""
        self._airframe = airframe
        self._most_slope = math.tan(math.radians(max_tilt_deg))
        # Thrust is taken as a power of the setpoint, through the hover and full-thrust points.
        self._exponent = math.log(airframe.hover_thrust) / -math.log(airframe.thrust_to_weight)
        self._drag: Floats | None = None
        self._gain = 1.0
        self._asked_mps2: float | None = None
        self._yaw_rad = 0.0

    def steer(self, demand: Demand, now: Estimate, telemetry: Telemetry) -> tuple[Floats, float]:
        """The attitude in the autopilot's own axes, and the thrust setpoint."""
        drag = self._feel_air(now, telemetry)
        sink_error = demand.sink_mps - float(now.velocity_mps[2])
        lift = GRAVITY_MPS2 + drag[2] - min(max(3.5 * sink_error, -4.5), 3.0)
        slope = (drag[:2] - demand.acceleration_mps2) / lift
        if demand.flare:
            slope -= self.lean
        most_lift = GRAVITY_MPS2 * self._airframe.thrust_to_weight * THRUST_RANGE[1] * self._gain
        most_slope = min(self._most_slope, math.sqrt(max((most_lift / lift) ** 2 - 1, 0.1)))
        axis = now.rotation[:, 2]
        upright = max(float(axis[2]), 0.5)
        lead = limited(ATTITUDE_LEAD * (limited(slope, most_slope) - axis[:2] / upright), MOST_LEAD)
        slope = limited(slope + lead, most_slope)
        if demand.phase != "touchdown":
            self._turn_side_on()
        attitude = down_axis_to_matrix(np.array((*slope, 1.0)), self._yaw_rad)
        wanted = lift / upright / self._gain / GRAVITY_MPS2
        thrust = self._airframe.hover_thrust * max(wanted, 0.0) ** self._exponent
        thrust = min(max(thrust, THRUST_RANGE[0]), THRUST_RANGE[1])
        self._asked_mps2 = GRAVITY_MPS2 * (thrust / self._airframe.hover_thrust) ** (
            1 / self._exponent
        )
        return rotation_vector_to_matrix(-now.tilt_error_rad) @ attitude, thrust

    def _turn_side_on(self) -> None:
        """Lean sideways: the view is wider that way, and two feet meet the deck together."""
        north, east = self.lean.tolist()
        turn_rad = wrap_angle(2 * (math.atan2(east, north) + math.pi / 2 - self._yaw_rad)) / 2
        step_rad = YAW_STEP_RAD * ramp(math.hypot(north, east), 0.15, 0.3)
        self._yaw_rad += min(max(0.1 * turn_rad, -step_rad), step_rad)

    def _feel_air(self, now: Estimate, telemetry: Telemetry) -> Floats:
        """The acceleration that the air causes across the rotors, in level axes."""
        samples = telemetry.inertial
        last = samples[-1].specific_force_mps2
        before = samples[-min(2, len(samples))].specific_force_mps2
        forward, right, down = ((a + b) / 2 for a, b in zip(last, before, strict=True))
        felt = now.rotation @ (forward, right, 0.0)
        if self._drag is None:
            self._drag = felt
            self.lean = now.rotation[:2, 2] / now.rotation[2, 2]
            self._yaw_rad = math.atan2(now.rotation[1, 0], now.rotation[0, 0])
        self._drag = drag = self._drag + DRAG_SMOOTHING * (felt - self._drag)
        self.lean = self.lean + LEAN_SMOOTHING * (drag[:2] / (GRAVITY_MPS2 + drag[2]) - self.lean)
        if self._asked_mps2 and telemetry.offboard:
            gain = min(max(-down / self._asked_mps2, 0.5), 1.6)
            self._gain += GAIN_SMOOTHING * (gain - self._gain)
        return drag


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


def jolted(telemetry: Telemetry, since_s: float) -> bool:
    """Whether the gear has struck something since then: a step that the motors cannot make."""
    recent = []
    for sample in reversed(telemetry.inertial):
        recent.append(-sample.specific_force_mps2[2])
        if sample.time_s <= since_s:
            break
    return max(recent) - recent[-1] > 4.0
