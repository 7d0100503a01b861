"""The pad's pose, by fitting its whole drawing to the pixels.

Every edge in view counts, of whole markers and of cut ones, so the pose does not jump from one
marker to the next. Contrast, blur, the camera's response curve and the deck's brightness are fitted
with it, because each would otherwise move the edges.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.camera import Camera
from ...core.geometry import rotation_vector_to_matrix
from ...core.jit import inlined, kernel
from ...core.pad import Pad
from ..patch import Grey, Patch, sample
from .solver import eliminate

FINEST_TEXELS = 2048
COARSEST_TEXELS = 16
BLUR_TEXELS = 1.3
SHARPEST_BLUR = 0.6  # the least blur to expect, in a patch's own samples
MARGIN_CELLS = 0.75  # how far around a marker the pad is taken to be plain
RAY_GRID = 128
LEAST_SAMPLES = 64
LEAST_MATCH = 0.6
LEVEL_SIGMA_RAD = math.radians(3.5)  # the deck's tilt and the autopilot's error together
# The residual's terms: six of pose, five of appearance, and the pixel's value.
TERMS = 12
LOOKS = 5


@dataclass(frozen=True)
class Fit:
    """The pad in camera axes."""

    rotation: Floats
    position_m: Floats
    covariance: Floats
    match: float
    """The correlation of the picture's gradients with the drawing's."""
    misfit: float
    """Minus twice the log likelihood, up to a constant that depends on the patch."""
    negative: bool


def align(
    patch: Patch,
    camera: Camera,
    pad: Pad,
    rotation: Floats,
    position_m: Floats,
    down: Floats | None,
    coarse_levels: int = 0,
) -> Fit | None:
    """The fit nearest to a guess, or None if the picture does not show the pad there.

    `down`, in camera axes, steadies the tilt where the picture says little about it. Each coarse
    level doubles the distance from which the fit finds its way, from about 1.5 samples.
    """
    rays = _patch_rays(_ray_grid(camera), camera.width, camera.height, *_placement(patch))
    values = (patch.values - patch.values[0, 0]).ravel()
    sample_m = _sample_size_m(rays, rotation, position_m, pad, patch.pitch / camera.fx)
    if not sample_m > 0:
        return None
    fine = math.log2(SHARPEST_BLUR * sample_m / (BLUR_TEXELS * pad.size_m / FINEST_TEXELS))
    coarsest = int(math.log2(FINEST_TEXELS // COARSEST_TEXELS)) - 1
    fine = min(max(int(fine), 0), coarsest)
    terms, used = np.empty((len(values), TERMS), np.float32), np.empty(len(values), np.int32)
    face, level_down = _face_m(pad), np.zeros(3) if down is None else down
    pose, covariance = np.vstack([rotation, position_m]), np.empty((6, 6))
    look, count, noise2, moved = np.zeros(LOOKS), 0, 0.0, 0.0
    for level in range(min(fine + coarse_levels, coarsest), fine - 1, -1):
        sharp, soft = _template(pad, level), _template(pad, level + 1)
        settled = (0.05 if level == fine else 0.3) * 2 ** (level - fine)
        for _ in range(8):
            count = _linearise(values, rays, pose, sharp, soft, pad.size_m, face, look, terms, used)
            if count < LEAST_SAMPLES:
                return None
            normal = (terms[:count].T @ terms[:count]).astype(float)
            noise2, moved = _step(normal, terms[:count], level_down, pose, look, covariance)
            moved /= sample_m
            if not moved > settled:
                break
    match = _gradient_match(terms[:count], used, look, len(values), patch.values.shape[1])
    if not (match >= LEAST_MATCH and moved < 0.5 and np.diag(covariance).min() > 0):
        return None
    misfit = count * math.log(noise2)
    return Fit(pose[:3], pose[3], covariance, match, misfit, bool(look[0] < 0))


@lru_cache(maxsize=16)
def _face_m(pad: Pad) -> Floats:
    """The least x and y, then the greatest, of the part of the pad that holds the markers."""
    centres = np.array([(marker.x_m, marker.y_m) for marker in pad.markers])
    reach = np.array([[m.size_m / 2 + MARGIN_CELLS * m.cell_m] for m in pad.markers])
    face = np.concatenate([(centres - reach).min(axis=0), (centres + reach).max(axis=0)])
    return face.clip(-pad.size_m / 2, pad.size_m / 2)


def face_corners_m(pad: Pad) -> Floats:
    x0, y0, x1, y1 = _face_m(pad)
    return np.array([(x1, y0, 0), (x1, y1, 0), (x0, y1, 0), (x0, y0, 0)])


@lru_cache(maxsize=32)
def _template(pad: Pad, level: int) -> Grey:
    pattern = np.divide(pad.pattern(FINEST_TEXELS >> level), 255, dtype=np.float32)
    cv2.GaussianBlur(pattern, (0, 0), BLUR_TEXELS, dst=pattern, borderType=cv2.BORDER_REPLICATE)
    return pattern


def _placement(patch: Patch) -> tuple[float, float, float, int, int]:
    height, width = patch.values.shape
    return float(patch.x0), float(patch.y0), float(patch.pitch), width, height


@lru_cache(maxsize=8)
def _ray_grid(camera: Camera) -> Grey:
    """The x and the y of rays on a coarse grid: undistorting every pixel costs more than a fit."""
    columns = np.linspace(0, camera.width, RAY_GRID + 1)
    rows = np.linspace(0, camera.height, RAY_GRID + 1)
    rays = camera.unproject(np.stack(np.meshgrid(columns, rows), axis=-1))
    return np.ascontiguousarray(rays.T[:2].reshape(2, RAY_GRID + 1, RAY_GRID + 1), np.float32)


@kernel
def _patch_rays(
    grid: Grey,
    frame_width: int,
    frame_height: int,
    x0: float,
    y0: float,
    pitch: float,
    width: int,
    height: int,
) -> Floats:
    rays = np.empty((height * width, 2))
    xs, ys = grid[0], grid[1]
    for row in range(height):
        v = (y0 + row * pitch) * (RAY_GRID / frame_height)
        for column in range(width):
            u = (x0 + column * pitch) * (RAY_GRID / frame_width)
            rays[row * width + column, 0] = sample(xs, u, v)
            rays[row * width + column, 1] = sample(ys, u, v)
    return rays


def _sample_size_m(
    rays: Floats, rotation: Floats, position_m: Floats, pad: Pad, sample_rad: float
) -> float:
    """What one sample spans on the pad, in the middle of the patch."""
    x, y = (rays[0] + rays[-1]) / 2
    normal = rotation[:, 2]
    depth_m = (normal @ position_m) / (normal[0] * x + normal[1] * y + normal[2])
    return float(min(depth_m, position_m[2] + pad.size_m) * sample_rad)


@inlined
def _look_up(template: Grey, down: float, right: float) -> tuple[float, float, float]:
    """The value at shares of a template's height and width, and its slope along each."""
    size = template.shape[0]
    y = min(max(down * size - 0.5, 0.0), size - 1.001)
    x = min(max(right * size - 0.5, 0.0), size - 1.001)
    row, column = np.uint32(y), np.uint32(x)
    y, x = y - row, x - column
    first, below = template[row, column], template[row + 1, column]
    upper_slope = template[row, column + 1] - first
    lower_slope = template[row + 1, column + 1] - below
    upper, lower = first + upper_slope * x, below + lower_slope * x
    slope = upper_slope + (lower_slope - upper_slope) * y
    return upper + (lower - upper) * y, (lower - upper) * size, slope * size


@kernel
def _linearise(
    values: Grey,
    rays: Floats,
    pose: Floats,
    sharp: Grey,
    soft: Grey,
    size_m: float,
    face: Floats,
    look: Floats,
    terms: Grey,
    used: NDArray[np.int32],
) -> int:
    """Fills a row of `terms` for each sample on the pad, its pose terms for a contrast of 1."""
    xx, xy, xz = pose[0, 0], pose[1, 0], pose[2, 0]
    yx, yy, yz = pose[0, 1], pose[1, 1], pose[2, 1]
    nx, ny, nz = pose[0, 2], pose[1, 2], pose[2, 2]
    tx, ty, tz = pose[3, 0], pose[3, 1], pose[3, 2]
    height = nx * tx + ny * ty + nz * tz
    per_m = 1 / size_m
    per_blur = len(sharp) * per_m / (1.4 * BLUR_TEXELS)
    softness = min(max(look[1] / look[0], 0.0), 1.0) if look[0] else 0.5
    count = 0
    for i in range(len(values)):
        ray_x, ray_y = rays[i, 0], rays[i, 1]
        per_facing = 1 / (nx * ray_x + ny * ray_y + nz)
        depth = height * per_facing
        ax, ay, az = depth * ray_x - tx, depth * ray_y - ty, depth - tz
        x, y = xx * ax + xy * ay + xz * az, yx * ax + yy * ay + yz * az
        inside = min(x - face[0], y - face[1], face[2] - x, face[3] - y) * per_blur
        if not (inside > 0.5 and depth > 0):
            continue
        value, by_down, by_right = _look_up(sharp, 0.5 - x * per_m, 0.5 + y * per_m)
        softer, soft_down, soft_right = _look_up(soft, 0.5 - x * per_m, 0.5 + y * per_m)
        by_x = -(by_down + softness * (soft_down - by_down)) * per_m
        by_y = (by_right + softness * (soft_right - by_right)) * per_m
        gx, gy, gz = by_x * xx + by_y * yx, by_x * xy + by_y * yy, by_x * xz + by_y * yz
        # Moving the pad along its normal slides the point where a fixed ray meets it.
        slide = (gx * ray_x + gy * ray_y + gz) * per_facing
        gx, gy, gz = slide * nx - gx, slide * ny - gy, slide * nz - gz
        mixed = value + softness * (softer - value)
        terms[count, 0], terms[count, 1], terms[count, 2] = gx, gy, gz
        terms[count, 3], terms[count, 4] = ay * gz - az * gy, az * gx - ax * gz
        terms[count, 5] = ax * gy - ay * gx
        terms[count, 6], terms[count, 7] = value, softer - value
        terms[count, 8], terms[count, 9] = mixed * (1 - mixed), max(1 - inside / 2.8, 0.0) ** 3
        terms[count, 10], terms[count, 11] = 1.0, values[i]
        used[count] = i
        count += 1
    return count


@kernel
def _redundancy(terms: Grey, look: Floats) -> float:
    """How many samples count as one: noise is independent, but what the drawing lacks is not."""
    squares = products = previous = 0.0
    for row in range(len(terms)):
        residual = float(terms[row, TERMS - 1])
        for j in range(LOOKS):
            residual -= look[j] * terms[row, 6 + j]
        squares, products, previous = (
            squares + residual**2,
            products + residual * previous,
            residual,
        )
    correlation = min(max(products / (squares + 1e-12), 0.0), 0.6)
    return ((1 + correlation) / (1 - correlation)) ** 2


@kernel
def _step(
    normal: Floats, terms: Grey, down: Floats, pose: Floats, look: Floats, covariance: Floats
) -> tuple[float, float]:
    """One Gauss-Newton step, in place. Returns the noise's variance, and how far edges moved."""
    count, last = len(terms), TERMS - 1
    for j in range(7, 10):  # a term that is zero all over this patch must not stop the solve
        normal[j, j] += 0.05
    # Solving for the appearance first leaves the pose's own equations.
    looks = np.empty((LOOKS, TERMS))
    for j in range(LOOKS):
        for k in range(TERMS):
            looks[j, k] = normal[6 + j, (6 + k) % TERMS]
    eliminate(looks)
    reduced = np.empty((7, 7))
    for j in range(7):
        for k in range(7):
            row, column = (last + j) % TERMS, (last + k) % TERMS
            reduced[j, k] = normal[row, column]
            for m in range(LOOKS):
                reduced[j, k] -= normal[row, 6 + m] * looks[m, LOOKS + k]
    for j in range(LOOKS):
        look[j] = looks[j, LOOKS]
    contrast = look[0]
    noise2 = max(reduced[0, 0] / (count - last), 1e-4 * contrast**2)
    doubt2 = noise2 * _redundancy(terms, look)
    system = np.zeros((6, 13))
    for j in range(6):
        for k in range(6):
            system[j, k] = reduced[1 + j, 1 + k] * contrast**2 / doubt2
        system[j, 6], system[j, 7 + j] = reduced[1 + j, 0] * contrast / doubt2, 1.0
    # Without a vertical, the same term only damps a tilt that the picture leaves open.
    weight = 1 / LEVEL_SIGMA_RAD**2 if down[0] or down[1] or down[2] else 10.0
    for j in range(3):
        k, m = (j + 1) % 3, (j + 2) % 3
        system[3 + j, 6] += weight * (pose[k, 2] * down[m] - pose[m, 2] * down[k])
        for k in range(3):
            system[3 + j, 3 + k] += weight * ((j == k) - pose[j, 2] * pose[k, 2])
    eliminate(system)
    turn = rotation_vector_to_matrix(system[3:, 6].copy())
    before = pose.copy()
    change2 = 0.0
    for j in range(6):
        for k in range(6):
            covariance[j, k] = system[j, 7 + k]
            change2 += system[j, 6] * normal[j, k] * system[k, 6]
    for j in range(3):
        pose[3, j] += system[j, 6]
        for k in range(3):
            pose[j, k] = 0.0
            for m in range(3):
                pose[j, k] += turn[j, m] * before[m, k]
    return noise2, math.sqrt(abs(change2) / (normal[0, 0] + normal[1, 1]))


@kernel
def _gradient_match(
    terms: Grey, used: NDArray[np.int32], look: Floats, size: int, width: int
) -> float:
    """Unlike brightness, gradients barely notice a shadow, and punish a near miss."""
    rows = np.full(size + 2 * width, -1, np.int32)
    drawn = np.empty(len(terms))
    for row in range(len(terms)):
        rows[used[row]] = row
        drawn[row] = look[0] * terms[row, 6] + look[1] * terms[row, 7] + look[2] * terms[row, 8]
    both = seen2 = drawn2 = 0.0
    for row in range(len(terms)):
        for other in (rows[used[row] + 2], rows[used[row] + 2 * width]):
            if other >= 0:
                seen = (
                    terms[other, 11] - terms[row, 11] - look[3] * (terms[other, 9] - terms[row, 9])
                )
                expected = drawn[other] - drawn[row]
                both, seen2, drawn2 = both + seen * expected, seen2 + seen**2, drawn2 + expected**2
    return both / math.sqrt(seen2 * drawn2)
