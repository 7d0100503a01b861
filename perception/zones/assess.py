"""Where, in one frame, the aircraft could land."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from scipy.special import expit

from ...core.arrays import Floats, Image, Mask
from ...core.camera import Band, Camera
from ...core.frames import Frame
from ...core.percepts import SAFE_FROM, Detection, Safety
from .clearance import clearance_logits
from .inputs import CELL_PX, metric_depth_m, picture, reading_step, working_size
from .models import Maps, load_model
from .regions import Surface, find_zones, veto
from .settings import ZoneSettings


class ZoneAssessor:
    def __init__(self, settings: ZoneSettings) -> None:
        self._settings = settings
        self._model = load_model(settings)

    def assess(
        self,
        frame: Frame,
        band: Band,
        camera: Camera | None = None,
        height_m: float | None = None,
        down: Floats | None = None,
        detections: Iterable[Detection] = (),
        seen: Mask | None = None,
    ) -> Safety:
        """The map and its zones. Detections are in this frame's pixels.

        Without a camera nothing is metric. Without a height the scale is the network's estimate.
        Where `seen` is False the frame holds no picture, and nothing is safe.
        """
        settings, size = self._settings, (frame.width, frame.height)
        maps = self.maps(frame, band)[-1]
        surface = None if camera is None else surface_of(maps, camera, height_m, down)
        probability = safe_probability(maps, surface)
        if seen is not None:
            cells = probability.shape[1], probability.shape[0]
            unseen = cv2.resize(~seen * np.uint8(255), cells, interpolation=cv2.INTER_AREA)
            probability[unseen > 0] = 0
        boxes = [found.box for found in detections if found.score >= settings.veto_score]
        veto(probability, size, boxes, surface, settings.veto_margin_m)
        zones = find_zones(probability >= SAFE_FROM, size, surface, settings.count)
        return Safety(band, probability, tuple(zone for zone, _ in zones))

    def maps(self, frame: Frame, band: Band) -> list[Maps]:
        """The network's answer after each of its iterations."""
        size = working_size(frame.width, frame.height, self._model.multiple)
        step = reading_step(frame.width, frame.height, size)
        return self._model(picture(frame.read(step=step), band, size))


def safe_probability(maps: Maps, surface: Surface | None) -> Image:
    """As `Safety.probability`. Without a camera there is no margin in metres."""
    probability = expit(maps.safety)
    if surface is not None and maps.hazards is not None:
        objects, firm, correction = maps.hazards
        standing = objects > 0
        scale = surface.scale(standing if standing.all() else ~standing)
        clearance = clearance_logits(standing, maps.log_depth + math.log(scale))
        probability = probability * expit(firm) * expit(clearance + correction)
    return np.rint(255 * probability).astype(np.uint8)


def surface_of(maps: Maps, camera: Camera, height_m: float | None, down: Floats | None) -> Surface:
    picture_px = CELL_PX**2 * maps.log_depth.size
    focal_px = math.sqrt(camera.fx * camera.fy * picture_px / (camera.width * camera.height))
    measured_m = height_m if height_m is not None and height_m > 0 else None
    return Surface(camera, metric_depth_m(maps.log_depth, focal_px), maps.normals, measured_m, down)


def safe_mask(probability: Image, width: int, height: int) -> Image:
    """A map at its frame's size, as landbench writes masks: 255 is safe and 0 is not."""
    large = cv2.resize(probability, (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.threshold(large, SAFE_FROM - 1, 255, cv2.THRESH_BINARY)[1]
