"""The embedded autopilot's MAVLink end, and the driver of its loop."""

import math
from typing import Any

import numpy as np

from ....core.mavlink import FORCE_DISARM, Codec, mavlink
from ...start import Start
from ..dynamics import MAX_STEPS
from ..plant import Plant
from ..protocol import Mode
from ..settings import AutopilotSettings
from ..vectors import STEP_S
from .commander import Commander
from .control import start_control
from .estimator import start_estimator
from .loop import AUTOPILOT, observe, run_steps
from .setpoints import Refused, read_attitude_target, read_local_target
from .streams import BOOT_OFFSET_MS, Streams

SYSTEM_ID, COMPONENT_ID = 1, mavlink.MAV_COMP_ID_AUTOPILOT1
REPEAT_WARNING_S = 1.0
TELEMETRY_DELAY_STEPS = 4  # measured on PX4
MODE_COMMANDS = {
    mavlink.MAV_CMD_NAV_LAND: Mode.LAND,
    mavlink.MAV_CMD_NAV_TAKEOFF: Mode.TAKEOFF,
    mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH: Mode.RETURN,
}


class EmbeddedAutopilot:
    boot_offset_s = BOOT_OFFSET_MS / 1000

    def __init__(self, settings: AutopilotSettings, plant: Plant, start: Start, seed: int) -> None:
        plant.place(start)
        self._plant = plant
        self._codec = Codec(SYSTEM_ID, COMPONENT_ID)
        state = self._state = np.zeros(1, AUTOPILOT)[0]
        self._commander = Commander(state, settings, self._warn)
        self._streams = Streams(self._commander, settings.aided, plant.sensors.rangefinder_max_m)
        start_estimator(state["estimator"], settings, plant.state, seed)
        observe(state, plant.state["sensors"]["readings"], 0, self._streams.log[0])
        self._attitude = state["estimator"]["attitude"]
        speeds = plant.state["propulsion"]["speeds"]
        start_control(state["control"], state["setpoint"], plant.aircraft, self._attitude, speeds)
        self._outbox = self._streams.sampled(0, 0)
        self._announced = (self._commander.mode, self._commander.armed)
        self._warned_s: dict[str, float] = {}

    @property
    def armed(self) -> bool:
        return self._commander.armed

    def advance(self, until_step: int, commands: bytes) -> bytes:
        plant = self._plant
        for message in self._codec.decode(commands):
            self._receive(message)
        self._announce_changes()
        step = plant.step
        while step < until_step:
            steps = min(until_step - step, MAX_STEPS)
            plant.follow_ground()
            run_steps(self._state, plant.state, plant.arrays, self._streams.log, steps)
            plant.collect_impacts()
            first_unsent = max(step - TELEMETRY_DELAY_STEPS, 0) + 1
            step += steps
            self._outbox += self._streams.sampled(first_unsent, step - TELEMETRY_DELAY_STEPS)
            self._commander.supervise(step * STEP_S)
            self._announce_changes()
        messages, self._outbox = self._outbox, []
        return b"".join(map(self._codec.encode, messages))

    def close(self) -> dict[str, bytes]:
        # This object is in a cycle, and would keep the whole world until a full collection.
        vars(self).pop("_plant", None)
        return {}

    def _receive(self, message: Any) -> None:
        addressed = getattr(message, "target_system", 0) in (0, SYSTEM_ID)
        if not addressed or getattr(message, "target_component", 0) not in (0, COMPONENT_ID):
            return
        try:
            match message.get_type():
                case "SET_ATTITUDE_TARGET":
                    self._commander.receive_setpoint(read_attitude_target(message))
                case "SET_POSITION_TARGET_LOCAL_NED":
                    self._commander.receive_setpoint(read_local_target(message, self._attitude))
                case "COMMAND_LONG" | "COMMAND_INT":
                    self._acknowledge(message)
                case "SET_MODE":
                    self._set_mode(message.custom_mode >> 16 & 0xFF, message.custom_mode >> 24)
                case "TIMESYNC" if message.tc1 == 0:
                    now_ns = round((self.boot_offset_s + self._commander.time_s) * 1e9)
                    self._outbox.append(mavlink.MAVLink_timesync_message(now_ns, message.ts1))
                case "LANDING_TARGET" if message.position_valid:
                    # Only precision landing would use it, and that needs a global position.
                    if message.frame != mavlink.MAV_FRAME_LOCAL_NED:
                        raise Refused(f"Landing target frame {message.frame} is not supported")
        except Refused as reason:
            self._warn(str(reason))

    def _acknowledge(self, message: Any) -> None:
        try:
            result = self._obey(message.command, message.param1, message.param2, message.param3)
        except Refused as reason:
            result = mavlink.MAV_RESULT_TEMPORARILY_REJECTED
            self._warn(str(reason))
        sender = (message.get_srcSystem(), message.get_srcComponent())
        acknowledgement = mavlink.MAVLink_command_ack_message(
            message.command, result, 0, 0, *sender
        )
        self._outbox.append(acknowledgement)

    def _obey(self, command: int, *parameters: float) -> int:
        first, second, third = (round(value) if math.isfinite(value) else 0 for value in parameters)
        if command == mavlink.MAV_CMD_DO_SET_MODE:
            if not first & mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED:
                raise Refused("Mode denied: only custom modes are supported")
            self._set_mode(second, third)
        elif command in MODE_COMMANDS:
            self._commander.set_mode(MODE_COMMANDS[command])
        elif command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            if parameters[0] == 1:
                self._commander.arm()
            elif parameters[0] == 0:
                self._commander.disarm(force=second == FORCE_DISARM)
            else:
                return mavlink.MAV_RESULT_DENIED
        elif command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            if first == mavlink.MAVLINK_MSG_ID_HEARTBEAT or not self._streams.offers(first):
                return mavlink.MAV_RESULT_FAILED
            self._streams.set_interval(first, second * 1e-6)
        elif command == mavlink.MAV_CMD_REQUEST_MESSAGE:
            if not self._streams.offers(first):
                return mavlink.MAV_RESULT_DENIED
            self._send_now(first)
        else:
            return mavlink.MAV_RESULT_UNSUPPORTED
        return mavlink.MAV_RESULT_ACCEPTED

    def _set_mode(self, main: int, sub: int) -> None:
        try:
            mode = Mode(main << 16 | sub << 24)
        except ValueError:
            raise Refused("Mode denied: not supported") from None
        self._commander.set_mode(mode)

    def _announce_changes(self) -> None:
        status = (self._commander.mode, self._commander.armed)
        if status != self._announced:
            self._announced = status
            self._send_now(mavlink.MAVLINK_MSG_ID_HEARTBEAT)
            self._send_now(mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE)

    def _send_now(self, message_id: int) -> None:
        self._outbox.append(self._streams.make(message_id, self._plant.step))

    def _warn(self, text: str) -> None:
        now_s = self._commander.time_s
        if now_s >= self._warned_s.get(text, -math.inf) + REPEAT_WARNING_S:
            self._warned_s[text] = now_s
            severity = mavlink.MAV_SEVERITY_WARNING
            self._outbox.append(mavlink.MAVLink_statustext_message(severity, text.encode()))
