"""Score a detector on a YOLO-format data set, in each band and each condition that the set has."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.metrics.detection import IGNORED, Matches, Ranking, match
from ..perception.detection.bands import Bands, condition_of
from ..perception.detection.classes import BACKGROUND, IGNORE, meaning_of
from ..perception.detection.detector import OnnxModel, labels_by_class, load_model
from ..perception.detection.settings import DetectorSettings
from ..perception.detection.yolo import DataSet, LabelledImage, check_renamed

ALL = "all"
SCORES_FILE, CURVES_FILE = "scores.json", "curves.png"


@dataclass(frozen=True)
class Evaluation:
    images: int
    min_score: float
    working_score: float
    """The least score at which precision, recall and F1 are quoted."""
    rankings: dict[tuple[str, str, str], Ranking]
    """By band, condition and class. Only classes with a labelled object are scored."""

    @property
    def bands(self) -> list[str]:
        return list(dict.fromkeys(band for band, _, _ in self.rankings))

    def overall(self, band: str) -> dict[str, Ranking]:
        return {key[2]: each for key, each in self.rankings.items() if key[:2] == (band, ALL)}

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for (band, condition, name), ranking in self.rankings.items():
            precision, recall, f1 = (
                v.item() for v in ranking.at_scores(np.array([self.working_score]))
            )
            rows.append(
                {"band": band, "condition": condition, "class": name, "objects": ranking.objects}
                | {"ap50": ranking.ap50, "ap50_95": ranking.ap50_95}
                | {
                    "precision": None if math.isnan(precision) else precision,
                    "recall": recall,
                    "f1": f1,
                }
            )
        return rows

    def means(self) -> dict[str, dict[str, float]]:
        return {
            band: {
                "map50": float(np.mean([each.ap50 for each in self.overall(band).values()])),
                "map50_95": float(np.mean([each.ap50_95 for each in self.overall(band).values()])),
            }
            for band in self.bands
        }


def evaluate(
    data: Path,
    settings: DetectorSettings,
    split: str = "val",
    renamed: Mapping[str, str] | None = None,
    track: Callable[[Sequence[LabelledImage]], Any] = iter,
) -> Evaluation:
    """`renamed` gives the data set's classes new names; `track` may wrap the images in a bar."""
    data_set, renamed = DataSet.open(data), renamed or {}
    check_renamed(renamed, [data_set])
    meanings = data_set.meanings(renamed)
    classes = [name for name in dict.fromkeys(meanings) if name not in (BACKGROUND, IGNORE)]
    numbers = data_set.numbers(renamed, classes)
    images = data_set.read(split)
    model = load_model(settings.weights, settings.layout)
    groups = _groups(model, settings, classes, data_set)

    matches: dict[tuple[str, str, int], list[Matches]] = defaultdict(list)
    for image in track(images):
        labels, fractions = image.relabelled(numbers)
        conditions = {ALL, condition_of(image.path) or ALL}
        bands = Bands.read(image.path)
        for band in bands.names:
            pixels = bands.show(band)
            found = model.find(pixels, settings.min_score, groups)
            boxes = fractions * (pixels.shape[1::-1] * 2)
            for label in range(len(classes)):
                said = found.classes == label
                objects, ignored = boxes[labels == label], boxes[labels == IGNORED]
                judged = match(found.boxes[said], found.scores[said], objects, ignored)
                for condition in conditions:
                    matches[band, condition, label].append(judged)
    order = sorted(matches, key=lambda key: (key[2], key[1] != ALL, key[1]))
    rankings = {(*key[:2], classes[key[2]]): Ranking.of(matches[key]) for key in order}
    rankings = {key: ranking for key, ranking in rankings.items() if ranking.objects}
    if not rankings:
        raise InputError(f"{data_set.file}: the split `{split}` has no labelled object to score")
    return Evaluation(len(images), settings.min_score, settings.threshold.far_score, rankings)


def _groups(
    model: OnnxModel, settings: DetectorSettings, classes: list[str], data_set: DataSet
) -> list[int]:
    """For each of the model's classes, its place in `classes`, or -1."""
    if settings.classes or not model.names:
        labels = labels_by_class(model, settings.classes)
        meanings = [labels.get(number) for number in range(max(labels) + 1)]
    else:
        meanings = [name if name in classes else meaning_of(name, {}) for name in model.names]
    if not set(meanings) & set(classes):
        raise InputError(
            f"{data_set.file} ({', '.join(data_set.names)}) shares no class with {model.path} "
            f"({', '.join(filter(None, meanings))}): rename the data set's with --classes"
        )
    return [classes.index(name) if name in classes else -1 for name in meanings]


def check_out(out: Path) -> None:
    for path in (out / SCORES_FILE, out / CURVES_FILE):
        if path.exists():
            raise InputError(f"{path} exists: choose another --out")


def write(evaluation: Evaluation, out: Path) -> None:
    scores = np.linspace(evaluation.min_score, 1, 96)
    curves = {
        band: {name: _curves(ranking, scores) for name, ranking in evaluation.overall(band).items()}
        for band in evaluation.bands
    }
    content = {
        "images": evaluation.images,
        "working_score": evaluation.working_score,
        "means": evaluation.means(),
        "rows": evaluation.rows(),
        "curve_scores": scores.round(4).tolist(),
        "curves": curves,
    }
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / SCORES_FILE).write_text(json.dumps(content, indent=1))
        _draw(evaluation, scores, curves, out / CURVES_FILE)
    except OSError as error:
        raise InputError(f"--out: cannot write to {out}: {error.strerror}") from error


def _curves(ranking: Ranking, scores: np.ndarray) -> dict[str, list[float | None]]:
    values = (*ranking.at_scores(scores), ranking.precision_by_recall())
    names = ("precision", "recall", "f1", "precision_by_recall")
    return {
        name: [None if math.isnan(value) else round(value, 4) for value in curve.tolist()]
        for name, curve in zip(names, values, strict=True)
    }


def _draw(evaluation: Evaluation, scores: np.ndarray, curves: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 3.2 * len(curves)), layout="constrained")
    grid = figure.subplots(len(curves), 4, squeeze=False, sharey=True)
    for row, (band, classes) in zip(grid, curves.items(), strict=True):
        for name, curve in classes.items():
            for axes, measure in zip(row, ("precision", "recall", "f1"), strict=False):
                axes.plot(scores, np.array(curve[measure], float))
                axes.set(xlabel="least score", ylabel=measure.capitalize(), xlim=(0, 1))
            label = f" {name}: AP50 {evaluation.overall(band)[name].ap50:.3f}".replace("$", r"\$")
            row[3].plot(np.linspace(0, 1, 101), curve["precision_by_recall"], label=label)
        row[3].set(xlabel="recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        row[3].legend(loc="lower left")
        row[0].set_title(band, loc="left", fontweight="bold")
        for axes in row:
            axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)
