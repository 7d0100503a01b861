"""Settings of the detector in flight, of its network, and of its training."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...core.settings import Positive, Settings, Share

ImageBand = Literal["rgb", "ir", "fused"]
Layout = Literal["auto", "v5", "v8", "end_to_end"]


class ThresholdSettings(Settings):
    """The score that a `platform` needs: low far away, and high close in."""

    far_m: Positive = 80.0
    """From this range outwards, and at an unknown range, the threshold is `far_score`."""
    far_score: Share = 0.25
    """The threshold far from the vehicle."""
    near_m: Positive = 5.0
    """From this range inwards the threshold is `near_score`."""
    near_score: Share = 0.9
    """The threshold close to the vehicle."""

    @model_validator(mode="after")
    def _near_is_nearer(self) -> Self:
        if self.near_m >= self.far_m:
            raise ValueError("near_m must be less than far_m")
        return self


class DetectorSettings(Settings):
    """An ONNX detector: the shipped one, one from `train detector`, or any usual YOLO export."""

    weights: Path | None = None
    """The ONNX file. Null is the shipped real-time detector."""
    band: ImageBand | None = None
    """The image that it is given. Null is `fused` for landbench's grey networks, else `rgb`."""
    classes: dict[int | str, Literal["platform", "vehicle", "person"]] | None = None
    """The label of each class, by its number or name. Classes left out are dropped.
    Null goes by the names in the file."""
    layout: Layout = "auto"
    """The output's layout. `auto` tells it from the shape, and refuses what could be either."""
    min_score: Annotated[float, Field(ge=0.001, le=1)] = 0.05
    """Weaker detections are not returned."""
    threshold: ThresholdSettings = ThresholdSettings()
    """What a `platform` must score to be acted on in flight."""


class Architecture(Settings):
    """Which network to build. The defaults are those of the shipped weights."""

    size: Literal["realtime", "paper"] = "realtime"
    """`paper` has the widths and depths of YOLOv5s."""
    transformer: bool = False
    """A Transformer encoder block at the end of the backbone."""
    cbam: bool = False
    """Channel and spatial attention before each head."""
    small_head: bool = True
    """A fourth head, at stride 4."""
    colour: bool = False
    """Take RGB. A grey network serves visible, thermal and fused images alike."""


class TrainingSettings(Settings):
    """One training run. It resumes only with the same settings."""

    data: Annotated[tuple[Path, ...], Field(min_length=1)]
    """YOLO-format data sets: each a data.yaml or its folder."""
    shares: tuple[Positive, ...] | None = None
    """How often each data set is drawn from. Null goes by their numbers of images."""
    classes: dict[str, str] = Field(default_factory=dict)
    """New names for the data sets' classes; `background` and `ignore` drop a class."""
    architecture: Architecture = Architecture()
    """The network."""
    start_from: Path | None = None
    """The `detector.safetensors` of an earlier run, to go on from."""
    steps: Annotated[int, Field(ge=1, le=10_000_000)] = 10_000
    """Optimiser steps."""
    batch: Annotated[int, Field(ge=4, le=4096)] = 32
    """Crops of 128 px in a step. Steps with larger crops take fewer."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.004
    """The peak, between a short warm-up and a linear decay."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Of the first weights and of every crop."""

    @model_validator(mode="after")
    def _a_share_each(self) -> Self:
        if self.shares is not None and len(self.shares) != len(self.data):
            raise ValueError(f"{len(self.data)} data sets need {len(self.data)} shares")
        return self
