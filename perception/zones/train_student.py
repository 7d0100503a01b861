"""Fit the student, and write it as ONNX."""

import io
import warnings
from collections.abc import Sequence
from itertools import islice

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from .augment import CROP_PX, augmented
from .clearance import clearance_logits
from .fitting import Report, channels_first, descend, draw_views
from .losses import cross_entropy, l1_loss, normal_loss
from .models import OUTPUT_NAMES
from .pretrained import fast_precision
from .student import Student
from .views import LOG_DEPTH, NORMALS, OBJECT, OPEN_GROUND, SAFE, View

_BATCH = 12
# The backbone moves slowly: its ImageNet features are what carries over to new places.
_BACKBONE_RATE, _DECODER_RATE = 6e-4, 4e-3
_OBJECT_WEIGHT, _MARGIN_WEIGHT, _DEPTH_WEIGHT, _NORMAL_WEIGHT = 0.5, 1.0, 0.3, 0.15


def fit_student(
    student: Student,
    groups: Sequence[Sequence[View]],
    steps: int,
    rng: np.random.Generator,
    report: Report,
) -> None:
    views = draw_views(groups, rng)

    def loss_at(_step: int) -> Tensor:
        crops = [augmented(view, rng) for view in islice(views, _BATCH)]
        pictures, labels = map(channels_first, zip(*crops, strict=True))
        with fast_precision():
            safety, log_depth, normals = student(pictures)
        return (
            _safety_loss(safety, labels, log_depth.detach()[:, 0], rng)
            + _DEPTH_WEIGHT * l1_loss(log_depth[:, 0], labels[:, LOG_DEPTH])
            + _NORMAL_WEIGHT * normal_loss(normals, labels[:, NORMALS])
        )

    student.train()
    rates = [(student.stages, _BACKBONE_RATE), (student.decoder, _DECODER_RATE)]
    descend("student", rates, steps, loss_at, report)


def _safety_loss(
    logits: Tensor, labels: Tensor, log_depth: Tensor, rng: np.random.Generator
) -> Tensor:
    """Every mask teaches open ground. Those that mark objects also teach the hazards."""
    open_ground, objects, firm, correction = logits.unbind(1)
    marked = labels[:, OBJECT].isfinite()
    if rng.random() < 0.5:  # as when a height is measured
        log_depth = labels[:, LOG_DEPTH].where(labels[:, LOG_DEPTH].isfinite(), log_depth)
    found = (objects > 0).numpy()
    clearance = torch.tensor(np.array(list(map(clearance_logits, found, log_depth.numpy()))))
    # The product of `assess.safe_probability`, turned back into a logit.
    factors = torch.stack([open_ground.detach(), firm, clearance + correction])
    log_safe = torch.nn.functional.logsigmoid(factors).sum(0).clamp(max=-1e-6)
    safe = log_safe - torch.log(-torch.expm1(log_safe))
    return (
        cross_entropy(open_ground, labels[:, OPEN_GROUND].where(marked, labels[:, SAFE]))
        + _OBJECT_WEIGHT * cross_entropy(objects, labels[:, OBJECT])
        + _MARGIN_WEIGHT * cross_entropy(safe, labels[:, SAFE].where(marked, torch.nan))
    )


def as_onnx(student: Student) -> bytes:
    """Weights are stored in half precision, and widened again as a session loads them."""
    buffer = io.BytesIO()
    sizes = {"picture": {2: "height", 3: "width"}}
    sizes |= {name: {2: "rows", 3: "columns"} for name in OUTPUT_NAMES}
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter needs no onnxscript
        torch.onnx.export(
            student.eval(),
            (torch.zeros(1, 3, CROP_PX, CROP_PX),),
            buffer,  # pyright: ignore[reportArgumentType]
            input_names=["picture"],
            output_names=OUTPUT_NAMES,
            dynamic_axes=sizes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and np.prod(tensor.dims) > 4096:
            name, half = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return model.SerializeToString()
