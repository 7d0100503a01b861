"""Real PX4 behind the same interface as the embedded autopilot."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ....core.errors import InputError
from ....core.mavlink import IGNORE_BODY_RATES, OFFBOARD_MAIN_MODE, Codec, mavlink
from ...start import Start
from ..dynamics import step_plant
from ..plant import Plant
from ..protocol import Mode, default_rates_hz, distance_sensor
from ..sensors import pressure_hpa
from ..settings import AutopilotSettings
from ..vectors import STEP_S, STEPS_AT_50_HZ
from .link import Px4Link, packets
from .parameters import px4_parameters
from .pilot import Pilot
from .process import Px4Error, Px4Process, check_px4

STEP_US = round(STEP_S * 1e6)
PILOT_STEPS = 25
LONG_AGO_STEPS = -(10**7)  # the plant's clock until the time of take-off is known
LONGEST_WAIT_TO_ARM_S = 60.0
LARGEST_START_MISS_M = 2.0
IMU_FIELDS, COMPASS_AND_BAROMETER_FIELDS = 0x3F, 0x1BC0
HEARTBEAT, ATTITUDE = mavlink.MAVLINK_MSG_ID_HEARTBEAT, mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION
SETPOINTS = (
    mavlink.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET,
    mavlink.MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED,
)
EVENTS = (mavlink.MAVLINK_MSG_ID_COMMAND_ACK, mavlink.MAVLINK_MSG_ID_STATUSTEXT)


class Px4Autopilot:
    def __init__(self, settings: AutopilotSettings, plant: Plant, start: Start) -> None:
        self._settings, self._plant = settings, plant
        self._readings = plant.state["sensors"]["readings"]
        self._motors = plant.state["propulsion"]["commands"]
        self._codec = Codec(1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._clock_us = 0
        self._rates_hz = default_rates_hz(settings.aided)
        self._latest: dict[int, bytes] = {}
        self._matched = {HEARTBEAT, *EVENTS}
        self._held_setpoint: Any = None
        self._logs: dict[str, bytes] | None = None
        self._link: Px4Link
        process = Px4Process(check_px4(settings), px4_parameters(plant.aircraft, settings))
        self._process = process
        with self._stopping_on_failure():
            self._link = Px4Link(
                process.listener, process.offboard, process.lifeline, settings.timeout_s
            )
            self._fly_to(start)
        self.boot_offset_s = self._clock_us * 1e-6
        self._first_telemetry = b"".join(
            packet for kind, packet in self._latest.items() if kind in self._rates_hz
        )

    @property
    def armed(self) -> bool:
        actuators = self._link.actuators
        return bool(actuators and actuators.mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    def advance(self, until_step: int, commands: bytes) -> bytes:
        plant = self._plant
        if any(kind in SETPOINTS for kind, _ in packets(commands)):
            self._held_setpoint = None
        with self._stopping_on_failure():
            if commands:
                self._link.send(commands)
            while plant.step < until_step:
                if self._held_setpoint and plant.step % (4 * PILOT_STEPS) == 0:
                    self._send(self._held_setpoint)
                plant.follow_ground()
                self._step()
        first, self._first_telemetry = self._first_telemetry, b""
        return first + b"".join(packet for _, packet in self._link.receive())

    def close(self) -> dict[str, bytes]:
        if self._logs is None:
            self._logs = self._process.stop()
            if hasattr(self, "_link"):
                self._link.close()
        return self._logs

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Px4Error as error:
            last_words = self._process.last_words()
            self.close()
            raise Px4Error(f"{error}. Its console: {last_words}") from None
        except BaseException:
            self.close()
            raise

    def _fly_to(self, start: Start) -> None:
        """From a level field, with no vehicle about, in the wind of time 0 held steady."""
        plant, state = self._plant, self._plant.state
        plant.place(start)
        north, east, ground_z_m = state["ground_point_m"].tolist()
        up = state["ground_up"].tolist()
        pilot = Pilot(plant.aircraft, start, ground_z_m)
        state["has_deck"], state["step"] = False, LONG_AGO_STEPS
        self._motors[:] = state["propulsion"]["speeds"] = 0.0
        plant.lay_ground((north, east, ground_z_m), (0.0, 0.0, -1.0))
        plant.place(pilot.takeoff, flying=False)
        self._arm()
        self._check_parameters()

        state["step"] = -round(pilot.duration_s / STEP_S)
        while plant.step < 0:
            estimate = self._decoded(ATTITUDE)
            quaternion = np.array((estimate.q1, estimate.q2, estimate.q3, estimate.q4))
            interval_s = PILOT_STEPS * STEP_S
            self._steer(*pilot.steer(plant.step * STEP_S, interval_s, state, quaternion))
        miss_m = math.dist(state["position_m"], start.position_m)
        if not (miss_m < LARGEST_START_MISS_M and self.armed):
            raise Px4Error(f"PX4 did not reach the trial's start: it is {miss_m:.1f} m away")
        state["has_deck"] = plant.has_deck
        plant.lay_ground((north, east, ground_z_m), up)
        plant.truth(self.armed)  # forgets the contacts of the take-off

    def _arm(self) -> None:
        deadline_us = math.inf
        while not self.armed:
            if self._link.actuators is not None:
                deadline_us = min(deadline_us, self._clock_us + LONGEST_WAIT_TO_ARM_S * 1e6)
            if self._clock_us > deadline_us:
                raise Px4Error(f"PX4 would not arm within {LONGEST_WAIT_TO_ARM_S:g} simulated s")
            if ATTITUDE not in self._latest or HEARTBEAT not in self._latest:
                self._pass_pilots_interval()
                continue
            for _ in range(10):  # offboard before any setpoint would stop PX4's lockstep
                self._steer(np.array((1.0, 0.0, 0.0, 0.0)), 0.0)
            if self._decoded(HEARTBEAT).custom_mode == Mode.OFFBOARD:
                self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
            else:
                custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
                self._command(mavlink.MAV_CMD_DO_SET_MODE, custom, OFFBOARD_MAIN_MODE)
            for _ in range(2):
                self._steer(np.array((1.0, 0.0, 0.0, 0.0)), 0.0)

    def _check_parameters(self) -> None:
        console = self._process.console().decode(errors="replace")
        names = [name for name in self._settings.parameters if f" {name} not found" in console]
        if names:
            raise InputError(f"autopilot.parameters: this PX4 has no {', '.join(names)}")

    def _steer(self, attitude: Any, thrust: float) -> None:
        self._held_setpoint = mavlink.MAVLink_set_attitude_target_message(
            0, 1, 1, IGNORE_BODY_RATES, attitude.tolist(), 0, 0, 0, thrust
        )
        self._send(self._held_setpoint)
        self._match_one_stream()
        self._pass_pilots_interval()

    def _pass_pilots_interval(self) -> None:
        for _ in range(PILOT_STEPS):
            self._step()
        self._latest.update(self._link.receive())

    def _match_one_stream(self) -> None:
        """Bring PX4's streams to the embedded autopilot's: some would tell the true height."""
        for kind in (*self._rates_hz, *self._latest):
            if kind not in self._matched:
                self._matched.add(kind)
                interval_us = 1e6 / self._rates_hz[kind] if kind in self._rates_hz else -1
                self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, kind, interval_us)
                return

    def _command(self, command: int, first: float, second: float = 0) -> None:
        message = mavlink.MAVLink_command_long_message(1, 1, command, 0, first, second, *[0] * 5)
        self._link.send(self._codec.encode(message), wait=False)

    def _send(self, message: Any) -> None:
        self._link.send(self._codec.encode(message))

    def _decoded(self, message_id: int) -> Any:
        return self._codec.decode(self._latest[message_id])[0]

    def _step(self) -> None:
        """PX4 takes a sample at 250 Hz: the mean of two of the plant's steps."""
        plant, readings = self._plant, self._readings
        earlier = np.concatenate((readings["specific_force_mps2"], readings["gyro_radps"]))
        step_plant(plant.state, plant.arrays)
        plant.collect_impacts()
        self._clock_us += STEP_US
        if self._clock_us % (2 * STEP_US):
            return
        later = np.concatenate((readings["specific_force_mps2"], readings["gyro_radps"]))
        self._link.step(self._sensor_messages(((earlier + later) / 2).tolist()), self._clock_us)
        if self._link.actuators is not None:
            self._motors[:] = np.nan_to_num(self._link.actuators.controls[:4])

    def _sensor_messages(self, imu: list[float]) -> list[Any]:
        """HIL_SENSOR sets PX4's clock, by which it stamps the others, so it goes first."""
        readings, time_us = self._readings, self._clock_us
        fresh = self._plant.step % STEPS_AT_50_HZ < 2
        altitude_m = float(readings["pressure_altitude_m"])
        air = (pressure_hpa(altitude_m), 0.0, altitude_m, 15.0)
        fields = IMU_FIELDS | (COMPASS_AND_BAROMETER_FIELDS if fresh else 0)
        field = readings["field_gauss"].tolist()
        messages = [mavlink.MAVLink_hil_sensor_message(time_us, *imu, *field, *air, fields)]
        if fresh:
            max_m = self._plant.sensors.rangefinder_max_m
            messages.append(distance_sensor(time_us // 1000, float(readings["range_m"]), max_m))
        if fresh and self._settings.aided:
            messages.append(_odometry(time_us, readings["odometry_m"].tolist()))
        return messages


def _odometry(time_us: int, position_m: list[float]) -> Any:
    """Position alone; PX4 assumes its own EKF2_EVP_NOISE."""
    frames = (mavlink.MAV_FRAME_LOCAL_NED, mavlink.MAV_FRAME_BODY_FRD)
    unknown = [math.nan] * 21
    return mavlink.MAVLink_odometry_message(
        time_us,
        *frames,
        *position_m,
        unknown[:4],
        *unknown[:6],
        unknown,
        unknown,
        estimator_type=mavlink.MAV_ESTIMATOR_TYPE_VISION,
    )
