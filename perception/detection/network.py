"""The detector in torch: a YOLOv5-style network with the paper's three additions as switches.

Backbone, pooling pyramid and neck follow YOLOv5. The heads are anchor-free: each cell gives one
box and a score for each class, so nothing has to be fitted to a data set's box sizes.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .settings import Architecture

COARSEST_STRIDE = 32
# A cell's box starts this many strides wide, in the middle of the sizes that its level is given.
_NOMINAL_STRIDES = 4.0


@dataclass(frozen=True)
class _Size:
    widths: tuple[int, int, int, int]
    """Channels at strides 4, 8, 16 and 32."""
    depths: tuple[int, int, int, int]
    activation: type[nn.ReLU] | type[nn.SiLU]
    lean: bool
    """Leave out what costs a CPU most: the stride-2 stage, CSP splits and the bottom-up path."""


_SIZES = {
    "paper": _Size((64, 128, 256, 512), (1, 2, 3, 1), nn.SiLU, lean=False),
    # ONNX Runtime works on blocks of 16 channels, and folds ReLU into the convolution.
    "realtime": _Size((16, 32, 64, 96), (1, 2, 2, 1), nn.ReLU, lean=True),
}


def _convolution(size: _Size, inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.03),
        size.activation(inplace=True),
    )


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class CrossStage(nn.Module):
    """YOLOv5's C3: half of the channels go through `inner`, and half go round it."""

    def __init__(self, size: _Size, inputs: int, outputs: int, inner: list[nn.Module]) -> None:
        super().__init__()
        self.through = nn.Sequential(_convolution(size, inputs, outputs // 2, 1), *inner)
        self.around = _convolution(size, inputs, outputs // 2, 1)
        self.join = _convolution(size, outputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.join(torch.cat([self.through(features), self.around(features)], 1))


def _stage(size: _Size, inputs: int, width: int, depth: int) -> nn.Module:
    if size.lean:
        blocks = [Residual(_convolution(size, width, width, 3)) for _ in range(depth)]
        return nn.Sequential(*blocks)
    half = width // 2
    bottlenecks: list[nn.Module] = [
        Residual(_convolution(size, half, half, 1), _convolution(size, half, half, 3))
        for _ in range(depth)
    ]
    return CrossStage(size, inputs, width, bottlenecks)


class PoolingPyramid(nn.Module):
    """YOLOv5's SPPF: the features beside their maxima over three growing neighbourhoods."""

    def __init__(self, size: _Size, width: int) -> None:
        super().__init__()
        self.narrow = _convolution(size, width, width // 2, 1)
        self.pool = nn.MaxPool2d(3, 1, 1) if size.lean else nn.MaxPool2d(5, 1, 2)
        self.join = _convolution(size, 2 * width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.narrow(features)]
        for _ in range(3):
            pooled.append(self.pool(pooled[-1]))
        return self.join(torch.cat(pooled, 1))


class TransformerBlock(nn.Module):
    """An encoder layer over all cells: multi-head attention, then a perceptron, each residual."""

    HEADS = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(0.1))
        self.perceptron = Residual(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
            nn.Dropout(0.1),
        )

    def forward(self, features: Tensor) -> Tensor:
        tokens = features.flatten(2).transpose(1, 2)
        heads = self.project(tokens).reshape(tokens.shape[0], tokens.shape[1], 3, self.HEADS, -1)
        attended = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4).unbind())
        tokens = self.perceptron(tokens + self.merge(attended.transpose(1, 2).flatten(2)))
        return tokens.transpose(1, 2).reshape(features.shape)


class Cbam(nn.Module):
    """Woo et al.'s block attention: weigh the channels, then the places."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 16, 8)
        self.channels = nn.Sequential(
            nn.Conv2d(width, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, width, 1)
        )
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        features = features * (self.channels(mean) + self.channels(peak)).sigmoid()
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * self.places(summary).sigmoid()


class Merge(nn.Module):
    """One step of the neck: bring another level's features to this level, and mix the two."""

    def __init__(self, size: _Size, other: int, width: int, *, from_coarser: bool) -> None:
        super().__init__()
        self.lean = size.lean
        if from_coarser:
            self.bring = nn.Sequential(
                _convolution(size, other, width, 1), nn.Upsample(scale_factor=2)
            )
        else:
            self.bring = _convolution(size, other, other, 3, 2)
        inputs = width + (width if from_coarser else other)
        self.mix = (
            _convolution(size, width, width, 3) if size.lean else _stage(size, inputs, width, 1)
        )

    def forward(self, other: Tensor, features: Tensor) -> Tensor:
        other = self.bring(other)
        return self.mix(other + features if self.lean else torch.cat([other, features], 1))


class Network(nn.Module):
    """Images (n x channels x height x width, 0 to 1, sides a multiple of 32) to a map per level.

    A map's channels are the box (offset of its centre in strides, log of its size), then a logit
    for each class.
    """

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.classes, size = classes, _SIZES[architecture.size]
        widths, channels = size.widths, 3 if architecture.colour else 1
        if size.lean:
            entries = [_convolution(size, channels, widths[0], 8, 4)]
        else:
            stem = _convolution(size, channels, widths[0] // 2, 6, 2)
            entries = [nn.Sequential(stem, _convolution(size, widths[0] // 2, widths[0], 3, 2))]
        entries += [_convolution(size, fine, coarse, 3, 2) for fine, coarse in pairwise(widths)]
        stages = [
            nn.Sequential(entry, _stage(size, width, width, depth))
            for entry, width, depth in zip(entries, widths, size.depths, strict=True)
        ]
        stages[-1].append(PoolingPyramid(size, widths[-1]))
        if architecture.transformer:
            stages[-1].append(TransformerBlock(widths[-1]))
        self.backbone = nn.ModuleList(stages)

        self.strides = (4, 8, 16, 32) if architecture.small_head else (8, 16, 32)
        widths = widths[-len(self.strides) :]
        pairs = list(pairwise(widths))
        self.top_down = nn.ModuleList(
            Merge(size, coarse, fine, from_coarser=True) for fine, coarse in pairs
        )
        self.bottom_up = nn.ModuleList(
            Merge(size, fine, coarse, from_coarser=False) for fine, coarse in pairs if not size.lean
        )
        self.attention = nn.ModuleList(
            Cbam(width) if architecture.cbam else nn.Identity() for width in widths
        )
        self.heads = nn.ModuleList(_head(width, classes) for width in widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        features, levels = images - 0.5, []
        for stage in self.backbone:
            features = stage(features)
            levels.append(features)
        levels = levels[-len(self.strides) :]
        for level in reversed(range(len(self.top_down))):
            levels[level] = self.top_down[level](levels[level + 1], levels[level])
        for level, merge in enumerate(self.bottom_up):
            levels[level + 1] = merge(levels[level], levels[level + 1])
        parts = zip(self.heads, self.attention, levels, strict=True)
        return [head(attend(features)) for head, attend, features in parts]


def _head(width: int, classes: int) -> nn.Module:
    head = nn.Conv2d(width, 4 + classes, 1)
    assert head.bias is not None
    with torch.no_grad():
        head.weight.mul_(0.1)
        head.bias[:4] = 0
        # Nearly every cell is background: start there, or the first steps learn only that.
        head.bias[4:] = math.log(0.003)
    return head


def decode(offset: Tensor, log_size: Tensor, cell: Tensor, stride: Tensor) -> tuple[Tensor, Tensor]:
    """Centres and sizes in pixels, from the box channels of the cells (column, row)."""
    size = log_size.clamp(max=4).exp() * (_NOMINAL_STRIDES * stride)
    return (cell + 0.5 + offset) * stride, size
