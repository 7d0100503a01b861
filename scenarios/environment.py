"""The trial loop as a Gymnasium environment."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ..controllers.link import Link
from ..core.errors import InputError
from ..core.geometry import euler_to_matrix, matrix_to_euler
from ..core.percepts import Percept
from ..core.telemetry import Telemetry
from ..sim.flight.airframe import describe
from .compose import trial_settings
from .observations import OBSERVERS, Observer
from .trial import CONTROL_TICKS, TICKS_PER_S, Trial

STEP_S = CONTROL_TICKS / TICKS_PER_S
MOST_TILT_RAD = math.radians(45)
MOST_YAW_RATE_RADPS = math.radians(90)
REWARDS = {"landed": 1.0, "crashed": -1.0}
SHAPING = 0.1  # reward for each e-fold by which the distance to the pad shrinks


class Sticks:
    """A controller that sends whatever action it holds."""

    def __init__(self, hover_thrust: float) -> None:
        self.action = [0.0] * 4
        self.down = False
        self._hover_thrust = hover_thrust
        self._link = Link()
        self._yaw_rad: float | None = None

    def command(self, time_s: float, percepts: Sequence[Percept], telemetry: Telemetry) -> bytes:
        if self.down:
            return self._link.disarm(telemetry) if telemetry.armed else b""
        if self._yaw_rad is None:
            attitude = telemetry.attitude_at(time_s)
            if attitude is None:
                return b""
            self._yaw_rad = matrix_to_euler(attitude)[2]
        roll, pitch, yaw_rate, lift = self.action
        self._yaw_rad += yaw_rate * MOST_YAW_RATE_RADPS * STEP_S
        attitude = euler_to_matrix(roll * MOST_TILT_RAD, pitch * MOST_TILT_RAD, self._yaw_rad)
        hover = self._hover_thrust
        return self._link.fly(
            time_s, telemetry, attitude, hover + lift * (1 - hover if lift > 0 else hover)
        )


class LandingEnv(gymnasium.Env[Any, Any]):
    """`reset(seed=n)` meets the same world, wind and noise as `landbench run seed=n`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_S)}  # noqa: RUF012

    def __init__(
        self,
        scenario: str = "day",
        observation: str = "state",
        overrides: Sequence[str] = (),
        config_dir: str | Path | None = None,
        render_mode: str | None = None,
    ) -> None:
        """`overrides` are as on the command line, such as `["ugv.speed_mps=5"]`."""
        if observation not in OBSERVERS:
            raise InputError(f"observation: {observation!r} is not one of {', '.join(OBSERVERS)}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode: {render_mode!r} is not rgb_array or None")
        words = [overrides] if isinstance(overrides, str) else overrides
        self.settings = trial_settings([f"scenario={scenario}", *words], config_dir)
        self.render_mode = render_mode
        self._observer: Observer = OBSERVERS[observation](self.settings)
        self.observation_space = self._observer.space
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (4,), np.float32)
        self._sticks = Sticks(0.0)
        self._trial: Trial | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        if seed is None:
            seed = int(self.np_random.integers(2**20, 2**31))  # clear of the seeds people report
        self._sticks = Sticks(describe(self.settings.aircraft).hover_thrust)
        self._trial = Trial(
            self.settings, seed, controller=self._sticks, eyes=self._observer.eyes, log=False
        )
        return self._observer.observe(self._trial), {"seed": seed}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        trial = self._trial
        if trial is None or trial.done:
            raise gymnasium.error.ResetNeeded("call reset() before step(), and after an episode")
        values = np.asarray(action, float)
        if values.shape != (4,) or not math.isfinite(values.sum()):
            raise InputError(f"action: must be 4 finite numbers, not {action!r}")
        self._sticks.action = values.clip(-1, 1).tolist()
        before = _closeness(trial)
        trial.step()
        reward = SHAPING * (_closeness(trial) - before)
        observation = self._observer.observe(trial)
        if trial.scorer.has_touched:
            # As a contact switch would. The scorer then needs three seconds of rest.
            self._sticks.down = True
            while not trial.done:
                trial.step()
        verdict = trial.scorer.verdict
        if verdict is None:
            return observation, reward, False, False, {}
        truncated = verdict.outcome == "timeout" and not self._sticks.down
        info = {key: value for key, value in asdict(verdict).items() if value is not None}
        return observation, reward + REWARDS.get(verdict.outcome, 0), not truncated, truncated, info

    def render(self) -> Any:
        """The first camera's view, without fog, darkness or noise."""
        trial = self._trial
        if self.render_mode is None or trial is None:
            return None
        camera = next(iter(trial.stage.rig.cameras.values()))
        return trial.stage.renderer.view(camera, trial.time_s, trial.truth.aircraft)

    def close(self) -> None:
        if self._trial:
            self._trial.close()
        self._trial = None


def _closeness(trial: Trial) -> float:
    return -math.log1p(math.dist(trial.truth.deck.position_m, trial.truth.aircraft.position_m))
