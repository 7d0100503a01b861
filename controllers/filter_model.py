"""The extended Kalman filter's state, motion model and measurements.

One filter holds the aircraft and the vehicle, in the autopilot's level axes from an arbitrary
origin, because their errors are tied: a tilt error moves the pad in the image and biases the
accelerometer at once. Each `observe_*` changes the mean and covariance in place.
"""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2, rotation_vector_to_matrix, wrap_angle
from ..core.jit import kernel

POSITION = 0  # 3: the aircraft, by dead reckoning
VELOCITY = 3  # 3
TILT = 6  # 2: the turn about north and east from the autopilot's attitude to the true one
LIFT_BIAS = 8  # of the vertical acceleration
BAROMETER = 9  # pressure altitude at the origin
GROUND = 10  # z of the ground below
PAD = 11  # 3
PAD_VELOCITY = 14  # 2
HEADING = 16  # of the vehicle
TURN_RATE = 17
PUSH = 18  # the vehicle's acceleration along its heading
ATTITUDE_LAG = 19  # how much older the autopilot's attitude is than its time stamp says
SIZE = 20

PUSH_TIME_S = 2.5  # how long an acceleration, or a turn, is expected to last
TURN_TIME_S = 8.0
FLOW_GATE = 16.0
RANGE_BIAS = 0.0006  # of a pose's range: it lasts for many frames, so it does not average out
ATTITUDE_JITTER_RAD = 0.00015  # the part of the attitude error that TILT cannot follow


@kernel
def propagate(mean: Floats, covariance: Floats, samples: Floats, noise: Floats) -> None:
    """Each sample is a duration and a specific force in the autopilot's level axes."""
    for sample in samples:
        dt, fx, fy, fz = sample[0], sample[1], sample[2], sample[3]
        tilt_x, tilt_y = mean[TILT], mean[TILT + 1]
        down = fz + tilt_x * fy - tilt_y * fx + GRAVITY_MPS2 + mean[LIFT_BIAS]
        acceleration = (fx + tilt_y * fz, fy - tilt_x * fz, down)
        cosine, sine = math.cos(mean[HEADING]), math.sin(mean[HEADING])
        north, east = mean[PAD_VELOCITY], mean[PAD_VELOCITY + 1]
        turn, push = mean[TURN_RATE], mean[PUSH]
        pad_acceleration = vehicle_acceleration(mean)
        slopes = (
            (PAD, PAD_VELOCITY, 1.0),
            (PAD + 1, PAD_VELOCITY + 1, 1.0),
            (POSITION, VELOCITY, 1.0),
            (POSITION + 1, VELOCITY + 1, 1.0),
            (POSITION + 2, VELOCITY + 2, 1.0),
            (VELOCITY, TILT + 1, fz),
            (VELOCITY + 1, TILT, -fz),
            (VELOCITY + 2, TILT, fy),
            (VELOCITY + 2, TILT + 1, -fx),
            (VELOCITY + 2, LIFT_BIAS, 1.0),
            (PAD_VELOCITY, PAD_VELOCITY + 1, -turn),
            (PAD_VELOCITY + 1, PAD_VELOCITY, turn),
            (PAD_VELOCITY, HEADING, -push * sine),
            (PAD_VELOCITY + 1, HEADING, push * cosine),
            (PAD_VELOCITY, TURN_RATE, -east),
            (PAD_VELOCITY + 1, TURN_RATE, north),
            (PAD_VELOCITY, PUSH, cosine),
            (PAD_VELOCITY + 1, PUSH, sine),
            (HEADING, TURN_RATE, 1.0),
            (TURN_RATE, TURN_RATE, -1 / TURN_TIME_S),
            (PUSH, PUSH, -1 / PUSH_TIME_S),
        )
        # The transition is sparse, so it is applied as a row and column operation for each entry.
        for to, source, slope in slopes:
            for k in range(SIZE):
                covariance[to, k] += slope * dt * covariance[source, k]
            for k in range(SIZE):
                covariance[k, to] += slope * dt * covariance[k, source]
        for k in range(SIZE):
            covariance[k, k] += noise[k] * dt
        for k in range(3):
            mean[POSITION + k] += (mean[VELOCITY + k] + acceleration[k] * dt / 2) * dt
            mean[VELOCITY + k] += acceleration[k] * dt
        for k in range(2):
            mean[PAD + k] += (mean[PAD_VELOCITY + k] + pad_acceleration[k] * dt / 2) * dt
            mean[PAD_VELOCITY + k] += pad_acceleration[k] * dt
        mean[HEADING] += turn * dt
        mean[TURN_RATE] -= turn * dt / TURN_TIME_S
        mean[PUSH] -= push * dt / PUSH_TIME_S


@kernel
def vehicle_acceleration(mean: Floats) -> tuple[float, float]:
    push, turn = mean[PUSH], mean[TURN_RATE]
    return (
        push * math.cos(mean[HEADING]) - turn * mean[PAD_VELOCITY + 1],
        push * math.sin(mean[HEADING]) + turn * mean[PAD_VELOCITY],
    )


@kernel
def levelled(mean: Floats, attitude: Floats) -> Floats:
    """The autopilot's attitude with the estimated tilt error taken out."""
    return rotation_vector_to_matrix(np.array((mean[TILT], mean[TILT + 1], 0.0))) @ attitude


@kernel
def _correct(
    mean: Floats, covariance: Floats, slopes: Floats, miss: Floats, noise: Floats, gate: float
) -> float:
    """Returns the squared Mahalanobis distance of `miss`, and applies it only under `gate`."""
    shared = slopes @ covariance
    weights = np.linalg.inv(shared @ slopes.T + noise)
    distance = float(miss @ (weights @ miss))
    if distance < gate:
        gain = weights @ shared
        step, loss = miss @ gain, shared.T @ gain
        for i in range(SIZE):
            mean[i] += step[i]
            for j in range(i + 1):
                covariance[i, j] -= loss[i, j]
                covariance[j, i] = covariance[i, j]
    return distance


@kernel
def observe_sum(
    mean: Floats,
    covariance: Floats,
    plus: int,
    minus: int,
    miss: float,
    sigma: float,
    gate: float,
) -> float:
    """A measurement of state `plus` less state `minus`, which is -1 for none."""
    slopes = np.zeros((1, SIZE))
    slopes[0, plus] = 1.0
    if minus >= 0:
        slopes[0, minus] = -1.0
    return _correct(mean, covariance, slopes, np.full(1, miss), np.full((1, 1), sigma**2), gate)


@kernel
def offset_slopes(offset: Floats) -> Floats:
    """How the pad's offset from the aircraft, as seen through the attitude, follows the state."""
    slopes = np.zeros((3, SIZE))
    for k in range(3):
        slopes[k, PAD + k], slopes[k, POSITION + k] = 1.0, -1.0
    slopes[1, TILT], slopes[2, TILT] = offset[2], -offset[1]
    slopes[0, TILT + 1], slopes[2, TILT + 1] = -offset[2], offset[0]
    return slopes


@kernel
def with_jitter(offset: Floats, noise: Floats) -> Floats:
    total = noise.copy()
    for k in range(3):
        total[k, k] += ATTITUDE_JITTER_RAD**2 * (offset @ offset)
    return total


@kernel
def observe_offset(
    mean: Floats, covariance: Floats, offset: Floats, noise: Floats, rates: Floats, gate: float
) -> float:
    """`offset`, its `noise` and the aircraft's `rates` of turn are in levelled axes."""
    miss = np.array([offset[k] - mean[PAD + k] + mean[POSITION + k] for k in range(3)])
    slopes = offset_slopes(offset)
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        slopes[k, ATTITUDE_LAG] = offset[i] * rates[j] - offset[j] * rates[i]
    return _correct(mean, covariance, slopes, miss, with_jitter(offset, noise), gate)


@kernel
def observe_heading(mean: Floats, covariance: Floats, heading: float, sigma: float) -> None:
    """The vehicle points that way, and wheels do not slide sideways."""
    cosine, sine = math.cos(mean[HEADING]), math.sin(mean[HEADING])
    north, east = mean[PAD_VELOCITY], mean[PAD_VELOCITY + 1]
    slopes = np.zeros((2, SIZE))
    slopes[0, HEADING] = 1.0
    slopes[1, PAD_VELOCITY], slopes[1, PAD_VELOCITY + 1] = -sine, cosine
    slopes[1, HEADING] = -cosine * north - sine * east
    miss = np.array((wrap_angle(heading - mean[HEADING]), sine * north - cosine * east))
    noise = np.array(((sigma**2, 0.0), (0.0, 0.5**2)))
    _correct(mean, covariance, slopes, miss, noise, math.inf)


@kernel
def observe_level_deck(mean: Floats, covariance: Floats, normal: Floats, sigma: float) -> None:
    """A deck is about level, so the lean of its normal is the attitude's error."""
    slopes = np.zeros((2, SIZE))
    slopes[0, TILT + 1], slopes[1, TILT] = -1.0, 1.0
    _correct(mean, covariance, slopes, np.array((normal[0], normal[1])), np.eye(2) * sigma**2, 12.0)


@kernel
def observe_flow(
    mean: Floats,
    covariance: Floats,
    before: Floats,
    after: Floats,
    span_s: float,
    lag: Floats,
    learn_height: bool,
) -> float:
    """Rays to still ground in levelled axes. `lag` is the velocity now less the span's mean."""
    height = max(mean[GROUND] - mean[POSITION + 2], 0.2)
    sink = mean[VELOCITY + 2] - lag[2]
    velocities, aslant = np.empty((2, len(before))), np.zeros(2)
    for i in range(len(before)):
        for k in range(2):
            then, now = before[i, k] / before[i, 2], after[i, k] / after[i, 2]
            velocities[k, i] = (then - now) * height / span_s + then * sink + lag[k]
            aslant[k] += now / len(before)
    # Trees and roofs are nearer than the ground and people move: the median ignores them.
    north, east = np.median(velocities[0]), np.median(velocities[1])
    below, above = GROUND, POSITION + 2
    height_variance = covariance[below, below] + covariance[above, above]
    height_variance -= 2 * covariance[below, above]
    # A wrong height scales every reading alike. Only changes of speed tell it, against the
    # accelerometer, so in a steady chase it is noise here and is not learnt.
    scale_variance = 0.15**2 if learn_height else 4 * height_variance / height**2 + 0.05**2
    floor = 0.05**2 + (0.0008 * height / span_s) ** 2
    noise = np.array(((north * north, north * east), (north * east, east * east))) * scale_variance
    slopes = np.zeros((2, SIZE))
    slopes[0, VELOCITY], slopes[1, VELOCITY + 1] = 1.0, 1.0
    # Seen aslant, the ground's distance hangs on the tilt, and the speed that is read with it.
    for k in range(2):
        speed = mean[VELOCITY + k]
        slopes[k, TILT] = speed * aslant[1] + aslant[k] * mean[VELOCITY + 1]
        slopes[k, TILT + 1] = -speed * aslant[0] - aslant[k] * mean[VELOCITY]
    for k in range(2 * learn_height):
        slopes[k, above] = mean[VELOCITY + k] / height
        slopes[k, below] = -slopes[k, above]
    miss = np.array((north - mean[VELOCITY], east - mean[VELOCITY + 1]))
    return _correct(mean, covariance, slopes, miss, noise + np.eye(2) * floor, FLOW_GATE)


@kernel
def pad_in_body(mean: Floats, covariance: Floats, rotation: Floats) -> tuple[Floats, Floats]:
    """The pad's centre and its covariance in body axes, given the levelled attitude."""
    offset = mean[PAD : PAD + 3] - mean[POSITION : POSITION + 3]
    slopes = offset_slopes(offset)
    spread = with_jitter(offset, slopes @ covariance @ slopes.T)
    spread += np.outer(offset, offset) * RANGE_BIAS**2
    return offset @ rotation, rotation.T @ spread @ rotation
