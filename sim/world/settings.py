"""Settings of the vehicle, its pad and the land around them."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from ...core.pad_settings import PadDrawing
from ...core.settings import Plugin, Settings
from .waypoints import read_waypoints

BUILT_IN_PATHS = ("straight", "figure_eight")
PadKind = Literal["heated", "printed", "passive", "lit"]
WorldKind = Literal["mixed", "countryside", "suburb", "town", "village"]


class UgvSettings(Settings):
    path: str | Plugin = "straight"
    """`straight`, `figure_eight`, a CSV file of waypoints, or a `route.VehiclePath` class."""
    radius_m: float = Field(default=15.0, ge=2, le=1000)
    """Of each loop of `figure_eight`."""
    heading_deg: float | None = None
    """Where `straight` and `figure_eight` point at the start; drawn for each trial when null."""
    speed_mps: float = Field(default=3.0, ge=0, le=40)
    """Mean speed, or with `stop_and_go` the top speed."""
    speed_wander: float = Field(default=0.1, ge=0, le=1)
    """The largest share by which the speed strays from its mean."""
    stop_and_go: bool = False
    """Stop and pull away at random times, in place of wandering."""
    acceleration_mps2: float = Field(default=2.0, ge=0.1, le=10)
    """The hardest braking and pulling away of `stop_and_go`."""
    deck_length_m: float = Field(default=2.2, ge=0.3, le=20)
    """Along the vehicle. The pad lies at the deck's centre."""
    deck_width_m: float = Field(default=1.6, ge=0.3, le=6)
    """Across the vehicle."""
    deck_height_m: float = Field(default=0.6, ge=0.2, le=4)
    """Of the deck's top above the road."""
    road_class: Literal["smooth", "A", "B", "C", "D", "E"] = "B"
    """ISO 8608 roughness. `smooth` does not shake at all."""
    suspension_hz: float = Field(default=1.3, ge=0.3, le=5)
    """Natural frequency of heave, pitch and roll."""
    suspension_damping: float = Field(default=0.35, ge=0.05, le=2)
    """As a share of critical damping."""

    @field_validator("path", mode="before")
    @classmethod
    def _check_path(cls, path: Any) -> str | Plugin:
        if isinstance(path, dict | Plugin):
            return Plugin.model_validate(path)
        name = str(path)
        if name not in BUILT_IN_PATHS:
            if not name.lower().endswith(".csv"):
                choices = ", ".join(BUILT_IN_PATHS)
                raise ValueError(f"{name!r} is not one of {choices}, a .csv file or a _target_")
            read_waypoints(Path(name))
        return name

    @property
    def waypoint_file(self) -> Path | None:
        named = isinstance(self.path, str) and self.path not in BUILT_IN_PATHS
        return Path(str(self.path)) if named else None


class PadSettings(PadDrawing):
    kind: PadKind = "heated"
    """`heated`: warm bright cells. `printed`: blank in thermal. `passive`: the dark cells mirror
    the cold sky. `lit`: printed, and lit from within."""
    thermal_contrast_k: float = Field(default=10.0, ge=-100, le=100)
    """How much warmer the bright cells of a `heated` pad are."""
    glow_lux: float = Field(default=3.0, gt=0, le=100_000)
    """A `lit` pad is as bright as a printed one under this light."""
    present: bool = True
    """False leaves the vehicle out, pad and all."""


class WorldSettings(Settings):
    kind: WorldKind = "mixed"
    """What the land is used for. `mixed` draws a blend of the others for each trial."""
    lookalikes: int = Field(default=0, ge=0, le=4)
    """Vehicles with warm, patterned roofs that drive within 15 m of the platform."""
    density: float = Field(default=1.0, ge=0, le=10)
    """Scales the number of trees, bushes, clutter, parked cars and people."""
