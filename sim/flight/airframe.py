"""What follows from an aircraft's settings."""

import math

from ...core.geometry import GRAVITY_MPS2
from ...core.interfaces import Airframe
from ...core.settings import Triple
from .settings import AircraftSettings

AIR_DENSITY_KGPM3 = 1.225
X500 = AircraftSettings()
X500_INERTIA_KGM2 = (0.0238, 0.0238, 0.044)  # with its rotors

# In PX4's order: forward sign, right sign, and +1 for a rotor that turns anticlockwise from above.
ROTORS = ((1.0, 1.0, 1.0), (-1.0, -1.0, 1.0), (1.0, -1.0, -1.0), (-1.0, 1.0, -1.0))
# A motor's share of one unit of roll or pitch torque, as PX4 normalises an X.
TILT_MIX = math.sqrt(0.5)


def describe(aircraft: AircraftSettings) -> Airframe:
    typical_airspeed_mps = 4.0
    body_drag = 0.5 * AIR_DENSITY_KGPM3 * aircraft.drag_area_m2 * typical_airspeed_mps
    return Airframe(
        mass_kg=aircraft.mass_kg,
        hover_thrust=1 / aircraft.thrust_to_weight,
        thrust_to_weight=aircraft.thrust_to_weight,
        gear_height_m=aircraft.gear_height_m,
        drag_per_s=(aircraft.rotor_drag_n_per_mps + body_drag) / aircraft.mass_kg,
    )


def inertia_kgm2(aircraft: AircraftSettings) -> Triple:
    scale = aircraft.mass_kg / X500.mass_kg * (aircraft.rotor_offset_m / X500.rotor_offset_m) ** 2
    roll, pitch, yaw = X500_INERTIA_KGM2
    return aircraft.inertia_kgm2 or (roll * scale, pitch * scale, yaw * scale)


def full_thrust_n(aircraft: AircraftSettings) -> float:
    """Of all four rotors."""
    return aircraft.thrust_to_weight * aircraft.mass_kg * GRAVITY_MPS2


def rate_gain_scales(aircraft: AircraftSettings) -> Triple:
    """Factors on PX4's rate gains (MC_ROLLRATE_K and so on) that give the X500's response."""
    ours, reference = _authority_radps2(aircraft), _authority_radps2(X500)
    return reference[0] / ours[0], reference[1] / ours[1], reference[2] / ours[2]


def _authority_radps2(aircraft: AircraftSettings) -> Triple:
    """Angular acceleration for one unit of normalised torque."""
    roll, pitch, yaw = inertia_kgm2(aircraft)
    tilting_nm = full_thrust_n(aircraft) * TILT_MIX * aircraft.rotor_offset_m
    turning_nm = full_thrust_n(aircraft) * aircraft.yaw_torque_m
    return tilting_nm / roll, tilting_nm / pitch, turning_nm / yaw
