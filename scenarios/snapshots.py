"""Random conditions and views of the world, each with its labels."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from ..core.arrays import Floats, Image
from ..core.camera import Camera
from ..core.chance import log_uniform, stream
from ..core.dataset import Sample
from ..core.geometry import down_axis_to_matrix
from ..core.images import to_8bit
from ..core.percepts import Box, Label
from ..core.truth import BodyState
from ..perception.fusion.register import Registration
from ..results.frame_scores import box_of
from ..sim.scene import GROUND_ID, PLATFORM_ID
from .settings import TrialSettings
from .stage import Stage

# A condition's share of the worlds, and its ranges of light in lux and of visibility in metres.
CONDITIONS = {
    "day": (0.32, (1_000, 100_000), (1_000, 20_000)),
    "dusk": (0.13, (1, 300), (1_000, 20_000)),
    "night": (0.23, (0.001, 0.3), (1_000, 20_000)),
    "fog": (0.15, (300, 10_000), (20, 200)),
    "night_fog": (0.17, (0.001, 0.3), (25, 200)),
}
VARIED_KEYS = (
    "weather.light_lux", "weather.visibility_m", "weather.air_temperature_k", "world.kind",
    "world.lookalikes", "pad.present", "pad.kind", "pad.thermal_contrast_k", "ugv.path",
    "ugv.speed_mps",
)  # fmt: skip
MOST_TILT_DEG = 30.0
FEWEST_PIXELS = 4  # an object that shows fewer gets no box
_AIRCRAFT_RADIUS_M = 1.0


def varied(settings: TrialSettings, fixed: Collection[str], seed: int) -> TrialSettings:
    """`settings` with each of `VARIED_KEYS` drawn for this seed, unless it is in `fixed`."""
    chance = stream(seed, "export")

    def pick(shares: dict[Any, float]) -> Any:
        return list(shares)[chance.choice(len(shares), p=list(shares.values()))]

    _, light, visibility = CONDITIONS[pick({name: row[0] for name, row in CONDITIONS.items()})]
    present = settings.pad.present if "pad.present" in fixed else bool(chance.random() < 0.75)
    kinds = {"mixed": 0.3, "countryside": 0.15, "suburb": 0.2, "town": 0.15, "village": 0.2}
    drawn = (
        log_uniform(chance, *light),
        log_uniform(chance, *visibility),
        chance.uniform(270, 303),
        pick(kinds if present else {"village": 0.7, "suburb": 0.2, "town": 0.1}),
        pick({0: 0.5, 1: 0.1, 2: 0.1, 3: 0.3}),
        present,
        pick({"heated": 0.76, "printed": 0.08, "passive": 0.08, "lit": 0.08}),
        pick({5.0: 0.2, 10.0: 0.65, 20.0: 0.15}),
        pick({"straight": 0.8, "figure_eight": 0.2}),
        chance.uniform(0, 8),
    )
    values = {key: value for key, value in zip(VARIED_KEYS, drawn, strict=True) if key not in fixed}
    # A frozen picture would not match its labels.
    values |= {"cameras.faults": False, "cameras.ir.shutter_freeze_s": 0.0}
    values |= {"cameras.rgb.rate_hz": None, "cameras.ir.rate_hz": None}
    for key, value in values.items():
        settings = _with(settings, key.split("."), value)
    return settings


def _with(model: Any, key: list[str], value: Any) -> Any:
    if model is None:
        return None
    inner = _with(getattr(model, key[0]), key[1:], value) if key[1:] else value
    return model.model_copy(update={key[0]: inner})


def snapshot(stage: Stage, index: int, heights_m: tuple[float, float], truth_step: int) -> Sample:
    """The `index`-th view of a stage."""
    band, camera = next(iter(stage.rig.cameras.items()))
    time_s = (stream(stage.seed, "snapshots").uniform(0, 100) + 3 * index) % 120
    aircraft, subject_m = _draw_view(stage, camera, time_s, heights_m, index)
    capture = stage.renderer.capture(index, time_s, aircraft)
    to_camera = (aircraft.rotation @ camera.rotation).T
    eye_m = aircraft.position_m + aircraft.rotation @ camera.position_m
    thermal = None
    if capture.ir and capture.rgb:
        range_m = float(to_camera[2] @ (subject_m - eye_m))
        thermal = Registration(stage.rig).thermal_on_visible(capture.ir, capture.rgb.whole, range_m)
    elif capture.ir:
        thermal = capture.ir.read()
    image = capture.rgb.read() if capture.rgb else to_8bit(np.asarray(thermal))

    fine = stage.renderer.geometry(band, time_s, aircraft)
    coarse = np.s_[::truth_step, ::truth_step]
    depth_m = fine.depth_m[coarse]
    objects = (fine.object_id[coarse] != GROUND_ID) & np.isfinite(depth_m)
    safe = stage.world.safe_at(fine.points_m[coarse].reshape(-1, 3), time_s).reshape(objects.shape)

    deck, weather = stage.drive.deck_at(time_s), stage.weather.settings
    boxes: list[tuple[Label, Box]] = []
    for object_id, box in object_boxes(fine.object_id).items():
        if label := stage.world.label_of(object_id):
            if object_id == PLATFORM_ID:  # to a fraction of a pixel, as trials score it
                hull_m = stage.world.platform_points_m @ deck.rotation.T + deck.position_m
                box = box_of(camera, (hull_m - aircraft.position_m) @ aircraft.rotation) or box
            boxes.append((label, box))
    pad = {
        "position_m": (to_camera @ (deck.position_m - eye_m)).tolist(),
        "rotation": (to_camera @ deck.rotation).tolist(),
        "kind": stage.settings.pad.kind,
    }
    meta = {
        "seed": stage.seed,
        "time_s": time_s,
        "world": stage.settings.world.kind,
        "condition": _condition(weather.light_lux, weather.visibility_m),
        "weather": weather.model_dump(include={"light_lux", "visibility_m", "air_temperature_k"}),
        "height_m": stage.world.ground_at(eye_m[0], eye_m[1])[0] - eye_m[2],
        "down": to_camera[:, 2].tolist(),
        "pad": pad if stage.settings.pad.present else None,
    }
    safe &= ~objects & np.isfinite(depth_m)
    return Sample(image, thermal, boxes, depth_m, fine.normals[coarse], safe, objects, meta)


def _condition(light_lux: float, visibility_m: float) -> str:
    if visibility_m < 1_000:
        return "night_fog" if light_lux < 1 else "fog"
    return "night" if light_lux < 1 else "dusk" if light_lux < 1_000 else "day"


def _draw_view(
    stage: Stage, camera: Camera, time_s: float, heights_m: tuple[float, float], index: int
) -> tuple[BodyState, Floats]:
    """An aircraft in free air, and the point that it has somewhere in its picture."""
    chance, world, (lowest, highest) = stream(stage.seed, "view", index), stage.world, heights_m
    highest = max(min(highest, stage.weather.settings.visibility_m), lowest)
    subject_m, subject_mps = _draw_subject(stage, time_s, chance)
    tries_left = 50
    while True:
        tilt = min(abs(chance.normal(0, 0.2)), math.radians(MOST_TILT_DEG))
        lean, yaw = chance.uniform(0, 2 * math.pi, 2)
        down = np.array([math.cos(lean), math.sin(lean), 1 / math.tan(tilt + 1e-9)])
        rotation = down_axis_to_matrix(down, yaw)
        pixel = chance.uniform(0.04, 0.96, 2) * (camera.width, camera.height)
        ray = rotation @ camera.rays_in_body(pixel)[0]
        # Halfway between evenly spread in height and evenly spread in apparent size.
        height_m = chance.uniform(lowest**0.3, highest**0.3) ** (1 / 0.3)
        position_m = subject_m - ray * height_m / max(ray[2], 0.2)
        position_m[2] = subject_m[2] - height_m
        clear_m = world.ground_at(position_m[0], position_m[1])[0] - position_m[2]
        if clear_m > lowest / 2 and not world.obstacle_at(position_m, _AIRCRAFT_RADIUS_M, time_s):
            break
        if not (tries_left := tries_left - 1):  # too crowded down there: look from above it all
            position_m[2] = -world.tallest_m - _AIRCRAFT_RADIUS_M
            break
        subject_m, subject_mps = _draw_subject(stage, time_s, chance)
    velocity_mps = subject_mps + chance.normal(0, 1, 3)
    return BodyState(position_m, rotation, velocity_mps, chance.normal(0, 0.12, 3)), subject_m


def _draw_subject(
    stage: Stage, time_s: float, chance: np.random.Generator
) -> tuple[Floats, Floats]:
    """Mostly the platform; otherwise someone who moves nearby, or any spot of ground."""
    world, present = stage.world, stage.settings.pad.present
    centre = stage.drive.deck_at(time_s) if present else world.start_targets()[0]
    if present and chance.random() < 0.88:
        return centre.position_m, centre.velocity_mps
    movers = world.movers(time_s, centre.position_m, 40)
    if movers and chance.random() < 0.6:
        return movers[chance.integers(len(movers))].state.position_m, np.zeros(3)
    north, east = centre.position_m[:2] + chance.uniform(-30, 30, 2)
    return np.array([north, east, world.ground_at(north, east)[0]]), np.zeros(3)


def object_boxes(object_ids: Image) -> dict[int, Box]:
    """The box around the pixels that each object shows, found from runs along the rows."""
    width, flat = object_ids.shape[1], object_ids.ravel()
    is_start = np.append(True, flat[1:] != flat[:-1])
    is_start[::width] = True
    starts = np.flatnonzero(is_start)
    lengths, (rows, columns) = np.diff(starts, append=len(flat)), np.divmod(starts, width)
    order = np.argsort(flat[starts], kind="stable")
    ids, firsts = np.unique(flat[starts][order], return_index=True)
    least = np.minimum.reduceat(np.column_stack((columns, rows))[order], firsts)
    most = np.maximum.reduceat(np.column_stack((columns + lengths, rows + 1))[order], firsts)
    shown = (np.add.reduceat(lengths[order], firsts) >= FEWEST_PIXELS) & (ids > GROUND_ID)
    boxes = np.hstack((least, most))[shown].astype(float).tolist()
    return dict(zip(ids[shown].tolist(), map(tuple, boxes), strict=True))
