"""Trials on paper: a stand-in for `scenarios.trial.fly` that takes a millisecond.

Workers import it. A file named `<fault>-<seed>` in the folder `$PAPER_FAULTS` makes that seed
misbehave, and every flight is noted in that folder's `flown`.
"""

import ctypes
import math
import os
import random
import resource
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from landbench.core.record import TrialRecord

NINETY_PERCENT_MPS = 8.0


def landing_chance(settings):
    by_speed = 1 / (1 + math.exp((settings.ugv.speed_mps - NINETY_PERCENT_MPS) / 0.5) / 9)
    return by_speed if settings.weather.visibility_m > 12 else 0.0


def fly(settings, seed, on_step=None):
    faults = Path(os.environ["PAPER_FAULTS"])
    with (faults / "flown").open("a") as log:
        print(seed, os.getpid(), os.environ["OMP_NUM_THREADS"], file=log)
    if (faults / f"raise-{seed}").exists():
        raise ZeroDivisionError(f"seed {seed} divided")
    if (faults / f"crash-{seed}").exists():
        ctypes.string_at(0)
    if (faults / f"exit-{seed}").exists():
        sys.exit(3)
    if (faults / f"fill-{seed}").exists():  # writes now fail part way, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    while (faults / f"hang-{seed}").exists():
        time.sleep(0.05)
    body = SimpleNamespace(position_m=(0, 0, 0))
    for _ in range(20 * (faults / f"slow-{seed}").exists()):
        time.sleep(0.05)
        on_step(SimpleNamespace(time_s=1.0, truth=SimpleNamespace(deck=body, aircraft=body)))
    return record(settings, seed)


def record(settings, seed):
    chance = random.Random(seed)
    landed = chance.random() < landing_chance(settings)
    point = [chance.gauss(0, 0.01 * (1 + settings.weather.wind_mps)) for _ in range(2)]
    heights = [25 * 0.9**frame for frame in range(40)]
    errors = [h * chance.uniform(0.002, 0.004) if h < 20 else math.inf for h in heights]
    steps = {
        "time_s": [0.5 * frame for frame in range(40)],
        "phase": ["search"] * 5 + ["descend"] * 35,
        "range_m": heights,
        "pose_error_m": errors,
        "platform_detected": [h > 10 if h > 3 else None for h in heights],
    }
    for axis, scale in (("north", 0.1), ("east", -0.2), ("down", 1)):
        steps[f"{axis}_m"] = [-scale * h for h in heights]
        steps[f"deck_{axis}_m"] = [0.0] * 40
        steps[f"estimate_{axis}_m"] = [scale * h * 1.02 if h < 20 else None for h in heights]
    result = {
        "outcome": "landed" if landed else "crashed",
        "reason": "" if landed else f"hit the deck at {chance.uniform(2, 3):.2f} m/s down",
        "touchdown_error_m": math.hypot(*point) if landed else None,
        "time_to_land_s": chance.uniform(15, 20) if landed else None,
        "pose_error_m": errors[15] if landed else math.inf,
        "sim_s": 20.0,
        "cpu_s": time.process_time(),
    }
    details = {
        "touchdown_point_m": point if landed else None,
        "stages": {"perception": {"seconds": 0.4, "calls": 400}},
        "plugins": [],
    }
    return TrialRecord(result, details, steps, {"mavlink.tlog": b"\xfd"})
