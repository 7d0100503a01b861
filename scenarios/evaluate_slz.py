"""Score a safe-zone model on a labelled data set."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.arrays import Image
from ..core.camera import Camera
from ..core.dataset import Split
from ..core.errors import InputError
from ..core.frames import Frame
from ..core.metrics import segmentation
from ..core.percepts import SAFE_FROM
from ..perception.zones.assess import (
    ZoneAssessor,
    safe_mask,
    safe_probability,
    surface_of,
)
from ..perception.zones.folders import Folder
from ..perception.zones.models import Maps
from ..perception.zones.regions import Surface, cell_rays, find_zones
from ..perception.zones.settings import ZoneSettings
from ..perception.zones.views import Example

AREA_HEIGHTS_M = (10.0, 30.0)


@dataclass
class _Tally:
    images: int = 0
    counts: segmentation.Confusion = field(default_factory=lambda: np.zeros((2, 2), np.int64))
    errors: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def scores(self) -> dict[str, Any]:
        def summary(name: str, statistic: Any) -> float | None:
            return float(statistic(self.errors[name])) if self.errors[name] else None

        return {
            "images": self.images,
            **segmentation.segmentation_scores(self.counts),
            "false_safe": segmentation.false_safe_share(self.counts),
            "depth_error": summary("depth", np.mean),
            "normal_error_deg": summary("normal", np.mean),
            "area_error": summary("area", np.median),
            "area_error_unscaled": summary("unscaled area", np.median),
            "area_images": len(self.errors["area"]),
        }


def evaluate_slz(root: Path, settings: ZoneSettings, split: Split = "val") -> list[dict[str, Any]]:
    """A row for each condition and band, and for each of the large model's iterations.

    Scores and relative errors are shares of 1. What the labels cannot tell is None.
    """
    folder = Folder(root, split)
    if folder.unmasked:
        raise InputError(f"{root}: no mask in masks/ or safe/ for the image {folder.unmasked[0]}")
    assessor = ZoneAssessor(settings)
    tallies: dict[tuple[str, str, int], _Tally] = defaultdict(_Tally)
    for name in folder.names:
        example = folder.read(name)
        for band, image in example.images.items():
            for iteration, maps in enumerate(assessor.maps(Frame.of(image), band), 1):
                _score(tallies[example.condition, band, iteration], maps, example, folder.camera)
    large = settings.model == "large"
    return [
        {"condition": condition, "band": band, "T": iteration if large else None, **tally.scores()}
        for (condition, band, iteration), tally in sorted(tallies.items())
    ]


def _score(tally: _Tally, maps: Maps, example: Example, camera: Camera | None) -> None:
    assert example.safe is not None
    labelled = np.isfinite(example.safe)
    unscaled = None if camera is None else surface_of(maps, camera, None, None)
    called = safe_mask(safe_probability(maps, unscaled), labelled.shape[1], labelled.shape[0])
    tally.images += 1
    tally.counts += segmentation.confusion(example.safe[labelled] == 1, called[labelled] > 0)
    if example.normals is not None:
        normals = _on_cells(example.normals, maps)
        known = np.linalg.norm(normals, axis=2) > 0.5
        if known.any():
            error = segmentation.normal_error_deg(normals[known], maps.normals[known])
            tally.errors["normal"].append(error)
    if camera is None or unscaled is None or example.depth_m is None:
        return
    depth_m = _on_cells(example.depth_m, maps)
    if (known := depth_m > 0).any():
        error = segmentation.relative_depth_error(depth_m[known], unscaled.depth_m[known])
        tally.errors["depth"].append(error)
    lowest_m, highest_m = AREA_HEIGHTS_M
    if example.normals is not None and lowest_m <= (example.height_m or 0) <= highest_m:
        scaled = surface_of(maps, camera, example.height_m, example.down)
        truth = Surface(camera, depth_m, _on_cells(example.normals, maps))
        truly_safe = _on_cells(example.safe, maps) == 1
        for name, surface in (("area", scaled), ("unscaled area", unscaled)):
            if (error := area_error(maps, surface, truly_safe, truth)) is not None:
                tally.errors[name].append(error)


def area_error(maps: Maps, surface: Surface, truly_safe: Image, truth: Surface) -> float | None:
    """The best zone's relative error, against the true patch that it overlaps most.

    A zone on unsafe ground, or none where there is one, is infinitely wrong. None if neither the
    map nor the truth has a zone.
    """
    size = truth.camera.width, truth.camera.height
    found = find_zones(safe_probability(maps, surface) >= SAFE_FROM, size, surface, 1)
    if not found:
        return math.inf if find_zones(truly_safe, size, None, 1) else None
    zone, cells = found[0]
    _, patches = cv2.connectedComponents(truly_safe.view(np.uint8), connectivity=4)
    overlaps = np.bincount(patches[cells & truly_safe])
    if not overlaps.any() or zone.area_m2 is None:
        return math.inf
    patch = patches == overlaps.argmax()
    rays, sizes = cell_rays(truth.camera, *patch.shape)
    # Exact, where the paper's formula takes every ray to be the optical axis.
    facing = np.abs(np.sum(truth.normals[patch] * rays[patch], axis=1))
    return abs(zone.area_m2 / float(np.sum(truth.depth_m[patch] ** 2 * sizes[patch] / facing)) - 1)


def _on_cells(layer: Image, maps: Maps) -> Image:
    rows, columns = maps.safety.shape
    return cv2.resize(layer, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
