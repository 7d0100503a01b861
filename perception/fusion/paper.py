"""The paper's fusion, after Li, Wu and Kittler (2018): bases averaged, detail weighed by VGG19."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError, safe_open
from torch.nn import functional

from ...core.arrays import Floats, Image
from ...core.errors import InputError
from ...core.images import to_8bit, to_grey
from .settings import FusionSettings

# torchvision's index of each convolution up to relu4_1, with its output and input channels.
CONVOLUTIONS = {
    0: (64, 3),
    2: (64, 64),
    5: (128, 64),
    7: (128, 128),
    10: (256, 128),
    12: (256, 256),
    14: (256, 256),
    16: (256, 256),
    19: (512, 256),
}
FIRST_OF_BLOCK = (0, 5, 10, 19)
MAX_PIXELS = 4_200_000  # the first block then holds about 3 GB


class PaperFusion:
    def __init__(self, settings: FusionSettings) -> None:
        self._settings = settings
        self._weights = load_vgg19(settings.vgg19)

    def __call__(self, visible: Image, thermal: Image) -> Image:
        if thermal.shape[0] * thermal.shape[1] > MAX_PIXELS:
            raise InputError(f"the paper's fusion takes at most {MAX_PIXELS:,} pixels")
        visible = to_8bit(visible)
        greys = np.stack([to_grey(visible), to_grey(to_8bit(thermal))]) / 255
        bases = tikhonov_base(greys, self._settings.smoothing, self._settings.padding_px)
        details = greys - bases
        candidates = []
        for seen, felt in zip(*map(self._activities, details), strict=True):
            share = np.divide(seen, seen + felt, out=np.full_like(seen, 0.5), where=seen + felt > 0)
            candidates.append(share * details[0] + (1 - share) * details[1])
        fused = 255 * (bases.mean(axis=0) + np.max(candidates, axis=0))
        if visible.ndim == 3:
            fused = visible + (fused - 255 * greys[0])[..., None]
        return np.clip(fused.round(), 0, 255).astype(np.uint8)

    def _activities(self, detail: Floats) -> Iterator[Image]:
        """At relu1_1 to relu4_1: the features' L1 norm, averaged over 3 x 3, at full size."""
        height, width = detail.shape
        features = torch.from_numpy(detail.astype(np.float32)).expand(1, 3, height, width)
        for index in CONVOLUTIONS:
            if index in FIRST_OF_BLOCK[1:]:
                features = functional.max_pool2d(features, 2, ceil_mode=True)
            weight, bias = (self._weights[f"features.{index}.{p}"] for p in ("weight", "bias"))
            features = functional.conv2d(features, weight, bias, padding=1).relu_()
            if index in FIRST_OF_BLOCK:
                norm = features[0].sum(dim=0).numpy()
                activity = cv2.blur(norm, (3, 3), borderType=cv2.BORDER_CONSTANT)
                scale = 2 ** FIRST_OF_BLOCK.index(index)
                yield activity.repeat(scale, axis=0).repeat(scale, axis=1)[:height, :width]


def tikhonov_base(images: Floats, smoothing: float, padding_px: int) -> Floats:
    """For each image I, the B that minimises |I - B|^2 + smoothing |grad B|^2."""
    _, height, width = images.shape
    padded = np.pad(images, ((0, 0), (padding_px,) * 2, (padding_px,) * 2), mode="symmetric")
    down, across = np.fft.fftfreq(padded.shape[1])[:, None], np.fft.rfftfreq(padded.shape[2])
    gradient_gain = 4 * (np.sin(np.pi * down) ** 2 + np.sin(np.pi * across) ** 2)
    bases = np.fft.irfft2(np.fft.rfft2(padded) / (1 + smoothing * gradient_gain), padded.shape[1:])
    return bases[:, padding_px : padding_px + height, padding_px : padding_px + width]


@cache
def load_vgg19(source: str) -> dict[str, torch.Tensor]:
    """The convolutions up to relu4_1, from a safetensors file or a Hugging Face model."""
    shapes = {}
    for index, (outputs, inputs) in CONVOLUTIONS.items():
        shapes[f"features.{index}.weight"] = (outputs, inputs, 3, 3)
        shapes[f"features.{index}.bias"] = (outputs,)
    try:
        with safe_open(_local_file(source), "pt") as file:
            weights = {key: file.get_tensor(key).float() for key in shapes}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{source}: not VGG19 weights in safetensors form: {error}") from error
    for key, shape in shapes.items():
        if weights[key].shape != shape or not weights[key].isfinite().all():
            raise InputError(f"{source}: {key} is not a finite tensor of shape {shape}")
    return weights


def _local_file(source: str) -> str:
    if Path(source).is_file():
        return source
    if Path(source).suffix in (".safetensors", ".pth", ".pt", ".bin"):
        raise InputError(f"{source}: no such file")
    try:
        return hf_hub_download(source, "model.safetensors")
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{source}: neither a file nor a model on the hub: {cause}") from error
