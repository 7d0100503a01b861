import math

import numpy as np
import pytest

from landbench.core.geometry import euler_to_matrix, matrix_to_euler, matrix_to_quaternion
from landbench.core.mavlink import FORCE_DISARM, Codec, mavlink
from landbench.core.telemetry import Telemetry
from landbench.sim.flight.flight import Flight
from landbench.sim.flight.settings import AircraftSettings, AutopilotSettings, SensorSettings
from landbench.sim.start import Start
from landbench.sim.weather import Weather, WeatherSettings

UP = np.array((0.0, 0.0, -1.0))
PERFECT_SENSORS = {
    name: 0 for name in SensorSettings.model_fields if not name.endswith(("max_m", "latency_s"))
}


class Bench:
    """A flight and the companion computer's end of its link. The air is calm unless said."""

    def __init__(
        self,
        position=(0, 0, -20),
        velocity=(0, 0, 0),
        yaw=0.0,
        *,
        perfect=False,
        aircraft=None,
        autopilot=None,
        weather=None,
        drive=None,
        ground_at=lambda north, east: (0.0, UP),
        seed=1,
    ):
        errors = {"tilt_error_deg": 0, "yaw_error_deg": 0} if perfect else {}
        self.aircraft = AircraftSettings(**aircraft or {})
        self.weather = Weather.draw(WeatherSettings(**{"wind_mps": 0} | (weather or {})), seed)
        self.flight = Flight(
            self.aircraft,
            SensorSettings(**PERFECT_SENSORS if perfect else {}),
            AutopilotSettings(**errors | (autopilot or {})),
            self.weather,
            drive,
            ground_at,
            Start(np.array(position, float), np.array(velocity, float), yaw),
            seed,
        )
        self.telemetry = Telemetry(self.flight.boot_offset_s)
        self.time_s, self.heard, self.impacts = 0.0, [], []
        self.hover = 1 / self.aircraft.thrust_to_weight
        self._codec = Codec()
        self.send()

    def send(self, *messages, wait_s=0.0):
        """The messages that came back."""
        self.time_s = round(self.time_s + wait_s, 3)
        data = self.flight.advance(self.time_s, b"".join(map(self._codec.encode, messages)))
        self.telemetry.feed(data)
        self.truth = self.flight.truth()
        self.body = self.truth.aircraft
        self.impacts += self.truth.impacts
        replies = self._codec.decode(data)
        self.heard += replies
        return replies

    def stream(self, setpoint, seconds):
        for _ in range(round(seconds / 0.05)):
            self.send(setpoint, wait_s=0.05)

    def command(self, command, *parameters, wait_s=0.0):
        """The acknowledgement's result."""
        parameters = (*parameters, *[0] * 7)[:7]
        message = mavlink.MAVLink_command_long_message(1, 1, command, 0, *parameters)
        replies = self.send(message, wait_s=wait_s)
        (result,) = [
            reply.result
            for reply in replies
            if reply.get_type() == "COMMAND_ACK" and reply.command == command
        ]
        return result

    def offboard(self, setpoint):
        self.send(setpoint)
        assert self.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 6) == mavlink.MAV_RESULT_ACCEPTED

    def kill(self, wait_s=0.0):
        return self.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, FORCE_DISARM, wait_s=wait_s)

    def attitude(self, roll_deg=0.0, pitch_deg=0.0, yaw_deg=0.0, thrust=None):
        rotation = euler_to_matrix(*map(math.radians, (roll_deg, pitch_deg, yaw_deg)))
        thrust = self.hover if thrust is None else thrust
        quaternion = list(matrix_to_quaternion(rotation))
        return mavlink.MAVLink_set_attitude_target_message(0, 1, 1, 7, quaternion, 0, 0, 0, thrust)

    @staticmethod
    def local(frame=1, extra_mask=0, **given):
        names = ("x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz", "force", "yaw", "yaw_rate")
        mask = sum(1 << bit for bit, name in enumerate(names) if name not in given and bit != 9)
        values = [given.get(name, 0) for name in names if name != "force"]
        return mavlink.MAVLink_set_position_target_local_ned_message(
            0, 1, 1, frame, mask | extra_mask, *values
        )

    def all(self, kind):
        return [message for message in self.heard if message.get_type() == kind]

    @property
    def warnings(self):
        return [message.text for message in self.all("STATUSTEXT")]

    @property
    def euler_deg(self):
        return np.degrees(matrix_to_euler(self.body.rotation))

    @property
    def mode(self):
        return self.telemetry.latest["HEARTBEAT"].custom_mode


@pytest.fixture
def bench():
    benches = []

    def make(*arguments, **keywords):
        benches.append(Bench(*arguments, **keywords))
        return benches[-1]

    yield make
    for made in benches:
        made.flight.close()
