"""Land on the moving vehicle with MAVSDK 4. It shares no code with landbench.

    pip install mavsdk
    python examples/mavsdk_lander.py &
    landbench run controller=external

It tracks the pad from LANDING_TARGET and sends attitude and thrust, which need no position.
"""

import argparse
import json
import math
import queue
import sys
from dataclasses import dataclass
from typing import Any

from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.action import Action
from mavsdk.plugins.mavlink_direct import MavlinkDirect
from mavsdk.plugins.offboard import Attitude, Offboard

GRAVITY = 9.81
HOVER_THRUST = 0.59
CUT_RANGE_M = 0.28  # the feet are 0.23 m below the rangefinder


@dataclass
class Axis:
    """The pad's offset from the aircraft along north, east or down."""

    lag_s: float
    """Of the aircraft's response to a command."""
    offset: float
    rate: float = 0.0
    unexplained: float = 0.0
    """Acceleration that was not commanded: wind, the vehicle's own, attitude error."""
    response: float = 0.0
    command: float = 0.0

    def predict(self, dt: float) -> None:
        self.response += (self.command - self.response) * min(dt / self.lag_s, 1.0)
        self.rate += (self.unexplained - self.response) * dt
        self.offset += self.rate * dt

    def correct(self, measured: float, age_s: float, pole: float) -> None:
        miss = (measured + self.rate * age_s - self.offset) * 0.05
        self.offset += 3 * pole * miss
        self.rate += 3 * pole**2 * miss
        self.unexplained += pole**3 * miss

    def steer(self, closing_speed: float, gain: float) -> None:
        wanted = self.unexplained + gain * (self.rate + closing_speed)
        self.command = min(max(wanted, -5.0), 5.0)


class Lander:
    def __init__(self, target: dict[str, Any], heading: float) -> None:
        self.axes = [Axis(0.3, target["x"]), Axis(0.3, target["y"]), Axis(0.04, target["z"])]
        self.heading = heading
        self.time_s = self.seen_s = target["time_usec"] * 1e-6

    def see(self, target: dict[str, Any]) -> None:
        self.seen_s = target["time_usec"] * 1e-6
        pole = 2.5 if target["distance"] < 8 else 1.5  # far poses are noisier
        for axis, name in zip(self.axes, "xyz", strict=True):
            axis.correct(target[name], self.time_s - self.seen_s, pole)

    def fly(self, time_s: float) -> Attitude:
        north, east, down = self.axes
        for axis in self.axes:
            axis.predict(max(time_s - self.time_s, 0.0))
        self.time_s = time_s
        for axis in (north, east):
            axis.steer(min(max(0.7 * axis.offset, -2.0), 2.0), 2.0)
        centred = math.hypot(north.offset, east.offset) < 0.15 + 0.25 * down.offset
        if time_s - self.seen_s > 1.0:
            down.steer(-0.3, 3.0)  # climb to widen the view
        else:
            down.steer(min(0.4 + 0.25 * down.offset, 2.0) if centred else 0.0, 3.0)

        cos, sin = math.cos(self.heading), math.sin(self.heading)
        forward = cos * north.command + sin * east.command
        right = cos * east.command - sin * north.command
        lift = GRAVITY - down.command
        total = math.hypot(forward, right, lift)
        angles = (math.asin(right / total), math.atan2(-forward, lift), self.heading)
        return Attitude(*map(math.degrees, angles), min(HOVER_THRUST * total / GRAVITY, 1.0))


def land(system: Any) -> None:
    messages: queue.Queue[Any] = queue.Queue()
    direct, offboard, action = MavlinkDirect(system), Offboard(system), Action(system)
    for name in ("ATTITUDE_QUATERNION", "LANDING_TARGET", "DISTANCE_SENSOR"):
        direct.subscribe_message(name, lambda message, _: messages.put(message))
    lander, heading, started = None, None, False
    while True:
        message = messages.get(timeout=60)
        name, fields = message.message_name, json.loads(message.fields_json)
        if name == "LANDING_TARGET" and heading is not None:
            lander = lander or Lander(fields, heading)
            lander.see(fields)
        elif name == "ATTITUDE_QUATERNION":
            w, x, y, z = (fields[part] for part in ("q1", "q2", "q3", "q4"))
            heading = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
            if lander:
                offboard.set_attitude(lander.fly(fields["time_boot_ms"] * 1e-3))
                if not started:  # offboard is refused unless a setpoint came first
                    offboard.start_async(lambda result, _: print("offboard:", result.name))
                    started = True
        elif name == "DISTANCE_SENSOR" and fields["current_distance"] <= 100 * CUT_RANGE_M:
            action.kill()  # a forced disarm: waiting for the land detector takes too long
            return


def main() -> None:
    parser = argparse.ArgumentParser(description="Land on landbench's moving vehicle.")
    parser.add_argument("--port", type=int, default=14540, help="landbench's controller.port")
    port = parser.parse_args().port
    with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as sdk:
        sdk.add_any_connection(f"udpin://127.0.0.1:{port}")
        system = sdk.first_autopilot(120.0)
        if system is None:
            sys.exit("no aircraft: start `landbench run controller=external`")
        land(system)
        print("motors stopped on the deck")


if __name__ == "__main__":
    main()
