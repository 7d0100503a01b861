"""The last metre, onto the deck or the ground.

An aircraft that leans into the air meets the surface with its upwind feet, and drag pulls it along
as it pivots onto the others. So it gathers a little speed upwind, and spends that levelling off.
"""

import math

from ..core.arrays import Floats
from .steering import limited, ramp

COMFORTABLE_LEAN = 0.14  # up to this, neither the view nor the gear needs any allowance
SURGE_MPS = 1.0  # for each unit of lean
FLARE_S = 0.2
SPIN_DOWN_S = 0.02
FOOT_SPREAD = 0.65  # of the gear's height


def excess_lean(lean: Floats) -> Floats:
    return lean - limited(lean, COMFORTABLE_LEAN)


def surge_mps(lean: Floats, feet_m: float) -> Floats:
    """The velocity to add while coming down."""
    return excess_lean(lean) * (-SURGE_MPS * ramp(feet_m, 1.0, 0.7))


def low_foot_m(feet_m: float, gear_m: float, rotation: Floats) -> float:
    return feet_m - FOOT_SPREAD * gear_m * math.hypot(*rotation[:2, 2])


def arrival_mps(feet_m: float, touchdown_mps: float) -> float:
    """The sink rate from which an even deceleration arrives at the touchdown speed."""
    return math.sqrt(touchdown_mps**2 + 1.5 * max(feet_m - 0.4, 0.0))
