"""The pipeline's CPU time for a frame, beside OpenCV's ArUco detector on the visible frame alone.

Frames of real trials are drawn whole first, so that no drawing is counted.
Run: python benchmarks/pipeline.py. It exits 1 if a target is missed.
"""

import sys
import time
from collections import defaultdict

import cv2
import numpy as np

from landbench.core.frames import Capture, Frame
from landbench.perception.pipeline import Pipeline
from landbench.results.frame_scores import pad_in_body
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import Trial

FLIGHTS = {"day": 400, "night_fog": 400, "high": 150, "emergency": 100}  # and their most frames
TARGETS_MS = {"tracking": 2.0, "searching": 15.0}  # of fusion, detection and pose together
CHI2_95 = 7.815  # three degrees of freedom
STAGES = ("pose", "detect", "flow", "zones")


def measure(scenario: str, seed: int, frames: int, rows: dict[str, list[list[float]]]) -> None:
    settings = trial_settings([f"scenario={scenario}"])
    aruco = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250))
    with Trial(settings, seed, log=False) as trial:
        pipeline, tracking = Pipeline(trial.onboard, settings.perception), False
        while not trial.done and trial.time_s * settings.cameras.rate_hz < frames:
            truth = trial.frame_truth
            index = round(truth.time_s * settings.cameras.rate_hz)
            lazy = trial.stage.renderer.capture(index, truth.time_s, truth.aircraft)
            rgb, ir = lazy.rgb.read().copy(), lazy.ir.read().copy()
            pipeline.stage_seconds.clear()
            capture = Capture(truth.time_s, Frame.of(rgb), Frame.of(ir))
            pose = pipeline.perceive(capture, trial.telemetry).pad
            if found := pose is not None:
                error_m = pose.position_m - pad_in_body(truth)[0]
                rows[scenario].append([error_m @ np.linalg.solve(pose.covariance[:3, :3], error_m)])
            start_s = time.process_time()
            aruco.detectMarkers(rgb)
            seconds = [*(pipeline.stage_seconds[s] for s in STAGES), time.process_time() - start_s]
            rows["tracking" if tracking and found else "searching"].append(seconds)
            tracking = found
            trial.step()


def main() -> int:
    cv2.setNumThreads(1)
    measure("day", 0, 30, defaultdict(list))  # compiles and loads
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for scenario, frames in FLIGHTS.items():
        measure(scenario, 1, frames, rows)
    print(
        "ms a frame  frames    pose  detect    flow   zones   ArUco  pose+detect: mean  99%  /ArUco"
    )
    met = True
    for state, target_ms in TARGETS_MS.items():
        times_ms = np.array(rows[state]) * 1e3
        means_ms, both_ms = times_ms.mean(axis=0), times_ms[:, :2].sum(axis=1)
        print(
            f"{state:10} {len(times_ms):7}{''.join(f'{mean:8.2f}' for mean in means_ms)}"
            f"{both_ms.mean():19.2f}{np.percentile(both_ms, 99):5.1f}"
            f"{both_ms.mean() / means_ms[-1]:8.2f}"
        )
        met &= both_ms.mean() < target_ms
    for scenario in filter(rows.get, FLIGHTS):
        inside = np.mean(np.array(rows[scenario]) < CHI2_95)
        print(f"{scenario}: {inside:.0%} of {len(rows[scenario])} positions in their 95% ellipsoid")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
