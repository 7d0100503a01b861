"""IMU, barometer, compass, rangefinder and optional odometry. Autopilots see only `READINGS`."""

import math

from ...core.chance import stream
from ...core.jit import kernel
from ...core.settings import Triple
from ..vectors import moved, scaled
from .noise import PROCESS, draw_key, drift, normals, start_process
from .settings import SensorSettings
from .vectors import (
    SCALAR,
    STEP_S,
    STEPS_AT_50_HZ,
    VECTOR,
    Quaternion,
    Record,
    fill,
    get,
    inverse,
    layout,
    put,
    rotate,
)

EARTH_FIELD_GAUSS = (0.215, 0.0, 0.43)  # central Europe, without declination
HIGHEST_DATUM_M = 300.0
DRIFT_SHARE = STEPS_AT_50_HZ * STEP_S / 120.0  # biases wander over two minutes
MIN_RANGE_M = 0.02

READINGS = layout(
    gyro_radps=VECTOR,
    specific_force_mps2=VECTOR,
    field_gauss=VECTOR,
    pressure_altitude_m=SCALAR,
    range_m=SCALAR,  # infinite without an echo
    odometry_m=VECTOR,
)
CHANNEL = layout(key="i8", noise=SCALAR, bias=VECTOR)
SENSORS = layout(
    gyro=CHANNEL,
    accelerometer=CHANNEL,
    compass=CHANNEL,
    barometer=CHANNEL,
    rangefinder=CHANNEL,
    odometry=CHANNEL,
    barometer_drift=PROCESS,
    barometer_drift_m=SCALAR,
    odometry_drift=PROCESS,
    odometry_drift_m=SCALAR,
    reach_m=SCALAR,
    readings=READINGS,
)


def start_sensors(
    sensors: Record, settings: SensorSettings, extinction_per_m: float, seed: int
) -> None:
    per_step = math.sqrt(2)  # two steps make one sample at 250 Hz
    for name, noise, bias in (
        ("gyro", settings.gyro_noise_radps * per_step, settings.gyro_bias_radps),
        (
            "accelerometer",
            settings.accelerometer_noise_mps2 * per_step,
            settings.accelerometer_bias_mps2,
        ),
        ("compass", settings.compass_noise_gauss, settings.compass_bias_gauss),
        ("rangefinder", settings.rangefinder_noise_m, settings.rangefinder_bias_m),
        ("barometer", settings.barometer_noise_m, 0.0),
        ("odometry", settings.odometry_noise_m, 0.0),
    ):
        chance = stream(seed, name)
        fill(sensors[name], key=draw_key(chance), noise=noise, bias=chance.normal(0, bias, 3))
        if name == "barometer":
            sensors[name]["bias"] = chance.uniform(0, HIGHEST_DATUM_M)
        if name in ("barometer", "odometry"):
            start_process(sensors[f"{name}_drift"], chance)
    fill(
        sensors,
        barometer_drift_m=settings.barometer_drift_m,
        odometry_drift_m=settings.odometry_drift_m,
        reach_m=reach_in_fog_m(settings.rangefinder_max_m, extinction_per_m),
    )


def reach_in_fog_m(clear_m: float, extinction_per_m: float) -> float:
    """The range d at which the echo, exp(-2 b d) / d^2, is as weak as at `clear_m` in clear air."""
    thickness = clear_m * extinction_per_m
    depth = math.log1p(thickness)
    for _ in range(20):  # Newton's method for Lambert's W
        depth -= (depth - thickness * math.exp(-depth)) / (1 + depth)
    return clear_m * math.exp(-depth)


def pressure_hpa(altitude_m: float) -> float:
    """In the standard atmosphere."""
    return 1013.25 * max(1 - 2.25577e-5 * altitude_m, 0.0) ** 5.25588


@kernel
def sense_motion(sensors: Record, step: int, rates_radps: Triple, force_mps2: Triple) -> None:
    put(sensors.readings.gyro_radps, 0, _measure(sensors.gyro, step, rates_radps))
    put(sensors.readings.specific_force_mps2, 0, _measure(sensors.accelerometer, step, force_mps2))


@kernel
def sense_place(
    sensors: Record, step: int, position_m: Triple, attitude: Quaternion, range_m: float
) -> None:
    """The sensors that run at 50 Hz."""
    readings = sensors.readings
    field = rotate(inverse(attitude), EARTH_FIELD_GAUSS)
    put(readings.field_gauss, 0, _measure(sensors.compass, step, field))

    strayed = scaled(drift(sensors.barometer_drift, step, DRIFT_SHARE), sensors.barometer_drift_m)
    altitude = _measure(sensors.barometer, step, moved(strayed, position_m, -1.0))
    readings.pressure_altitude_m = altitude[2]

    strayed = scaled(drift(sensors.odometry_drift, step, DRIFT_SHARE), sensors.odometry_drift_m)
    put(readings.odometry_m, 0, _measure(sensors.odometry, step, moved(strayed, position_m, 1.0)))

    readings.range_m = math.inf
    if range_m < sensors.reach_m:
        finder = sensors.rangefinder
        noise = finder.noise * (1 + range_m / sensors.reach_m) * normals(finder.key, step)[0]
        readings.range_m = max(range_m + finder.bias[0] + noise, MIN_RANGE_M)


@kernel
def _measure(channel: Record, step: int, value: Triple) -> Triple:
    return moved(moved(value, get(channel.bias, 0), 1.0), normals(channel.key, step), channel.noise)
