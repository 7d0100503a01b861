"""Builds the perception and the controller that a trial's settings ask for."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..core.interfaces import Controller, Onboard, Perception
from ..core.pad import Pad
from ..core.percepts import Percept
from ..core.settings import Plugin
from ..core.telemetry import Telemetry
from ..core.truth import Truth
from ..sim.flight.airframe import describe
from ..sim.render.rig import build_rig
from .oracle import Oracle
from .plugins import CheckedController, CheckedPerception, build
from .settings import TrialSettings
from .stage import Stage


@dataclass(frozen=True)
class Eyes:
    """Cameras and perception together. Truth stops at the renderer, except for the oracle."""

    look: Callable[[int, Truth, Telemetry], Percept]
    plugin: Plugin | None = None
    """The user's perception or detector, whose `compute_s` applies."""
    busy_s: Callable[[], float] = float
    """The simulated time that the last look took."""
    stage_seconds: dict[str, float] = field(default_factory=dict)
    """Filled in by the shipped pipeline as it runs."""


def onboard_of(settings: TrialSettings) -> Onboard:
    rig = build_rig(settings.cameras, believed=True)
    return Onboard(rig, Pad.of(settings.pad), describe(settings.aircraft))


def build_eyes(stage: Stage, onboard: Onboard) -> Eyes:
    def through(perception: Perception) -> Callable[[int, Truth, Telemetry], Percept]:
        return lambda frame, truth, telemetry: perception.perceive(
            stage.renderer.capture(frame, truth.time_s, truth.aircraft), telemetry
        )

    settings = stage.settings.perception
    if isinstance(settings, Plugin):
        perception = CheckedPerception(settings, onboard=onboard)
        return Eyes(through(perception), settings, lambda: settings.compute_s)
    if settings.name == "oracle":
        oracle = Oracle(stage)
        return Eyes(lambda _frame, truth, _telemetry: oracle.perceive(truth))
    from ..perception.pipeline import Pipeline  # loads ONNX Runtime, which the others spare

    plugin = settings.detector
    pipeline = Pipeline(onboard, settings, plugin and build(plugin, onboard=onboard))
    return Eyes(through(pipeline), plugin, lambda: pipeline.busy_s, pipeline.stage_seconds)


def build_controller(settings: TrialSettings, onboard: Onboard) -> Controller:
    controller = settings.controller
    if isinstance(controller, Plugin):
        return CheckedController(controller, onboard=onboard)
    if controller.name == "external":
        from ..controllers.external import ExternalController

        return ExternalController(onboard, controller)
    from ..controllers.lander import Lander

    return Lander(onboard, controller)
