"""The paper's two training stages on cached encoder features, and the labels it then hands down."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from .encoder import PATCH, Encoder
from .fitting import Report, channels_first, descend, draw_views
from .inputs import CELL_PX, resized, working_size
from .large import Geometry, Head, LargeModel, encode
from .losses import (
    SAFE_CLASS_WEIGHT,
    decayed_sum,
    fine_tuning_loss,
    l1_loss,
    normal_loss,
    safety_loss,
)
from .pretrained import fast_precision
from .settings import MOST_ITERATIONS
from .views import LOG_DEPTH, NORMALS, SAFE, View

_BATCH = 4
_RATE = 1.5e-3
_CROP_TOKENS = 14
_TEACHER_FROM = 0.2  # the paper's 4,000 of 20,000 steps
_TEACHER_DECAY, _TEACHER_WEIGHT = 0.99, 0.2
_NORMAL_WEIGHT = 0.1
_DROPOUT = 0.15


class Features:
    """The encoder's tokens of each view, worked out once."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._tokens: dict[View, Tensor] = {}

    def __contains__(self, view: View) -> bool:
        return view in self._tokens

    def tokens(self, view: View, keep: bool = True) -> Tensor:
        if view in self._tokens:
            return self._tokens[view]
        size = working_size(view.image.shape[1], view.image.shape[0], LargeModel.multiple)
        tokens = encode(self._encoder, resized(view.picture, size))[0].bfloat16()
        if keep:
            self._tokens[view] = tokens
        return tokens

    def batch(self, views: Sequence[View], rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Square crops: tokens, labels and rays."""
        side = min(_CROP_TOKENS, *(min(self.tokens(view).shape[1:]) for view in views))
        crops = [self._crop(view, side, rng) for view in views]
        return tuple(map(channels_first, zip(*crops, strict=True)))

    def _crop(self, view: View, side: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        tokens = self.tokens(view)
        rows, columns = (count * PATCH // CELL_PX for count in tokens.shape[1:])
        labels = cv2.resize(view.labels, (columns, rows))
        labels[..., LOG_DEPTH] -= _log_zoom(view, rows, columns)
        height, width = view.image.shape[:2]
        across = ((np.arange(columns) + 0.5) / columns - 0.5) * width / view.focal_px
        down = ((np.arange(rows) + 0.5) / rows - 0.5) * height / view.focal_px
        rays = np.dstack([*np.meshgrid(across, down), np.ones((rows, columns))])
        y, x = (2 * rng.integers((count - side) // 2 + 1) for count in tokens.shape[1:])
        cells = tuple(slice(at * PATCH // CELL_PX, (at + side) * PATCH // CELL_PX) for at in (y, x))
        crop = tokens[:, y : y + side, x : x + side].permute(1, 2, 0).float().numpy()
        return crop, labels[cells], rays[cells]


def _log_zoom(view: View, rows: int, columns: int) -> float:
    return float(np.log(rows * columns / view.labels[..., 0].size) / 2)


def _dropped(tokens: Tensor) -> Tensor:
    """Cached features cannot be recoloured, so whole channels are dropped instead."""
    return torch.nn.functional.dropout2d(tokens, _DROPOUT)


def _knowing(groups: Sequence[Sequence[View]], channel: int, known: bool) -> list[list[View]]:
    chosen = ([view for view in group if view.knows(channel) == known] for group in groups)
    return [group for group in chosen if group]


def fit_geometry(
    head: Head,
    features: Features,
    groups: Sequence[Sequence[View]],
    steps: int,
    rng: np.random.Generator,
    report: Report,
) -> None:
    """Stage one. Views without depth learn from a moving average of the network itself."""
    labelled, unlabelled = (_knowing(groups, LOG_DEPTH, known) for known in (True, False))
    if not labelled:
        report("geometry: no image has depth, so this stage is left out")
        return
    with_depth, without_depth = draw_views(labelled, rng), draw_views(unlabelled, rng)
    teacher = AveragedModel(head.geometry, multi_avg_fn=get_ema_multi_avg_fn(_TEACHER_DECAY))

    def refine(flow: torch.nn.Module, tokens: Tensor) -> list[Geometry]:
        with fast_precision():
            states = flow(tokens, MOST_ITERATIONS)
        return [Geometry.of(state) for state in states]

    def loss_at(step: int) -> Tensor:
        tokens, labels, rays = features.batch(list(islice(with_depth, _BATCH)), rng)
        answers = refine(head.geometry, _dropped(tokens))
        normal = decayed_sum([normal_loss(each.normals, labels[:, NORMALS]) for each in answers])
        loss = fine_tuning_loss(answers, labels[:, [LOG_DEPTH]], rays) + _NORMAL_WEIGHT * normal
        if unlabelled and step >= _TEACHER_FROM * steps:
            teacher.update_parameters(head.geometry)
            tokens = features.batch([next(without_depth)], rng)[0]
            with torch.no_grad():
                taught = refine(teacher, tokens)[-1]
            answer = refine(head.geometry, _dropped(tokens))[-1]
            loss = loss + _TEACHER_WEIGHT * (
                l1_loss(answer.log_depth, taught.log_depth)
                + normal_loss(answer.normals, taught.normals)
            )
        return loss

    descend("geometry", [(head.geometry, _RATE)], steps, loss_at, report)


def fit_safety(
    head: Head,
    features: Features,
    groups: Sequence[Sequence[View]],
    steps: int,
    rng: np.random.Generator,
    report: Report,
) -> None:
    """Stage two: only the safe-zone flow moves."""
    views = draw_views(_knowing(groups, SAFE, True), rng)

    def loss_at(_step: int) -> Tensor:
        tokens, labels, _ = features.batch(list(islice(views, _BATCH)), rng)
        with fast_precision():
            with torch.no_grad():
                geometry = head.geometry(tokens, MOST_ITERATIONS)
            logits = head.safety(_dropped(tokens), geometry)
        return safety_loss(logits, labels[:, [SAFE]])

    descend("safety", [(head.safety, _RATE)], steps, loss_at, report)


def taught(view: View, head: Head, features: Features) -> View:
    """The view, with the large model's answer wherever it had no label.

    A view that has a mask is not worth encoding for this alone.
    """
    if view.knows(SAFE) and (view.knows(NORMALS.start) or view not in features):
        return view
    maps = head.maps(features.tokens(view, keep=False)[None].float(), MOST_ITERATIONS)[-1]
    answer = np.full((*maps.safety.shape, view.labels.shape[2]), np.nan, np.float32)
    # Training counts safe pixels twice, which doubles the odds that it gives them.
    answer[..., SAFE] = 1 / (1 + SAFE_CLASS_WEIGHT * np.exp(-maps.safety.clip(-30, 30)))
    answer[..., LOG_DEPTH] = maps.log_depth + _log_zoom(view, *maps.safety.shape)
    answer[..., NORMALS] = maps.normals
    answer = cv2.resize(answer, (view.labels.shape[1], view.labels.shape[0]))
    return replace(view, labels=np.where(np.isnan(view.labels), answer, view.labels))
