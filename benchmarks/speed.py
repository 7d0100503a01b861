"""landbench's speed beside tuned MuJoCo, in one run on one thread. Exits 1 if a target is missed.

The loop ratio is the CPU time that MuJoCo needs only to draw two frames (one with shadows and one
without) over the CPU time that landbench needs for 50 ms of a trial, everything included.
Run: python benchmarks/speed.py [--rounds N]. MuJoCo's side needs libosmesa6.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import reference_scene as reference

# MuJoCo chooses its OpenGL when it is first imported.
from mujoco_frames import MujocoFrames

# isort: split
from landbench_frames import frame_drawer

from landbench.results.store import RunFolder
from landbench.scenarios import worker
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.sweep import FLY

SCENARIOS = ("day", "night_fog")
FRAMES, FRAME_S = 50, 0.05
FRAME_RATIO, LOOP_RATIO, FIRST_FRAME_S, WORKER_MB = 3.0, 3.0, 3.0, 500.0
FIRST_FRAME = """
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import Trial
with Trial(trial_settings([]), 0) as trial:
    assert trial.percept
"""
# A child's peak starts at its parent's size, so a small process in between does the measuring.
PEAK_OF = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def frame_ms(draw: Callable[[float], object]) -> float:
    """The mean over the whole descent."""
    start_s = time.process_time()
    for frame in range(1, FRAMES + 1):
        draw(reference.DESCENT_S * frame / FRAMES)
    return 1e3 * (time.process_time() - start_s) / FRAMES


def fly(out: Path, scenario: str, seed: int) -> tuple[float, float]:
    """CPU and simulated seconds of a trial that is flown and stored as a worker does it."""
    task = worker.Task(
        f"{scenario}-{seed}", scenario, {}, trial_settings([f"scenario={scenario}"]), seed
    )
    start_s = time.process_time()
    worker.fly(task, out / "stack.txt")
    cpu_s = time.process_time() - start_s
    result = RunFolder(out).read(task.name).row
    if result["outcome"] == "error":
        raise RuntimeError(result["reason"])
    return cpu_s, result["sim_s"]


def race(out: Path, rounds: int) -> dict[str, float]:
    """Milliseconds for each part. They take turns, so that a busy machine slows them alike."""
    RunFolder(out).trials.mkdir()
    fingerprints = defaultdict(dict, versions={"landbench": version("landbench")})
    worker.start(worker.Orders(out, FLY, tuple(sys.path), fingerprints, 600.0), worker.Pulse())
    ours = {"landbench": frame_drawer(), "landbench at 1920x1080": frame_drawer(1920, 1080)}
    peers = {"MuJoCo with shadows": MujocoFrames(True), "MuJoCo without": MujocoFrames(False)}
    frames, trials = defaultdict(list), defaultdict(list)
    for seed in range(1 + rounds):  # the first round compiles and loads
        for name, draw in ours.items():
            frames[name].append(frame_ms(draw))
        for name, peer in peers.items():
            peer.make_current()
            frames[name].append(frame_ms(peer))
        for scenario in SCENARIOS:
            trials[scenario].append(fly(out, scenario, seed))
    for peer in peers.values():
        peer.close()
    totals = {scenario: np.sum(flown[1:], axis=0) for scenario, flown in trials.items()}
    return {name: float(np.mean(times[1:])) for name, times in frames.items()} | {
        scenario: 1e3 * FRAME_S * cpu_s / sim_s for scenario, (cpu_s, sim_s) in totals.items()
    }


def first_frame_s() -> float:
    start_s = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_FRAME], check=True)
    return time.perf_counter() - start_s


def worker_mb(out: Path, trials: int) -> float:
    """The peak of the largest process in a run."""
    sweep = "-m", f"scenario={','.join(SCENARIOS)}", f"trials={trials}", "jobs=1", f"out={out}"
    command = [
        sys.executable,
        "-c",
        PEAK_OF,
        sys.executable,
        "-m",
        "landbench.cli.main",
        "run",
        *sweep,
    ]
    return int(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="trials of each scenario (10)")
    rounds = max(parser.parse_args().rounds, 1)
    with tempfile.TemporaryDirectory() as folder:
        ms = race(Path(folder), rounds)
        # Or the processes below would load the peer's OpenGL, which landbench does not use.
        for variable in ("MUJOCO_GL", "PYOPENGL_PLATFORM"):
            os.environ.pop(variable, None)
        start_s, memory_mb = first_frame_s(), worker_mb(Path(folder) / "run", rounds)
    print("CPU milliseconds for a frame, or for 50 ms of a trial")
    for name, value in ms.items():
        print(f"  {name:24}{value:7.2f}")
    frame_ratio = ms["MuJoCo with shadows"] / ms["landbench"]
    two_frames_ms = ms["MuJoCo with shadows"] + ms["MuJoCo without"]
    loop_ratio = two_frames_ms / np.mean([ms[scenario] for scenario in SCENARIOS])
    checks = (
        ("frame ratio", frame_ratio, "at least", FRAME_RATIO, frame_ratio >= FRAME_RATIO),
        ("loop ratio", loop_ratio, "at least", LOOP_RATIO, loop_ratio >= LOOP_RATIO),
        ("first frame, s", start_s, "at most", FIRST_FRAME_S, start_s <= FIRST_FRAME_S),
        ("a worker, MB", memory_mb, "at most", WORKER_MB, memory_mb <= WORKER_MB),
    )
    for name, value, side, target, met in checks:
        print(f"{name:26}{value:7.2f}  {side} {target:g}{'' if met else '  MISSED'}")
    return 0 if all(check[-1] for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
