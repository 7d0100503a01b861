"""A trained network as an ONNX file in the v8 layout, which takes any size of image."""

import copy
import io
import json
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from .network import COARSEST_STRIDE, Network, decode


class _Decoded(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        maps = self.network(images)
        cells = []
        for level, stride in zip(maps, self.network.strides, strict=True):
            ones = torch.ones_like(level[:, :1])
            cells.append(torch.cat([ones.cumsum(3), ones.cumsum(2), ones * stride], 1).flatten(2))
        cell, stride = torch.cat(cells, 2).split([2, 1], 1)
        raw = torch.cat([level.flatten(2) for level in maps], 2)
        centre, size = decode(raw[:, :2], raw[:, 2:4], cell - 1, stride)
        return torch.cat([centre, size, raw[:, 4:].sigmoid()], 1)


def to_onnx(network: Network, names: Sequence[str], colour: bool) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor needs another large package.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Decoded(copy.deepcopy(network)).cpu().eval(),
            (torch.zeros(1, 3 if colour else 1, 96, 128),),
            buffer,  # pyright: ignore[reportArgumentType]
            dynamo=False,
            opset_version=17,
            input_names=["images"],
            output_names=["output0"],
            dynamic_axes={"images": {2: "height", 3: "width"}, "output0": {2: "boxes"}},
        )
    model = onnx.load_from_string(buffer.getvalue())
    metadata = {
        "names": json.dumps(list(names), ensure_ascii=False),
        "stride": str(COARSEST_STRIDE),
        "trained_on": "crops",
        "band": "rgb" if colour else "fused",
    }
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()
