"""Scores pose solvers on made-up points, and the whole marker reader on an exported data set."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel

from ..core.arrays import Floats
from ..core.calibration import read_camera
from ..core.camera import Camera
from ..core.dataset import layer_path, read_meta
from ..core.errors import InputError
from ..core.geometry import angle_between, euler_to_matrix
from ..core.image_files import read_image
from ..core.pad import Pad
from ..core.settings import Triple
from ..perception.pose.locate import in_camera_axes, locate_pad
from ..perception.pose.solver import cramer_rao, solve_dlt, solve_planar

Row = dict[str, Any]
Solver = Callable[[Floats, Floats], tuple[Floats, Floats]]

# A 3 x 3 grid, 2 m across: A to H around the edge from a corner, and I in the centre.
_AROUND = [(1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (0, 0)]
GRID_M = dict(zip("ABCDEFGHI", _AROUND, strict=True))
LAYOUTS = ("ACEGI", "BDFHI", "ABDFG")
RANGE_BINS_M = (0, 1, 5, 10, 20, 30, 40, math.inf)


def _opencv(flag: int) -> Solver:
    def solve(points_m: Floats, rays: Floats) -> tuple[Floats, Floats]:
        seen = rays[:, :2].copy()
        _, turn, position_m = cv2.solvePnP(points_m, seen, np.eye(3), np.zeros(4), flags=flag)
        return np.asarray(cv2.Rodrigues(turn)[0], float), np.ravel(position_m).astype(float)

    return solve


SOLVERS: dict[str, Solver] = {
    "DLT": lambda points_m, rays: solve_dlt(points_m, rays)[:2],
    "EPnP": _opencv(cv2.SOLVEPNP_EPNP),
    "IPPE": _opencv(cv2.SOLVEPNP_IPPE),
    "SQPnP": _opencv(cv2.SOLVEPNP_SQPNP),
    "orthogonal iteration": lambda points_m, rays: solve_planar(points_m, rays)[0][:2],
}


def compare_solvers(
    distance_m: float, height_m: float, noise: float, draws: int, seed: int
) -> Iterator[Row]:
    """A camera aimed at the grid from any heading, with `noise` on its rays at z = 1.

    A solution over 10 degrees from the truth is counted as flipped, and is left out of the RMS
    errors, which the bound is for. The bound is an ideal estimator's RMS error.
    """
    position_m = np.array([0, 0, math.hypot(distance_m, height_m)])
    slant = euler_to_matrix(math.atan2(distance_m, height_m), 0.0, 0.0)
    for layout in LAYOUTS:
        chance = np.random.default_rng(seed)
        points_m = np.array([(*GRID_M[name], 0) for name in layout], float)
        rotations = [
            slant @ euler_to_matrix(0.0, 0.0, a) for a in chance.uniform(0, math.tau, draws)
        ]
        seen_m = points_m @ np.transpose(rotations, (0, 2, 1)) + position_m
        all_rays = seen_m / seen_m[..., 2:]
        all_rays[..., :2] += chance.normal(0, noise, (draws, len(layout), 2))
        variances = np.mean(
            [np.diag(cramer_rao(points_m, r, position_m, noise)) for r in rotations], 0
        )
        bound_m, bound_deg = (
            math.sqrt(variances[:3].sum()),
            math.degrees(variances[3:].sum() ** 0.5),
        )
        for name, solve in SOLVERS.items():
            _attempt(solve, points_m, all_rays[0])  # compiles
            start_s = time.process_time()
            poses = [_attempt(solve, points_m, rays) for rays in all_rays]
            spent_s = time.process_time() - start_s
            errors_m = np.array([math.dist(found_m, position_m) for _, found_m in poses])
            errors_deg = np.degrees(
                [angle_between(p[0], r) for p, r in zip(poses, rotations, strict=True)]
            )
            sound = errors_deg < 10
            error_m, error_deg = _rms(errors_m[sound]), _rms(errors_deg[sound])
            yield {
                "layout": layout,
                "solver": name,
                "position_m": error_m,
                "bound_m": bound_m,
                "rotation_deg": error_deg,
                "bound_deg": bound_deg,
                "over_bound": error_m and error_m / bound_m,
                "flipped": float(1 - sound.mean()),
                "time_us": spent_s / draws * 1e6,
            }


def _attempt(solve: Solver, points_m: Floats, rays: Floats) -> tuple[Floats, Floats]:
    try:
        return solve(points_m, rays)
    except cv2.error:  # SQPnP refuses points that lie too close together in the image
        return np.full((3, 3), math.nan), np.full(3, math.nan)


def _rms(errors: Floats) -> float | None:
    return math.sqrt(np.mean(errors**2)) if len(errors) else None


def score_data_set(root: Path, split: str, pad: Pad) -> Iterator[Row]:
    """By band and range, over the pictures that have the pad's centre in view.

    A missing pose counts as an infinite error, so a median is None where most are missing. The row
    without a range counts the poses reported where the data set has no pad.
    """
    images = sorted(path for path in (root / "images" / split).glob("[!.]*"))
    if not images:
        raise InputError(f"{root / 'images' / split}: no images; `landbench export` writes them")
    camera = read_camera(root / "calibration.yaml")
    scores: dict[tuple[str, int], list[tuple[float, float]]] = {}
    for path in images:
        truth = _true_pose(layer_path(root, "meta", split, path.stem, ".json"))
        if truth and not camera.contains(camera.project(truth[1]))[0]:
            continue
        index = int(np.searchsorted(RANGE_BINS_M, np.linalg.norm(truth[1]))) if truth else 0
        thermal = layer_path(root, "thermal", split, path.stem)
        for band, picture in (("rgb", path), ("ir", thermal)):
            if picture.is_file():
                scores.setdefault((band, index), []).append(_errors(picture, camera, pad, truth))
    for (band, index), errors in sorted(scores.items()):
        medians = np.median(errors, axis=0).tolist() if index else (math.inf, math.inf)
        error_m, error_deg = (value if math.isfinite(value) else None for value in medians)
        yield {
            "band": band,
            "range_m": f"{RANGE_BINS_M[index - 1]} to {RANGE_BINS_M[index]}" if index else "no pad",
            "images": len(errors),
            "with_pose": float(np.isfinite(errors)[:, 0].mean()),
            "median_error_m": error_m,
            "median_error_deg": error_deg,
        }


class _TruePad(BaseModel):
    rotation: tuple[Triple, Triple, Triple]
    position_m: Triple


class _Meta(BaseModel):
    pad: _TruePad | None


def _true_pose(path: Path) -> tuple[Floats, Floats] | None:
    pad = read_meta(path, _Meta).pad
    return (np.array(pad.rotation), np.array(pad.position_m)) if pad else None


def _errors(
    path: Path, camera: Camera, pad: Pad, truth: tuple[Floats, Floats] | None
) -> tuple[float, float]:
    image = read_image(path)
    if image.shape[:2] != (camera.height, camera.width):
        raise InputError(f"{path} is not {camera.width}x{camera.height}, as its calibration says")
    pose = locate_pad(image, camera, pad)
    if pose is None:
        return math.inf, math.inf
    if truth is None:
        return 0.0, 0.0
    position_m, rotation = in_camera_axes(pose, camera)
    turn_rad = angle_between(rotation, truth[0])
    return math.dist(position_m, truth[1]), math.degrees(turn_rad)
