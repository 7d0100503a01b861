"""The MAVLink that a controller sends."""

from ..core.arrays import Floats
from ..core.geometry import matrix_to_quaternion
from ..core.mavlink import FORCE_DISARM, IGNORE_BODY_RATES, OFFBOARD_MAIN_MODE, Codec, mavlink
from ..core.telemetry import Telemetry

AUTOPILOT_COMPONENT = 1
HEARTBEAT_PERIOD_S = 1.0
RETRY_S = 0.09


class Link:
    """Streams attitude setpoints, and asks for offboard mode until the autopilot is in it."""

    def __init__(self) -> None:
        self._codec = Codec()
        self._heartbeat_s = 0.0
        self._request_s: float | None = None

    def fly(self, time_s: float, telemetry: Telemetry, attitude: Floats, thrust: float) -> bytes:
        """`attitude` is a rotation from body to world axes; `thrust` is 0 to 1."""
        quaternion = matrix_to_quaternion(attitude).tolist()
        target = (telemetry.system_id, AUTOPILOT_COMPONENT)
        data = self._codec.encode(
            mavlink.MAVLink_set_attitude_target_message(
                round(time_s * 1000), *target, IGNORE_BODY_RATES, quaternion, 0, 0, 0, thrust
            )
        )
        if time_s >= self._heartbeat_s:
            self._heartbeat_s = time_s + HEARTBEAT_PERIOD_S
            data += self._codec.encode(
                mavlink.MAVLink_heartbeat_message(
                    mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0, 3
                )
            )
        if self._request_s is None:  # PX4 refuses offboard mode until setpoints are coming
            self._request_s = time_s + RETRY_S
        elif not telemetry.offboard and time_s >= self._request_s:
            self._request_s = time_s + RETRY_S
            custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
            data += self._command(
                telemetry, mavlink.MAV_CMD_DO_SET_MODE, custom, OFFBOARD_MAIN_MODE
            )
        return data

    def disarm(self, telemetry: Telemetry) -> bytes:
        """By force, since a land detector does not fire on a moving deck."""
        return self._command(telemetry, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, FORCE_DISARM)

    def _command(self, telemetry: Telemetry, command: int, first: float, second: float) -> bytes:
        return self._codec.encode(
            mavlink.MAVLink_command_long_message(
                telemetry.system_id, AUTOPILOT_COMPONENT, command, 0, first, second, 0, 0, 0, 0, 0
            )
        )
