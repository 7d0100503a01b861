"""VisLanding's losses, equations 3 to 7. A NaN in a label means that it is unknown."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .large import Geometry

DECAY = 0.9
SAFE_CLASS_WEIGHT = 2.0
_VIRTUAL_NORMAL_WEIGHT, _DEPTH_WEIGHT, _CONSISTENCY_WEIGHT = 0.2, 0.5, 0.01
_VIRTUAL_PLANES = 512
_THINNEST_TRIANGLE = 0.25  # the sine of its angle; a sliver has no stable normal


def _mean_where(values: Tensor, known: Tensor) -> Tensor:
    return (values * known).sum() / known.sum().clamp(min=1)


def decayed_sum(losses: Sequence[Tensor]) -> Tensor:
    """The sum of gamma^(T - t) times the loss at t."""
    return torch.stack([DECAY**age * loss for age, loss in enumerate(reversed(losses))]).sum()


def l1_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    return _mean_where((estimate - truth.nan_to_num()).abs(), truth.isfinite())


def confidence_loss(confidence: Tensor, depth: Tensor, true_depth: Tensor) -> Tensor:
    """The paper leaves its label undefined; here it is 1 less the relative error of depth."""
    return l1_loss(confidence, (1 - (depth.detach() / true_depth - 1).abs()).clamp(min=0))


def virtual_normal_loss(depth: Tensor, true_depth: Tensor, rays: Tensor) -> Tensor:
    """The mean distance between the unit normals of random triangles. Rays have z = 1."""
    corners = torch.randint(depth[0].numel(), (3, _VIRTUAL_PLANES))

    def sides(depths: Tensor) -> tuple[Tensor, Tensor]:
        first, second, third = (depths * rays).flatten(2)[..., corners].unbind(2)
        return functional.normalize(second - first), functional.normalize(third - first)

    truth = torch.cross(*sides(true_depth), dim=1)
    usable = truth.norm(dim=1) > _THINNEST_TRIANGLE
    estimate = functional.normalize(torch.cross(*sides(depth), dim=1))
    return _mean_where((estimate - functional.normalize(truth.nan_to_num())).norm(dim=1), usable)


def normals_of_depth(depth: Tensor, rays: Tensor) -> Tensor:
    """Unit normals towards the camera."""
    downward, across = torch.gradient(depth * rays, dim=(2, 3))
    return functional.normalize(torch.cross(downward, across, dim=1))


def normal_loss(normals: Tensor, true_normals: Tensor) -> Tensor:
    """The mean distance between unit normals, which unlike 1 - cosine still pulls at 2 degrees."""
    distance = (functional.normalize(normals) - true_normals.nan_to_num()).square().sum(1)
    return _mean_where((distance + 1e-8).sqrt(), true_normals.isfinite().all(1))


def consistency_loss(depth: Tensor, normals: Tensor, rays: Tensor) -> Tensor:
    return (1 - (normals_of_depth(depth, rays) * normals).sum(1)).mean()


def fine_tuning_loss(steps: Sequence[Geometry], true_log_depth: Tensor, rays: Tensor) -> Tensor:
    truth = true_log_depth.exp()
    depths = [step.log_depth.exp() for step in steps]
    sequential = decayed_sum(
        [
            l1_loss(depth, truth) + confidence_loss(step.confidence, depth, truth)
            for step, depth in zip(steps, depths, strict=True)
        ]
    )
    return (
        _VIRTUAL_NORMAL_WEIGHT * virtual_normal_loss(depths[-1], truth, rays)
        + _DEPTH_WEIGHT * sequential
        + _CONSISTENCY_WEIGHT * consistency_loss(depths[-1], steps[-1].normals, rays)
    )


def cross_entropy(logits: Tensor, safe: Tensor, safe_weight: float = 1.0) -> Tensor:
    """`safe` runs from 0 to 1."""
    losses = functional.binary_cross_entropy_with_logits(
        logits, safe.nan_to_num(), reduction="none", pos_weight=torch.tensor(safe_weight)
    )
    return _mean_where(losses, safe.isfinite())


def safety_loss(steps: Sequence[Tensor], safe: Tensor) -> Tensor:
    return decayed_sum([cross_entropy(logits, safe, SAFE_CLASS_WEIGHT) for logits in steps])
