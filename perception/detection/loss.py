"""How far the network's maps are from the labels."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ...core.metrics.detection import IGNORED
from .network import decode

# An object is taught to each level at which it is this many strides across: usually two levels.
_SMALLEST_STRIDES, _LARGEST_STRIDES = 1.8, 7.2
# A box that overlaps its object this well should score 1; a worse one, less in proportion.
_FULL_SCORE_IOU = 0.8
_BOX_WEIGHT = 3.0


@dataclass(frozen=True)
class Targets:
    """The boxes of a batch."""

    image: Tensor
    label: Tensor
    """A class number, or IGNORED for a region that is neither object nor background."""
    box: Tensor


def detection_loss(
    maps: list[Tensor], strides: tuple[int, ...], targets: Targets, class_weights: Tensor
) -> Tensor:
    """Cross-entropy of every cell's scores, plus distance-IoU of the cells that own an object."""
    flat = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1).float()
    image, index, cell, stride, label, box = _assign(maps, strides, targets)
    raw = flat[image, index]
    centre, size = decode(raw[:, :2], raw[:, 2:4], cell, stride[:, None])
    overlap, distance = _overlap_and_distance(centre, size, box)

    logits = flat[..., 4:]
    wanted = torch.zeros_like(logits)
    wanted[image, index, label] = (overlap.detach() / _FULL_SCORE_IOU).clamp(0.1, 1)
    ignored = targets.label == IGNORED
    counted = ~_covered_cells(
        maps, strides, len(flat), targets.image[ignored], targets.box[ignored]
    )
    counted[image, index] = True
    scores = functional.binary_cross_entropy_with_logits(
        logits, wanted, weight=counted[..., None] * class_weights, reduction="sum"
    )
    boxes = ((1 - overlap + distance) * class_weights[label]).sum()
    return (scores + _BOX_WEIGHT * boxes) / max(len(image), 4 * len(flat))


def _assign(maps: list[Tensor], strides: tuple[int, ...], targets: Targets) -> tuple[Tensor, ...]:
    """Give each object the four cells nearest to its centre, on each level that suits its size."""
    real = targets.label != IGNORED
    image, label, box = targets.image[real], targets.label[real], targets.box[real]
    centre, across = (box[:, :2] + box[:, 2:]) / 2, (box[:, 2:] - box[:, :2]).prod(1).sqrt()
    across = across.clamp(strides[0] * _SMALLEST_STRIDES, strides[-1] * _LARGEST_STRIDES - 1)
    corners = box.new_tensor([[0, 0], [1, 0], [0, 1], [1, 1]])
    found, first = [], 0
    for level, stride in zip(maps, strides, strict=True):
        height, width = level.shape[2:]
        cells = (centre / stride - 0.5).floor()[:, None] + corners
        inside = ((cells >= 0) & (cells < box.new_tensor([width, height]))).all(2)
        suits = (across >= stride * _SMALLEST_STRIDES) & (across < stride * _LARGEST_STRIDES)
        owner, corner = (inside & suits[:, None]).nonzero(as_tuple=True)
        cell = cells[owner, corner]
        index = first + cell[:, 1].long() * width + cell[:, 0].long()
        found.append((owner, index, cell, torch.full_like(cell[:, 0], stride)))
        first += height * width
    owner, index, cell, stride = (torch.cat(column) for column in zip(*found, strict=True))

    # In a crowd two objects can claim one cell: it goes to the nearer.
    miss = ((cell + 0.5) * stride[:, None] - centre[owner]).norm(dim=1)
    place = image[owner] * first + index
    least = miss.new_zeros(len(maps[0]) * first)
    least.scatter_reduce_(0, place, miss, "amin", include_self=False)
    won = miss <= least[place]
    owner = owner[won]
    return image[owner], index[won], cell[won], stride[won], label[owner], box[owner]


@torch.no_grad()
def worst_false_alarms(
    maps: list[Tensor], strides: tuple[int, ...], targets: Targets
) -> tuple[Tensor, Tensor]:
    """Each image's highest score outside the boxes of its class, and its place (x, y) in pixels."""
    logits = torch.cat([level[:, 4:].flatten(2) for level in maps], 2).float()
    count, kinds = len(logits), logits.shape[1] + 1
    planes = targets.image * kinds + targets.label - IGNORED
    covered = _covered_cells(maps, strides, count * kinds, planes, targets.box).unflatten(
        0, (count, kinds)
    )
    worst, index = logits.masked_fill(covered[:, :1] | covered[:, 1:], -torch.inf).amax(1).max(1)
    places = [
        (torch.cartesian_prod(*map(torch.arange, level.shape[2:])).flip(1) + 0.5) * stride
        for level, stride in zip(maps, strides, strict=True)
    ]
    return worst.sigmoid().cpu(), torch.cat(places)[index.cpu()]


def _covered_cells(
    maps: list[Tensor], strides: tuple[int, ...], count: int, plane: Tensor, box: Tensor
) -> Tensor:
    """`count` masks over all cells: each box marks the cells that it touches in its own plane."""
    levels = []
    for level, stride in zip(maps, strides, strict=True):
        height, width = level.shape[2:]
        x, y = (torch.arange(cells, device=box.device) * stride for cells in (width, height))
        columns = (x + stride > box[:, :1]) & (x < box[:, 2:3])
        rows = (y + stride > box[:, 1:2]) & (y < box[:, 3:])
        covered = (rows[:, :, None] & columns[:, None]).flatten(1).float()
        levels.append(box.new_zeros(count, height * width).index_add_(0, plane, covered) > 0)
    return torch.cat(levels, 1)


def _overlap_and_distance(centre: Tensor, size: Tensor, box: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the squared distance between centres over the squared diagonal round both boxes."""
    low, high, true_low, true_high = centre - size / 2, centre + size / 2, box[:, :2], box[:, 2:]
    shared = (high.minimum(true_high) - low.maximum(true_low)).clamp(min=0).prod(1)
    overlap = shared / (size.prod(1) + (true_high - true_low).prod(1) - shared)
    diagonal = (high.maximum(true_high) - low.minimum(true_low)).square().sum(1)
    return overlap, (centre - (true_low + true_high) / 2).square().sum(1) / diagonal
