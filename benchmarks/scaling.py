"""How a trial's cost grows with the job, as a ratio to the default `night_fog` in the same run.

python benchmarks/scaling.py
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

from pathlib import Path

from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import Trial, fly

EXAMPLES = Path(__file__).parents[1] / "examples"
JOBS = {
    "default": [],
    "by day": ["scenario=day"],
    "by day, 1920x1080": ["scenario=day", "cameras.rgb.width=1920", "cameras.rgb.height=1080"],
    "ten times the objects": ["world.density=10"],
    "whole-frame plug-in detector": [
        "perception.detector._target_=hot_spot_detector.HotSpotDetector"
    ],
    "high": ["scenario=high"],
    "emergency": ["scenario=emergency"],
}
SEEDS = (500, 501, 502)


def frame_ms(overrides: list[str]) -> float:
    settings = trial_settings(["scenario=night_fog", *overrides], EXAMPLES)
    with Trial(settings, 0) as warming_up:
        for _ in range(60):
            warming_up.step()
    results = [fly(settings, seed).result for seed in SEEDS]
    return 50 * sum(r["cpu_s"] for r in results) / sum(r["sim_s"] for r in results)


if __name__ == "__main__":
    times_ms = {name: frame_ms(overrides) for name, overrides in JOBS.items()}
    for name, time_ms in times_ms.items():
        print(f"{name:30}{time_ms:7.2f} ms for 50 ms{time_ms / times_ms['default']:7.2f} x")
