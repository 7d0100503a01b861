"""The true state of a trial. It goes to the renderer and the scorer, never to the aircraft."""

from dataclasses import dataclass
from typing import Literal

from .arrays import Floats

TIME_LIMIT_S = 120.0
SETTLE_S = 3.0  # an aircraft must stay put this long after it disarms


@dataclass(frozen=True, slots=True)
class BodyState:
    """A rigid body in world axes. The deck's origin and axes are the pad's."""

    position_m: Floats
    rotation: Floats
    """Body axes to world axes."""
    velocity_mps: Floats
    angular_velocity_radps: Floats
    """In world axes."""


@dataclass(frozen=True, slots=True)
class Impact:
    """The physics step in which the aircraft came to touch a surface."""

    time_s: float
    surface: Literal["deck", "ground"]
    down_mps: float
    """Speed into the surface, relative to it, just before the contact."""
    across_mps: float
    """Speed along the surface, relative to it."""
    with_gear: bool
    """False when the body or a rotor struck."""


@dataclass(frozen=True, slots=True)
class Truth:
    time_s: float
    aircraft: BodyState
    deck: BodyState
    armed: bool
    feet_m: Floats
    """4 x 3, in world axes."""
    touching: Literal["deck", "ground"] | None
    impacts: tuple[Impact, ...]
    """Those since the previous `Truth`."""


@dataclass(frozen=True, slots=True)
class Site:
    """A spot on the ground, as the scorer needs to know it."""

    cover: str
    """Such as `grass`, `road` or `water`."""
    slope_deg: float
    clearance_m: float
    """To the nearest thing that is not ground."""
    nearest_person_m: float | None
    unsafe_because: str | None
    """None on ground that is truly safe to land on."""
