"""Simulated seconds per CPU second of the Gymnasium environment, beside RotorPy and PyFlyt.

PyFlyt needs an older NumPy, so the peers live in an environment of their own:

    python -m venv peers && peers/bin/pip install rotorpy PyFlyt
    python benchmarks/gymnasium_speed.py peers/bin/python

Each flies one aircraft near hover, at its default rates, in
episodes of at most 10 s. Resets are timed; imports and a first episode are not.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

EPISODE_S = 10.0
TIMED_CPU_S = 4.0


def gymnasium_episode(env: Any, action: list[float], step_s: float, seed: int) -> float:
    import numpy as np

    env.reset(seed=seed)
    held = np.array(action, env.action_space.dtype)
    for step in range(round(EPISODE_S / step_s)):
        _, _, terminated, truncated, _ = env.step(held)
        if terminated or truncated:
            return (step + 1) * step_s
    return EPISODE_S


def landbench(observation: str) -> Callable[[int], float]:
    import gymnasium

    env = gymnasium.make("landbench.scenarios:Landing-v0", observation=observation)
    return partial(gymnasium_episode, env, [0, 0, 0, 0.02], 0.05)


def pyflyt() -> Callable[[int], float]:
    import gymnasium
    import PyFlyt.gym_envs  # noqa: F401

    env = gymnasium.make("PyFlyt/QuadX-Hover-v4", flight_dome_size=1e3)
    return partial(gymnasium_episode, env, [0, 0, 0, 0.4], env.unwrapped.env_step_ratio / 120)


def rotorpy() -> Callable[[int], float]:
    """Its simulation loop, which like ours has wind, sensors, an estimator and a controller."""
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.environments import Environment
    from rotorpy.trajectories.hover_traj import HoverTraj
    from rotorpy.vehicles.hummingbird_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor

    def episode(_seed: int) -> float:
        loop = Environment(Multirotor(quad_params), SE3Control(quad_params), HoverTraj())
        return float(loop.run(t_final=EPISODE_S, plot=False, terminate=False)["time"][-1])

    return episode


def rotorpy_bare() -> Callable[[int], float]:
    """Its bare vehicle, without sensors or wind: the quickest way to step one aircraft."""
    from rotorpy.vehicles.hummingbird_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor

    vehicle = Multirotor(quad_params, control_abstraction="cmd_ctatt")
    command = {"cmd_thrust": 9.81 * quad_params["mass"], "cmd_q": [0, 0, 0, 1]}

    def episode(_seed: int) -> float:
        state = vehicle.initial_state
        for _ in range(round(EPISODE_S / 0.01)):
            state = vehicle.step(state, command, 0.01)
        return EPISODE_S

    return episode


OURS = {name: partial(landbench, name) for name in ("state", "percept", "pixels")}
PEERS = {"rotorpy": rotorpy, "rotorpy_bare": rotorpy_bare, "pyflyt": pyflyt}


def measure(episode: Callable[[int], float]) -> float:
    episode(0)
    simulated_s, seed, started_s = 0.0, 0, time.process_time()
    while (cpu_s := time.process_time() - started_s) < TIMED_CPU_S:
        simulated_s += episode(seed := seed + 1)
    return simulated_s / cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", nargs="?", default=sys.executable)
    parser.add_argument("--only", choices=[*OURS, *PEERS], help="time one, in this process")
    arguments = parser.parse_args()
    if arguments.only:
        print(f"\nspeed {measure((OURS | PEERS)[arguments.only]())}")
        return
    speeds = {}
    for name in (*OURS, *PEERS):
        python = arguments.peer_python if name in PEERS else sys.executable
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.check_output([python, __file__, "--only", name], env=one_thread)
        speeds[name] = float(output.rpartition(b"speed ")[2].split()[0])
        print(f"{name:13} {speeds[name]:7.1f} simulated s per CPU s")
    for peer in PEERS:
        print(f"state over {peer}: {speeds['state'] / speeds[peer]:.1f}")


if __name__ == "__main__":
    main()
