"""The cameras, and what draws their pictures."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.settings import NonNegative, Positive, Settings, Share, Triple

MAX_SIDE_PX = 4096

Side = Annotated[int, Field(ge=32, le=MAX_SIDE_PX)]
Rate = Annotated[float, Field(ge=1, le=250)]


class CalibrationError(Settings):
    """How the calibration that the aircraft believes differs from the true one."""

    focal_scale: float = Field(default=1.0, ge=0.5, le=2)
    """Believed over true focal length."""
    centre_px: tuple[float, float] = (0.0, 0.0)
    """Added to the principal point."""
    mount_deg: Triple = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw about the body's axes, added to the mount."""
    position_m: Triple = (0.0, 0.0, 0.0)
    """Added to the position."""


class CameraSettings(Settings):
    width: Side = 640
    """Pixels across."""
    height: Side = 480
    """Pixels down."""
    fov_deg: float = Field(default=70.0, ge=5, le=140)
    """Across the width, before distortion."""
    distortion: tuple[float, ...] = Field(default=(-0.06, 0.015), max_length=8)
    """OpenCV's k1 k2 p1 p2 k3 k4 k5 k6, or a leading part."""
    calibration: str | None = None
    """An OpenCV, ROS or Kalibr file whose first camera replaces the four settings above."""
    position_m: Triple = (0.0, 0.0, 0.05)
    """The optical centre: forward, right and down from the aircraft's centre."""
    mount_deg: Triple = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw about the body's axes, from looking down. Pitch 90 looks ahead."""
    rate_hz: Rate | None = None
    """A camera slower than `cameras.rate_hz` repeats its last frame; null keeps pace."""
    believed_calibration: str | None = None
    """The file that the aircraft believes instead of the true lens."""
    believed_error: CalibrationError = CalibrationError()
    """Errors added to what the aircraft believes."""


class VisibleSettings(CameraSettings):
    f_number: float = Field(default=2.0, ge=0.7, le=32)
    """Focal length over aperture."""
    pixel_um: float = Field(default=3.0, ge=0.5, le=30)
    """Pixel pitch."""
    quantum_efficiency: Annotated[Share, Field(gt=0)] = 0.6
    """Electrons for each photon."""
    full_well_e: float = Field(default=10_000.0, ge=100, le=1e7)
    """Electrons at white, without gain."""
    read_noise_e: NonNegative = 3.0
    """Standard deviation, in electrons."""
    longest_exposure_s: float = Field(default=0.015, ge=1e-4, le=0.1)
    """Auto exposure goes up to this, and then adds gain."""
    highest_gain: float = Field(default=256.0, ge=1, le=1e5)
    """Below the light that needs this gain, the picture darkens."""


class ThermalSettings(CameraSettings):
    height: Side = 512
    """Pixels down."""
    fov_deg: float = Field(default=69.0, ge=5, le=140)
    """Across the width, before distortion."""
    distortion: tuple[float, ...] = Field(default=(-0.08, 0.02), max_length=8)
    """OpenCV's k1 k2 p1 p2 k3 k4 k5 k6, or a leading part."""
    position_m: Triple = (0.0, 0.05, 0.05)
    """The optical centre: forward, right and down from the aircraft's centre."""
    netd_k: float = Field(default=0.05, ge=0, le=10)
    """Standard deviation of a pixel from frame to frame."""
    fixed_pattern_k: float = Field(default=0.04, ge=0, le=10)
    """Pixel and column offsets just before the shutter closes; half of it just after."""
    optical_blur_px: float = Field(default=0.6, ge=0, le=1.0)
    """Standard deviation of the lens's spot."""
    lag_s: float = Field(default=0.010, ge=0, le=0.05)
    """The detector's time constant."""
    shutter_period_s: Positive = 30.0
    """Time between flat-field corrections; the phase is drawn for each trial."""
    shutter_freeze_s: NonNegative = 0.5
    """How long each correction freezes the picture."""

    @model_validator(mode="after")
    def _opens_again(self) -> Self:
        if self.shutter_freeze_s >= self.shutter_period_s:
            raise ValueError("shutter_freeze_s must be shorter than shutter_period_s")
        return self


class CamerasSettings(Settings):
    rgb: VisibleSettings | None = VisibleSettings()
    """The visible camera; null when none is fitted."""
    ir: ThermalSettings | None = ThermalSettings()
    """The thermal camera; null when none is fitted."""
    rate_hz: Rate = 20.0
    """Frames a second."""
    faults: bool = False
    """Each camera in turn is blinded or frozen, never both at once."""
    fault_s: tuple[Annotated[float, Field(ge=0.1)], Annotated[float, Field(ge=0.1)]] = (5.0, 15.0)
    """The shortest and the longest fault."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.rgb is None and self.ir is None:
            raise ValueError("at least one of rgb and ir must be fitted")
        if self.fault_s[0] > self.fault_s[1]:
            raise ValueError("fault_s must give the shortest fault first")
        for band, camera in (("rgb", self.rgb), ("ir", self.ir)):
            if camera and camera.rate_hz and camera.rate_hz > self.rate_hz:
                raise ValueError(f"{band}.rate_hz must not exceed cameras.rate_hz")
        return self


class RendererSettings(Settings):
    name: Literal["embedded", "airsim"] = "embedded"
    """What draws the scene. The other keys are for `airsim`."""
    host: str = "127.0.0.1"
    """Where AirSim runs."""
    port: int = Field(default=41451, ge=1, le=65535)
    """AirSim's `ApiServerPort`."""
    timeout_s: float = Field(default=30.0, gt=0, le=3600)
    """The longest wait for a reply, in wall time."""
    origin_m: tuple[float, float] = (0.0, 0.0)
    """Where the vehicle starts in the level: north and east of the player start."""
    box_asset: str = "Cube"
    """A mesh that is a 1 m cube, for the vehicles."""
    square_asset: str = "Plane"
    """A mesh that is a level 1 m square, for the pad."""
    texture_folder: str | None = None
    """A folder that has the same path on AirSim's machine; null is a temporary one."""
    time_of_day: str = Field(
        default="2025-06-21 11:00:00", pattern=r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$"
    )
    """Places Unreal's sun. Keep it by day: `weather.light_lux` makes the night."""
    engine_fog: Share = 0.0
    """Unreal's own fog, which has no unit, on top of `weather.visibility_m`."""
    surfaces: dict[str, str] = Field(
        default={
            "meadow": ".*",
            "asphalt": ".*(road|street|asphalt).*",
            "concrete": ".*(house|building|wall|roof|cube).*",
            "leaves": ".*(tree|bush|hedge|foliage).*",
            "water": ".*(water|lake|river).*",
        },
        min_length=1,
        max_length=50,
    )
    """For the thermal image: each surface, and a pattern for its meshes' names. Later ones win."""

    @field_validator("surfaces")
    @classmethod
    def _patterns(cls, surfaces: dict[str, str]) -> dict[str, str]:
        for name, pattern in surfaces.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"the pattern for {name} is not valid: {error}") from None
        return surfaces
