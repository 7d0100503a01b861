"""One trial, as an object that is stepped, on one simulated clock."""

import io
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from ..core.interfaces import Controller, Onboard
from ..core.percepts import SAFE_FROM, Percept, Safety
from ..core.record import TrialRecord
from ..core.settings import Plugin
from ..core.stopwatch import Stopwatch
from ..core.telemetry import Telemetry
from ..core.truth import Truth
from ..results.frame_scores import LOWEST_ASSESSED_M, FrameScorer
from ..results.scorer import Scorer
from ..sim.flight.flight import Flight
from ..sim.flight.trim import trim_down
from ..sim.start import draw_start
from .crew import Eyes, build_controller, build_eyes, onboard_of
from .flight_log import FlightLog, estimate_coverage
from .settings import TrialSettings
from .stage import Stage
from .zone_truth import safe_pixels

TICKS_PER_S = 500  # every event falls on a physics step
CONTROL_TICKS = 25  # 20 Hz


class Aircraft(Protocol):
    """What flies: the dynamics with an autopilot, or a script."""

    boot_offset_s: float

    def advance(self, until_s: float, commands: bytes, /) -> bytes: ...

    def truth(self) -> Truth: ...

    def close(self) -> dict[str, bytes]: ...


def launch(stage: Stage) -> Aircraft:
    """The aircraft of the stage's settings, at its start."""
    settings, world = stage.settings, stage.world
    trim = partial(trim_down, settings.aircraft, stage.weather)
    start = draw_start(settings.start, world.start_targets(), stage.rig, trim, stage.seed)
    return Flight(
        settings.aircraft,
        settings.sensors,
        settings.autopilot,
        stage.weather,
        stage.drive if settings.pad.present else None,
        world.ground_at,
        start,
        stage.seed,
    )


def _ticks(seconds: float) -> int:
    return round(seconds * TICKS_PER_S)


class Trial:
    """Use it in a `with` block. Between steps it rests just before a call to the controller."""

    def __init__(
        self,
        settings: TrialSettings,
        seed: int,
        *,
        aircraft: Callable[[Stage], Aircraft] = launch,
        controller: Controller | None = None,
        eyes: Callable[[Stage, Onboard], Eyes | None] = build_eyes,
        log: bool = True,
    ) -> None:
        """`aircraft`, `controller` and `eyes` stand in for those of the settings."""
        self._started_cpu_s = time.process_time()
        self._stopwatch = Stopwatch()
        self._files: dict[str, bytes] = {}
        self._log = FlightLog(settings.pad.present) if log else None
        self._tick = self._frame = self._eyes_free_tick = self._controller_free_tick = 0
        self._percepts: deque[tuple[int, Percept]] = deque()
        self._commands: deque[tuple[int, bytes]] = deque()
        self.settings = settings
        self.due: list[Percept] = []
        """The percepts that the controller gets at the next step."""
        self.percept: Percept | None = None
        """That of the latest frame, which the controller may not have yet."""
        self.frame_truth: Truth | None = None
        """The truth when that frame was taken."""
        with ExitStack() as resources:
            with self._stopwatch.timing("setup"):
                self._assemble(resources, seed, aircraft, controller, eyes)
            # The controller runs when a frame's result is ready, so the latency is exact.
            self._run_until(
                (self._latency_ticks + self._compute_ticks["perception"]) % CONTROL_TICKS
            )
            self._resources = resources.pop_all()

    def _assemble(
        self,
        resources: ExitStack,
        seed: int,
        aircraft: Callable[[Stage], Aircraft],
        controller: Controller | None,
        eyes: Callable[[Stage, Onboard], Eyes | None],
    ) -> None:
        settings = self.settings
        self.stage = stage = Stage(settings, seed)
        resources.callback(stage.close)
        self.onboard = onboard_of(settings)
        self._eyes = eyes(stage, self.onboard)
        self.controller = controller or build_controller(settings, self.onboard)
        resources.callback(getattr(self.controller, "close", lambda: None))
        self._aircraft = aircraft(stage)
        resources.callback(lambda: self._files.update(self._aircraft.close()))
        self.telemetry = Telemetry(self._aircraft.boot_offset_s)
        reach_m = settings.aircraft.rotor_offset_m * math.sqrt(2) + settings.aircraft.rotor_radius_m
        self.scorer = Scorer(stage.world, settings.pad.size_m, reach_m)
        hull = stage.world.platform_points_m if settings.pad.present else None
        self.frame_scorer = FrameScorer(stage.rig, hull)
        self._plugins = {
            "perception": self._eyes.plugin if self._eyes else None,
            "control": settings.controller if isinstance(settings.controller, Plugin) else None,
        }
        self._compute_ticks = {
            part: _ticks(plugin.compute_s) if plugin else 0
            for part, plugin in self._plugins.items()
        }
        self._latency_ticks = _ticks(settings.sensors.latency_s)
        self._advance(0, b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @property
    def time_s(self) -> float:
        return self._tick / TICKS_PER_S

    @property
    def done(self) -> bool:
        return self.scorer.verdict is not None

    def step(self) -> None:
        """Call the controller, then fly for 50 ms."""
        if self._tick >= self._controller_free_tick:
            self._controller_free_tick = self._tick + self._compute_ticks["control"]
            with self._stopwatch.timing("control"):
                commands = self.controller.command(self.time_s, self.due, self.telemetry)
            self.due = []
            self._commands.append((self._controller_free_tick, commands))
            if self._log:
                self._log.add_command(
                    self.truth, commands, getattr(self.controller, "status", None)
                )
        self._run_until(self._tick + CONTROL_TICKS)

    def _run_until(self, end_tick: int) -> None:
        watching = self._eyes or self._log
        while True:
            frame_tick = _ticks(self._frame / self.settings.cameras.rate_hz)
            if watching and frame_tick == self._tick:
                self._take_frame()
                continue
            if self._tick == end_tick or self.done:
                break
            commands = b""
            while self._commands and self._commands[0][0] <= self._tick:
                commands += self._commands.popleft()[1]
            command_tick = self._commands[0][0] if self._commands else end_tick
            self._advance(
                min(end_tick, command_tick, frame_tick if watching else end_tick), commands
            )
        while self._percepts and self._percepts[0][0] <= self._tick:
            self.due.append(self._percepts.popleft()[1])

    def _advance(self, tick: int, commands: bytes) -> None:
        with self._stopwatch.timing("flight"):
            telemetry = self._aircraft.advance(tick / TICKS_PER_S, commands)
            self.telemetry.feed(telemetry)
            self.truth = self._aircraft.truth()
        if self._log:
            self._log.add_traffic(self.time_s, commands)
            self._log.add_traffic(tick / TICKS_PER_S, telemetry)
        self._tick = tick
        self.scorer.observe(self.truth)

    def _take_frame(self) -> None:
        percept, truth = None, self.truth
        if self._eyes and self._tick >= self._eyes_free_tick:
            with self._stopwatch.timing("perception"):
                percept = self._eyes.look(self._frame, truth, self.telemetry)
            self._eyes_free_tick = self._tick + _ticks(self._eyes.busy_s())
            self._percepts.append((self._eyes_free_tick + self._latency_ticks, percept))
        self.percept, self.frame_truth = percept, truth
        if self._log:
            with self._stopwatch.timing("scoring"):
                self.frame_scorer.score(truth, percept)
                if percept and percept.safety and self.settings.renderer.name == "embedded":
                    self._score_zones(truth, percept.safety)
                self._log.add_frame(self._frame, truth, percept)
        self._frame += 1

    def _score_zones(self, truth: Truth, safety: Safety) -> None:
        north, east, down = truth.aircraft.position_m
        if self.stage.world.ground_at(north, east)[0] - down <= LOWEST_ASSESSED_M:
            return
        safe, step = safe_pixels(self.stage, safety.band, truth)
        camera, called = self.stage.rig.cameras[safety.band], safety.probability
        rows = np.arange(0, camera.height, step) * called.shape[0] // camera.height
        columns = np.arange(0, camera.width, step) * called.shape[1] // camera.width
        self.frame_scorer.score_zones(called[np.ix_(rows, columns)] >= SAFE_FROM, safe)

    def record(self) -> TrialRecord:
        """Ends the trial, which must be done and logged."""
        self.close()
        assert self._log and self.scorer.verdict
        verdict = asdict(self.scorer.verdict)
        steps = self._log.steps(self.frame_scorer.frames)
        files = self._log.files() | self._files
        if isinstance(self.settings.ugv.path, Plugin) or self.settings.ugv.waypoint_file:
            np.save(buffer := io.BytesIO(), self.stage.drive.route.stored())
            files["route.npy"] = buffer.getvalue()
        details = {
            "touchdown_point_m": verdict.pop("touchdown_point_m"),
            "events": self._log.events,
            "estimate_coverage": estimate_coverage(steps["estimate_nees"]),
            "slz_confusion": self.frame_scorer.zone_confusion.tolist(),
            "light_lux": self.stage.weather.settings.light_lux,
            **self._timings(),
        }
        cost = {"sim_s": self.time_s, "cpu_s": time.process_time() - self._started_cpu_s}
        return TrialRecord(verdict | self.frame_scorer.totals() | cost, details, steps, files)

    def _timings(self) -> dict[str, Any]:
        calls = self._stopwatch.calls
        stages = {
            name: {"seconds": seconds, "calls": calls[name]}
            for name, seconds in self._stopwatch.seconds.items()
        }
        plugins = [
            {"target": plugin.target, "compute_s": plugin.compute_s, **stages[part]}
            for part, plugin in self._plugins.items()
            if plugin and part in stages
        ]
        for name, seconds in (self._eyes.stage_seconds if self._eyes else {}).items():
            stages[f"perception.{name}"] = {"seconds": seconds, "calls": calls["perception"]}
        return {"stages": stages, "plugins": plugins}


def fly(
    settings: TrialSettings, seed: int, on_step: Callable[[Trial], object] | None = None
) -> TrialRecord:
    with Trial(settings, seed) as trial:
        while not trial.done:
            trial.step()
            if on_step:
                on_step(trial)
        return trial.record()
