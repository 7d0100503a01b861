"""Lands through the Gymnasium environment with a scripted policy.

python examples/gymnasium_landing.py
"""

import gymnasium
import numpy as np


class Policy:
    def __init__(self) -> None:
        self.trim = np.zeros(3)  # integrates away drag and the autopilot's tilt error

    def __call__(self, state: np.ndarray) -> np.ndarray:
        offset, slip, velocity = state[0:3], state[3:6], state[6:9]
        on_course = np.hypot(*offset[:2]) < 0.1 + 0.3 * offset[2]
        sink = min(0.4 + 0.4 * offset[2], 2.5) if on_course else 0.0
        error = np.append(slip[:2] + np.clip(0.8 * offset[:2], -3, 3), sink - velocity[2])
        self.trim += 0.04 * np.clip(error, -0.5, 0.5)
        forward, right, down = (0.3, 0.3, 0.4) * (error + self.trim)
        return np.array([right, -forward, 0.0, -down], np.float32).clip(-0.7, 0.7)


def land(seed: int) -> dict:
    with gymnasium.make("landbench.scenarios:Landing-v0", scenario="day") as env:
        state, info = env.reset(seed=seed)
        policy, ended = Policy(), False
        while not ended:
            state, _, terminated, truncated, info = env.step(policy(state))
            ended = terminated or truncated
    return info


if __name__ == "__main__":
    print(land(seed=0))
