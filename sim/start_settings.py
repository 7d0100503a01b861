"""Settings of a trial's start."""

from typing import Self

from pydantic import Field, model_validator

from ..core.settings import Settings


class StartSettings(Settings):
    lowest_m: float = Field(default=20.0, ge=1, le=150)
    """The height above the deck is drawn between this and `highest_m`."""
    highest_m: float = Field(default=30.0, ge=1, le=150)
    """The greatest height above the deck."""
    offset_m: float = Field(default=8.0, ge=0, le=100)
    """The furthest to the side, unless only a start further out has the pad in every view."""
    velocity_error_mps: float = Field(default=2.0, ge=0, le=20)
    """The most by which the aircraft's velocity differs from the vehicle's."""
    heading_deg: float | None = None
    """The aircraft's heading; drawn for each trial when null."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lowest_m > self.highest_m:
            raise ValueError("lowest_m must not exceed highest_m")
        return self
