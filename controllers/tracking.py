"""Tracks the aircraft and the vehicle from percepts and telemetry.

The filter stands at the time of the latest frame, where each image meets the attitude it was taken
at. The accelerometer carries a copy forward to the present, which takes the latency out.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2
from ..core.percepts import Flow, PadPose
from ..core.telemetry import Telemetry
from . import filter_model as model
from .filter_model import (
    ATTITUDE_LAG,
    BAROMETER,
    FLOW_GATE,
    GROUND,
    HEADING,
    LIFT_BIAS,
    PAD,
    PAD_VELOCITY,
    POSITION,
    PUSH,
    SIZE,
    TILT,
    TURN_RATE,
    VELOCITY,
)

ASSUMED_HEIGHT_M = 25.0  # scales image motion until the pad or the rangefinder gives a height
ASSUMED_DECK_M = 0.8
LONGEST_WAIT_S = 6.0  # for a late frame, after which the filter moves on without it
SURE_ECHO_M = 5.0  # ground this near gives an echo, in any fog that can be landed in
BLIND_AFTER_S = 3.0
OFFSET_GATE = 40.0
FURTHEST_JUMP = 1.4  # of the height: a pad that suddenly lies much further below is misread
FLOW_DOUBT_MPS = 0.5
USUAL_SURPRISE = 2.0
LASTING_SHARE = 0.2  # of a pose's variance: the part that the next frames repeat
RESTART_AFTER = 4  # readings in a row that the gate refused


@dataclass(frozen=True, slots=True)
class Estimate:
    """The present, in level axes. The pad's parts mean nothing until it has been sighted."""

    time_s: float
    rotation: Floats
    """The aircraft's attitude, with the tilt error taken out."""
    slope: Floats
    """Where its z axis points, as north and east over down."""
    slope_rate_per_s: Floats
    tilt_error_rad: Floats
    position_m: Floats
    velocity_mps: Floats
    height_m: float
    """Above the ground."""
    pad_offset_m: Floats
    pad_velocity_mps: Floats
    """North and east, as is the acceleration."""
    pad_acceleration_mps2: Floats
    pad_in_body_m: Floats
    pad_covariance: Floats


def _process_noise(heading_known: bool, surprise: float) -> Floats:
    """Spectral densities, in each state's units squared per second.

    Poses that keep surprising the filter mean a vehicle that manoeuvres, a rough road, or an
    autopilot whose attitude wanders. `surprise` is their recent squared Mahalanobis distance.
    """
    liveliness = min(max(surprise / 2.0, 0.3), 5.0) ** 2
    noise = np.zeros(SIZE)
    noise[VELOCITY : VELOCITY + 3] = 0.02**2
    noise[TILT : TILT + 2] = math.radians(min(max(0.085 * surprise**2, 0.035), 1.0)) ** 2
    noise[LIFT_BIAS] = 0.02**2
    noise[BAROMETER] = 0.08**2
    noise[GROUND] = 0.15**2
    noise[PAD : PAD + 3] = 0.001**2, 0.001**2, 0.012**2 * liveliness
    noise[PAD_VELOCITY : PAD_VELOCITY + 2] = 0.04**2 * liveliness if heading_known else 0.4**2
    if heading_known:
        noise[HEADING] = 0.004**2
        noise[TURN_RATE] = 0.08**2
        noise[PUSH] = 0.5**2 * liveliness
    return noise


class Tracker:
    def __init__(self, telemetry: Telemetry) -> None:
        self.sighted_s = -math.inf
        """When the vehicle was last seen, by its markers or only by its shape."""
        self.read_s = -math.inf
        """When its markers were last read."""
        self.flowed_s = 0.0
        """When the ground's motion was last seen."""
        self.height_known = False
        self._telemetry = telemetry
        first = telemetry.inertial[-1]
        self._time_s = self._sampled_s = self._ranged_s = first.time_s
        self._forces: deque[tuple[float, float, float, float]] = deque()
        self._force = (0.0, 0.0, -GRAVITY_MPS2)
        self._altitudes: deque[tuple[float, float]] = deque()
        self._velocities: deque[tuple[float, Floats]] = deque(maxlen=16)
        self._velocity_gained = np.zeros(3)
        self._refused = {"pad": 0, "flow": 0, "range": 0}
        self._surprise = 3.0
        self._lasting = np.zeros((3, 3))
        self._flow_doubt_mps = FLOW_DOUBT_MPS
        self._learns_height = False
        self._wind_mps = np.zeros(2)
        self._noise = _process_noise(False, USUAL_SURPRISE)
        self._mean = np.zeros(SIZE)
        self._mean[BAROMETER], self._mean[GROUND] = first.pressure_altitude_m, ASSUMED_HEIGHT_M
        sigma = np.zeros(SIZE)
        sigma[VELOCITY : VELOCITY + 3] = 8.0, 8.0, 0.4
        sigma[TILT : TILT + 2] = math.radians(2.0)
        sigma[LIFT_BIAS], sigma[BAROMETER], sigma[GROUND] = 0.1, 0.3, 8.0
        sigma[ATTITUDE_LAG] = 0.005
        self._covariance = np.diag(sigma**2)

    @property
    def position_m(self) -> Floats:
        """At the time of the latest frame, as are the next three."""
        return self._mean[POSITION : POSITION + 3].copy()

    @property
    def ground_m(self) -> float:
        return float(self._mean[GROUND])

    @property
    def pad_m(self) -> Floats:
        return self._mean[PAD : PAD + 3].copy()

    @property
    def pad_velocity_mps(self) -> Floats:
        return self._mean[PAD_VELOCITY : PAD_VELOCITY + 2].copy()

    def rotation_at(self, time_s: float) -> Floats:
        attitude = self._telemetry.attitude_at(time_s + self._mean[ATTITUDE_LAG])
        return np.eye(3) if attitude is None else model.levelled(self._mean, attitude)

    def advance(self, time_s: float) -> None:
        """Move the filter up to a frame's time, with the barometer and the rangefinder."""
        if time_s <= self._time_s:
            return
        mean = self._mean
        before = mean[VELOCITY : VELOCITY + 3].copy()
        model.propagate(mean, self._covariance, self._samples_until(time_s), self._noise)
        self._velocity_gained = self._velocity_gained + mean[VELOCITY : VELOCITY + 3] - before
        self._velocities.append((time_s, self._velocity_gained))
        self._time_s = time_s
        while self._forces and self._forces[0][0] <= time_s:
            self._force = self._forces.popleft()[1:]
        altitudes = []
        while self._altitudes and self._altitudes[0][0] <= time_s:
            sample_s, altitude_m = self._altitudes.popleft()
            altitudes.append(altitude_m - mean[VELOCITY + 2] * (time_s - sample_s))
        if altitudes:
            miss = sum(altitudes) / len(altitudes) - mean[BAROMETER] + mean[POSITION + 2]
            self._observe(BAROMETER, POSITION + 2, miss, 0.25 / math.sqrt(len(altitudes)), 25.0)
        self._observe_range()

    def see_pad(self, pose: PadPose) -> None:
        rotation = self.rotation_at(self._time_s)
        offset, pad = rotation @ pose.position_m, rotation @ pose.rotation
        noise = rotation @ pose.covariance[:3, :3] @ rotation.T + np.eye(3) * 0.0007**2
        heading = math.atan2(pad[1, 0], pad[0, 0])
        turn_variance = np.diag(pose.covariance)[3:].tolist()
        if self._time_s - self.read_s > 3.0:
            self._start_vehicle(offset, noise, heading)
        elif offset[2] > FURTHEST_JUMP * (self.pad_m - self.position_m)[2] + 1.0:
            return
        else:
            distance = self._observe_offset(offset, noise)
            if not self._accepts("pad", distance < OFFSET_GATE):
                return
            if distance >= OFFSET_GATE:
                self._start_vehicle(offset, noise, heading)
            self._surprise += 0.15 * (min(distance, 20.0) - self._surprise)
        self._noise = _process_noise(True, self._surprise)
        self._lasting = LASTING_SHARE * pose.covariance[:3, :3]
        sigma = math.sqrt(turn_variance[2] + 0.05 * max(turn_variance) + 0.004**2)
        model.observe_heading(self._mean, self._covariance, heading, sigma)
        if not pose.ambiguous:
            sigma = math.sqrt(4 * max(turn_variance) + math.radians(4.0) ** 2)
            model.observe_level_deck(self._mean, self._covariance, pad[:, 2].copy(), sigma)
        self.sighted_s = self.read_s = self._time_s
        self._learns_height = False

    def see_shape(self, offset_m: Floats, new: bool) -> None:
        """A vehicle known only by its box: a good bearing and a rough range."""
        distance_m = math.hypot(*offset_m)
        noise = np.outer(offset_m, offset_m) * 0.5**2 + np.eye(3) * (0.3 + 0.003 * distance_m) ** 2
        if new or self.sighted_s == -math.inf:
            self._start_vehicle(offset_m, noise, None)
        else:
            self._observe_offset(offset_m, noise)
            # Nothing else gives a height this far up, and image motion needs one.
            if not self.height_known:
                self._set(GROUND, self._mean[PAD + 2] + ASSUMED_DECK_M, 0.15 * distance_m)
        self.sighted_s = self._time_s

    def leave_vehicle(self) -> None:
        """From now on the height comes from image motion, until the rangefinder reaches."""
        self._learns_height = True
        if not self.height_known:
            self._set(GROUND, float(self._mean[POSITION + 2]) + ASSUMED_HEIGHT_M, 8.0)

    def see_flow(self, flow: Flow) -> None:
        span_s = self._time_s - flow.since_s
        if not (len(flow.before) and 0 < span_s < 1.0 and self._velocities):
            return
        before = flow.before @ self.rotation_at(flow.since_s).T
        after = flow.after @ self.rotation_at(self._time_s).T
        if min(before[:, 2].min(), after[:, 2].min()) < 0.1:
            return
        earlier = min(self._velocities, key=lambda entry: abs(entry[0] - flow.since_s))[1]
        lag = (self._velocity_gained - earlier) / 2
        learn = self._learns_height and self._telemetry.range_m is None
        distance = model.observe_flow(
            self._mean, self._covariance, before, after, span_s, lag, learn
        )
        if learn:  # the ground below changes as the aircraft crosses hills and roofs
            self._covariance[GROUND, GROUND] += (
                0.3 * span_s * math.hypot(*self._mean[VELOCITY : VELOCITY + 2])
            )
        self.flowed_s = self._time_s
        if distance < FLOW_GATE:
            self._flow_doubt_mps = FLOW_DOUBT_MPS
        if self._accepts("flow", distance < FLOW_GATE) and distance >= FLOW_GATE:
            # The ground speed is wrong, and the vehicle's with it: their difference is not.
            for k in range(2):
                both = np.ix_(*[[VELOCITY + k, PAD_VELOCITY + k]] * 2)
                self._covariance[both] += self._flow_doubt_mps**2
            # The doubt must grow faster than a wrong tilt can drive the speed away.
            self._flow_doubt_mps = min(1.2 * self._flow_doubt_mps, 10.0)

    def feel_airspeed(self, airspeed_mps: Floats) -> None:
        """With nothing to see, drag and the last known wind keep the ground speed from drifting."""
        velocity = self._mean[VELOCITY : VELOCITY + 2]
        if self._time_s - self.flowed_s < BLIND_AFTER_S:
            self._wind_mps += 0.02 * (velocity - airspeed_mps - self._wind_mps)
        elif self._time_s - self.sighted_s > BLIND_AFTER_S:
            for k, miss in enumerate(airspeed_mps + self._wind_mps - velocity):
                self._observe(VELOCITY + k, -1, miss, 25.0, math.inf)

    def beam_m(self, now: Estimate) -> Floats | None:
        """From the aircraft, where it is now, to the rangefinder's last echo."""
        reading = self._telemetry.ranges[-1] if self._telemetry.ranges else None
        if reading is None or reading.distance_m is None:
            return None
        flown_m = now.velocity_mps * (now.time_s - reading.time_s)
        return self.rotation_at(reading.time_s)[:, 2] * reading.distance_m - flown_m

    def forecast(self, time_s: float) -> Estimate:
        self.advance(time_s - LONGEST_WAIT_S)
        mean, covariance = self._mean.copy(), self._covariance.copy()
        model.propagate(mean, covariance, self._samples_until(time_s), self._noise)
        rotation = self.rotation_at(time_s)
        position = mean[POSITION : POSITION + 3]
        pad_m, pad_covariance = model.pad_in_body(mean, covariance, rotation)
        roll_radps, pitch_radps, _ = self._telemetry.body_rates_radps
        swing = rotation @ (pitch_radps, -roll_radps, 0.0)
        upright = max(rotation[2, 2], 0.5)
        slope = rotation[:2, 2] / upright
        return Estimate(
            time_s,
            rotation,
            slope,
            (swing[:2] - slope * swing[2]) / upright,
            np.array((mean[TILT], mean[TILT + 1], 0.0)),
            position,
            mean[VELOCITY : VELOCITY + 3],
            float(mean[GROUND] - position[2]),
            mean[PAD : PAD + 3] - position,
            mean[PAD_VELOCITY : PAD_VELOCITY + 2],
            np.array(model.vehicle_acceleration(mean)),
            pad_m,
            pad_covariance + self._lasting,
        )

    def _samples_until(self, time_s: float) -> Floats:
        """Rows of duration and specific force, from the filter's time on."""
        self._read_inertial()
        rows, now_s, force = [], self._time_s, self._force
        for sample_s, *later in self._forces:
            if now_s >= time_s:
                break
            until_s = min(sample_s, time_s)
            rows.append(
                (until_s - now_s, *((a + b) / 2 for a, b in zip(force, later, strict=True)))
            )
            now_s, force = until_s, later
        rows.append((max(time_s - now_s, 0.0), *force))
        return np.array(rows)

    def _read_inertial(self) -> None:
        fresh = []
        for sample in reversed(self._telemetry.inertial):
            if sample.time_s <= self._sampled_s:
                break
            fresh.append(sample)
        for sample in reversed(fresh):
            attitude = self._telemetry.attitude_at(sample.time_s)
            if attitude is not None and sample.time_s > self._time_s:
                self._forces.append(
                    (sample.time_s, *(attitude @ sample.specific_force_mps2).tolist())
                )
                self._altitudes.append((sample.time_s, sample.pressure_altitude_m))
            self._sampled_s = sample.time_s

    def _observe_range(self) -> None:
        due = (r for r in reversed(self._telemetry.ranges) if r.time_s <= self._time_s)
        reading = next(due, None)
        if reading is None or reading.time_s <= self._ranged_s:
            return
        self._ranged_s = reading.time_s
        mean = self._mean
        if reading.distance_m is None:
            too_low = mean[GROUND] - mean[POSITION + 2] < SURE_ECHO_M
            if too_low and self._time_s - self.read_s > 3.0:
                self._set(GROUND, float(mean[POSITION + 2]) + 2 * SURE_ECHO_M, SURE_ECHO_M)
                self.height_known = False
            return
        beam = self.rotation_at(reading.time_s)[:, 2] * reading.distance_m
        echo = mean[POSITION : POSITION + 3] + beam
        echo[2] -= mean[VELOCITY + 2] * (self._time_s - reading.time_s)
        if self._time_s - self.sighted_s < 3.0 and math.dist(echo[:2], mean[PAD : PAD + 2]) < 2.5:
            return  # deck or road: there is no telling which it came from
        miss = float(echo[2] - mean[GROUND])
        # A short echo may be a tree or a roof; a long one can only be the ground.
        plausible = self.height_known and abs(miss) < 0.8
        if plausible or miss < 0:
            if plausible:
                self._observe(GROUND, POSITION + 2, miss, 0.05 + 0.02 * reading.distance_m, 1e9)
            if self._accepts("range", plausible, patience=20) and not plausible:
                self._set(GROUND, float(echo[2]), 0.3)
        if not plausible and (miss > 0 or not self.height_known):
            self._set(GROUND, float(echo[2]), 0.3)
        self.height_known = True

    def _start_vehicle(self, offset_m: Floats, noise: Floats, heading: float | None) -> None:
        """Place the vehicle afresh. It keeps its velocity if it was seen a moment ago."""
        mean, covariance = self._mean, self._covariance
        carry_over, fresh = np.eye(SIZE), np.zeros((SIZE, SIZE))
        carry_over[PAD : PAD + 3] -= model.offset_slopes(offset_m)
        mean[PAD : PAD + 3] = mean[POSITION : POSITION + 3] + offset_m
        fresh[PAD : PAD + 3, PAD : PAD + 3] = model.with_jitter(offset_m, noise)
        velocity = slice(PAD_VELOCITY, PAD_VELOCITY + 2)
        spread_mps = 1.0
        if self._time_s - self.sighted_s > 6.0:
            carry_over[velocity] = np.eye(SIZE)[VELOCITY : VELOCITY + 2]
            mean[velocity] = mean[VELOCITY : VELOCITY + 2]
            spread_mps = 1.5 if self.sighted_s == -math.inf else 4.0
        fresh[velocity, velocity] = np.eye(2) * spread_mps**2
        driving = slice(HEADING, PUSH + 1)
        carry_over[driving] = 0.0
        mean[driving] = heading or 0.0, 0.0, 0.0
        if heading is not None:
            fresh[driving, driving] = np.diag([0.2, 0.2, 0.7]) ** 2
        covariance[:] = carry_over @ covariance @ carry_over.T + fresh
        self._noise = _process_noise(heading is not None, USUAL_SURPRISE)
        if heading is not None or not self.height_known:
            sigma_m = 0.3 + math.sqrt(noise[2, 2]) / (1 if heading is not None else 3)
            self._set(GROUND, float(mean[PAD + 2]) + ASSUMED_DECK_M, sigma_m)
            self.height_known |= heading is not None

    def _set(self, state: int, value: float, sigma: float) -> None:
        """Set a height that was measured from the aircraft, whose own error it shares."""
        covariance, own = self._covariance, POSITION + 2
        self._mean[state] = value
        covariance[state] = covariance[own]
        covariance[:, state] = covariance[:, own]
        covariance[state, state] = covariance[own, own] + sigma**2

    def _observe_offset(self, offset_m: Floats, noise: Floats) -> float:
        rates = self.rotation_at(self._time_s) @ self._telemetry.body_rates_at(self._time_s)
        return model.observe_offset(
            self._mean, self._covariance, offset_m, noise, rates, OFFSET_GATE
        )

    def _observe(self, plus: int, minus: int, miss: float, sigma: float, gate: float) -> None:
        model.observe_sum(self._mean, self._covariance, plus, minus, miss, sigma, gate)

    def _accepts(self, source: str, plausible: bool, patience: int = RESTART_AFTER) -> bool:
        """True for a plausible reading, and when so many were not that the filter must be wrong."""
        self._refused[source] = 0 if plausible else self._refused[source] + 1
        if self._refused[source] >= patience:
            self._refused[source] = 0
        return self._refused[source] == 0
