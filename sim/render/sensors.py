"""From radiance to pixel values: exposure, blur, noise. Every renderer shares these models."""

import math
from typing import NamedTuple

from ...core.jit import shader
from .lanes import Lanes, at_least, bits_of, clamp, sqrt, to_float, to_int
from .settings import ThermalSettings, VisibleSettings
from .textures import Colour

VISIBLE, THERMAL, RADIANCE, TRIANGLE_INDEX = range(4)

_ELECTRONS_PER_LUX_SECOND_UM2 = 4090.0  # at 555 nm
_LENS_TRANSMISSION = 0.9
_PIXEL_VARIANCE_PX2 = 1 / 12
_VISIBLE_SPOT_PX = 0.4
# Auto exposure puts white at a level that follows the metered mean, and keeps room for white paint.
_HEADROOM, _METER_WEIGHT = 0.75, 1.5


class Blur(NamedTuple):
    """How a pixel spreads over the image and over time.

    With c uniform in -1/2..1/2, it sees the time `span_s c + skew_s (c^2 - 1/12) - delay_s`.
    """

    spot_px: float
    """Standard deviation."""
    span_s: float = 0.0
    skew_s: float = 0.0
    delay_s: float = 0.0


class Sensor(NamedTuple):
    kind: int
    scale: float = 1.0
    """Visible: electrons for unit radiance. Thermal: the air's temperature."""
    white: float = 1.0
    """Electrons at 255."""
    noise: float = 0.0
    """Read noise in electrons, or NETD."""
    pattern_k: float = 0.0
    frame_key: int = 0
    pattern_key: int = 0


def expose_visible(
    settings: VisibleSettings, lux: float, metered: float, frame_key: int
) -> tuple[Sensor, Blur]:
    """Auto exposure for a scene of mean radiance `metered`: first longer, then more gain."""
    collecting = settings.pixel_um**2 * settings.quantum_efficiency / (4 * settings.f_number**2)
    per_s = max(_ELECTRONS_PER_LUX_SECOND_UM2 * _LENS_TRANSMISSION * collecting * lux, 1e-20)
    white_per_s = per_s * (_HEADROOM + _METER_WEIGHT * metered)
    exposure_s = min(settings.full_well_e / white_per_s, settings.longest_exposure_s)
    white = max(white_per_s * exposure_s, settings.full_well_e / settings.highest_gain)
    sensor = Sensor(VISIBLE, per_s * exposure_s, white, settings.read_noise_e, 0.0, frame_key)
    return sensor, Blur(_with_pixel(_VISIBLE_SPOT_PX), exposure_s)


def expose_thermal(
    settings: ThermalSettings, air_k: float, shutter_age_s: float, frame_key: int, pattern_key: int
) -> tuple[Sensor, Blur]:
    pattern_k = settings.fixed_pattern_k * (1 + shutter_age_s / settings.shutter_period_s) / 2
    sensor = Sensor(THERMAL, air_k, 1.0, settings.netd_k, pattern_k, frame_key, pattern_key)
    lag = settings.lag_s  # the best quadratic fit to the quantiles of an exponential decay
    return sensor, Blur(_with_pixel(settings.optical_blur_px), 3 * lag, -5 * lag, lag)


def noiseless() -> tuple[Sensor, Blur]:
    return Sensor(VISIBLE, 0.85e12, 0.7e12), Blur(_with_pixel(_VISIBLE_SPOT_PX))


def _with_pixel(spot_px: float) -> float:
    return math.sqrt(spot_px**2 + _PIXEL_VARIANCE_PX2)


@shader
def draw_noise(sensor: Sensor, column: Lanes, line: Lanes) -> Colour:
    """Three normal draws for each pixel. In thermal, the last two are the same in every frame."""
    pixel = _scramble((line << 16) | column)
    chance = pixel ^ sensor.frame_key
    if sensor.kind == THERMAL:
        of_column = _scramble(column) + sensor.pattern_key
        return _normal(chance), _normal(pixel ^ sensor.pattern_key), _normal(of_column)
    return _normal(chance), _normal(chance + 0x3C6EF372), _normal(chance + 0x78DDE6E4)


@shader
def develop(sensor: Sensor, radiance: Colour, noise: Colour) -> Lanes:
    """Packed red, green and blue bytes, or centikelvin, or the bits of the mean radiance."""
    if sensor.kind == RADIANCE:
        return bits_of((radiance[0] + radiance[1] + radiance[2]) * (1 / 3))
    if sensor.kind == THERMAL:
        pattern = 0.9 * noise[1] + math.sqrt(1 - 0.9**2) * noise[2]
        kelvin = sqrt(sqrt(radiance[0])) * sensor.scale
        kelvin += pattern * sensor.pattern_k + noise[0] * sensor.noise
        return to_int(clamp(kelvin * 100.0 + 0.5, 0.0, 65535.0))
    red, green = _count(sensor, radiance[0], noise[0]), _count(sensor, radiance[1], noise[1])
    return red | (green << 8) | (_count(sensor, radiance[2], noise[2]) << 16)


@shader
def _count(sensor: Sensor, radiance: Lanes, noise: Lanes) -> Lanes:
    electrons = radiance * sensor.scale
    electrons += sqrt(at_least(electrons, 0.0) + sensor.noise**2) * noise
    return to_int(sqrt(clamp(electrons * (255.0**2 / sensor.white), 0.0, 255.0**2)) + 0.5)


@shader
def _scramble(key: Lanes) -> Lanes:
    """Wellons's "lowbias32" integer hash."""
    key = (key ^ (key >> 16)) * 0x7FEB352D
    key = (key ^ (key >> 15)) * 0x846CA68B
    return key ^ (key >> 16)


@shader
def _normal(key: Lanes) -> Lanes:
    """Unit variance and nearly Gaussian: the sum of four random bytes."""
    word = _scramble(key)
    pairs = (word & 0x00FF00FF) + ((word >> 8) & 0x00FF00FF)
    return (to_float((pairs & 0xFFFF) + (pairs >> 16)) - 510.0) * (3 / (256**2 - 1)) ** 0.5
