"""A safety pilot who, before time 0, flies PX4 from the ground to the trial's start.

Like a person on the field, the pilot watches the true aircraft and sends attitude and thrust.
PX4 itself never has a position, so its estimator meets the trial as it would on a real flight.
"""

import math

import numpy as np

from ....core.arrays import Floats
from ....core.geometry import GRAVITY_MPS2
from ...start import Start
from ..settings import AircraftSettings
from ..trim import drag_mps2
from ..vectors import Record, facing, get4, inverse, product

SPOOL_UP_S, SETTLE_S = 1.5, 6.0
POSITION_GAIN, VELOCITY_GAIN, INTEGRAL_GAIN = 1.8, 2.2, 0.5


class Pilot:
    def __init__(self, aircraft: AircraftSettings, start: Start, ground_z_m: float) -> None:
        self._aircraft, self._start = aircraft, start
        stand_z_m = ground_z_m - aircraft.gear_height_m
        speed_mps = float(np.linalg.norm(start.velocity_mps))
        self._ramp_s = math.ceil(4 + max((stand_z_m - start.position_m[2]) / 4, speed_mps))
        self.duration_s = SPOOL_UP_S + self._ramp_s + SETTLE_S
        stand_m = start.position_m - start.velocity_mps * (self._ramp_s / 2 + SETTLE_S)
        self._climb_m = np.array((0.0, 0.0, stand_m[2] - stand_z_m))
        self.takeoff = Start(stand_m - self._climb_m, np.zeros(3), start.yaw_rad)
        self._integral_ms = np.zeros(3)

    def steer(
        self, time_s: float, interval_s: float, plant: Record, estimate: Floats
    ) -> tuple[Floats, float]:
        """The attitude, in the terms of PX4's `estimate` of it, and the thrust. `time_s` <= 0."""
        aircraft, flown_s = self._aircraft, time_s + self.duration_s - SPOOL_UP_S
        if flown_s < 0:
            return estimate, (1 + flown_s / SPOOL_UP_S) / aircraft.thrust_to_weight
        position, velocity, acceleration = self._plan(flown_s)
        miss_m = position - plant["position_m"]
        self._integral_ms += miss_m * interval_s
        air = plant["velocity_mps"] - plant["wind"]["velocity_mps"]
        acceleration += drag_mps2(aircraft, air) + INTEGRAL_GAIN * self._integral_ms
        acceleration += POSITION_GAIN * miss_m + VELOCITY_GAIN * (velocity - plant["velocity_mps"])
        north, east, down = acceleration.tolist()
        lift = max(GRAVITY_MPS2 - down, GRAVITY_MPS2 / 2)
        wanted = facing((-north, -east, lift), self._start.yaw_rad)
        turn = product(inverse(get4(plant["attitude"], 0)), wanted)
        thrust = math.hypot(north, east, lift) / GRAVITY_MPS2 / aircraft.thrust_to_weight
        return np.array(product(get4(estimate, 0), turn)), min(thrust, 1.0)

    def _plan(self, flown_s: float) -> tuple[Floats, Floats, Floats]:
        """Height and speed both rise along a smoothstep, then hold."""
        ramp_s, cruise, climb = self._ramp_s, self._start.velocity_mps, self._climb_m
        x = min(flown_s / ramp_s, 1.0)
        area_s = ramp_s * (x**3 - x**4 / 2) + max(flown_s - ramp_s, 0.0)
        share, slope = 3 * x**2 - 2 * x**3, 6 * x * (1 - x) / ramp_s
        bend = (6 - 12 * x) / ramp_s**2 if x < 1 else 0.0
        return (
            self.takeoff.position_m + climb * share + cruise * area_s,
            climb * slope + cruise * share,
            climb * bend + cruise * slope,
        )
