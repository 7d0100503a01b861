"""Perception on one picture or pair, with no telemetry and no memory of the one before."""

from collections.abc import Collection
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..core.arrays import Image, Mask
from ..core.calibration import Calibration, Size
from ..core.camera import Band, Camera, Rig
from ..core.errors import InputError
from ..core.frames import Frame
from ..core.images import to_8bit, to_rgb
from ..core.interfaces import Detector
from ..core.pad import Pad
from ..core.percepts import Detection, PadPose, Safety
from .detection.detector import load_detector
from .detector_input import checked_detect
from .fusion.alignment import Alignment, size_of
from .fusion.fuse import shows_scene
from .fusion.methods import fusion_method
from .overlay import draw_detections, draw_pad, draw_path
from .patch import Patch, grey
from .pose.locate import in_camera_axes, locate_pad
from .pose.markers import Reading, find_markers
from .settings import PerceptionSettings
from .zones.assess import ZoneAssessor
from .zones.overlay import draw_safety

CENTIKELVIN = range(22_000, 35_000)  # where a scene's median lies, if that is its unit


@dataclass
class Findings:
    """In the pixels and axes of the visible camera, or of the only one."""

    picture: Image
    camera: Camera | None
    fused: Image | None = None
    detections: list[Detection] = field(default_factory=list)
    pad: PadPose | None = None
    markers: list[Reading] | None = None
    """Without a calibration, in place of the pose."""
    safety: Safety | None = None
    height_m: float | None = None
    """Given, or measured from the pad."""


class StillPerception:
    def __init__(
        self,
        settings: PerceptionSettings,
        pad: Pad,
        stages: Collection[str],
        calibration: Calibration | None = None,
        *,
        detector: Detector | None = None,
        height_m: float | None = None,
        rescale: bool = False,
    ) -> None:
        """`stages` are of fuse, detect, pose and slz. `detector` replaces the settings' file."""
        self._pad, self._stages, self._calibration = pad, stages, calibration
        self._height_m, self._rescale = height_m, rescale
        self._fuse = fusion_method(settings.fusion)
        self._detector = detector
        if detector is None and "detect" in stages:
            self._detector = load_detector(settings.detection)
        named = settings.detector.target if settings.detector else settings.detection.weights
        self._detector_name = f"the detector {named or 'that is shipped'}"
        self._zones = ZoneAssessor(settings.zones) if "slz" in stages else None
        self._alignments: dict[tuple[Size, Size], Alignment] = {}
        self.notes: dict[str, None] = {}
        """What had to be assumed, each once."""

    def look(self, visible: Image | None, thermal: Image | None) -> Findings:
        if visible is not None and thermal is not None:
            return self._look_at_pair(visible, thermal)
        band: Band = "ir" if visible is None else "rgb"
        image = thermal if visible is None else visible
        assert image is not None
        rig = Rig(None, None)
        if self._calibration:
            sizes = (size_of(image), None) if band == "rgb" else (None, size_of(image))
            rig = self._calibration.rig(*sizes, self._rescale)
        found = Findings(to_8bit(image), rig.cameras.get(band))
        self._locate(found, [(image, found.camera)])
        self._detect(found, {band: found.picture, "fused": found.picture})
        self._assess(found, band, image, None)
        return found

    def _look_at_pair(self, visible: Image, thermal: Image) -> Findings:
        alignment = self._alignment(visible, thermal)
        found = Findings(visible, alignment.rig.rgb)
        if "pose" in self._stages:
            views = [(visible, found.camera)]
            if alignment.rig.ir:
                views.append((thermal, alignment.rig.ir))
            elif alignment.registration or _same_shape(visible, thermal) or not found.camera:
                views.append((alignment.on_visible(thermal, None), found.camera))
            self._locate(found, views)
        range_m = self._height_m
        if found.pad and found.camera:
            range_m = float(in_camera_axes(found.pad, found.camera)[0][2])
        covered = alignment.covered(thermal, range_m)
        images = {"rgb": visible}
        wanted = getattr(self._detector, "band", None) if "detect" in self._stages else None
        if "fuse" in self._stages or wanted in ("ir", "fused"):
            images["ir"] = alignment.on_visible(to_8bit(thermal), range_m)
        if "fuse" in self._stages or wanted == "fused":
            images["fused"] = found.fused = self._fuse(visible, images["ir"])
            if covered is not None:
                cv2.copyTo(visible, (~covered).view(np.uint8), found.fused)
        self._detect(found, images)
        if self._zones and not shows_scene(visible) and shows_scene(to_8bit(thermal)):
            self._assess(found, "ir", alignment.on_visible(thermal, range_m), covered)
        else:
            self._assess(found, "rgb", visible, None)
        return found

    def _alignment(self, visible: Image, thermal: Image) -> Alignment:
        sizes = size_of(visible), size_of(thermal)
        if sizes not in self._alignments:
            self._alignments[sizes] = Alignment.of(
                visible, thermal, self._calibration, self._rescale
            )
            if sizes[0] != sizes[1] and self._alignments[sizes].registration is None:
                rgb, ir = (f"{width}x{height}" for width, height in sizes)
                self.notes[
                    f"the {ir} thermal image was stretched over the {rgb} visible one, as if both "
                    "showed the same view; to register them, give a --calibration with both "
                    "cameras or a homography"
                ] = None
        return self._alignments[sizes]

    def _locate(self, found: Findings, views: list[tuple[Image, Camera | None]]) -> None:
        found.height_m = self._height_m
        if "pose" not in self._stages:
            return
        if found.camera is None:
            self.notes["a pose needs this camera's --calibration; only markers are given"] = None
            readings = (find_markers(Patch(grey(image)), self._pad) for image, _ in views)
            by_place = {read.marker: read for band in readings for level in band for read in level}
            found.markers = list(by_place.values())
            return
        poses = []
        for image, camera in views:
            if camera and (pose := locate_pad(image, camera, self._pad)):
                poses.append(pose)
                if len(views) > 1 and not pose.ambiguous and shows_scene(to_8bit(image)):
                    break  # the other band would double the time and add little
        found.pad = min(poses, key=_position_variance, default=None)

    def _detect(self, found: Findings, images: dict[str, Image]) -> None:
        if self._detector is None or "detect" not in self._stages:
            return
        band = getattr(self._detector, "band", None)
        if band not in images:
            raise InputError(f"{self._detector_name} takes the band {band}, which was not given")
        image = to_rgb(images[band]) if band == "rgb" else images[band]
        found.detections = checked_detect(self._detector, image, self._detector_name)

    def _assess(self, found: Findings, band: Band, image: Image, seen: Mask | None) -> None:
        if self._zones is None:
            return
        down, found.height_m = None, self._height_m
        if found.pad and found.camera and not found.pad.ambiguous:  # the pad is taken as level
            position_m, rotation = in_camera_axes(found.pad, found.camera)
            down = rotation[:, 2]
            found.height_m = self._height_m or float(position_m @ down)
        if image.dtype != np.uint16 or int(np.median(image[::8, ::8])) not in CENTIKELVIN:
            image = to_8bit(image)
        found.safety = self._zones.assess(
            Frame.of(image), band, found.camera, found.height_m, down, found.detections, seen
        )

    def overlay(self, found: Findings) -> Image:
        picture = found.picture if found.fused is None else found.fused
        canvas = to_rgb(picture).copy()
        if found.safety:
            draw_safety(canvas, found.safety)
        draw_detections(canvas, found.detections)
        for reading in found.markers or ():
            draw_path(canvas, reading.corners_px[[0, 1, 2, 3, 0]])
        if found.pad and found.camera:
            draw_pad(canvas, found.camera, found.pad, self._pad.size_m)
        return canvas


def _position_variance(pose: PadPose) -> float:
    return float(np.trace(pose.covariance[:3, :3]))


def _same_shape(a: Image, b: Image) -> bool:
    return abs(a.shape[0] * b.shape[1] / (a.shape[1] * b.shape[0]) - 1) < 0.005
