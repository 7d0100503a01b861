"""What perception makes of one capture."""

from dataclasses import dataclass
from typing import Literal

from .arrays import Floats, Image
from .camera import Band

Label = Literal["platform", "vehicle", "person"]
LABELS: tuple[Label, ...] = ("platform", "vehicle", "person")
# x0, y0, x1, y1 along pixel edges: a whole frame is (0, 0, width, height).
Box = tuple[float, float, float, float]
SAFE_FROM = 128


@dataclass(frozen=True)
class Detection:
    label: Label
    score: float
    box: Box


@dataclass(frozen=True)
class PadPose:
    """The pad, from markers that were read, in the aircraft's body axes.

    Pad axes start at the centre of its face: x along the vehicle, y to its right, z down.
    """

    position_m: Floats
    rotation: Floats
    """Pad axes to body axes."""
    covariance: Floats
    """6 x 6: position, then a small rotation of the pad, both in body axes."""
    ambiguous: bool = False
    """The mirrored tilt fits about as well, so only position and yaw can be trusted."""


@dataclass(frozen=True)
class Flow:
    """Points of the still ground, seen in this capture and in an earlier one."""

    since_s: float
    """When the earlier capture was taken."""
    before: Floats
    """n x 3 rays of any length, in the body axes of that time."""
    after: Floats
    """The same points' rays in the body axes of this capture."""


@dataclass(frozen=True)
class Zone:
    """A connected patch of safe ground. Metric values are None where the scale is unknown."""

    box: Box
    centre_px: tuple[float, float]
    """The centre of its largest clear circle."""
    radius_px: float
    area_m2: float | None
    radius_m: float | None


@dataclass(frozen=True)
class Safety:
    band: Band
    """The camera whose frame the map and the zones lie in."""
    probability: Image
    """uint8, at any size, spanning the whole frame. `SAFE_FROM` and above is called safe."""
    zones: tuple[Zone, ...] = ()
    """Best first."""


@dataclass(frozen=True)
class Percept:
    time_s: float
    """When the capture was taken."""
    pad: PadPose | None = None
    detections: tuple[Detection, ...] = ()
    band: Band = "rgb"
    """The camera whose pixels the detections are in."""
    flow: Flow | None = None
    safety: Safety | None = None
    """Only on the frames that were assessed."""
