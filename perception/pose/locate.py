"""From pixels to the pad's pose: read markers, solve for the pose, then fit the whole drawing."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...core.arrays import Floats, Image
from ...core.camera import Camera
from ...core.frames import Frame, Window
from ...core.geometry import angle_between
from ...core.pad import Pad
from ...core.percepts import PadPose
from ..patch import window_around
from .align import Fit, align, face_corners_m
from .markers import SMALLEST_SIDE_PX, Reading, find_markers
from .sight import Sight
from .solver import solve_planar

THOROUGH_SAMPLES = 30_000
DISTINCT_RAD = math.radians(5)
DECISIVE_MISFIT = 25.0
MOST_TRIES = 4
LEAST_CORNERS = 3
BORDER_PX = 6  # a corner nearer to the frame's edge is half cut off
# Neighbouring samples' errors are not independent, and the drawing is not quite the picture. These
# were set so that errors on rendered frames match the covariance.
COVARIANCE_SCALE = 1.3
BEARING_FLOOR_PX = 0.03
RANGE_FLOOR = 5e-4


def locate_pad(
    image: Image, camera: Camera, pad: Pad, down: Floats | None = None
) -> PadPose | None:
    """The pad in the camera's body axes, from one grey or RGB picture of any depth.

    `down` is the vertical in body axes, if it is known and the pad is about level.
    """
    frame = Frame.of(image)
    camera_down = None if down is None else down @ camera.rotation
    found = search(Sight(frame, camera, camera_down, still=True), pad, frame.whole, 1)
    return None if found is None else replace(in_body(found[0], camera), ambiguous=found[1])


def search(sight: Sight, pad: Pad, window: Window, step: int) -> tuple[Fit, bool] | None:
    """The pad, from markers in a window, and whether its tilt is ambiguous."""
    if min(window.x1 - window.x0, window.y1 - window.y0) < SMALLEST_SIDE_PX * step:
        return None
    patch = sight.read(window, step)
    for readings in find_markers(patch, pad, sight.still or patch.values.size < THOROUGH_SAMPLES):
        for reading in readings[:MOST_TRIES]:
            if found := _fit_from(reading, readings, sight, pad):
                return found
    return None


def _fit_from(
    reading: Reading, readings: list[Reading], sight: Sight, pad: Pad
) -> tuple[Fit, bool] | None:
    camera, down = sight.camera, sight.down
    group = _agreeing(reading, readings, camera)
    points_m = np.concatenate([member.marker.corners_m for member in group])
    rays = camera.unproject(np.concatenate([member.corners_px for member in group]))
    starts = list(solve_planar(points_m, rays))
    if down is not None:
        starts.sort(key=lambda start: -start.rotation[:, 2] @ down)
    window = pad_window(camera, pad, starts[0].rotation, starts[0].position_m, 0.05)
    if window is None:
        return None
    patch = sight.read_for_fit(window)
    fits = []
    for start in starts:
        fit = align(patch, camera, pad, start.rotation, start.position_m, down, 1)
        if fit is not None and fit.negative == reading.negative:
            if down is not None:
                return fit, False
            fits.append(fit)
    if len(fits) < 2:
        return (fits[0], False) if fits else None
    best, other = sorted(fits, key=lambda fit: fit.misfit)
    distinct = angle_between(best.rotation.copy(), other.rotation.copy()) > DISTINCT_RAD
    vague = np.trace(best.covariance[3:, 3:]) * COVARIANCE_SCALE > (DISTINCT_RAD / 2) ** 2
    return best, bool(vague or (distinct and other.misfit - best.misfit < DECISIVE_MISFIT))


def _agreeing(reading: Reading, readings: list[Reading], camera: Camera) -> list[Reading]:
    """The readings that lie where this one says they should: the rest are not on its pad."""
    pose = solve_planar(reading.marker.corners_m, camera.unproject(reading.corners_px))[0]
    group = [reading]
    for other in readings:
        expected_px = camera.project(other.marker.corners_m @ pose.rotation.T + pose.position_m)
        apart_px = np.linalg.norm(other.corners_px.mean(axis=0) - reading.corners_px.mean(axis=0))
        miss_px = np.abs(expected_px - other.corners_px).max()
        if other is not reading and miss_px < 2 + 0.25 * apart_px:
            group.append(other)
    return group


def pad_window(
    camera: Camera, pad: Pad, rotation: Floats, position_m: Floats, margin: float
) -> Window | None:
    """The pixels that show the markers, with `margin` of their size to spare on each side."""
    corners_m = face_corners_m(pad) @ rotation.T + position_m
    if not corners_m[:, 2].max() > 0:
        return None
    pixels = camera.project(corners_m)
    (x0, y0), (x1, y1) = pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist()
    if math.isnan(x0) or x1 - x0 > 2 * camera.width:  # so close that the lens model is no guide
        return Window(0, 0, camera.width, camera.height)
    spare = 2 + margin * max(x1 - x0, y1 - y0)
    return window_around(
        x0 - spare, y0 - spare, x1 + spare, y1 + spare, camera.width, camera.height
    )


def shows_range(camera: Camera, pad: Pad, rotation: Floats, position_m: Floats) -> bool:
    """False for the tip of a pad at the frame's edge: one corner looks alike from any distance."""
    pixels = camera.project(_drawn_corners_m(pad) @ rotation.T + position_m)
    half_px = np.array([camera.width, camera.height]) / 2
    inside = np.abs(pixels - half_px) < half_px - BORDER_PX
    return bool(np.count_nonzero(inside[:, 0] & inside[:, 1]) >= LEAST_CORNERS)


@lru_cache(maxsize=16)
def _drawn_corners_m(pad: Pad) -> Floats:
    """Wherever an edge between dark and bright cells turns."""
    corners_m = []
    for marker in pad.markers:
        cells = np.pad(marker.cells == marker.inverted, 1).astype(int)
        nodes = np.argwhere(np.diff(np.diff(cells, axis=0), axis=1))
        down_m, right_m = (nodes * marker.cell_m - marker.size_m / 2).T
        corners_m.append(np.column_stack([marker.x_m - down_m, marker.y_m + right_m, 0 * down_m]))
    return np.concatenate(corners_m)


def in_body(fit: Fit, camera: Camera) -> PadPose:
    covariance = fit.covariance * COVARIANCE_SCALE
    position_m = fit.position_m
    covariance[:3, :3] += RANGE_FLOOR**2 * np.outer(position_m, position_m)
    covariance[:3, :3] += (
        (BEARING_FLOOR_PX / camera.fx) ** 2 * (position_m @ position_m) * np.eye(3)
    )
    turn = np.zeros((6, 6))
    turn[:3, :3] = turn[3:, 3:] = camera.rotation
    return PadPose(
        camera.rotation @ position_m + camera.position_m,
        camera.rotation @ fit.rotation,
        turn @ covariance @ turn.T,
    )


def in_camera_axes(pose: PadPose, camera: Camera) -> tuple[Floats, Floats]:
    """The pad's centre, and the rotation from its axes to the camera's."""
    position_m = (pose.position_m - camera.position_m) @ camera.rotation
    return position_m, camera.rotation.T @ pose.rotation
