"""Attitude, height and (when aided) position, from the sensors' readings alone.

Like PX4's unaided EKF2, the filter takes the accelerometer for gravity, so a long acceleration
tilts it. A slow wander on top stands for the errors that the sensor models leave out.
"""

import math

from ....core.chance import stream
from ....core.geometry import GRAVITY_MPS2
from ....core.jit import kernel
from ...vectors import cross, dot, moved, scaled
from ..noise import PROCESS, drift, start_process
from ..settings import AutopilotSettings
from ..vectors import (
    FOUR,
    SCALAR,
    STEP_S,
    STEPS_AT_50_HZ,
    VECTOR,
    Record,
    fill,
    get,
    get4,
    inverse,
    layout,
    product,
    put,
    rotate,
    turned,
)

GRAVITY_GAIN_PER_S = 0.06  # with the next, set so that errors grow as fast as on PX4
COMPASS_GAIN_PER_S = 1.0
GYRO_BIAS_GAIN_PER_S = 0.02  # the share of each correction that goes into the bias
BAROMETER_RADPS = 0.4
ODOMETRY_RADPS = 2.0

ESTIMATOR = layout(
    attitude=FOUR,
    rates_radps=VECTOR,
    position_m=VECTOR,  # unaided, only z means anything, and its datum is the barometer's
    velocity_mps=VECTOR,
    acceleration_mps2=VECTOR,
    aided="?",
    filtered=FOUR,
    gyro_bias_radps=VECTOR,
    acceleration_bias_mps2=VECTOR,
    wander=PROCESS,
    wander_share=SCALAR,
    wander_rad=VECTOR,
    offset=FOUR,
)


def start_estimator(
    estimator: Record, settings: AutopilotSettings, plant: Record, seed: int
) -> None:
    """As it would be after a flight up to the start: converged, but for its wander."""
    readings = plant["sensors"]["readings"]
    tilt_rad = math.radians(settings.tilt_error_deg) / math.sqrt(2)
    aided = settings.aided
    fill(
        estimator,
        aided=aided,
        filtered=plant["attitude"],
        position_m=readings["odometry_m"] if aided else (0, 0, -readings["pressure_altitude_m"]),
        velocity_mps=plant["velocity_mps"] * (aided, aided, 1),
        wander_share=STEPS_AT_50_HZ * STEP_S / settings.error_time_s,
        wander_rad=(tilt_rad, tilt_rad, math.radians(settings.yaw_error_deg)),
    )
    start_process(estimator["wander"], stream(seed, "attitude error"))


@kernel
def estimate(estimator: Record, readings: Record, step: int) -> None:
    force, filtered = get(readings.specific_force_mps2, 0), get4(estimator.filtered, 0)
    to_body = inverse(filtered)
    down = rotate(to_body, (0.0, 0.0, 1.0))
    north, east, _ = rotate(filtered, get(readings.field_gauss, 0))
    correction = scaled(down, -COMPASS_GAIN_PER_S * east / math.hypot(north, east))
    g_load = math.sqrt(dot(force, force)) / GRAVITY_MPS2
    if 0.9 < g_load < 1.1:
        correction = moved(correction, cross(down, force), GRAVITY_GAIN_PER_S / GRAVITY_MPS2)
    bias = moved(get(estimator.gyro_bias_radps, 0), correction, -GYRO_BIAS_GAIN_PER_S * STEP_S)
    rates = moved(get(readings.gyro_radps, 0), bias, -1.0)
    filtered = turned(filtered, scaled(moved(rates, correction, 1.0), STEP_S))
    put(estimator.gyro_bias_radps, 0, bias)
    put(estimator.rates_radps, 0, rates)
    put(estimator.filtered, 0, filtered)

    if step % STEPS_AT_50_HZ == 0:
        x, y, z = drift(estimator.wander, step, estimator.wander_share)
        size = estimator.wander_rad
        angles = (x * size[0], y * size[1], z * size[2])
        put(estimator.offset, 0, turned((1.0, 0.0, 0.0, 0.0), angles))
    put(estimator.attitude, 0, product(get4(estimator.offset, 0), filtered))

    acceleration = moved(rotate(filtered, force), (0.0, 0.0, GRAVITY_MPS2), 1.0)
    if estimator.aided:
        for axis in range(3):
            _blend(estimator, axis, acceleration[axis], readings.odometry_m[axis], ODOMETRY_RADPS)
    else:
        _blend(estimator, 2, acceleration[2], -readings.pressure_altitude_m, BAROMETER_RADPS)


@kernel
def _blend(estimator: Record, axis: int, acceleration: float, measured: float, pole: float) -> None:
    """A complementary filter with three equal poles: position, velocity and a bias."""
    miss = (measured - estimator.position_m[axis]) * STEP_S
    estimator.acceleration_bias_mps2[axis] -= pole**3 * miss
    estimator.acceleration_mps2[axis] = acceleration - estimator.acceleration_bias_mps2[axis]
    estimator.velocity_mps[axis] += estimator.acceleration_mps2[axis] * STEP_S + 3 * pole**2 * miss
    estimator.position_m[axis] += estimator.velocity_mps[axis] * STEP_S + 3 * pole * miss
