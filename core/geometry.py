"""Rotations, callable from Python and from kernels, on float64 arrays.

World axes are NED, body axes FRD and camera axes as in OpenCV. Quaternions are w, x, y, z. A
body's rotation matrix takes its own axes to its parent's.
"""

import math

import numpy as np

from .arrays import Floats
from .jit import kernel

GRAVITY_MPS2 = 9.80665


@kernel
def wrap_angle(angle_rad: float) -> float:
    """The same angle in [-pi, pi)."""
    return (angle_rad + math.pi) % (2 * math.pi) - math.pi


@kernel
def quaternion_to_matrix(quaternion: Floats) -> Floats:
    """The quaternion need not have unit length."""
    w, x, y, z = quaternion[0], quaternion[1], quaternion[2], quaternion[3]
    s = 2.0 / (w * w + x * x + y * y + z * z)
    return np.array(
        (
            (1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)),
            (s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)),
            (s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)),
        )
    )


@kernel
def matrix_to_quaternion(m: Floats) -> Floats:
    """The unit quaternion with w >= 0, solved from its largest component (Shepperd)."""
    trace = m[0, 0] + m[1, 1] + m[2, 2]
    wx, wy, wz = m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]
    xy, xz, yz = m[0, 1] + m[1, 0], m[0, 2] + m[2, 0], m[1, 2] + m[2, 1]
    if trace >= max(m[0, 0], m[1, 1], m[2, 2]):
        w, x, y, z = 1 + trace, wx, wy, wz
    elif m[0, 0] >= max(m[1, 1], m[2, 2]):
        w, x, y, z = wx, 1 + 2 * m[0, 0] - trace, xy, xz
    elif m[1, 1] >= m[2, 2]:
        w, x, y, z = wy, xy, 1 + 2 * m[1, 1] - trace, yz
    else:
        w, x, y, z = wz, xz, yz, 1 + 2 * m[2, 2] - trace
    scale = math.copysign(1 / math.sqrt(w * w + x * x + y * y + z * z), w)
    return np.array((w * scale, x * scale, y * scale, z * scale))


@kernel
def rotation_vector_to_quaternion(vector_rad: Floats) -> Floats:
    x, y, z = vector_rad[0], vector_rad[1], vector_rad[2]
    angle = math.sqrt(x * x + y * y + z * z)
    scale = math.sin(angle / 2) / angle if angle > 1e-12 else 0.5
    return np.array((math.cos(angle / 2), x * scale, y * scale, z * scale))


@kernel
def rotation_vector_to_matrix(vector_rad: Floats) -> Floats:
    return quaternion_to_matrix(rotation_vector_to_quaternion(vector_rad))


@kernel
def matrix_to_rotation_vector(matrix: Floats) -> Floats:
    w, x, y, z = matrix_to_quaternion(matrix)
    sine = math.sqrt(x * x + y * y + z * z)
    scale = 2 * math.atan2(sine, w) / sine if sine > 1e-12 else 2.0
    return np.array((x * scale, y * scale, z * scale))


@kernel
def euler_to_matrix(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Floats:
    """Yaw first, then pitch, then roll, as in aviation."""
    cr, sr = math.cos(roll_rad), math.sin(roll_rad)
    cp, sp = math.cos(pitch_rad), math.sin(pitch_rad)
    cy, sy = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array(
        (
            (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
            (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
            (-sp, cp * sr, cp * cr),
        )
    )


@kernel
def matrix_to_euler(m: Floats) -> tuple[float, float, float]:
    """Roll, pitch and yaw in radians."""
    pitch = math.atan2(-m[2, 0], math.hypot(m[2, 1], m[2, 2]))
    return math.atan2(m[2, 1], m[2, 2]), pitch, math.atan2(m[1, 0], m[0, 0])


@kernel
def down_axis_to_matrix(down: Floats, yaw_rad: float) -> Floats:
    """The attitude whose z axis lies along `down`, with the nose at heading `yaw_rad`."""
    length = math.sqrt(down[0] ** 2 + down[1] ** 2 + down[2] ** 2)
    cy, sy = math.cos(yaw_rad), math.sin(yaw_rad)
    forward, right = cy * down[0] + sy * down[1], cy * down[1] - sy * down[0]
    return euler_to_matrix(-math.asin(right / length), math.atan2(forward, down[2]), yaw_rad)


@kernel
def angle_between(a: Floats, b: Floats) -> float:
    """The angle in radians of the turn from one rotation matrix to another."""
    squared_gap = 0.0
    for row in range(3):
        for column in range(3):
            squared_gap += (a[row, column] - b[row, column]) ** 2
    return 2 * math.asin(min(math.sqrt(squared_gap / 8), 1.0))
