"""Mean wind and Dryden turbulence at low altitude, after MIL-F-8785C."""

import math

from ...core.chance import stream
from ...core.jit import kernel
from ...core.settings import Triple
from ..weather import Weather
from .noise import PROCESS, advance_process, start_process
from .vectors import SCALAR, STEP_S, VECTOR, Record, clamp, fill, layout, put

FOOT_M = 0.3048
ROUGHNESS_FT = 0.15
# In a hover in calm air the frozen field would never change.
AIRSPEED_FLOOR_MPS = 1.0
ROOT_3 = math.sqrt(3)

WIND = layout(
    at_20_ft_mps=SCALAR,
    north=SCALAR,  # with `east`, the way it blows
    east=SCALAR,
    turbulence=SCALAR,
    gusts=PROCESS,
    velocity_mps=VECTOR,
)


def start_wind(wind: Record, weather: Weather, seed: int) -> None:
    fill(
        wind,
        at_20_ft_mps=weather.settings.wind_mps,
        north=-math.cos(weather.wind_from_rad),
        east=-math.sin(weather.wind_from_rad),
        turbulence=weather.settings.turbulence,
    )
    start_process(wind["gusts"], stream(seed, "wind"))


@kernel
def mean_wind_mps(at_20_ft_mps: float, height_m: float) -> float:
    """The standard's profile would calm the last metres. Held, it keeps touchdown hard."""
    height_ft = clamp(height_m / FOOT_M, 20.0, 1000.0)
    return at_20_ft_mps * math.log(height_ft / ROUGHNESS_FT) / math.log(20 / ROUGHNESS_FT)


@kernel
def blow(wind: Record, step: int, height_m: float, velocity_mps: Triple) -> None:
    """Set the wind that an aircraft meets. Up to time 0 the gusts keep their first value."""
    height_ft = clamp(height_m / FOOT_M, 10.0, 1000.0)
    mean = mean_wind_mps(wind.at_20_ft_mps, height_m)
    anisotropy = (0.177 + 0.000823 * height_ft) ** -0.4
    if step > 0:
        north, east = velocity_mps[0] - mean * wind.north, velocity_mps[1] - mean * wind.east
        airspeed = math.sqrt(north**2 + east**2 + velocity_mps[2] ** 2)
        vertical_share = max(airspeed, AIRSPEED_FLOOR_MPS) * STEP_S / (height_ft * FOOT_M)
        level_share = vertical_share / anisotropy**3
        advance_process(wind.gusts, step, (level_share, level_share, vertical_share))
    sigma = 0.1 * wind.at_20_ft_mps * wind.turbulence
    along = mean + sigma * anisotropy * wind.gusts.fast[0]
    across = sigma * anisotropy * _transverse(wind.gusts, 1)
    north, east = along * wind.north - across * wind.east, along * wind.east + across * wind.north
    put(wind.velocity_mps, 0, (north, east, sigma * _transverse(wind.gusts, 2)))


@kernel
def _transverse(gusts: Record, axis: int) -> float:
    """Dryden's (1 + sqrt(3) T s) / (1 + T s)^2, at unit variance."""
    return (ROOT_3 * gusts.fast[axis] + (1 - ROOT_3) * gusts.smooth[axis]) / math.sqrt(2.0)
