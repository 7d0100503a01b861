"""Settings of the shipped perception."""

from typing import Literal

from pydantic import Field

from ..core.settings import Plugin, Settings


class PerceptionSettings(Settings):
    name: Literal["full", "rgb", "ir", "oracle"] = "full"
    """Both bands, the same pipeline on one band, or the truth."""
    detector: Plugin | None = None
    """A user's detector in place of the shipped one."""
    zone_period_s: float = Field(1.0, gt=0)
    """Time between assessments of the ground; half of it while no pad is tracked."""
