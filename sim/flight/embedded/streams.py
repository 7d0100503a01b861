"""The autopilot's periodic messages."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....core.geometry import matrix_to_euler, quaternion_to_matrix
from ....core.mavlink import mavlink
from ..protocol import Mode, default_rates_hz, distance_sensor
from ..sensors import pressure_hpa
from ..vectors import STEP_S
from .commander import Commander
from .loop import (
    LOG_ALTITUDE,
    LOG_ATTITUDE,
    LOG_FORCE,
    LOG_POSITION,
    LOG_RANGE,
    LOG_RATES,
    LOG_ROWS,
    LOG_WIDTH,
)

BOOT_OFFSET_MS = 60_000
STEP_MS = round(STEP_S * 1000)
ALL_IMU_FIELDS = 0x1BFF
Row = list[float]


class Streams:
    def __init__(self, commander: Commander, aided: bool, max_range_m: float) -> None:
        self._commander, self._max_range_m = commander, max_range_m
        self.log = np.zeros((LOG_ROWS, LOG_WIDTH))
        self._defaults_hz = default_rates_hz(aided)
        self._makers: dict[int, Callable[[int, Row], Any]] = {
            mavlink.MAVLINK_MSG_ID_HEARTBEAT: self._heartbeat,
            mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: self._landed_state,
            mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: _quaternion,
            mavlink.MAVLINK_MSG_ID_ATTITUDE: _euler,
            mavlink.MAVLINK_MSG_ID_HIGHRES_IMU: _imu,
            mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR: self._distance,
            mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION: _version,
        }
        if aided:
            self._makers[mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED] = _local_position
        self._intervals: dict[int, int] = {}
        for message_id in self._defaults_hz:
            self.set_interval(message_id, 0.0)

    def offers(self, message_id: int) -> bool:
        return message_id in self._makers

    def set_interval(self, message_id: int, interval_s: float) -> None:
        """Zero restores the default, and a negative interval stops the stream."""
        if interval_s == 0 and message_id in self._defaults_hz:
            interval_s = 1 / self._defaults_hz[message_id]
        if interval_s > 0:
            self._intervals[message_id] = max(round(interval_s / STEP_S), 1)
        else:
            self._intervals.pop(message_id, None)

    def make(self, message_id: int, step: int) -> Any:
        row = self.log[step % LOG_ROWS].tolist()
        return self._makers[message_id](BOOT_OFFSET_MS + step * STEP_MS, row)

    def sampled(self, first_step: int, last_step: int) -> list[Any]:
        """The messages of those steps, in order of time."""
        schedule = [
            (step, message_id)
            for message_id, interval in self._intervals.items()
            for step in range(first_step + -first_step % interval, last_step + 1, interval)
        ]
        schedule.sort()
        return [self.make(message_id, step) for step, message_id in schedule]

    def _heartbeat(self, time_ms: int, row: Row) -> Any:
        mode, armed = self._commander.mode, self._commander.armed
        flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_STABILIZE_ENABLED
        if armed:
            flags |= mavlink.MAV_MODE_FLAG_SAFETY_ARMED
        if mode in (Mode.MANUAL, Mode.STABILIZED, Mode.ALTITUDE, Mode.POSITION):
            flags |= mavlink.MAV_MODE_FLAG_MANUAL_INPUT_ENABLED
        status = mavlink.MAV_STATE_ACTIVE if armed else mavlink.MAV_STATE_STANDBY
        return mavlink.MAVLink_heartbeat_message(
            mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, flags, int(mode), status, 3
        )

    def _landed_state(self, time_ms: int, row: Row) -> Any:
        state = mavlink.MAV_LANDED_STATE_IN_AIR
        if self._commander.landed:
            state = mavlink.MAV_LANDED_STATE_ON_GROUND
        elif self._commander.mode == Mode.LAND:
            state = mavlink.MAV_LANDED_STATE_LANDING
        return mavlink.MAVLink_extended_sys_state_message(mavlink.MAV_VTOL_STATE_UNDEFINED, state)

    def _distance(self, time_ms: int, row: Row) -> Any:
        sampled_ms = time_ms - time_ms % 20
        return distance_sensor(sampled_ms, row[LOG_RANGE], self._max_range_m)


def _quaternion(time_ms: int, row: Row) -> Any:
    return mavlink.MAVLink_attitude_quaternion_message(time_ms, *row[LOG_ATTITUDE:LOG_FORCE])


def _euler(time_ms: int, row: Row) -> Any:
    angles = matrix_to_euler(quaternion_to_matrix(np.array(row[LOG_ATTITUDE:LOG_RATES])))
    return mavlink.MAVLink_attitude_message(time_ms, *angles, *row[LOG_RATES:LOG_FORCE])


def _imu(time_ms: int, row: Row) -> Any:
    altitude_m = row[LOG_ALTITUDE]
    air = (pressure_hpa(altitude_m), 0.0, altitude_m, 15.0)
    return mavlink.MAVLink_highres_imu_message(
        time_ms * 1000, *row[LOG_FORCE:LOG_ALTITUDE], *air, ALL_IMU_FIELDS
    )


def _local_position(time_ms: int, row: Row) -> Any:
    return mavlink.MAVLink_local_position_ned_message(time_ms, *row[LOG_POSITION:LOG_WIDTH])


def _version(time_ms: int, row: Row) -> Any:
    capabilities = (
        mavlink.MAV_PROTOCOL_CAPABILITY_MAVLINK2
        | mavlink.MAV_PROTOCOL_CAPABILITY_SET_ATTITUDE_TARGET
        | mavlink.MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_LOCAL_NED
    )
    blank = [0] * 8
    return mavlink.MAVLink_autopilot_version_message(
        capabilities, 0, 0, 0, 0, blank, blank, blank, 0, 0, 1
    )
