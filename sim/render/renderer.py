"""The aircraft's cameras: lazy frames of a scene, and the truth behind them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.camera import Band, Camera
from ...core.chance import stream
from ...core.frames import Capture, Frame, Window
from ...core.truth import BodyState
from ..scene import Scene
from ..weather import Weather, WeatherSettings
from .atmosphere import Light, light_in
from .faults import Interruptions
from .lanes import Table
from .rasteriser import Geometry, Rasteriser
from .rig import build_rig
from .sensors import THERMAL, Blur, Sensor, expose_thermal, expose_visible, noiseless
from .settings import CameraSettings, CamerasSettings, ThermalSettings, VisibleSettings

_VEIL_PER_M = 1e6  # a blinded camera looks into endless fog


class Picture(Protocol):
    """What lies before one camera at one instant, whoever drew it."""

    def meter(self) -> float:
        """The mean radiance on a coarse grid."""
        ...

    def draw(self, sensor: Sensor, blur: Blur, window: Window, step: int) -> Table:
        """What `sensors.develop` gives for those pixels."""
        ...


Shoot = Callable[[Camera, Light, float, BodyState, float], Picture]
"""From a camera, its light, the time, the body that carries it and the sensor's delay."""


class Renderer:
    """`shoot` lets another program draw the cameras' pictures; truth always comes from the scene."""

    def __init__(
        self,
        cameras: CamerasSettings,
        weather: Weather,
        scene: Scene,
        seed: int,
        shoot: Shoot | None = None,
    ) -> None:
        self.rig = build_rig(cameras)
        self._rasteriser = Rasteriser(scene)
        fair = replace(weather, settings=WeatherSettings(), visible_extinction_per_m=0.0)
        self._daylight = light_in(fair, thermal=False)
        self._channels = {
            band: _Channel(
                getattr(cameras, band),
                camera,
                light_in(weather, band == "ir"),
                Interruptions(cameras, band, seed),
                int(stream(seed, f"{band} noise").integers(2**31)),
                shoot or self._rasteriser.shoot,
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
        unshaded = self._daylight._replace(shadows=False)
        shot = self._rasteriser.shoot(self.rig.cameras[band], unshaded, time_s, aircraft)
        return shot.geometry(step)

    def view(self, camera: Camera, time_s: float, state: BodyState) -> Image:
        """A clean picture in fair daylight from any camera fixed to `state`."""
        shot = self._rasteriser.shoot(camera, self._daylight, time_s, state)
        sensor, blur = noiseless()
        return _unpack(
            sensor, shot.draw(sensor, blur, Window(0, 0, camera.width, camera.height), 1)
        )

    def close(self) -> None:
        for channel in self._channels.values():
            channel.last = None


@dataclass
class _Channel:
    settings: CameraSettings
    camera: Camera
    light: Light
    interruptions: Interruptions
    key: int
    shoot: Shoot
    last: tuple[Frame, float, float] | None = None
    """The latest frame, when it was taken, and when it was last shown."""

    def frame(self, index: int, time_s: float, aircraft: BodyState) -> Frame:
        if self.last and self.interruptions.repeats(self.last[1], self.last[2], time_s):
            frame, taken_s, _ = self.last
        else:
            light = self.light
            if self.interruptions.blinded(time_s):
                light = light._replace(extinction_per_m=_VEIL_PER_M, zenith=light.airlight)
            age_s = self.interruptions.shutter_age_s(time_s)
            exposure = _Exposure(
                self.settings,
                self.camera,
                light,
                self.shoot,
                time_s,
                aircraft,
                self.key,
                index,
                age_s,
            )
            frame, taken_s = Frame(self.camera.width, self.camera.height, exposure.read), time_s
        self.last = frame, taken_s, time_s
        return frame


@dataclass
class _Exposure:
    settings: CameraSettings
    camera: Camera
    light: Light
    shoot: Shoot
    time_s: float
    aircraft: BodyState
    camera_key: int
    index: int
    shutter_age_s: float

    def read(self, window: Window, step: int) -> Image:
        picture, sensor, blur = self._taken
        return _unpack(sensor, picture.draw(sensor, blur, window, step))

    @cached_property
    def _taken(self) -> tuple[Picture, Sensor, Blur]:
        settings, light = self.settings, self.light
        frame_key = (self.camera_key + (int(self.index) + 1) * 0x9E3779B1) % 2**31
        if isinstance(settings, ThermalSettings):
            sensor, blur = expose_thermal(
                settings, light.air_k, self.shutter_age_s, frame_key, self.camera_key
            )
            return (
                self.shoot(self.camera, light, self.time_s, self.aircraft, blur.delay_s),
                sensor,
                blur,
            )
        assert isinstance(settings, VisibleSettings)
        picture = self.shoot(self.camera, light, self.time_s, self.aircraft, 0.0)
        return picture, *expose_visible(settings, light.lux, picture.meter(), frame_key)


def _unpack(sensor: Sensor, values: Table) -> Image:
    if sensor.kind == THERMAL:
        return values.astype(np.uint16)
    return cv2.cvtColor(values.view(np.uint8).reshape(*values.shape, 4), cv2.COLOR_RGBA2RGB)
