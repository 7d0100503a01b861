"""The real-time network: a pretrained MobileNetV3 under a light decoder."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .pretrained import standardise

_STAGE_DEPTHS = (1, 2, 3, 4, 2, 2)  # the last block is left out
_STAGE_STRIDES = (1, 2, 2, 2, 1, 2)
_FIRST_HARD_STAGE = 3  # ReLU before it, hard swish from it on
_KEPT_STAGES = (1, 2, 4, 5)  # at 1/4, 1/8, 1/16 and 1/32
_FROZEN_STAGES = 2
_WIDTHS = (16, 32, 64, 64)


class Outputs(NamedTuple):
    safety: Tensor
    """n x 4 logits: open ground, then `models.Hazards`."""
    log_depth: Tensor
    """n x 1, as `inputs.canonical_log_depth` gives it."""
    normals: Tensor
    """n x 3 in camera axes, of any length."""


class _FixedDepthwise(torch.autograd.Function):
    """Takes its gradient by a forward convolution, ten times quicker than torch's in bfloat16."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        ctx.weight, ctx.stride, ctx.shape = weight.to(features.dtype), stride, features.shape
        return _convolve(features, ctx.weight, bias, stride)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, Tensor, None]:
        spread = gradient = gradients[0]
        if ctx.stride > 1:
            layout = torch.channels_last
            spread = torch.empty(ctx.shape, dtype=gradient.dtype, memory_format=layout).zero_()
            spread[..., :: ctx.stride, :: ctx.stride] = gradient
        back = _convolve(spread, ctx.weight.flip(2, 3), None, 1)
        return back, None, gradient.sum((0, 2, 3)), None


def _convolve(features: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    outputs, inputs, size, _ = map(int, weight.shape)
    groups = outputs if inputs == 1 else 1
    return functional.conv2d(features, weight, bias, stride, size // 2, 1, groups)


class _Convolution(nn.Module):
    """A convolution and its batch norm, whose ImageNet statistics stay as they are."""

    def __init__(self, weights: dict[str, Tensor], name: str, norm: str, stride: int = 1) -> None:
        super().__init__()
        weight = weights[f"{name}.weight"]
        scale = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
        self.depthwise = weight.shape[1] == 1
        self.weight = nn.Parameter(weight.clone(), requires_grad=not self.depthwise)
        self.bias = nn.Parameter(weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale)
        self.scale = nn.Buffer(scale.view(-1, 1, 1, 1))
        self.stride = stride

    def forward(self, features: Tensor) -> Tensor:
        convolve: Any = _FixedDepthwise.apply if self.depthwise and self.training else _convolve
        return convolve(features, self.weight * self.scale, self.bias, self.stride)


class _Excitation(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        narrow, wide = weights[f"{name}.conv_reduce.weight"].shape[:2]
        self.conv_reduce = nn.Conv2d(wide, narrow, 1)
        self.conv_expand = nn.Conv2d(narrow, wide, 1)
        self.load_state_dict({key: weights[f"{name}.{key}"] for key in self.state_dict()})

    def forward(self, features: Tensor) -> Tensor:
        summary = self.conv_reduce(features.mean((2, 3), keepdim=True)).relu()
        return features * functional.hardsigmoid(self.conv_expand(summary))


class _Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], stage: int, index: int) -> None:
        super().__init__()
        name = f"blocks.{stage}.{index}"
        stride = _STAGE_STRIDES[stage] if index == 0 else 1
        activation = nn.Hardswish() if stage >= _FIRST_HARD_STAGE else nn.ReLU(inplace=True)
        parts = ("conv_dw", "conv_pw") if stage == 0 else ("conv_pw", "conv_dw", "conv_pwl")
        layers: list[nn.Module] = []
        for number, part in enumerate(parts, 1):
            step = stride if part == "conv_dw" else 1
            layers.append(_Convolution(weights, f"{name}.{part}", f"{name}.bn{number}", step))
            if part != parts[-1]:
                layers.append(activation)
            if part == "conv_dw" and f"{name}.se.conv_reduce.weight" in weights:
                layers.append(_Excitation(weights, f"{name}.se"))
        self.layers = nn.Sequential(*layers)
        self.width = len(weights[f"{name}.{parts[-1]}.weight"])
        self.residual = index > 0 or stage == 0

    def forward(self, features: Tensor) -> Tensor:
        change = self.layers(features)
        return features + change if self.residual else change


def _mix(inputs: int, outputs: int, size: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Refinement(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = _mix(width, 2 * width, 3)
        self.change = nn.Conv2d(2 * width, width, 1, bias=False)
        nn.init.zeros_(self.change.weight)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.change(self.mix(features))


class Student(nn.Module):
    """Takes RGB from 0 to 255, with sides a multiple of 32, and answers at 1/4 of that size."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        blocks = [
            [_Block(weights, stage, index) for index in range(depth)]
            for stage, depth in enumerate(_STAGE_DEPTHS)
        ]
        self.stem = _Convolution(weights, "conv_stem", "bn1", 2).requires_grad_(False)
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in blocks)
        self.stages[:_FROZEN_STAGES].requires_grad_(False)
        self.decoder = _Decoder([blocks[stage][-1].width for stage in _KEPT_STAGES])

    def forward(self, images: Tensor) -> Outputs:
        features = functional.hardswish(self.stem(standardise(images)))
        kept = []
        for index, stage in enumerate(self.stages):
            features = stage(features)
            if index in _KEPT_STAGES:
                kept.append(features)
        return self.decoder(kept)


class _Decoder(nn.Module):
    def __init__(self, inputs: list[int]) -> None:
        super().__init__()
        self.sides = nn.ModuleList(_mix(*pair, 1) for pair in zip(inputs, _WIDTHS, strict=True))
        self.context = nn.Conv2d(inputs[-1], _WIDTHS[-1], 1)
        finer = (_WIDTHS[0], *_WIDTHS[:-1])
        self.merges = nn.ModuleList(
            _mix(width, narrower, 3 if level else 1)
            for level, (width, narrower) in enumerate(zip(_WIDTHS, finer, strict=True))
        )
        self.refinements = nn.ModuleList(map(_Refinement, finer))
        self.safety = nn.Conv2d(_WIDTHS[0], 4, 3, padding=1, padding_mode="replicate")
        with torch.no_grad():  # a student that is never shown objects then sees no hazards
            self.safety.weight[1:] = 0
            self.safety.bias = nn.Parameter(torch.tensor([0.0, -3, 4, 0]))
        self.geometry = nn.Conv2d(_WIDTHS[1], 4, 1)

    def forward(self, levels: list[Tensor]) -> Outputs:
        features = self.context(levels[-1].mean((2, 3), keepdim=True))
        merged = []
        for level in reversed(range(len(levels))):
            features = self.merges[level](features + self.sides[level](levels[level]))
            features = self.refinements[level](features)
            merged.append(features)
            if level:
                features = _double(features)
        geometry = _double(_double(self.geometry(merged[1]).float()))
        return Outputs(self.safety(features).float(), geometry[:, :1], geometry[:, 1:])


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")
