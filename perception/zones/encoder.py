"""DINOv2, frozen: a function of its published weights."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ...core.errors import InputError
from .pretrained import fast_precision, pretrained_weights, standardise

PATCH = 14
_HEAD_WIDTH = 64


class Encoder:
    def __init__(self, name: str) -> None:
        with fast_precision():
            precision = (torch.ones(1, 1) @ torch.ones(1, 1)).dtype
        self._weights = {
            key: value.to(precision) if value.dim() == 2 else value
            for key, value in pretrained_weights(name).items()
        }
        self._layers = sum(key.endswith("norm1.weight") for key in self._weights)
        if "encoder.layer.0.layer_scale1.lambda1" not in self._weights:
            raise InputError(f"{name}: not a DINOv2 model")
        self._width = self._weights["layernorm.weight"].numel()
        self.name, self.channels = name, 2 * self._width

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        """The middle and the last layer's tokens: n x channels x height / 14 x width / 14."""
        weights = self._weights
        with fast_precision():
            patches = functional.conv2d(
                standardise(images),
                *self._pair("embeddings.patch_embeddings.projection"),
                stride=PATCH,
            )
            count, _, rows, columns = patches.shape
            summary = weights["embeddings.cls_token"].expand(count, -1, -1)
            tokens = torch.cat([summary, patches.flatten(2).mT], 1) + self._places(rows, columns)
            kept = []
            for layer in range(self._layers):
                tokens = self._block(f"encoder.layer.{layer}", tokens)
                if layer + 1 in (self._layers // 2, self._layers):
                    kept.append(self._norm("layernorm", tokens)[:, 1:])
        return torch.cat(kept, 2).mT.unflatten(2, (rows, columns)).float()

    def _places(self, rows: int, columns: int) -> Tensor:
        table = self._weights["embeddings.position_embeddings"]
        side = math.isqrt(table.shape[1] - 1)
        grid = table[:, 1:].mT.unflatten(2, (side, side))
        grid = functional.interpolate(grid, (rows, columns), mode="bicubic")
        return torch.cat([table[:, :1], grid.flatten(2).mT], 1)

    def _block(self, name: str, tokens: Tensor) -> Tensor:
        normed = self._norm(f"{name}.norm1", tokens)
        query, key, value = (
            self._linear(f"{name}.attention.attention.{part}", normed)
            .unflatten(2, (-1, _HEAD_WIDTH))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        mixed = self._linear(f"{name}.attention.output.dense", mixed.transpose(1, 2).flatten(2))
        tokens = tokens + mixed * self._weights[f"{name}.layer_scale1.lambda1"]
        hidden = self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.norm2", tokens))
        change = self._linear(f"{name}.mlp.fc2", functional.gelu(hidden))
        return tokens + change * self._weights[f"{name}.layer_scale2.lambda1"]

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, name: str, tokens: Tensor) -> Tensor:
        return functional.linear(tokens, *self._pair(name))

    def _norm(self, name: str, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, (self._width,), *self._pair(name), eps=1e-6)
