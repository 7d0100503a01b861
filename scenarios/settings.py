"""Everything that, with a seed, decides one trial."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Tag, model_validator

from ..controllers.settings import ControllerSettings
from ..core.settings import Plugin, Settings
from ..perception.settings import PerceptionSettings
from ..sim.flight.settings import AircraftSettings, AutopilotSettings, SensorSettings
from ..sim.render.settings import CamerasSettings, RendererSettings
from ..sim.start_settings import StartSettings
from ..sim.weather import WeatherSettings
from ..sim.world.settings import PadSettings, UgvSettings, WorldSettings

SHIPPED, PLUGIN = "<shipped>", "<plug-in>"  # pydantic puts these tags in an error's location


def _shipped_or_plugin(value: Any) -> str:
    named = isinstance(value, Plugin) or (isinstance(value, dict) and "_target_" in value)
    return PLUGIN if named else SHIPPED


class TrialSettings(Settings):
    weather: WeatherSettings = WeatherSettings()
    ugv: UgvSettings = UgvSettings()
    pad: PadSettings = PadSettings()
    world: WorldSettings = WorldSettings()
    start: StartSettings = StartSettings()
    aircraft: AircraftSettings = AircraftSettings()
    sensors: SensorSettings = SensorSettings()
    autopilot: AutopilotSettings = AutopilotSettings()
    cameras: CamerasSettings = CamerasSettings()
    renderer: RendererSettings = RendererSettings()
    perception: Annotated[
        Annotated[PerceptionSettings, Tag(SHIPPED)] | Annotated[Plugin, Tag(PLUGIN)],
        Discriminator(_shipped_or_plugin),
    ] = PerceptionSettings()
    controller: Annotated[
        Annotated[ControllerSettings, Tag(SHIPPED)] | Annotated[Plugin, Tag(PLUGIN)],
        Discriminator(_shipped_or_plugin),
    ] = ControllerSettings()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        band = self.perception.name if isinstance(self.perception, PerceptionSettings) else None
        if band in ("rgb", "ir") and getattr(self.cameras, band) is None:
            raise ValueError(f"perception={band} needs cameras.{band}, which is not fitted")
        if self.pad.size_m > min(self.ugv.deck_length_m, self.ugv.deck_width_m):
            raise ValueError(
                f"a pad.size_m of {self.pad.size_m:g} does not fit the deck: ugv.deck_length_m is "
                f"{self.ugv.deck_length_m:g} and ugv.deck_width_m is {self.ugv.deck_width_m:g}"
            )
        if self.renderer.name == "airsim" and not self.pad.present:
            raise ValueError("renderer=airsim needs a pad: its level's safe ground is not known")
        return self
