"""The deck's motion through a trial: along its route, at its speed, shaken by the road."""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.chance import stream
from ...core.geometry import quaternion_to_matrix
from ...core.jit import kernel
from ...core.truth import BodyState
from .route import Route, VehiclePath
from .settings import UgvSettings

DURATION_S = 130.0
STEP_S = 0.01
# ISO 8608: each class's mean spectral density at 0.1 cycles/m, and the band that it covers.
ROUGHNESS_M3 = {"smooth": 0.0, "A": 16e-6, "B": 64e-6, "C": 256e-6, "D": 1024e-6, "E": 4096e-6}
ROAD_BAND_PER_M = (0.011, 2.83)
ROAD_SPACING_M = 0.125
WHEELBASE_SHARE, TRACK_SHARE = 0.65, 0.9  # of the deck's length and width
_SETTLING_STEPS = 300  # driven before time 0, so that the suspension starts in motion


class Drive:
    step_s = STEP_S

    def __init__(
        self, ugv: UgvSettings, seed: int, path: VehiclePath | Route | None = None
    ) -> None:
        self.deck_size_m = (ugv.deck_length_m, ugv.deck_width_m)
        self.deck_height_m = ugv.deck_height_m
        self.speed_mps = speed_profile(ugv, stream(seed, "speed"))
        steps_m = (self.speed_mps[1:] + self.speed_mps[:-1]) / 2 * STEP_S
        self.distance_m = np.concatenate(([0], np.cumsum(steps_m)))
        length_m = float(self.distance_m[-1])
        self.route = path if isinstance(path, Route) else Route.plan(ugv, seed, length_m, path)
        north, east, heading = self.route.at(self.distance_m)
        heave, pitch, roll = self._shake(ugv, seed)
        self.table = _tabulate(north, east, -ugv.deck_height_m - heave, roll, pitch, heading)
        """A row every `step_s`: position, quaternion, velocity, angular velocity, in world axes."""

    def deck_at(self, time_s: float) -> BodyState:
        row = np.empty(13)
        interpolate_deck(self.table, STEP_S, time_s, row)
        return BodyState(row[:3], quaternion_to_matrix(row[3:7]), row[7:10], row[10:])

    def _shake(self, ugv: UgvSettings, seed: int) -> tuple[Floats, Floats, Floats]:
        """Heave (upward), pitch and roll of the sprung body."""
        wheelbase, track = WHEELBASE_SHARE * ugv.deck_length_m, TRACK_SHARE * ugv.deck_width_m
        run_up = np.arange(-_SETTLING_STEPS, 0) * STEP_S * self.speed_mps[0]
        rear = np.concatenate((run_up, self.distance_m)) - run_up[0]
        roads = road_tracks(ugv.road_class, rear[-1] + wheelbase, track, stream(seed, "road"))
        along = np.arange(roads.shape[1]) * ROAD_SPACING_M
        middle, tilt = roads.mean(axis=0), (roads[0] - roads[1]) / track
        front_height, rear_height, front_tilt, rear_tilt = (
            np.interp(axle, along, road)
            for road in (middle, tilt)
            for axle in (rear + wheelbase, rear)
        )

        def sprung(base: Floats) -> Floats:
            return suspend(base, ugv.suspension_hz, ugv.suspension_damping)[_SETTLING_STEPS:]

        return (
            sprung((front_height + rear_height) / 2),
            sprung((front_height - rear_height) / wheelbase),
            sprung((front_tilt + rear_tilt) / 2),
        )


def speed_profile(ugv: UgvSettings, chance: np.random.Generator) -> Floats:
    times = np.linspace(0, DURATION_S, round(DURATION_S / STEP_S) + 1)
    if ugv.stop_and_go:
        return _stop_and_go(ugv, times, chance)
    coarse = times[::10]
    periods, phases = chance.uniform(6, 30, (4, 1)), chance.uniform(0, 2 * math.pi, (4, 1))
    wander = np.sin(2 * math.pi * coarse / periods + phases).sum(axis=0)
    wander *= ugv.speed_wander / np.abs(wander).max()
    return ugv.speed_mps * (1 + np.interp(times, coarse, wander))


def _stop_and_go(ugv: UgvSettings, times: Floats, chance: np.random.Generator) -> Floats:
    knots = [(-chance.uniform(10, 40), 0.0)]
    while knots[-1][0] < DURATION_S:
        time_s, speed = knots[-1]
        goal = 0.0 if speed else ugv.speed_mps * min(1.0, chance.uniform(0.5, 1.5))
        time_s += abs(goal - speed) / (ugv.acceleration_mps2 * chance.uniform(0.5, 1))
        knots += [(time_s, goal), (time_s + chance.uniform(1, 8 if goal else 4), goal)]
    return np.interp(times, *np.transpose(knots))


def road_tracks(
    road_class: str, length_m: float, track_m: float, chance: np.random.Generator
) -> Floats:
    """Heights under the left and right wheels, every `ROAD_SPACING_M`.

    Each has the class's spectrum. They share waves much longer than the track is wide.
    """
    count = 2 ** math.ceil(math.log2(max(length_m, 500) / ROAD_SPACING_M + 1))
    per_m = np.fft.rfftfreq(count, ROAD_SPACING_M)
    band = (per_m >= ROAD_BAND_PER_M[0]) & (per_m <= ROAD_BAND_PER_M[1])
    density = ROUGHNESS_M3[road_class] * (per_m[band] / 0.1) ** -2
    coherence = np.exp(-math.pi * per_m[band] * track_m)
    shared, opposed = np.exp(2j * math.pi * chance.uniform(size=(2, band.sum())))
    shared, opposed = shared * np.sqrt((1 + coherence) / 2), opposed * np.sqrt((1 - coherence) / 2)
    spectra = np.zeros((2, len(per_m)), complex)
    spectra[:, band] = np.sqrt(2 * density * per_m[1]) * [shared + opposed, shared - opposed]
    return np.fft.irfft(spectra) * count / 2


@kernel
def suspend(base: Floats, natural_hz: float, damping: float) -> Floats:
    """A mass on a spring and damper, whose base moves by one sample every `STEP_S`."""
    omega = 2 * math.pi * natural_hz
    spring, damper = (omega * STEP_S) ** 2, damping * omega * STEP_S
    body = np.empty(len(base))
    body[0] = body[1] = base[0]
    for i in range(1, len(base) - 1):
        pull = spring * (base[i] - body[i]) + damper * (base[i + 1] - base[i - 1] + body[i - 1])
        body[i + 1] = (2 * body[i] - body[i - 1] + pull) / (1 + damper)
    return body


@kernel
def _tabulate(
    north: Floats, east: Floats, down: Floats, roll: Floats, pitch: Floats, yaw: Floats
) -> Floats:
    table = np.empty((len(north), 13))
    for i in range(len(north)):
        before, after = max(i - 1, 0), min(i + 1, len(north) - 1)
        per_s = 1 / ((after - before) * STEP_S)
        cr, sr = math.cos(roll[i] / 2), math.sin(roll[i] / 2)
        cp, sp = math.cos(pitch[i] / 2), math.sin(pitch[i] / 2)
        cy, sy = math.cos(yaw[i] / 2), math.sin(yaw[i] / 2)
        row = table[i]
        row[0], row[1], row[2] = north[i], east[i], down[i]
        row[3], row[4] = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
        row[5], row[6] = cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy
        row[7] = (north[after] - north[before]) * per_s
        row[8] = (east[after] - east[before]) * per_s
        row[9] = (down[after] - down[before]) * per_s
        roll_rate = (roll[after] - roll[before]) * per_s
        pitch_rate = (pitch[after] - pitch[before]) * per_s
        cos_yaw, sin_yaw, level = cy * cy - sy * sy, 2 * sy * cy, cp * cp - sp * sp
        row[10] = roll_rate * level * cos_yaw - pitch_rate * sin_yaw
        row[11] = roll_rate * level * sin_yaw + pitch_rate * cos_yaw
        row[12] = (yaw[after] - yaw[before]) * per_s - roll_rate * 2 * sp * cp
    return table


@kernel
def interpolate_deck(table: Floats, step_s: float, time_s: float, row: Floats) -> None:
    """Fill `row` (13) with the table's state at `time_s`, held at both ends."""
    place = min(max(time_s / step_s, 0.0), len(table) - 1.0)
    before = min(int(place), len(table) - 2)
    share = place - before
    for column in range(13):
        row[column] = table[before, column] * (1 - share) + table[before + 1, column] * share
