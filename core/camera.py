"""A calibrated camera, and the rig of one or two that the aircraft carries.

A pixel's centre has whole coordinates, as in OpenCV.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from .arrays import Floats, Mask
from .jit import kernel

Band = Literal["rgb", "ir"]

# Camera axes to body axes, looking straight down with the nose at the top of the image.
LOOKING_DOWN = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])


@dataclass(frozen=True, eq=False)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """OpenCV's k1 k2 p1 p2 k3 k4 k5 k6, or a leading part; k1 k2 k3 k4 when `equidistant`."""
    equidistant: bool = False
    rotation: Floats = field(default_factory=LOOKING_DOWN.copy)
    """Camera axes to body axes."""
    position_m: Floats = field(default_factory=lambda: np.zeros(3))
    """The optical centre in body axes."""

    @cached_property
    def lens(self) -> Floats:
        """The intrinsics as one array, for `project_point` and `unproject_pixel` in kernels."""
        coefficients = (*self.distortion, *[0.0] * (8 - len(self.distortion)))
        return np.array(
            [self.fx, self.fy, self.cx, self.cy, *coefficients, self.equidistant], float
        )

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def project(self, points_m: Floats) -> Floats:
        """Pixels (n x 2) of points in camera axes (n x 3); NaN for those behind the camera."""
        return _project_all(self.lens, np.ascontiguousarray(points_m, float).reshape(-1, 3))

    def unproject(self, pixels: Floats) -> Floats:
        """Rays (n x 3, z = 1) in camera axes through pixels (n x 2)."""
        return _unproject_all(self.lens, np.ascontiguousarray(pixels, float).reshape(-1, 2))

    def project_from_body(self, points_m: Floats) -> Floats:
        return self.project((points_m - self.position_m) @ self.rotation)

    def rays_in_body(self, pixels: Floats) -> Floats:
        return self.unproject(pixels) @ self.rotation.T

    def contains(self, pixels: Floats) -> Mask:
        x, y = pixels[..., 0], pixels[..., 1]
        return (x >= -0.5) & (x < self.width - 0.5) & (y >= -0.5) & (y < self.height - 0.5)


@dataclass(frozen=True)
class Rig:
    rgb: Camera | None
    ir: Camera | None

    @cached_property
    def cameras(self) -> dict[Band, Camera]:
        """The cameras that are fitted, visible first."""
        fitted: dict[Band, Camera | None] = {"rgb": self.rgb, "ir": self.ir}
        return {band: camera for band, camera in fitted.items() if camera is not None}


@kernel
def _distort(lens: Floats, x: float, y: float) -> tuple[float, float]:
    r2 = x * x + y * y
    if lens[12]:
        radius = math.sqrt(r2)
        angle = math.atan(radius)
        a2 = angle * angle
        bent = angle * (1 + a2 * (lens[4] + a2 * (lens[5] + a2 * (lens[6] + a2 * lens[7]))))
        scale = bent / radius if radius > 1e-12 else 1.0
        return x * scale, y * scale
    p1, p2 = lens[6], lens[7]
    scale = 1 + r2 * (lens[4] + r2 * (lens[5] + r2 * lens[8]))
    scale /= 1 + r2 * (lens[9] + r2 * (lens[10] + r2 * lens[11]))
    return (
        x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
    )


@kernel
def project_point(lens: Floats, x: float, y: float, z: float) -> tuple[float, float]:
    if z <= 0:
        return math.nan, math.nan
    bent_x, bent_y = _distort(lens, x / z, y / z)
    if bent_x * x + bent_y * y < 0:  # far outside the view, a lens polynomial folds back
        return math.nan, math.nan
    return lens[0] * bent_x + lens[2], lens[1] * bent_y + lens[3]


@kernel
def unproject_pixel(lens: Floats, u: float, v: float) -> tuple[float, float]:
    """The ray's x and y at z = 1, by Newton's method, which also converges on wide lenses."""
    goal_x, goal_y = (u - lens[2]) / lens[0], (v - lens[3]) / lens[1]
    x, y = goal_x, goal_y
    nudge = 1e-7
    for _ in range(20):
        now_x, now_y = _distort(lens, x, y)
        miss_x, miss_y = goal_x - now_x, goal_y - now_y
        if abs(miss_x) + abs(miss_y) < 1e-10:
            break
        xx, yx = _distort(lens, x + nudge, y)
        xy, yy = _distort(lens, x, y + nudge)
        xx, yx, xy, yy = xx - now_x, yx - now_y, xy - now_x, yy - now_y
        scale = nudge / (xx * yy - xy * yx)
        x += scale * (yy * miss_x - xy * miss_y)
        y += scale * (xx * miss_y - yx * miss_x)
    return x, y


@kernel
def _project_all(lens: Floats, points: Floats) -> Floats:
    pixels = np.empty((len(points), 2))
    for i in range(len(points)):
        pixels[i, 0], pixels[i, 1] = project_point(lens, points[i, 0], points[i, 1], points[i, 2])
    return pixels


@kernel
def _unproject_all(lens: Floats, pixels: Floats) -> Floats:
    rays = np.ones((len(pixels), 3))
    for i in range(len(pixels)):
        rays[i, 0], rays[i, 1] = unproject_pixel(lens, pixels[i, 0], pixels[i, 1])
    return rays
