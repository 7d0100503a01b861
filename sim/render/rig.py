"""From camera settings to calibrated cameras: the true ones, or those the aircraft believes."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.camera import LOOKING_DOWN, Camera, Rig
from ...core.errors import InputError
from ...core.geometry import euler_to_matrix
from ...core.settings import Triple
from .settings import MAX_SIDE_PX, CameraSettings, CamerasSettings


def build_rig(cameras: CamerasSettings, believed: bool = False) -> Rig:
    build = _believed_camera if believed else _true_camera
    return Rig(cameras.rgb and build(cameras.rgb), cameras.ir and build(cameras.ir))


def pinhole(width: int, height: int, fov_deg: float) -> Camera:
    """A camera without distortion that looks down from the body's centre."""
    focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def _true_camera(settings: CameraSettings) -> Camera:
    if settings.calibration:
        lens = _read_lens(settings.calibration)
    else:
        lens = pinhole(settings.width, settings.height, settings.fov_deg)
        lens = replace(lens, distortion=settings.distortion)
    rotation = _turn(settings.mount_deg) @ LOOKING_DOWN
    return replace(lens, rotation=rotation, position_m=np.array(settings.position_m))


def _believed_camera(settings: CameraSettings) -> Camera:
    true, error = _true_camera(settings), settings.believed_error
    lens = _read_lens(settings.believed_calibration) if settings.believed_calibration else true
    if (lens.width, lens.height) != (true.width, true.height):
        raise InputError(
            f"{settings.believed_calibration}: calibrated at {lens.width}x{lens.height}, "
            f"but the camera takes {true.width}x{true.height}"
        )
    return replace(
        lens,
        fx=lens.fx * error.focal_scale,
        fy=lens.fy * error.focal_scale,
        cx=lens.cx + error.centre_px[0],
        cy=lens.cy + error.centre_px[1],
        rotation=_turn(error.mount_deg) @ true.rotation,
        position_m=true.position_m + error.position_m,
    )


def _turn(degrees: Triple) -> Floats:
    return euler_to_matrix(*map(math.radians, degrees))


def _read_lens(path: str) -> Camera:
    from ...core.calibration import read_camera

    lens = read_camera(Path(path))
    if max(lens.width, lens.height) > MAX_SIDE_PX:
        raise InputError(f"{path}: a simulated camera has at most {MAX_SIDE_PX} pixels a side")
    return lens
