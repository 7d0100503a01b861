"""Settings of the shipped controllers."""

from typing import Literal

from pydantic import Field

from ..core.settings import Settings


class ControllerSettings(Settings):
    name: Literal["default", "external"] = "default"
    """landbench's lander, or any MAVLink program over UDP."""
    bandwidth_radps: float = Field(default=2.2, ge=0.2, le=6)
    """Natural frequency of the horizontal loop near the deck; it is softer higher up."""
    max_tilt_deg: float = Field(default=50.0, ge=5, le=60)
    """The steepest attitude that is commanded."""
    descent_mps: float = Field(default=3.0, ge=0.2, le=8)
    """The fastest descent, high above the pad."""
    touchdown_mps: float = Field(default=0.75, ge=0.1, le=3)
    """Descent speed at contact in calm air; in strong air it is at least 1 m/s."""
    cone_radius_m: float = Field(default=0.14, ge=0.01, le=2)
    """The radius at the deck of the cone outside which the aircraft does not descend."""
    cone_slope: float = Field(default=0.3, ge=0.01, le=2)
    """What that radius gains with each metre of height."""
    blind_descent_m: float = Field(default=7.0, ge=0, le=100)
    """How far to sink in search of a pad that has not been seen, with nothing in range below."""
    search_s: float = Field(default=15.0, gt=0, le=1000)
    """Divert after this long without a sighting."""
    give_up_s: float = Field(default=75.0, gt=0, le=1000)
    """Divert at this time, unless about to land."""
    port: int = Field(default=14540, ge=1024, le=65535)
    """External only: the UDP port on loopback at which the program listens."""
    own_port: int = Field(default=14580, ge=1024, le=65535)
    """External only: the port on loopback at which the aircraft listens."""
    wait_s: float = Field(default=60.0, gt=0, le=86_400)
    """External only: how much wall time to wait for the program's first message."""
