"""The aircraft's cameras: lazy frames of a scene, and the truth behind them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.camera import Band, Camera
from ...core.chance import stream
from ...core.errors import InputError
from ...core.frames import Capture, Frame, Window
from ...core.truth import BodyState
from ..scene import Scene
from ..weather import Weather
from .atmosphere import Light, light_in
from .faults import Interruptions
from .lanes import Table
from .rasteriser import Geometry, Rasteriser
from .rig import build_rig
from .sensors import RADIANCE, THERMAL, Blur, Sensor, expose_thermal, expose_visible, noiseless
from .settings import CamerasSettings, ThermalSettings, VisibleSettings

_VEIL_PER_M = 1e6  # a blinded camera looks into endless fog
_METER_POINTS = 4  # along the longer side


class Picture(Protocol):
    """What lies before one camera at one instant, whoever drew it."""

    def draw(self, sensor: Sensor, blur: Blur, window: Window, step: int) -> Table:
        """What `sensors.develop` gives for those pixels."""
        ...


class Engine(Protocol):
    def shoot(
        self, camera: Camera, light: Light, time_s: float, body: BodyState, delay_s: float
    ) -> Picture:
        """What a camera fixed to `body` sees, as things stood `delay_s` before `time_s`."""
        ...

    def close(self) -> None: ...


class Renderer:
    """With an `engine`, that draws the cameras' pictures instead of the embedded rasteriser."""

    def __init__(
        self,
        cameras: CamerasSettings,
        weather: Weather,
        scene: Scene,
        seed: int,
        engine: Engine | None = None,
    ) -> None:
        self.rig = build_rig(cameras)
        self._rasteriser = Rasteriser(scene)
        self.engine = engine or self._rasteriser
        sunny = weather.settings.model_copy(update={"light_lux": 20_000.0})
        fair = replace(weather, settings=sunny, visible_extinction_per_m=0.0)
        self._daylight = light_in(fair, thermal=False)
        self._channels = {
            band: _Channel(
                getattr(cameras, band),
                camera,
                light_in(weather, band == "ir"),
                Interruptions(cameras, band, seed),
                int(stream(seed, f"{band} noise").integers(2**31)),
                self.engine,
            )
            for band, camera in self.rig.cameras.items()
        }

    def capture(self, frame_index: int, time_s: float, aircraft: BodyState) -> Capture:
        """Nothing is drawn until it is read. Only a frozen camera depends on earlier calls."""
        frames = {
            band: channel.frame(frame_index, time_s, aircraft)
            for band, channel in self._channels.items()
        }
        return Capture(time_s, frames.get("rgb"), frames.get("ir"))

    def geometry(self, band: Band, time_s: float, aircraft: BodyState, step: int = 1) -> Geometry:
        """The truth at the pixels of `read(step=step)`, without blur or lag."""
        if self.engine is not self._rasteriser:
            raise InputError(
                "renderer: export, check and perception=oracle need the truth behind each pixel, "
                "which only renderer=embedded has"
            )
        unshaded = self._daylight._replace(shadows=False)
        shot = self._rasteriser.shoot(self.rig.cameras[band], unshaded, time_s, aircraft)
        return shot.geometry(step)

    def view(self, camera: Camera, time_s: float, state: BodyState) -> Image:
        """A clean picture in fair daylight from any camera fixed to `state`."""
        shot = self._rasteriser.shoot(camera, self._daylight, time_s, state)
        sensor, blur = noiseless()
        whole = Window(0, 0, camera.width, camera.height)
        return _unpack(sensor, shot.draw(sensor, blur, whole, 1))

    def close(self) -> None:
        for channel in self._channels.values():
            channel.last = None
        self._rasteriser.close()
        self.engine.close()


@dataclass
class _Channel:
    settings: VisibleSettings | ThermalSettings
    camera: Camera
    light: Light
    interruptions: Interruptions
    key: int
    engine: Engine
    last: tuple[Frame, float, float] | None = None
    """The latest frame, when it was taken, and when it was last shown."""

    def frame(self, index: int, time_s: float, aircraft: BodyState) -> Frame:
        if self.last and self.interruptions.repeats(self.last[1], self.last[2], time_s):
            frame, taken_s, _ = self.last
        else:
            light = self.light
            if self.interruptions.blinded(time_s):
                light = light._replace(extinction_per_m=_VEIL_PER_M, zenith=light.airlight)
            exposure = _Exposure(partial(self._take, light, index, time_s, aircraft))
            frame, taken_s = Frame(self.camera.width, self.camera.height, exposure.read), time_s
        self.last = frame, taken_s, time_s
        return frame

    def _take(
        self, light: Light, index: int, time_s: float, aircraft: BodyState
    ) -> tuple[Picture, Sensor, Blur]:
        settings, frame_key = self.settings, (self.key + (int(index) + 1) * 0x9E3779B1) % 2**31
        if isinstance(settings, ThermalSettings):
            age_s = self.interruptions.shutter_age_s(time_s)
            sensor, blur = expose_thermal(settings, light.air_k, age_s, frame_key, self.key)
            picture = self.engine.shoot(self.camera, light, time_s, aircraft, blur.delay_s)
            return picture, sensor, blur
        picture = self.engine.shoot(self.camera, light, time_s, aircraft, 0.0)
        return picture, *expose_visible(settings, light.lux, self._meter(picture), frame_key)

    def _meter(self, picture: Picture) -> float:
        """The mean radiance on a fixed coarse grid, each point seeing textures widely blurred."""
        width, height = self.camera.width, self.camera.height
        step = max(width, height) // _METER_POINTS
        window = Window((width - 1) % step // 2, (height - 1) % step // 2, width, height)
        values = picture.draw(Sensor(RADIANCE), Blur(step / 3), window, step).view(np.float32)
        return math.fsum(values.ravel().tolist()) / values.size


class _Exposure:
    """A frame that is taken when it is first read."""

    def __init__(self, take: Callable[[], tuple[Picture, Sensor, Blur]]) -> None:
        self._take = take
        self._taken: tuple[Picture, Sensor, Blur] | None = None

    def read(self, window: Window, step: int) -> Image:
        picture, sensor, blur = self._taken = self._taken or self._take()
        return _unpack(sensor, picture.draw(sensor, blur, window, step))


def _unpack(sensor: Sensor, values: Table) -> Image:
    if sensor.kind == THERMAL:
        return values.astype(np.uint16)
    return cv2.cvtColor(values.view(np.uint8).reshape(*values.shape, 4), cv2.COLOR_RGBA2RGB)
