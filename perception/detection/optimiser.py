"""Muon for the hidden layers and AdamW for the rest. It learns in far fewer steps than AdamW alone.

torch's own Muon takes only matrices, and these weights are convolutions.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from .network import Network

_MOMENTUM = 0.92
_WEIGHT_DECAY = 0.1


class Optimiser:
    def __init__(self, network: Network) -> None:
        heads = set(network.heads.parameters())
        self._hidden = [p for p in network.parameters() if p.ndim > 1 and p not in heads]
        self._velocities = [torch.zeros_like(parameter) for parameter in self._hidden]
        self._rest = [p for p in network.parameters() if p.ndim == 1 or p in heads]
        self._adam = torch.optim.AdamW(self._rest, betas=(0.9, 0.99), weight_decay=0, fused=True)
        # A step of no length makes AdamW's state, so that a checkpoint can be copied into it.
        for parameter in self._rest:
            parameter.grad = torch.zeros_like(parameter)
        self._adam.param_groups[0]["lr"] = 0.0
        self._adam.step()

    def state(self) -> Iterator[Tensor]:
        """Every tensor that a resumed run needs, in a fixed order."""
        yield from self._velocities
        for parameter in self._rest:
            yield from self._adam.state[parameter].values()

    @torch.no_grad()
    def step(self, rate: float, precision: torch.dtype) -> None:
        for parameter, velocity in zip(self._hidden, self._velocities, strict=True):
            assert parameter.grad is not None
            velocity.lerp_(parameter.grad, 1 - _MOMENTUM)
            update = parameter.grad.lerp(velocity, _MOMENTUM).flatten(1)
            # Scaled to the size of an AdamW step, so that one rate serves both.
            length = rate * 0.2 * max(update.shape) ** 0.5
            direction = _orthogonalised(update.to(precision)).reshape(parameter.shape)
            parameter.mul_(1 - rate * _WEIGHT_DECAY).sub_(direction, alpha=length)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1, by Jordan's quintic Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
