"""Settings of the shipped perception."""

from typing import Literal

from pydantic import Field

from ..core.settings import Plugin, Settings
from .detection.settings import DetectorSettings
from .fusion.settings import FusionSettings
from .zones.settings import ZoneSettings


class PerceptionSettings(Settings):
    name: Literal["full", "rgb", "ir", "oracle"] = "full"
    """Both bands, the same pipeline on one band, or the truth."""
    thermal_lag_s: float = Field(default=0.01, ge=0, le=0.05)
    """The thermal camera's time constant as its data sheet gives it. Its smear is undone."""
    fusion: FusionSettings = FusionSettings()
    """How the two bands become the detector's picture."""
    detection: DetectorSettings = DetectorSettings()
    """The shipped detector or a user's ONNX file, and the score that a platform needs."""
    detector: Plugin | None = None
    """A user's own detector class, in place of the ONNX file."""
    zones: ZoneSettings = ZoneSettings()
    """The search for safe ground."""
    zone_period_s: float = Field(default=1.0, gt=0)
    """Time between assessments of the ground; half of it while no pad is tracked."""
