"""What the gate measures: on a scripted flight, and on a user's labelled images."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean, median

import numpy as np

from ..core.errors import InputError
from ..core.frames import Frame
from ..core.images import to_8bit, to_grey, to_rgb
from ..core.metrics.detection import IGNORED, Matches, Ranking, match
from ..core.metrics.fusion import fusion_scores
from ..core.percepts import LABELS, Percept
from ..core.settings import Plugin
from ..core.truth import Truth
from ..perception.detection.bands import Bands
from ..perception.detection.detector import load_detector
from ..perception.detection.yolo import DataSet, check_renamed
from ..perception.detector_input import checked_detect
from ..perception.fusion.methods import fusion_method
from ..perception.fusion.register import Registration
from ..perception.settings import PerceptionSettings
from ..perception.zones.folders import Folder
from ..results.frame_scores import POSE_RANGE_M, pad_in_body
from .check_script import DURATION_S, NoController, ScriptedDescent, height_at
from .evaluate_slz import evaluate_slz
from .perceive import plugin_detector
from .preflight import preflight
from .settings import TrialSettings
from .trial import Trial

Scores = dict[str, float | None]

FAR_M = 30.0  # beyond it markers are hard to read, and the detector leads
FUSION_METRICS = ("q_cb", "q_abf", "thermal_edges_kept")
FUSION_TIMES_S = (3.0, 7.0, 11.0)  # at about 40, 15 and 5 m
FUSION_STEP = 2
DARK_LUX = 1.0


def flight_scores(settings: TrialSettings, seed: int) -> Scores:
    """The columns of trials.csv that score perception, and some finer ones."""
    preflight(settings)
    offsets_px: dict[float, float] = {}
    with Trial(settings, seed, aircraft=ScriptedDescent, controller=NoController()) as trial:
        while trial.time_s < DURATION_S and not trial.done:
            trial.step()
            truth, frame = trial.frame_truth, trial.frame_scorer.frames[-1]
            if (
                truth
                and frame.pad_in_view
                and POSE_RANGE_M[0] <= (frame.range_m or 0) <= POSE_RANGE_M[1]
            ):
                offsets_px[truth.time_s] = _offset_px(trial, truth, trial.percept)
        far = [
            bool(frame.platform_detected)
            for frame in trial.frame_scorer.frames
            if frame.platform_shown and (frame.range_m or 0) > FAR_M
        ]
        return trial.frame_scorer.totals() | {
            "bearing_error_px": median(offsets_px.values()) if offsets_px else None,
            "far_detection_recall": fmean(far) if far else None,
            **_fusion_scores(trial),
        }


def _offset_px(trial: Trial, truth: Truth, percept: Percept | None) -> float:
    """Errors in range hide a small sideways bias, so that is measured alone, in the image."""
    if not (percept and percept.pad):
        return math.inf
    camera = next(iter(trial.stage.rig.cameras.values()))
    found, true = camera.project_from_body(
        np.array([percept.pad.position_m, pad_in_body(truth)[0]])
    )
    return float(np.nan_to_num(math.dist(found, true), nan=math.inf, posinf=math.inf))


def _fusion_scores(trial: Trial) -> Scores:
    """None for a perception that does not fuse."""
    perception, stage, believed = trial.settings.perception, trial.stage, trial.onboard.rig
    if isinstance(perception, Plugin) or perception.name != "full" or len(believed.cameras) < 2:
        return {f"fusion_{name}": None for name in FUSION_METRICS}
    fuse, script, scores = fusion_method(perception.fusion), ScriptedDescent(stage), []
    for time_s in FUSION_TIMES_S:
        frame = round(time_s * trial.settings.cameras.rate_hz)
        capture = stage.renderer.capture(frame, time_s, script.state_at(time_s))
        assert capture.rgb and capture.ir
        visible, ir = capture.rgb.read(step=FUSION_STEP), Frame.of(capture.ir.read())
        given, true = (
            Registration(rig).thermal_on_visible(
                ir, capture.rgb.whole, height_at(time_s), FUSION_STEP
            )
            for rig in (believed, stage.rig)
        )
        fused = to_grey(fuse(visible, given))
        # The metrics would count a dark camera's noise as detail to keep.
        source = to_grey(visible) * (stage.weather.settings.light_lux >= DARK_LUX)
        scores.append(fusion_scores(source, to_8bit(true), fused, FUSION_METRICS))
    return {f"fusion_{name}": mean_of(each[name] for each in scores) for name in FUSION_METRICS}


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None and not math.isnan(value)]
    return fmean(known) if known else None


class LabelledBoxes:
    """A split of a YOLO-format data set."""

    def __init__(self, path: Path, split: str, renamed: Mapping[str, str]) -> None:
        data_set = DataSet.open(path)
        check_renamed(renamed, [data_set])
        numbers = data_set.numbers(
            renamed, list(dict.fromkeys([*LABELS, *data_set.meanings(renamed)]))
        )
        self._images = [(image.path, *image.relabelled(numbers)) for image in data_set.read(split)]
        if not any(np.isin(labels, range(len(LABELS))).any() for _, labels, _ in self._images):
            raise InputError(f"{path}: labels no {', '.join(LABELS)}; rename with --classes")

    @property
    def description(self) -> dict[str, object]:
        listing = [(p.name, labels.tolist(), b.round(4).tolist()) for p, labels, b in self._images]
        return {"images": len(listing), "labels": digest(repr(listing).encode())}

    def scores(self, settings: TrialSettings) -> Scores:
        perception = shipped_perception(settings)
        detector = plugin_detector(settings) or load_detector(perception.detection)
        band = (
            perception.name
            if detector.band == "fused" and perception.name != "full"
            else detector.band
        )
        matches: dict[int, list[Matches]] = defaultdict(list)
        for path, labels, fractions in self._images:
            pixels = Bands.read(path).show({"rgb": "visible", "ir": "thermal"}.get(band, "fused"))
            pixels = to_rgb(pixels) if detector.band == "rgb" else pixels
            found = checked_detect(detector, pixels, f"the detector, on {path},")
            truth = fractions * (pixels.shape[1::-1] * 2)
            for number, label in enumerate(LABELS):
                said = np.array([(*d.box, d.score) for d in found if d.label == label]).reshape(
                    -1, 5
                )
                objects, ignored = truth[labels == number], truth[labels == IGNORED]
                matches[number].append(match(said[:, :4], said[:, 4], objects, ignored))
        rankings = {LABELS[number]: Ranking.of(each) for number, each in matches.items()}
        return {
            f"{label}_{name}": getattr(ranking, name)
            for label, ranking in rankings.items()
            for name in ("ap50", "ap50_95")
            if ranking.objects
        }


class LabelledGround:
    """Images with masks of safe ground, as `evaluate slz` takes them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names = Folder(path, "val").names

    @property
    def description(self) -> dict[str, object]:
        return {"images": len(self._names), "names": digest(repr(self._names).encode())}

    def scores(self, settings: TrialSettings) -> Scores:
        # The last row of each condition and band is that of the last iteration.
        return {
            f"{row['condition']}_{row['band']}_slz_{name}": row[column]
            for row in evaluate_slz(self._path, shipped_perception(settings).zones)
            for name, column in (("miou", "mIoU"), ("false_safe", "false_safe"))
        }


def shipped_perception(settings: TrialSettings) -> PerceptionSettings:
    perception = settings.perception
    if not isinstance(perception, PerceptionSettings) or perception.name == "oracle":
        raise InputError("perception: labelled images cannot be shown to a whole plug-in or oracle")
    return perception


def digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()[:12]
