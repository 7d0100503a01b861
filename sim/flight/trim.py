"""Steady flight in closed form, for those who plan a flight and do not step it."""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.geometry import GRAVITY_MPS2
from ..weather import Weather
from .airframe import AIR_DENSITY_KGPM3
from .settings import AircraftSettings
from .wind import mean_wind_mps


def trim_down(
    aircraft: AircraftSettings, weather: Weather, position_m: Floats, velocity_mps: Floats
) -> Floats:
    """The body's z axis in the mean wind, over ground at z = 0."""
    wind_mps = mean_wind_mps(weather.settings.wind_mps, -float(position_m[2]))
    upwind = np.array((math.cos(weather.wind_from_rad), math.sin(weather.wind_from_rad), 0.0))
    down = (0.0, 0.0, GRAVITY_MPS2) - drag_mps2(aircraft, velocity_mps + wind_mps * upwind)
    return down / np.linalg.norm(down)


def drag_mps2(aircraft: AircraftSettings, airspeed_mps: Floats) -> Floats:
    """The deceleration with the rotors at hover speed, but for a part along the thrust."""
    body = 0.5 * AIR_DENSITY_KGPM3 * aircraft.drag_area_m2 * np.linalg.norm(airspeed_mps)
    rotors = aircraft.rotor_drag_n_per_mps * np.array((1.0, 1.0, 0.0))
    return (body + rotors) * airspeed_mps / aircraft.mass_kg
