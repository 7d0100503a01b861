"""Noise for kernels: a pure function of a source's key and the step, whatever was drawn before."""

import math

import numpy as np

from ...core.jit import kernel
from ...core.settings import Triple
from .vectors import Record, layout

# Three independent axes of unit variance: `fast` is first-order, and `smooth` is `fast` lagged.
PROCESS = layout(key="i8", fast=("f8", 3), smooth=("f8", 3))


def draw_key(chance: np.random.Generator) -> int:
    return int(chance.integers(2**62))


def start_process(process: Record, chance: np.random.Generator) -> None:
    """Begin in the steady state, in which `smooth` has variance and covariance 1/2."""
    first, second = chance.standard_normal((2, 3))
    process["key"] = draw_key(chance)
    process["fast"] = first
    process["smooth"] = (first + second) / 2


@kernel
def advance_process(process: Record, step: int, shares: Triple) -> None:
    """`shares` is, for each axis, the time step over the correlation time."""
    kicks = normals(process.key, step)
    for axis in range(3):
        share = shares[axis] / (1 + shares[axis] / 2)
        process.fast[axis] *= 1 - share
        process.fast[axis] += math.sqrt(share * (2 - share)) * kicks[axis]
        process.smooth[axis] += share * (process.fast[axis] - process.smooth[axis])


@kernel
def drift(process: Record, step: int, share: float) -> Triple:
    """The next value of a smooth wander of unit variance."""
    advance_process(process, step, (share, share, share))
    smooth, unit = process.smooth, math.sqrt(2.0)
    return smooth[0] * unit, smooth[1] * unit, smooth[2] * unit


@kernel
def normals(key: int, step: int) -> Triple:
    first, second = _normal_pair(key + 2 * step)
    return first, second, _normal_pair(key + 2 * step + 1)[0]


@kernel
def _normal_pair(counter: int) -> tuple[float, float]:
    """SplitMix64, then Box and Muller's transform of its two halves."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    radius = math.sqrt(-2 * math.log((float(bits >> np.uint64(32)) + 0.5) / 2**32))
    angle = 2 * math.pi * float(bits & np.uint64(0xFFFFFFFF)) / 2**32
    return radius * math.cos(angle), radius * math.sin(angle)
