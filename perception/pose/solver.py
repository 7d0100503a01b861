"""The pose of a plane from four or more of its points: a DLT start, then orthogonal iteration.

Orthogonal iteration (Lu, Hager and Mjolsness) minimises the points' distances from their rays. On a
plane that error is a quadratic form in the first two columns of the rotation, called `axes` here,
so an iteration costs the same for any number of points.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.jit import kernel

SLOW_GAIN = 0.05  # once an iteration cuts the error by less, Gauss-Newton steps on it take over
SETTLED_GAIN = 1e-6


class Solution(NamedTuple):
    rotation: Floats
    """The plane's axes to camera axes."""
    position_m: Floats
    error_m2: float
    """The sum of the points' squared distances from their rays."""


def solve_planar(points_m: Floats, rays: Floats) -> tuple[Solution, Solution]:
    """Both poses that fit points at z = 0 (n x 3) to rays at z = 1 (n x 3), the better first.

    From afar a plane looks the same when its tilt is mirrored in the line of sight. Close by, both
    solutions are the same one. Points that fix no pose give NaN.
    """
    poses, error_m2, other_error_m2 = _solve(points_m, rays, True)
    first = Solution(poses[0, :3], poses[0, 3], error_m2)
    second = Solution(poses[1, :3], poses[1, 3], other_error_m2)
    return (second, first) if other_error_m2 < error_m2 else (first, second)


def solve_dlt(points_m: Floats, rays: Floats) -> Solution:
    """The start alone: the rotation in the homography, and the best position for it."""
    poses, error_m2, _ = _solve(points_m, rays, False)
    return Solution(poses[0, :3], poses[0, 3], error_m2)


def cramer_rao(points_m: Floats, rotation: Floats, position_m: Floats, noise: float) -> Floats:
    """The least covariance (6 x 6: position, small rotation) given `noise` on rays at z = 1."""
    arms_m = points_m @ rotation.T
    seen_m = arms_m + position_m
    depths_m = seen_m[:, 2:, None]
    by_position = (np.eye(2, 3) - seen_m[:, :2, None] / depths_m * [0, 0, 1]) / depths_m
    by_turn = np.cross(arms_m[:, None], by_position)
    jacobian = np.concatenate([by_position, by_turn], axis=2).reshape(-1, 6)
    return np.asarray(noise**2 * np.linalg.inv(jacobian.T @ jacobian), float)


@kernel
def eliminate(system: Floats) -> None:
    """Gauss-Jordan in place: [A | B] becomes [I | inverse(A) B], for a positive definite A."""
    rows, columns = system.shape
    for pivot in range(rows):
        scale = 1 / system[pivot, pivot]
        for column in range(pivot, columns):
            system[pivot, column] *= scale
        for row in range(rows):
            if row != pivot:
                factor = system[row, pivot]
                for column in range(pivot, columns):
                    system[row, column] -= factor * system[pivot, column]


@kernel
def fit_homography(sources: Floats, targets: Floats) -> Floats:
    """The DLT with its last entry held at 1: the sources' origin must be in sight."""
    system, row = np.zeros((8, 9)), np.zeros(9)
    for i in range(len(sources)):
        x, y = sources[i, 0], sources[i, 1]
        for axis in range(2):
            target = targets[i, axis] - targets[0, axis]  # centred, for conditioning
            here, other = 3 * axis, 3 - 3 * axis
            row[here], row[here + 1], row[here + 2] = x, y, 1.0
            row[other] = row[other + 1] = row[other + 2] = 0.0
            row[6], row[7], row[8] = -target * x, -target * y, target
            for j in range(8):
                for k in range(9):
                    system[j, k] += row[j] * row[k]
    eliminate(system)
    for j in range(8):
        row[j] = system[j, 8]
    row[8] = 1.0
    for j in range(6):
        row[j] += targets[0, j // 3] * row[6 + j % 3]
    return row


@kernel
def _quadratic_forms(points: Floats, rays: Floats) -> tuple[Floats, Floats, Floats]:
    """Matrices that take `axes` to the best position, the error's slope, and the next axes."""
    placing, error, spread = np.zeros((3, 9)), np.zeros((6, 6)), np.zeros((6, 6))
    for i in range(len(points)):
        length2 = rays[i, 0] ** 2 + rays[i, 1] ** 2 + rays[i, 2] ** 2
        for j in range(3):
            for k in range(3):
                across = (j == k) - rays[i, j] * rays[i, k] / length2
                placing[j, k] += across
                for a in range(2):
                    placing[j, 3 + 3 * a + k] -= across * points[i, a]
                    for b in range(2):
                        error[3 * a + j, 3 * b + k] += across * points[i, a] * points[i, b]
                        spread[3 * a + j, 3 * b + k] += (j == k) * points[i, a] * points[i, b]
    pull = placing.copy()
    eliminate(placing)
    for j in range(6):
        for k in range(6):
            for axis in range(3):
                error[j, k] -= pull[axis, 3 + j] * placing[axis, 3 + k]
            spread[j, k] -= error[j, k]
    return placing, error, spread


@kernel
def _apply(form: Floats, axes: Floats, product: Floats) -> float:
    """Sets `product` to form @ axes, and returns axes @ form @ axes."""
    total = 0.0
    for j in range(6):
        entry = 0.0
        for k in range(6):
            entry += form[j, k] * axes[k]
        product[j] = entry
        total += entry * axes[j]
    return total


@kernel
def _orthonormalise(axes: Floats) -> None:
    """To the nearest pair of orthonormal vectors: the SVD's U V', in closed form."""
    xx = axes[0] ** 2 + axes[1] ** 2 + axes[2] ** 2
    yy = axes[3] ** 2 + axes[4] ** 2 + axes[5] ** 2
    xy = axes[0] * axes[3] + axes[1] * axes[4] + axes[2] * axes[5]
    area = math.sqrt(xx * yy - xy * xy)
    scale = 1 / (area * math.sqrt(xx + yy + 2 * area))
    for j in range(3):
        x, y = axes[j], axes[3 + j]
        axes[j] = scale * ((yy + area) * x - xy * y)
        axes[3 + j] = scale * ((xx + area) * y - xy * x)


@kernel
def _descend(error: Floats, spread: Floats, axes: Floats) -> None:
    slope, trial, scratch = np.empty(6), np.empty(6), np.empty(6)
    now = _apply(error, axes, slope)
    for _ in range(100):
        _apply(spread, axes, trial)
        _orthonormalise(trial)
        for j in range(6):
            axes[j] = trial[j]
        before, now = now, _apply(error, axes, slope)
        if not before - now > SLOW_GAIN * before:
            break
    turns, system = np.zeros((3, 6)), np.empty((3, 4))
    damping = 1e-6 * spread[0, 0]
    for _ in range(100):
        for j in range(3):
            for a in (0, 3):
                turns[j, a + (j + 1) % 3] = -axes[a + (j + 2) % 3]
                turns[j, a + (j + 2) % 3] = axes[a + (j + 1) % 3]
        for j in range(3):
            _apply(error, turns[j], scratch)
            for k in range(4):
                entry = damping * (j == k)
                for m in range(6):
                    entry += scratch[m] * (turns[k, m] if k < 3 else -axes[m])
                system[j, k] = entry
        eliminate(system)
        for m in range(6):
            trial[m] = axes[m]
            for j in range(3):
                trial[m] += system[j, 3] * turns[j, m]
        _orthonormalise(trial)
        gain = now - _apply(error, trial, slope)
        damping *= 0.3 if gain > 0 else 10.0
        if gain > 0:
            now -= gain
            for j in range(6):
                axes[j] = trial[j]
        if not abs(gain) > SETTLED_GAIN * abs(now) + 1e-17 * spread[0, 0]:
            break


@kernel
def _solve(points_m: Floats, rays: Floats, refine: bool) -> tuple[Floats, float, float]:
    """Two poses, each three rows of rotation and one of position, and their errors."""
    count = len(points_m)
    centre_x = centre_y = 0.0
    for i in range(count):
        centre_x, centre_y = centre_x + points_m[i, 0] / count, centre_y + points_m[i, 1] / count
    points = np.empty((count, 2))
    for i in range(count):
        points[i, 0], points[i, 1] = points_m[i, 0] - centre_x, points_m[i, 1] - centre_y
    homography = fit_homography(points, rays)
    placing, error, spread = _quadratic_forms(points, rays)
    axes, scratch, errors, poses = np.empty(6), np.empty(6), np.zeros(2), np.zeros((2, 4, 3))
    for j in range(3):
        axes[j], axes[3 + j] = homography[3 * j], homography[3 * j + 1]
    _orthonormalise(axes)
    for index in range(1 + refine):
        if refine:
            _descend(error, spread, axes)
        errors[index] = _apply(error, axes, scratch)
        pose = poses[index]
        for j in range(3):
            k, m = (j + 1) % 3, (j + 2) % 3
            pose[j, 0], pose[j, 1] = axes[j], axes[3 + j]
            pose[j, 2] = axes[k] * axes[3 + m] - axes[m] * axes[3 + k]
            for k in range(6):
                pose[3, j] += placing[j, 3 + k] * axes[k]
        x, y, z = pose[3, 0], pose[3, 1], pose[3, 2]
        # Distances from rays shrink with range, so noise pulls the solution closer by this share.
        pulled = refine * errors[index] / (errors[index] + _apply(spread, axes, scratch))
        for j in range(3):
            pose[3, j] = pose[3, j] / (1 - pulled) - axes[j] * centre_x - axes[3 + j] * centre_y
        for a in (0, 3):  # the next start is this pose's mirror image
            along = 2 * (axes[a] * x + axes[a + 1] * y + axes[a + 2] * z) / (x * x + y * y + z * z)
            axes[a] -= along * x
            axes[a + 1] -= along * y
            axes[a + 2] -= along * z
    return poses, errors[0], errors[1]
