"""An aircraft with its autopilot: MAVLink bytes in and out, and truth for the simulator."""

from typing import Protocol

from ...core.truth import Truth
from ..start import Start
from ..weather import Weather
from ..world.drive import Drive
from .embedded.autopilot import EmbeddedAutopilot
from .plant import GroundAt, Plant
from .px4.autopilot import Px4Autopilot
from .settings import AircraftSettings, AutopilotSettings, SensorSettings
from .vectors import STEP_S


class Autopilot(Protocol):
    boot_offset_s: float

    @property
    def armed(self) -> bool: ...

    def advance(self, until_step: int, commands: bytes) -> bytes: ...

    def close(self) -> dict[str, bytes]: ...


class Flight:
    """At time 0 it is armed and in trim, and holds its attitude and thrust until told otherwise."""

    def __init__(
        self,
        aircraft: AircraftSettings,
        sensors: SensorSettings,
        autopilot: AutopilotSettings,
        weather: Weather,
        drive: Drive | None,
        ground_at: GroundAt,
        start: Start,
        seed: int,
    ) -> None:
        self.plant = Plant(aircraft, sensors, weather, drive, ground_at, seed)
        self._autopilot: Autopilot = (
            Px4Autopilot(autopilot, self.plant, start)
            if autopilot.name == "px4"
            else EmbeddedAutopilot(autopilot, self.plant, start, seed)
        )
        self.boot_offset_s = self._autopilot.boot_offset_s
        """What the autopilot's clock reads at time 0."""

    def advance(self, until_s: float, commands: bytes) -> bytes:
        """Obey `commands` now, fly until `until_s` (to 2 ms), and return the telemetry."""
        return self._autopilot.advance(round(until_s / STEP_S), commands)

    def truth(self) -> Truth:
        return self.plant.truth(self._autopilot.armed)

    def close(self) -> dict[str, bytes]:
        """Stop the autopilot, and return its logs by file name."""
        return self._autopilot.close()
