"""The weather, vehicle, world and cameras of one seed."""

from functools import cached_property

from ..core.settings import Plugin
from ..sim.render.renderer import Renderer
from ..sim.render.rig import build_rig
from ..sim.weather import Weather
from ..sim.world.drive import Drive
from ..sim.world.world import World
from .plugins import blamed_on, build
from .settings import TrialSettings


class Stage:
    def __init__(self, settings: TrialSettings, seed: int) -> None:
        self.settings = settings
        self.seed = seed
        self.weather = Weather.draw(settings.weather, seed)
        if isinstance(path := settings.ugv.path, Plugin):
            with blamed_on(path):
                self.drive = Drive(settings.ugv, seed, build(path, seed=seed))
        else:
            self.drive = Drive(settings.ugv, seed)
        self.world = World(settings.world, settings.ugv, settings.pad, self.drive, seed)
        self.rig = build_rig(settings.cameras)
        """The true calibration."""

    @cached_property
    def renderer(self) -> Renderer:
        """Made at first use, so that a trial that looks at nothing pays for no cameras."""
        settings, engine = self.settings, None
        if settings.renderer.name == "airsim":
            from ..sim.render.airsim.engine import AirSimEngine

            vehicles = 1 + settings.world.lookalikes
            engine = AirSimEngine(settings.renderer, self.world, self.drive.deck_at, vehicles)
        return Renderer(settings.cameras, self.weather, self.world, self.seed, engine)

    def close(self) -> None:
        if "renderer" in vars(self):
            self.renderer.close()
