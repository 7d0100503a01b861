"""Quaternions as tuples, and records, for the 500 Hz loop, which must not allocate."""

import math
from typing import Any

import numpy as np

from ...core.jit import kernel
from ...core.settings import Triple
from ..vectors import cross, dot, moved, scaled

Quaternion = tuple[float, float, float, float]
Record = Any
"""One element of a NumPy structured array. Kernels change its fields in place, as attributes."""

STEP_S = 0.002
STEPS_AT_50_HZ = 10
SCALAR, VECTOR, FOUR = "f8", ("f8", 3), ("f8", 4)


def layout(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def fill(record: Record, **values: Any) -> None:
    for name, value in values.items():
        record[name] = value


@kernel
def get(array: Any, start: int) -> Triple:
    return array[start], array[start + 1], array[start + 2]


@kernel
def get4(array: Any, start: int) -> Quaternion:
    return array[start], array[start + 1], array[start + 2], array[start + 3]


@kernel
def put(array: Any, start: int, values: tuple[float, ...]) -> None:
    for index in range(len(values)):
        array[start + index] = values[index]


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def inverse(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@kernel
def product(a: Quaternion, b: Quaternion) -> Quaternion:
    u, v = (a[1], a[2], a[3]), (b[1], b[2], b[3])
    x, y, z = moved(moved(cross(u, v), v, a[0]), u, b[0])
    return a[0] * b[0] - dot(u, v), x, y, z


@kernel
def rotate(q: Quaternion, v: Triple) -> Triple:
    axis = (q[1], q[2], q[3])
    swing = scaled(cross(axis, v), 2.0)
    return moved(moved(v, swing, q[0]), cross(axis, swing), 1.0)


@kernel
def turned(q: Quaternion, angles_rad: Triple) -> Quaternion:
    """`q` after a small turn about its own axes, at unit length."""
    w, x, y, z = product(q, (1.0, angles_rad[0] / 2, angles_rad[1] / 2, angles_rad[2] / 2))
    unit = 1 / math.sqrt(w * w + x * x + y * y + z * z)
    return w * unit, x * unit, y * unit, z * unit


@kernel
def facing(down: Triple, yaw_rad: float) -> Quaternion:
    """The heading `yaw_rad`, tipped the shortest way until its z axis lies along `down`."""
    length = math.sqrt(dot(down, down))
    heading = (math.cos(yaw_rad / 2), 0.0, 0.0, math.sin(yaw_rad / 2))
    return turned(product((length + down[2], -down[1], down[0], 0.0), heading), (0.0, 0.0, 0.0))
