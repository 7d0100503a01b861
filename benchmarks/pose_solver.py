"""The pose solver beside OpenCV's: error against Levenberg-Marquardt, and time against IPPE.

Run: python benchmarks/pose_solver.py. It exits 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable

import cv2
import numpy as np

from landbench.core.geometry import euler_to_matrix, rotation_vector_to_matrix
from landbench.core.pad import Pad
from landbench.core.pad_settings import PadDrawing
from landbench.perception.pose.solver import solve_planar

NOISE = 0.2 / 457  # pixels over the focal length
VIEWS = 1000
MOST_ERROR_RATIO, MOST_TIME_RATIO = 1.2, 2.0
LENS = np.eye(3), np.zeros(4)


def microseconds(solve: Callable[[np.ndarray], object], inputs: list[np.ndarray]) -> float:
    rounds = []
    for _ in range(5):
        start = time.process_time()
        for seen in inputs:
            solve(seen)
        rounds.append(time.process_time() - start)
    return min(rounds) / len(inputs) * 1e6


def compare(points_m: np.ndarray, range_m: float, chance: np.random.Generator) -> bool:
    all_rays, errors_m = [], []
    for _ in range(VIEWS):
        tilt, towards, yaw = chance.uniform(0, [np.radians(20), 2 * np.pi, 2 * np.pi])
        axis = np.array([np.cos(towards), np.sin(towards), 0])
        rotation = rotation_vector_to_matrix(tilt * axis) @ euler_to_matrix(0.0, 0.0, yaw)
        position_m = np.array([*chance.uniform(-0.3, 0.3, 2), 1]) * range_m
        seen_m = points_m @ rotation.T + position_m
        rays = seen_m / seen_m[:, 2:]
        rays[:, :2] += chance.normal(0, NOISE, (len(rays), 2))
        start = cv2.Rodrigues(rotation)[0], position_m.reshape(3, 1).copy()
        best_m = cv2.solvePnPRefineLM(points_m, rays[:, :2].copy(), *LENS, *start)[1].ravel()
        ours_m = solve_planar(points_m, rays)[0].position_m
        errors_m.append(np.linalg.norm([ours_m - position_m, best_m - position_m], axis=1))
        all_rays.append(rays)
    ours_m, best_m = np.sqrt(np.mean(np.square(errors_m), axis=0))
    ours_us = microseconds(lambda rays: solve_planar(points_m, rays), all_rays)
    ippe_us = microseconds(
        lambda seen: cv2.solvePnP(points_m, seen, *LENS, flags=cv2.SOLVEPNP_IPPE),
        [rays[:, :2].copy() for rays in all_rays],
    )
    print(
        f"{len(points_m):6} {range_m:7} {ours_m * 1e3:8.2f} {ours_m / best_m:8.3f}"
        f" {ours_us:6.1f} {ours_us / ippe_us:9.2f}"
    )
    return ours_m <= MOST_ERROR_RATIO * best_m and ours_us <= MOST_TIME_RATIO * ippe_us


def main() -> int:
    cv2.setNumThreads(1)
    markers, chance = Pad.of(PadDrawing()).markers, np.random.default_rng(0)
    layouts = markers[0].corners_m, np.concatenate([marker.corners_m for marker in markers])
    print("points range_m   rms_mm  over_LM     us over_IPPE")
    met = [compare(points, range_m, chance) for points in layouts for range_m in (1, 5, 10, 25)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
