"""The three kinds of observation of the Gymnasium environment.

Vectors are in level axes that turn with the aircraft's heading: forward, right, down.
"""

from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from ..core.arrays import Floats, Image
from ..core.geometry import euler_to_matrix, matrix_to_euler
from ..core.interfaces import Onboard
from ..core.percepts import Percept
from ..core.telemetry import Telemetry
from ..core.truth import Truth
from ..sim.render.rig import build_rig
from .crew import Eyes, build_eyes
from .settings import TrialSettings
from .stage import Stage
from .trial import Trial

BOUND = 1000.0  # vectors are clipped to this, which no flight near the vehicle reaches
TELEMETRY_SIZE = 10


class Observer(Protocol):
    """Made once for an environment; `eyes` is called at the start of each episode."""

    @property
    def space(self) -> spaces.Space[Any]: ...

    def eyes(self, stage: Stage, onboard: Onboard, /) -> Eyes | None: ...

    def observe(self, trial: Trial, /) -> Any: ...


def _vector_space(size: int) -> spaces.Box:
    return spaces.Box(-BOUND, BOUND, (size,), np.float32)


def _vector(*parts: Any) -> Image:
    return np.concatenate(parts, dtype=np.float32).clip(-BOUND, BOUND)


def _levelling(attitude: Floats | None) -> Floats:
    """From body axes to level ones."""
    roll, pitch, _ = (0.0, 0.0, 0.0) if attitude is None else matrix_to_euler(attitude)
    return euler_to_matrix(roll, pitch, 0.0)


def _telemetry(trial: Trial) -> tuple[float, ...]:
    """Roll and pitch, three body rates, three specific forces, and the range with its validity."""
    telemetry = trial.telemetry
    roll, pitch, _ = matrix_to_euler(_levelling(telemetry.attitude_at(trial.time_s)))
    force = telemetry.inertial[-1].specific_force_mps2 if telemetry.inertial else (0.0, 0.0, 0.0)
    echo = telemetry.range_m
    return roll, pitch, *telemetry.body_rates_radps, *force, echo or 0.0, echo is not None


class StateObserver:
    """Truth, at once: the pad's offset and velocity from the aircraft, then the aircraft's own
    velocity, roll, pitch and body rates."""

    def __init__(self, settings: TrialSettings) -> None:
        self.space = _vector_space(14)

    def eyes(self, stage: Stage, onboard: Onboard) -> None:
        return None

    def observe(self, trial: Trial) -> Image:
        aircraft, deck = trial.truth.aircraft, trial.truth.deck
        roll, pitch, yaw = matrix_to_euler(aircraft.rotation)
        heading = euler_to_matrix(0.0, 0.0, yaw)
        return _vector(
            (deck.position_m - aircraft.position_m) @ heading,
            (deck.velocity_mps - aircraft.velocity_mps) @ heading,
            aircraft.velocity_mps @ heading,
            (roll, pitch),
            aircraft.angular_velocity_radps @ aircraft.rotation,
        )


class PerceptObserver:
    """The pad's offset when it was last read, that frame's age, whether it has been read at all,
    then the telemetry."""

    def __init__(self, settings: TrialSettings) -> None:
        self.space = _vector_space(5 + TELEMETRY_SIZE)
        self._sighting: tuple[float, Floats] | None = None

    def eyes(self, stage: Stage, onboard: Onboard) -> Eyes:
        self._sighting = None
        return build_eyes(stage, onboard)

    def observe(self, trial: Trial) -> Image:
        for percept in trial.due:
            if percept.pad:
                levelling = _levelling(trial.telemetry.attitude_at(percept.time_s))
                self._sighting = percept.time_s, levelling @ percept.pad.position_m
        seen_s, offset_m = self._sighting or (0.0, np.zeros(3))
        return _vector(offset_m, (trial.time_s - seen_s, bool(self._sighting)), _telemetry(trial))


class PixelObserver:
    """Each camera's newest frame whose latency has passed (black before that), and telemetry."""

    def __init__(self, settings: TrialSettings) -> None:
        cameras = build_rig(settings.cameras).cameras
        self._bands = {
            band: spaces.Box(0, 255, (camera.height, camera.width, 3), np.uint8)
            if band == "rgb"
            else spaces.Box(0, 65535, (camera.height, camera.width), np.uint16)
            for band, camera in cameras.items()
        }
        self.space = spaces.Dict({**self._bands, "telemetry": _vector_space(TELEMETRY_SIZE)})
        self._on_their_way: dict[float, dict[str, Image]] = {}
        self._images: dict[str, Image] = {}

    def eyes(self, stage: Stage, onboard: Onboard) -> Eyes:
        self._on_their_way.clear()
        self._images = {band: np.zeros(box.shape, box.dtype) for band, box in self._bands.items()}

        def look(frame: int, truth: Truth, _: Telemetry) -> Percept:
            capture = stage.renderer.capture(frame, truth.time_s, truth.aircraft)
            self._on_their_way[truth.time_s] = {
                band: getattr(capture, band).read() for band in self._bands
            }
            return Percept(truth.time_s)

        return Eyes(look)

    def observe(self, trial: Trial) -> dict[str, Image]:
        for percept in trial.due:
            self._images = self._on_their_way.pop(percept.time_s)
        images = {band: image.copy() for band, image in self._images.items()}
        return images | {"telemetry": _vector(_telemetry(trial))}


OBSERVERS: dict[str, type[StateObserver | PerceptObserver | PixelObserver]] = {
    "state": StateObserver,
    "percept": PerceptObserver,
    "pixels": PixelObserver,
}
