"""What the weather does to each band: daylight, surface temperatures, the sky and fog.

Visible radiance is 1 for level white ground in the open. Thermal radiance is that of a grey body,
(T / air temperature) ** 4.
"""

import math
from typing import NamedTuple

from ...core.jit import shader
from ..vectors import Vector
from ..weather import Weather
from .lanes import Lanes, Record, decay, mix
from .textures import Colour

FOG_DEPTH_M = 60.0  # of the layer between the ground and the sun or the cold sky
CLEAR_SKY_K = -40.0  # offset from the air
_FOG_FLATTENS_TO = 0.2  # of the temperature offsets under a clear sky
_SUN_IN_SHADE = 0.45  # shadows move, so shaded ground keeps some of the day's warmth
_MOST_DIRECT = 0.72  # share of the light that comes straight from the sun


class Light(NamedTuple):
    thermal: bool
    extinction_per_m: float
    airlight: Vector
    """The radiance of endless fog."""
    zenith: Vector
    diffuse: Vector
    """Light from the sky on level ground."""
    direct: Vector
    """Light from the sun on a surface that faces it."""
    shadows: bool
    to_sun: Vector
    lux: float
    air_k: float
    daylight: float
    """0 when surfaces have their night temperatures, 1 when they have those of full day."""
    relief: float
    """The share of those temperatures' offsets that the fog leaves."""


def light_in(weather: Weather, thermal: bool) -> Light:
    lux, air_k = weather.settings.light_lux, weather.settings.air_temperature_k
    clear = math.exp(-weather.visible_extinction_per_m * FOG_DEPTH_M)
    sunshine = _ramp(lux, 2_000, 20_000) * clear
    sunshine = sunshine if sunshine > 0.01 else 0.0
    if thermal:
        extinction = weather.thermal_extinction_per_m
        sky = 1 + ((1 + CLEAR_SKY_K / air_k) ** 4 - 1) * math.exp(-extinction * FOG_DEPTH_M)
        airlight, zenith = (1.0, 1.0, 1.0), (sky, sky, sky)
        diffuse = _blend((1.0, 1.0, 1.0), (0.0, 0.0, 0.0), sunshine)
    else:
        extinction = weather.visible_extinction_per_m
        airlight = (0.47, 0.50, 0.54)
        zenith = _blend(airlight, (0.16, 0.30, 0.62), sunshine)
        diffuse = _blend((1.0, 1.0, 1.0), (0.24, 1 - _MOST_DIRECT, 0.36), sunshine)
    red, green, blue = ((1 - share) / -weather.to_sun[2] for share in diffuse)
    return Light(
        thermal=thermal,
        extinction_per_m=min(extinction, 1e6),
        airlight=airlight,
        zenith=zenith,
        diffuse=diffuse,
        direct=(red, green, blue),
        shadows=sunshine > 0,
        to_sun=weather.to_sun,
        lux=lux,
        air_k=air_k,
        daylight=_ramp(lux, 100, 20_000),
        relief=_FOG_FLATTENS_TO + (1 - _FOG_FLATTENS_TO) * clear,
    )


def _ramp(lux: float, dark: float, bright: float) -> float:
    return min(max((math.log(lux) - math.log(dark)) / math.log(bright / dark), 0.0), 1.0)


def _blend(start: Vector, end: Vector, share: float) -> Vector:
    red, green, blue = (a + (b - a) * share for a, b in zip(start, end, strict=True))
    return red, green, blue


@shader
def emitted(
    light: Light, material: Record, end: int, offset_k: float, sun: float, sky_view: float
) -> float:
    """Thermal radiance of one `end` of a material's pairs, from full shade (0) to full `sun` (1).

    What it does not emit it mirrors: the sky by `sky_view`, otherwise things as warm as the air.
    """
    warmth = light.daylight * (_SUN_IN_SHADE + (1 - _SUN_IN_SHADE) * sun)
    weathered = material.night_k[end] + (material.day_k[end] - material.night_k[end]) * warmth
    ratio = 1 + ((weathered + offset_k) * light.relief + material.powered_k[end]) / light.air_k
    mirrored = 1 + (light.zenith[0] - 1) * sky_view
    return mirrored + material.emissivity[end] * (ratio**4 - mirrored)


@shader
def through_fog(light: Light, radiance: Colour, range_m: Lanes) -> Colour:
    """Koschmieder's law along the slant range."""
    transmission = decay(range_m * light.extinction_per_m)
    return (
        mix(light.airlight[0], radiance[0], transmission),
        mix(light.airlight[1], radiance[1], transmission),
        mix(light.airlight[2], radiance[2], transmission),
    )
