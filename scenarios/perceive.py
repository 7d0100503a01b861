"""Perception on a user's footage, written to a folder."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.arrays import Image
from ..core.calibration import Calibration, read_calibration
from ..core.errors import InputError, PluginError
from ..core.footage import Footage, Shot, open_footage
from ..core.image_files import write_image
from ..core.interfaces import Detector
from ..core.pad import Pad
from ..perception.pose.locate import in_camera_axes
from ..perception.settings import PerceptionSettings
from ..perception.stills import Findings, StillPerception
from ..perception.zones.assess import safe_mask
from .settings import TrialSettings

STAGES = ("fuse", "detect", "pose", "slz")
FRAMES_FILE = "frames.jsonl"
OUTPUTS = (FRAMES_FILE, "fused", "slz", "overlay")


@dataclass(frozen=True)
class Summary:
    stages: tuple[str, ...]
    frames: int
    pads: int
    """Frames with a pose."""
    problems: list[str]
    """A message for each input that was not done."""
    notes: list[str]


def perceive(
    out: Path,
    rgb: Path | None = None,
    ir: Path | None = None,
    calibration_file: Path | None = None,
    stages: Sequence[str] | None = None,
    settings: TrialSettings | None = None,
    *,
    height_m: float | None = None,
    rescale: bool = False,
    on_frame: Callable[[int, int], object] = lambda done, total: None,
) -> Summary:
    """Of `settings`, the pad and the perception are used. With no frame done, raises instead."""
    settings = settings or TrialSettings()
    if not isinstance(perception := settings.perception, PerceptionSettings):
        raise InputError("perception: a whole plug-in needs telemetry; use perception.detector")
    if perception.name == "oracle" or (perception.name, None) in (("rgb", rgb), ("ir", ir)):
        raise InputError(f"perception={perception.name} cannot run on these inputs")
    rgb, ir = (None if perception.name == "ir" else rgb), (None if perception.name == "rgb" else ir)
    if not (rgb or ir):
        raise InputError("give --rgb, --ir or both")
    if height_m is not None and not 0 < height_m <= 10_000:
        raise InputError(f"--height-m {height_m:g}: must be above 0 and at most 10000")
    calibration = read_calibration(calibration_file) if calibration_file else None
    chosen = _stages(stages, bool(rgb and ir), calibration)
    _check_vacant(out)
    footage = open_footage(rgb, ir)
    detector = plugin_detector(settings) if "detect" in chosen else None
    eyes = StillPerception(
        perception,
        Pad.of(settings.pad),
        chosen,
        calibration,
        detector=detector,
        height_m=height_m,
        rescale=rescale,
    )
    try:
        frames, pads, problems = _run(footage, eyes, _Writer(out, eyes, chosen), on_frame)
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    if not frames:
        others = f" (none of the {footage.count} could be done)" if len(problems) > 1 else ""
        raise InputError(problems[0] + others)
    return Summary(chosen, frames, pads, footage.left_out + problems, list(eyes.notes))


def plugin_detector(settings: TrialSettings) -> Detector | None:
    """The user's detector class, built as in a trial."""
    if not (isinstance(settings.perception, PerceptionSettings) and settings.perception.detector):
        return None
    from .crew import onboard_of  # loads the simulator, which nothing else here needs
    from .plugins import build

    try:
        return build(settings.perception.detector, onboard=onboard_of(settings))
    except PluginError as error:
        raise InputError(f"perception.detector: {error}") from error


def _stages(
    asked: Sequence[str] | None, pair: bool, calibration: Calibration | None
) -> tuple[str, ...]:
    if asked is None:
        allowed = {"fuse": pair, "pose": bool(calibration and calibration.cameras)}
        return tuple(stage for stage in STAGES if allowed.get(stage, True))
    if unknown := [stage for stage in asked or [""] if stage not in STAGES]:
        raise InputError(f"--stages: no stage {unknown[0]!r}; choose from {', '.join(STAGES)}")
    if "fuse" in asked and not pair:
        raise InputError("--stages: fuse needs both --rgb and --ir")
    return tuple(stage for stage in STAGES if stage in asked)


def _check_vacant(out: Path) -> None:
    try:
        taken = [path.name for path in out.iterdir() if path.name in OUTPUTS]
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}") from error
    if taken:
        raise InputError(f"--out {out}: already holds {min(taken)}; choose another folder")


class _Writer:
    """Creates nothing until a frame is done. A frame's line follows its pictures."""

    def __init__(self, out: Path, eyes: StillPerception, stages: tuple[str, ...]) -> None:
        self._out, self._eyes, self._stages = out, eyes, stages
        self._started = False

    def write(self, name: str, found: Findings) -> None:
        if not self._started:
            self._out.mkdir(parents=True, exist_ok=True)
            (self._out / FRAMES_FILE).touch(exist_ok=False)  # of two runs, only one goes on
            self._started = True
        if found.fused is not None and "fuse" in self._stages:
            self._put("fused", f"{name}.png", found.fused)
        if found.safety:
            height, width = found.picture.shape[:2]
            self._put("slz", f"{name}.png", safe_mask(found.safety.probability, width, height))
        self._put("overlay", f"{name}.jpg", self._eyes.overlay(found))
        with (self._out / FRAMES_FILE).open("a") as lines:
            print(json.dumps({"name": name, "stages": self._stages} | _record(found)), file=lines)

    def _put(self, folder: str, name: str, image: Image) -> None:
        (self._out / folder).mkdir(exist_ok=True)
        write_image(self._out / folder / name, image)


def _run(
    footage: Footage,
    eyes: StillPerception,
    writer: _Writer,
    on_frame: Callable[[int, int], object],
) -> tuple[int, int, list[str]]:
    frames, pads, problems = 0, 0, []
    writing: Future[None] | None = None
    with ThreadPoolExecutor(1) as scribe:  # encodes one frame's pictures during the next one's work
        try:
            for shot in footage.shots:
                try:
                    found = _look(eyes, shot)
                except InputError as error:
                    if footage.is_sequence:
                        raise
                    problems.append(str(error))
                else:
                    if writing:
                        writing.result()
                    writing = scribe.submit(writer.write, shot.name, found)
                    frames, pads = frames + 1, pads + (found.pad is not None)
                on_frame(frames + len(problems), footage.count)
        except (InputError, PluginError) as error:
            problems.append(str(error))
        if writing:
            writing.result()
    return frames, pads, problems


def _look(eyes: StillPerception, shot: Shot) -> Findings:
    images = shot.read()
    try:
        return eyes.look(*images)
    except (InputError, PluginError) as error:
        raise InputError(f"{shot.source}: {error}") from error


def _record(found: Findings) -> dict[str, Any]:
    record: dict[str, Any] = {
        "detections": [
            {"label": each.label, "score": round(each.score, 4), "box": _rounded(each.box)}
            for each in found.detections
        ],
        "pad": None,
        "zones": [
            {
                "area_m2": zone.area_m2,
                "box": _rounded(zone.box),
                "centre_px": _rounded(zone.centre_px),
                "radius_m": zone.radius_m,
            }
            for zone in (found.safety.zones if found.safety else ())
        ],
        "height_m": found.height_m,
    }
    if found.pad and found.camera:
        position_m, rotation = in_camera_axes(found.pad, found.camera)
        record["pad"] = {
            "position_m": position_m.tolist(),
            "rotation": rotation.tolist(),
            "ambiguous": bool(found.pad.ambiguous),
        }
    if found.markers is not None:
        record["markers"] = [
            {"id": each.marker.id, "corners_px": each.corners_px.round(2).tolist()}
            for each in found.markers
        ]
    return record


def _rounded(values: Sequence[float]) -> list[float]:
    return [round(float(value), 2) for value in values]
