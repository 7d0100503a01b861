"""Offboard setpoints, read by PX4's rules into the fields of `control.SETPOINT`."""

import math
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.geometry import euler_to_matrix, matrix_to_euler, quaternion_to_matrix
from ....core.mavlink import mavlink
from .control import ATTITUDE, LOCAL, RATES

Fields = dict[str, Any]
UNSET = (math.nan,) * 3


class Refused(Exception):
    """The message is the reason, short enough for a STATUSTEXT."""


def read_attitude_target(message: Any) -> Fields:
    mask = message.type_mask
    if mask & mavlink.ATTITUDE_TARGET_TYPEMASK_THROTTLE_IGNORE:
        raise Refused("Attitude setpoint has no thrust")
    given_rates = (message.body_roll_rate, message.body_pitch_rate, message.body_yaw_rate)
    rates = [0.0 if mask >> axis & 1 else rate for axis, rate in enumerate(given_rates)]
    if not math.isfinite(sum(rates) + message.thrust):
        raise Refused("Attitude setpoint is not finite")
    thrust = min(max(message.thrust, 0.0), 1.0)
    if mask & mavlink.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE:
        if mask & 7 == 7:
            raise Refused("Attitude setpoint has no attitude and no rates")
        return {"loop": RATES, "rates_radps": rates, "thrust": thrust}
    length = math.hypot(*message.q)
    if not 0 < length < math.inf:
        raise Refused("Attitude setpoint is not a rotation")
    attitude = [part / length for part in message.q]
    return {"loop": ATTITUDE, "attitude": attitude, "thrust": thrust, "yaw_rate_radps": rates[2]}


def read_local_target(message: Any, attitude: Floats) -> Fields:
    mask, frame = message.type_mask, message.coordinate_frame
    if frame not in (mavlink.MAV_FRAME_LOCAL_NED, mavlink.MAV_FRAME_BODY_NED):
        raise Refused(f"Setpoint frame {frame} is not supported")
    values = np.array([getattr(message, part) for part in _LOCAL_PARTS])
    values[(mask >> np.arange(9) & 1 == 1) | ~np.isfinite(values)] = math.nan
    position, velocity, acceleration = values.reshape(3, 3)
    if mask & mavlink.POSITION_TARGET_TYPEMASK_FORCE_SET and np.isfinite(acceleration).any():
        raise Refused("Force setpoints are not supported")
    rotation = quaternion_to_matrix(attitude)
    heading = matrix_to_euler(rotation)[2]
    if frame == mavlink.MAV_FRAME_BODY_NED:
        position[:] = math.nan
        for vector, turn in (
            (velocity, euler_to_matrix(0.0, 0.0, heading)),
            (acceleration, rotation),
        ):
            if np.isfinite(vector).any():
                vector[:] = turn @ np.nan_to_num(vector)
    given = np.isfinite(values.reshape(3, 3))
    if not given.any(axis=0).all() or (given[:, 0] != given[:, 1]).any():
        raise Refused("Setpoint needs all three axes, x and y in pairs")
    has_yaw = not mask & mavlink.POSITION_TARGET_TYPEMASK_YAW_IGNORE and math.isfinite(message.yaw)
    has_rate = not mask & mavlink.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE
    has_rate &= math.isfinite(message.yaw_rate)
    yaw_rad = message.yaw if has_yaw else heading
    return local(yaw_rad, position, velocity, acceleration, message.yaw_rate if has_rate else 0.0)


def local(
    yaw_rad: float,
    position_m: Any = UNSET,
    velocity_mps: Any = UNSET,
    acceleration_mps2: Any = UNSET,
    yaw_rate_radps: float = 0.0,
) -> Fields:
    return {
        "loop": LOCAL,
        "position_m": position_m,
        "velocity_mps": velocity_mps,
        "acceleration_mps2": acceleration_mps2,
        "yaw_rad": yaw_rad,
        "yaw_rate_radps": yaw_rate_radps,
    }


def needs_aiding(fields: Fields) -> bool:
    """Even on z alone, as in PX4."""
    return fields["loop"] == LOCAL and bool(
        np.isfinite((fields["position_m"], fields["velocity_mps"])).any()
    )


_LOCAL_PARTS = ("x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz")
