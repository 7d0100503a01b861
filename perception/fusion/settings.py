"""Settings of the fusion."""

from typing import Literal

from pydantic import Field

from ...core.settings import Positive, Settings


class FusionSettings(Settings):
    method: Literal["pyramid", "paper", "average"] = "pyramid"
    """The real-time default, the paper's VGG19 method (needs torch), or the plain mean."""
    vgg19: str = "timm/vgg19.tv_in1k"
    """For `paper`: a safetensors file with torchvision's keys, or a Hugging Face model's name."""
    smoothing: Positive = 3.0
    """For `paper`: lambda of the Tikhonov split into base and detail."""
    padding_px: int = Field(default=16, ge=0, le=256)
    """For `paper`: npad, the mirrored border that hides the split's wrap-around."""
