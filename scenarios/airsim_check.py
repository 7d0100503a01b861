"""What a user runs against a real AirSim before flying with it."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.geometry import euler_to_matrix
from ..core.pad import Pad
from ..core.truth import BodyState
from ..perception.pose.locate import locate_pad
from ..sim.render.airsim.client import DEPTH_PLANAR, SCENE, SEGMENTATION
from ..sim.render.airsim.engine import AirSimEngine
from ..sim.render.rig import build_rig
from .settings import TrialSettings
from .stage import Stage

OVERSAMPLING = 1.25
HEIGHTS_M = (10.0, 3.0)
TOLERANCE = 0.02  # of the height


def airsim_settings(settings: TrialSettings, cosys: bool) -> dict[str, Any]:
    """The contents of the settings.json that suits these cameras."""
    cameras = build_rig(settings.cameras).cameras.values()
    size = {
        "Width": round(OVERSAMPLING * max(camera.width for camera in cameras)),
        "Height": round(OVERSAMPLING * max(camera.height for camera in cameras)),
        "FOV_Degrees": 90,
    }
    captures = [
        {"ImageType": kind, **size, "MotionBlurAmount": 0}
        for kind in (SCENE, DEPTH_PLANAR, SEGMENTATION)
    ]
    return {
        "SettingsVersion": 2.0 if cosys else 1.2,
        "SimMode": "ComputerVision",
        "ViewMode": "NoDisplay",
        "LocalHostIp": "127.0.0.1",
        "ApiServerPort": settings.renderer.port,
        "CameraDefaults": {"CaptureSettings": captures},
    }


def check_airsim(settings: TrialSettings) -> Iterator[tuple[bool, str]]:
    """Whether each check passed, and what it found. A set-up that fails raises `InputError`."""
    stage = Stage(settings, seed=0)
    try:
        engine = stage.renderer.engine
        assert isinstance(engine, AirSimEngine)
        level, client = engine.level, engine.level.client
        yield True, f"{client.dialect} at {client.address} spawns, moves and paints the vehicle"
        yield True, f"the ground is {level.offset_m[2]:.2f} m below the player start"
        yield True, f"poses show {level.late_frames} frames late"
        for index, height_m in enumerate(HEIGHTS_M, 1):
            yield from _check_poses(stage, index, height_m)
        yield True, f"{client.empty_replies} empty replies were asked for again"
    finally:
        stage.close()


def _check_poses(stage: Stage, index: int, height_m: float) -> Iterator[tuple[bool, str]]:
    time_s, pad = float(index), Pad.of(stage.settings.pad)
    deck = stage.drive.deck_at(time_s)
    position_m = deck.position_m + height_m * np.array([0.1, -0.05, -1])
    aircraft = BodyState(
        position_m, euler_to_matrix(0.1, -0.05, 0.7), deck.velocity_mps, np.zeros(3)
    )
    true_m = aircraft.rotation.T @ (deck.position_m - position_m)
    capture = stage.renderer.capture(index, time_s, aircraft)
    for band, camera in stage.rig.cameras.items():
        started_s = time.perf_counter()
        image = getattr(capture, band).read()
        taken = f"({time.perf_counter() - started_s:.2f} s a frame)"
        if (pose := locate_pad(image, camera, pad)) is None:
            yield False, f"{band} from {height_m:g} m: the pad cannot be read {taken}"
        else:
            error_m = math.dist(pose.position_m, true_m)
            found = f"{band} from {height_m:g} m: the pad is {100 * error_m:.1f} cm off {taken}"
            yield error_m < TOLERANCE * height_m, found
