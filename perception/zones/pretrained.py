"""Pretrained weights, by their name on the Hugging Face hub or from a folder."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from ...core.errors import InputError

_FILE = "model.safetensors"
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: not readable as safetensors weights ({error})") from error


def pretrained_weights(name: str) -> dict[str, Tensor]:
    if Path(name).is_dir():
        return read_weights(Path(name) / _FILE)
    try:
        return read_weights(Path(hf_hub_download(name, _FILE)))
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name}: not a folder, and the hub did not give it ({cause})") from error


def standardise(images: Tensor) -> Tensor:
    """RGB from 0 to 255, as both pretrained networks expect it."""
    mean = torch.tensor(_IMAGENET_MEAN).view(1, 3, 1, 1) * 255
    return (images - mean) / (torch.tensor(_IMAGENET_DEVIATION).view(1, 3, 1, 1) * 255)


def fast_precision() -> torch.autocast:
    """bfloat16 where the processor has it; elsewhere it is emulated, and slower than float32."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
