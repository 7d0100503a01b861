"""VisLanding's network: two recurrent flows, one of geometry and one of safety, on DINOv2."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.arrays import Image
from ...core.errors import InputError
from .encoder import PATCH, Encoder
from .models import Maps, as_maps
from .pretrained import fast_precision, read_weights

_HIDDEN = 32
_GEOMETRY_CHANNELS = 5


class Geometry(NamedTuple):
    log_depth: Tensor
    confidence: Tensor
    normals: Tensor

    @classmethod
    def of(cls, state: Tensor) -> "Geometry":
        return cls(state[:, :1], state[:, 1:2].sigmoid(), functional.normalize(state[:, 2:]))


class ConvGru(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.gates = nn.Conv2d(_HIDDEN + inputs, 2 * _HIDDEN, 3, padding=1)
        self.candidate = nn.Conv2d(_HIDDEN + inputs, _HIDDEN, 3, padding=1)

    def forward(self, hidden: Tensor, *inputs: Tensor) -> Tensor:
        inputs = tuple(_resized(each, hidden).to(hidden.dtype) for each in inputs)
        update, reset = self.gates(torch.cat([hidden, *inputs], 1)).sigmoid().chunk(2, 1)
        candidate = self.candidate(torch.cat([reset * hidden, *inputs], 1)).tanh()
        return torch.lerp(hidden, candidate, update)


class _Pyramid(nn.Module):
    """Tokens reassembled as hidden states at 1/4, 1/7 and 1/14 of the picture, as in DPT."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.tokens = nn.Sequential(nn.Conv2d(channels, 4 * _HIDDEN, 1), nn.GELU())
        self.coarse = nn.Conv2d(4 * _HIDDEN, _HIDDEN, 3, padding=1)
        self.middle = nn.Sequential(nn.Conv2d(4 * _HIDDEN, 4 * _HIDDEN, 1), nn.PixelShuffle(2))
        self.fine = nn.Conv2d(_HIDDEN, _HIDDEN, 3, padding=1)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        tokens = self.tokens(tokens)
        coarse, middle = self.coarse(tokens), self.middle(tokens)
        middle = middle + _resized(coarse, middle)
        size = [side * PATCH // 4 for side in tokens.shape[2:]]
        fine = functional.interpolate(middle, size, mode="bilinear")
        return (fine + self.fine(fine.relu())).tanh(), middle.tanh(), coarse.tanh()


def _resized(features: Tensor, like: Tensor) -> Tensor:
    if features.shape[2:] == like.shape[2:]:
        return features
    return functional.interpolate(features, like.shape[2:], mode="bilinear")


def _projection(outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(_HIDDEN, _HIDDEN, 1), nn.ReLU(), nn.Conv2d(_HIDDEN, outputs, 1))


class GeometryFlow(nn.Module):
    """Equation 1. A state holds log depth, a confidence logit and an unnormalised normal."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pyramid = _Pyramid(channels)
        self.first = _projection(_GEOMETRY_CHANNELS)
        self.coarse = ConvGru(_HIDDEN)
        self.middle = ConvGru(2 * _HIDDEN)
        self.fine = ConvGru(_HIDDEN + _GEOMETRY_CHANNELS)
        self.depth = _projection(2)
        self.normal = _projection(3)

    def forward(self, tokens: Tensor, iterations: int) -> list[Tensor]:
        """The states for t = 0 to T."""
        fine, middle, coarse = self.pyramid(tokens)
        facing_the_camera = torch.tensor([0.0, 0, 0, 0, -1]).view(1, -1, 1, 1)
        states = [self.first(fine).float() + facing_the_camera]
        for _ in range(iterations):
            coarse = self.coarse(coarse, middle)
            middle = self.middle(middle, fine, coarse)
            fine = self.fine(fine, middle, states[-1])
            states.append(states[-1] + torch.cat([self.depth(fine), self.normal(fine)], 1))
        return states


class SafetyFlow(nn.Module):
    """Equation 2. One logit stands for the paper's two classes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pyramid = _Pyramid(channels)
        self.first = _projection(1)
        self.gru = ConvGru(_GEOMETRY_CHANNELS + 1)
        self.change = _projection(1)

    def forward(self, tokens: Tensor, geometry: list[Tensor]) -> list[Tensor]:
        """The logits for t = 0 to T."""
        hidden = self.pyramid(tokens)[0]
        logits = [self.first(hidden).float()]
        for state in geometry[1:]:
            hidden = self.gru(hidden, state, logits[-1])
            logits.append(logits[-1] + self.change(hidden))
        return logits


class Head(nn.Module):
    """All that is trained. It takes tokens in an even number of rows and columns."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.geometry = GeometryFlow(channels)
        self.safety = SafetyFlow(channels)

    @torch.no_grad()
    def maps(self, tokens: Tensor, iterations: int) -> list[Maps]:
        """For t = 1 to T, of a batch of one."""
        tokens = tokens.contiguous(memory_format=torch.channels_last)
        with fast_precision():
            states = self.geometry(tokens, iterations)
            logits = self.safety(tokens, states)
        return [
            as_maps(safety.numpy(), geometry.log_depth.numpy(), geometry.normals.numpy())
            for safety, geometry in zip(logits[1:], map(Geometry.of, states[1:]), strict=True)
        ]


def encode(encoder: Encoder, picture: Image) -> Tensor:
    return encoder(torch.tensor(picture).permute(2, 0, 1)[None].float())


def trained_head(path: Path, encoder: Encoder) -> Head:
    head = Head(encoder.channels)
    try:
        head.load_state_dict(read_weights(path))
    except RuntimeError as error:
        raise InputError(f"{path}: not a head that was trained on {encoder.name}") from error
    return head


class LargeModel:
    multiple = 2 * PATCH

    def __init__(self, path: Path, encoder: str, iterations: int) -> None:
        self._encoder = Encoder(encoder)
        self._head = trained_head(path, self._encoder)
        self._iterations = iterations

    def __call__(self, picture: Image) -> list[Maps]:
        return self._head.maps(encode(self._encoder, picture), self._iterations)
