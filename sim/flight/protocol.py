"""What both autopilots share on the wire: PX4's mode numbers, the streams, two sensor messages."""

from enum import IntEnum
from typing import Any

from ...core.mavlink import OFFBOARD_MODE, mavlink
from .sensors import MIN_RANGE_M


class Mode(IntEnum):
    """As HEARTBEAT.custom_mode: the main mode in the third byte, the sub-mode in the fourth."""

    MANUAL = 1 << 16
    ALTITUDE = 2 << 16
    POSITION = 3 << 16
    OFFBOARD = OFFBOARD_MODE
    STABILIZED = 7 << 16
    TAKEOFF = 4 << 16 | 2 << 24
    HOLD = 4 << 16 | 3 << 24
    MISSION = 4 << 16 | 4 << 24
    RETURN = 4 << 16 | 5 << 24
    LAND = 4 << 16 | 6 << 24
    PRECISION_LAND = 4 << 16 | 9 << 24


def default_rates_hz(aided: bool) -> dict[int, float]:
    """By message id. Unaided, nothing here tells position, height or velocity over the ground."""
    rates = {
        mavlink.MAVLINK_MSG_ID_HEARTBEAT: 1.0,
        mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 1.0,
        mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: 50.0,
        mavlink.MAVLINK_MSG_ID_HIGHRES_IMU: 50.0,
        mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR: 20.0,
    }
    return rates | ({mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 25.0} if aided else {})


def distance_sensor(time_ms: int, range_m: float, max_m: float) -> Any:
    echo = range_m < max_m
    return mavlink.MAVLink_distance_sensor_message(
        time_ms,
        round(MIN_RANGE_M * 100),
        round(max_m * 100),
        round((range_m if echo else max_m) * 100),
        mavlink.MAV_DISTANCE_SENSOR_LASER,
        0,
        mavlink.MAV_SENSOR_ROTATION_PITCH_270,  # down
        0,
        signal_quality=100 if echo else 1,
    )
