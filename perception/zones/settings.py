"""Settings of the safe-zone search and of its training."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ...core.settings import Settings, Share

MOST_ITERATIONS = 4


class ZoneSettings(Settings):
    model: Literal["student", "large"] = "student"
    """The real-time student, or the paper's network, which needs the `train` extra."""
    weights: Path | None = None
    """The model's file from `landbench train slz`, in place of the shipped one."""
    encoder: str = "facebook/dinov2-small"
    """The large model's encoder: a name on the Hugging Face hub, or a folder."""
    iterations: int = Field(default=MOST_ITERATIONS, ge=1, le=MOST_ITERATIONS)
    """How often the large model refines its answer: the paper's T."""
    count: int = Field(default=5, ge=1, le=100)
    """How many zones are kept, largest first."""
    veto_score: Share = 0.4
    """A detection this sure makes the ground around it unsafe."""
    veto_margin_m: float = Field(default=2.0, ge=0, le=100)
    """How far around. Where the scale is unknown, half the detection's size is used."""


class TrainingSettings(Settings):
    encoder: str = ZoneSettings().encoder
    """The large model's frozen encoder: a name on the Hugging Face hub, or a folder."""
    backbone: str = "timm/mobilenetv3_large_100.ra_in1k"
    """The student's MobileNetV3-large weights: a name on the hub, or a folder."""
    geometry_steps: int = Field(default=600, ge=0, le=10_000_000)
    """The large model's first stage: depth and normals."""
    safety_steps: int = Field(default=900, ge=0, le=10_000_000)
    """Its second stage: the safe-zone flow alone."""
    student_steps: int = Field(default=8000, ge=0, le=10_000_000)
    """The student's steps."""
    cached_views: int = Field(default=1500, ge=1, le=100_000)
    """How many views' encoder features are kept in memory, at 0.7 MB each."""
    fresh: bool = False
    """Start the large model's head from random weights, and not from the shipped ones."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the views, the augmentation and the first weights."""
