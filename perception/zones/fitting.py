"""What both networks' training shares: the draw of views and the optimiser's loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .views import View

Report = Callable[[str], None]
_REPORTS = 10
_WARM_UP_STEPS = 40


def draw_views(groups: Sequence[Sequence[View]], rng: np.random.Generator) -> Iterator[View]:
    """Without end, each group by the root of its size: a few photographs still count."""
    shares = np.sqrt([len(group) for group in groups])
    queues: list[list[int]] = [[] for _ in groups]
    while True:
        index = rng.choice(len(groups), p=shares / shares.sum())
        queues[index] = queues[index] or rng.permutation(len(groups[index])).tolist()
        yield groups[index][queues[index].pop()]


def channels_first(arrays: Iterable[Any]) -> Tensor:
    """A batch of rows x columns x channels arrays, in the layout that a CPU convolves quickest."""
    return torch.from_numpy(np.stack(list(arrays))).permute(0, 3, 1, 2).float()


def descend(
    name: str,
    rates: Sequence[tuple[torch.nn.Module, float]],
    steps: int,
    loss_at: Callable[[int], Tensor],
    report: Report,
) -> None:
    """Adam, with each module's rate warmed up and then brought down to zero."""
    groups = [
        {"params": [each for each in module.parameters() if each.requires_grad], "lr": rate}
        for module, rate in rates
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / _WARM_UP_STEPS, 1, 1.4 * (1 - step / max(steps, 1))),
    )
    parameters = [each for group in groups for each in group["params"]]
    recent = []
    for step in range(steps):
        loss = loss_at(step)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 2.0, foreach=True)
        optimiser.step()
        schedule.step()
        recent.append(loss.item())
        if (step + 1) % max(1, steps // _REPORTS) == 0:
            report(f"{name}: step {step + 1} of {steps}, loss {np.mean(recent):.3f}")
            recent.clear()
