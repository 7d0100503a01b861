"""Score fusion methods, and fused images made elsewhere, on aligned pairs."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.arrays import Image
from ..core.errors import InputError
from ..core.footage import Shot, images_in, open_footage
from ..core.image_files import as_visible, read_image
from ..core.images import to_8bit, to_grey
from ..core.metrics.fusion import METRICS, fusion_scores
from ..perception.fusion.methods import Fusion

VISIBLE_FOLDERS = ("visible", "vis", "vi", "rgb", "images")
THERMAL_FOLDERS = ("thermal", "ir", "infrared", "lwir")
COLUMNS = (*METRICS, "ms")

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Evaluation:
    pairs: dict[str, dict[str, Scores]]
    """By pair, then by method. None where a pair has nothing for a metric to measure."""
    problems: list[str]

    def means(self) -> dict[str, Scores]:
        def mean(method: str, column: str) -> float | None:
            values = [scores[method][column] for scores in self.pairs.values()]
            known = [value for value in values if value is not None]
            return float(np.mean(known)) if known else None

        methods = next(iter(self.pairs.values()))
        return {method: {column: mean(method, column) for column in COLUMNS} for method in methods}


def visible_alone(visible: Image, thermal: Image) -> Image:
    """Not fusing at all wins some metrics, so every table shows it."""
    return visible


def band_folders(data: Path) -> tuple[Path, Path]:
    """A data set's visible and thermal folders; of an export, those of its `val` split."""
    if not data.is_dir():
        raise InputError(f"{data}: no such folder")
    inside = {path.name.lower(): path for path in data.iterdir() if path.is_dir()}
    folders = []
    for names in (VISIBLE_FOLDERS, THERMAL_FOLDERS):
        folder = next((inside[name] for name in names if name in inside), None)
        if folder is None:
            raise InputError(f"{data}: has no folder {' or '.join(names)}; give --rgb and --ir")
        folders.append(folder / "val" if (folder / "val").is_dir() else folder)
    return folders[0], folders[1]


def evaluate_fusion(
    rgb: Path,
    ir: Path,
    methods: Mapping[str, Fusion],
    fused_folders: Iterable[Path] = (),
    track: Callable[[Iterator[Shot], int], Iterable[Shot]] = lambda shots, count: shots,
) -> Evaluation:
    footage = open_footage(rgb, ir)
    given = {folder: images_in(folder, []) for folder in fused_folders}
    pairs, problems = {}, footage.left_out
    for shot in track(footage.shots, footage.count):
        try:
            pairs[shot.name] = _score_pair(shot, methods, given, warm_up=not pairs)
        except InputError as error:
            problems.append(str(error))
    if not pairs:
        raise InputError(problems[-1])
    return Evaluation(pairs, problems)


def _score_pair(
    shot: Shot, methods: Mapping[str, Fusion], given: dict[Path, dict[str, Path]], warm_up: bool
) -> dict[str, Scores]:
    visible, thermal = shot.read()
    assert visible is not None and thermal is not None
    if visible.shape[:2] != thermal.shape:
        raise InputError(f"{shot.source}: its thermal image has another size; align them first")
    thermal = to_8bit(thermal)
    scores = {}
    for name, method in methods.items():
        if warm_up:  # the first call loads its kernels
            method(visible[:32, :32], thermal[:32, :32])
        started_s = time.process_time()
        fused = method(visible, thermal)
        cost_ms = 1000 * (time.process_time() - started_s)
        scores[name] = _scores(visible, thermal, fused) | {"ms": cost_ms}
    for folder, images in given.items():
        if (path := images.get(shot.name.casefold())) is None:
            raise InputError(f"{folder}: has no image named {shot.name}")
        fused = as_visible(read_image(path))
        if fused.shape[:2] != thermal.shape:
            raise InputError(f"{path}: its size is not that of {shot.source}")
        source = to_grey(visible) if visible.ndim > fused.ndim else visible
        scores[f"{folder}/"] = _scores(source, thermal, fused) | {"ms": None}
    return scores


def _scores(visible: Image, thermal: Image, fused: Image) -> Scores:
    scores = fusion_scores(visible, thermal, fused)
    return {name: None if math.isnan(value) else value for name, value in scores.items()}
