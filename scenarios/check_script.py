"""The gate's flight: one scripted descent onto the pad, whatever perception makes of it."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import (
    GRAVITY_MPS2,
    euler_to_matrix,
    matrix_to_quaternion,
    matrix_to_rotation_vector,
)
from ..core.mavlink import OFFBOARD_MODE, Codec, mavlink
from ..core.truth import BodyState, Truth
from ..sim.flight.protocol import distance_sensor
from .stage import Stage

VERSION = 1  # raise it with any change here, so that older baselines are known as other flights
DURATION_S = 16.0
START_M, TOUCHDOWN_M = 80.0, 0.23
EASING_M = 2.0  # the height plus this shrinks at a constant rate, so each scale gets equal time
RANGEFINDER_M = 12.0
ESTIMATE_ERROR_RAD = (0.015, -0.01, 0.05)  # roll, pitch and yaw, as without GNSS
_NUDGE_S = 0.01
_FEET_M = np.array([(x, y, TOUCHDOWN_M) for x in (0.18, -0.18) for y in (0.18, -0.18)])


def height_at(time_s: float) -> float:
    """Of the aircraft's centre above the pad."""
    shrink = (TOUCHDOWN_M + EASING_M) / (START_M + EASING_M)
    return (START_M + EASING_M) * shrink ** min(time_s / DURATION_S, 1) - EASING_M


class ScriptedDescent:
    """Spirals in, turning and rocking, so that the pad crosses the view at many headings."""

    boot_offset_s = 0.0

    def __init__(self, stage: Stage) -> None:
        self._drive = stage.drive
        self._codec = Codec(component_id=mavlink.MAV_COMP_ID_AUTOPILOT1)
        self._time_s = 0.0
        self._state = self.state_at(0.0)

    def state_at(self, time_s: float) -> BodyState:
        (position_m, rotation), (next_m, next_rotation) = map(
            self._pose, (time_s, time_s + _NUDGE_S)
        )
        turn = matrix_to_rotation_vector(next_rotation @ rotation.T)
        return BodyState(position_m, rotation, (next_m - position_m) / _NUDGE_S, turn / _NUDGE_S)

    def advance(self, until_s: float, commands: bytes, /) -> bytes:
        before, self._state = self._state, self.state_at(until_s)
        elapsed_s, self._time_s = until_s - self._time_s, until_s
        state, time_ms = self._state, round(until_s * 1000)
        acceleration = (state.velocity_mps - before.velocity_mps) / max(elapsed_s, 1e-3)
        force = ((acceleration - (0, 0, GRAVITY_MPS2)) @ state.rotation).tolist()
        rates = (state.angular_velocity_radps @ state.rotation).tolist()
        estimate = matrix_to_quaternion(euler_to_matrix(*ESTIMATE_ERROR_RAD) @ state.rotation)
        range_m, altitude_m = height_at(until_s) / state.rotation[2, 2], -state.position_m[2]
        messages = (
            mavlink.MAVLink_heartbeat_message(
                mavlink.MAV_TYPE_QUADROTOR,
                mavlink.MAV_AUTOPILOT_PX4,
                mavlink.MAV_MODE_FLAG_SAFETY_ARMED,
                OFFBOARD_MODE,
                mavlink.MAV_STATE_ACTIVE,
                3,
            ),
            mavlink.MAVLink_attitude_quaternion_message(time_ms, *estimate.tolist(), *rates),
            mavlink.MAVLink_highres_imu_message(
                time_ms * 1000, *force, *rates, 0, 0, 0, 0, 0, altitude_m, 0, 0
            ),
            distance_sensor(time_ms, range_m, RANGEFINDER_M),
        )
        return b"".join(map(self._codec.encode, messages))

    def truth(self) -> Truth:
        feet_m = self._state.position_m + _FEET_M @ self._state.rotation.T
        deck = self._drive.deck_at(self._time_s)
        return Truth(self._time_s, self._state, deck, True, feet_m, None, ())

    def close(self) -> dict[str, bytes]:
        return {}

    def _pose(self, time_s: float) -> tuple[Floats, Floats]:
        height_m = height_at(time_s)
        aside_m = 0.2 * (height_m - TOUCHDOWN_M)
        offset_m = aside_m * math.cos(0.5 * time_s), aside_m * math.sin(0.5 * time_s), -height_m
        roll, pitch = 0.07 * math.sin(1.9 * time_s), 0.07 * math.sin(1.3 * time_s + 1)
        position_m = self._drive.deck_at(time_s).position_m + offset_m
        return position_m, euler_to_matrix(roll, pitch, 0.4 - 0.15 * time_s)


class NoController:
    def command(self, time_s: float, percepts: object, telemetry: object) -> bytes:
        return b""
