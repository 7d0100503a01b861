"""Light, fog and wind."""

import math
from dataclasses import dataclass

from pydantic import Field

from ..core.settings import NonNegative, Positive, Settings, Share

KOSCHMIEDER = -math.log(0.05)  # visibility is the range of 5% transmission
THERMAL_EXTINCTION_RATIOS = (0.35, 1.1)  # radiation fog to advection fog


class WeatherSettings(Settings):
    visibility_m: Positive = 20_000.0
    """Meteorological optical range."""
    light_lux: Positive = 20_000.0
    """Light on level ground."""
    dark_share: Share = 0.0
    """The share of seeds, evenly spaced, that are flown at `dark_lux` instead."""
    dark_lux: Positive = 0.01
    """The light of those seeds."""
    wind_mps: float = Field(default=2.0, ge=0, le=50)
    """Mean wind at 6 m."""
    wind_from_deg: float | None = None
    """Where the wind comes from; drawn for each trial when null."""
    turbulence: NonNegative = 1.0
    """Scales the Dryden gusts."""
    thermal_extinction_ratio: Positive | None = None
    """Thermal over visible extinction; drawn from 0.35 to 1.1 for each trial when null."""
    air_temperature_k: float = Field(default=288.0, ge=220, le=330)
    """Surface temperatures are offsets from this."""


@dataclass(frozen=True)
class Weather:
    """One trial's weather, with every chance drawn."""

    settings: WeatherSettings
    visible_extinction_per_m: float
    thermal_extinction_per_m: float
    wind_from_rad: float
    to_sun: tuple[float, float, float]
    """Unit vector in world axes."""

    @classmethod
    def draw(cls, settings: WeatherSettings, seed: int) -> "Weather":
        from ..core.chance import stream  # here, so that checking settings does not load NumPy

        if math.floor((seed + 1) * settings.dark_share) > math.floor(seed * settings.dark_share):
            settings = settings.model_copy(update={"light_lux": settings.dark_lux})
        chance = stream(seed, "weather")
        ratio = chance.uniform(*THERMAL_EXTINCTION_RATIOS)
        wind_from_deg, azimuth_deg = chance.uniform(0, 360, 2)
        azimuth, elevation = math.radians(azimuth_deg), math.radians(chance.uniform(25, 70))
        if settings.wind_from_deg is not None:
            wind_from_deg = settings.wind_from_deg
        extinction = KOSCHMIEDER / settings.visibility_m
        level = math.cos(elevation)
        return cls(
            settings,
            extinction,
            extinction * (settings.thermal_extinction_ratio or ratio),
            math.radians(wind_from_deg),
            (level * math.cos(azimuth), level * math.sin(azimuth), -math.sin(elevation)),
        )
