"""What a perception, a detector or a controller must offer, and all that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from .arrays import Floats, Image
from .camera import Rig
from .frames import Capture
from .pad import Pad
from .percepts import Detection, Percept
from .telemetry import Telemetry


@dataclass(frozen=True)
class Airframe:
    """What an aircraft's builder knows of it."""

    mass_kg: float
    hover_thrust: float
    """The thrust setpoint, 0 to 1, that holds a hover."""
    thrust_to_weight: float
    gear_height_m: float
    """From the centre down to the feet."""
    drag_per_s: float
    """Horizontal deceleration for each m/s of airspeed, at a few m/s."""


@dataclass(frozen=True)
class Onboard:
    """Everything known before the flight. Perceptions and controllers are built from it."""

    rig: Rig
    """The believed calibration, which may differ from the true one."""
    pad: Pad
    airframe: Airframe


class Detector(Protocol):
    band: Literal["rgb", "ir", "fused"]

    def detect(self, image: Image) -> Sequence[Detection]:
        """Objects in an 8-bit image of `band` (RGB, or grey), with boxes in its pixels."""
        ...


class Perception(Protocol):
    def perceive(self, capture: Capture, telemetry: Telemetry) -> Percept: ...


@dataclass(frozen=True)
class Status:
    """What a controller may keep in a `status` attribute, to have it logged and scored."""

    phase: str
    pad_m: Floats | None = None
    """Where it believes the pad's centre is now, in body axes."""
    covariance: Floats | None = None
    """3 x 3, of `pad_m`."""


class Controller(Protocol):
    """Called 20 times a second. If it has a `close` method, that is called when the trial ends."""

    def command(self, time_s: float, percepts: Sequence[Percept], telemetry: Telemetry) -> bytes:
        """MAVLink bytes for the autopilot, given the percepts that came since the last call."""
        ...
