"""How a user's two images lie on each other: by two cameras, by a homography, or as they are."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Image, Mask
from ...core.calibration import Calibration, Size
from ...core.camera import Rig
from ...core.errors import InputError
from ...core.frames import Frame, Window
from ...core.images import to_8bit, to_grey
from .register import Registration

LEAST_OVERLAP = 0.01
CLEARLY_BETTER = 0.15  # in the correlation of the two images' edges


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]


@dataclass(frozen=True)
class Alignment:
    size: Size
    """Of the visible image."""
    rig: Rig
    """The cameras that the calibration gives for these images."""
    registration: Registration | None
    """None for a pair that is taken to show one view."""

    @classmethod
    def of(
        cls, visible: Image, thermal: Image, calibration: Calibration | None, rescale: bool
    ) -> "Alignment":
        rgb, ir = size_of(visible), size_of(thermal)
        if calibration is None:
            return cls(rgb, Rig(None, None), None)
        rig = calibration.rig(rgb, ir, rescale)
        if calibration.thermal_to_visible is not None:
            if rescale:
                raise InputError(f"{calibration.path}: --rescale cannot resize a homography")
            rig = rig if calibration.placed else Rig(rig.rgb, None)
            homography = calibration.thermal_to_visible
            alignment = cls(rgb, rig, Registration.from_homography(np.linalg.inv(homography)))
            inverse = cls(rgb, rig, Registration.from_homography(homography))
            if not calibration.direction_stated and (
                inverse._agreement(visible, thermal) - alignment._agreement(visible, thermal)
                > CLEARLY_BETTER
            ):
                raise InputError(
                    f"{calibration.path}: its homography seems to map visible pixels to thermal "
                    "ones; name its key visible_to_thermal or thermal_to_visible"
                )
        elif rig.rgb and rig.ir:
            if not calibration.placed:
                raise InputError(
                    f"{calibration.path}: has two cameras but not their relative pose; "
                    "add T_cn_cnm1 (Kalibr), R and T (OpenCV), or thermal_to_visible"
                )
            alignment = cls(rgb, rig, Registration(rig))
        else:
            return cls(rgb, Rig(rig.rgb or (rig.ir if rgb == ir else None), None), None)
        if alignment._overlap(thermal) < LEAST_OVERLAP:
            raise InputError(f"{calibration.path}: puts the thermal view outside the visible one")
        return alignment

    def on_visible(self, thermal: Image, range_m: float | None) -> Image:
        if self.registration:
            return self.registration.thermal_on_visible(Frame.of(thermal), self._whole, range_m)
        if size_of(thermal) == self.size:
            return thermal
        method = cv2.INTER_AREA if thermal.shape[1] > self.size[0] else cv2.INTER_LINEAR
        return cv2.resize(thermal, self.size, interpolation=method)

    def covered(self, thermal: Image, range_m: float | None) -> Mask | None:
        """The visible pixels that the thermal camera sees too; None for all of them."""
        if self.registration is None:
            return None
        covered = self.registration.covered(Frame.of(thermal), self._whole, range_m)
        return None if covered.all() else covered

    @property
    def _whole(self) -> Window:
        return Window(0, 0, *self.size)

    @property
    def _coarse_step(self) -> int:
        return max(1, max(self.size) // 400)

    def _overlap(self, thermal: Image) -> float:
        assert self.registration
        frame = Frame.of(thermal)
        return float(self.registration.covered(frame, self._whole, None, self._coarse_step).mean())

    def _agreement(self, visible: Image, thermal: Image) -> float:
        """How well the two images' edges correlate where they overlap."""
        assert self.registration
        step, frame = self._coarse_step, Frame.of(to_8bit(thermal))
        covered = self.registration.covered(frame, self._whole, None, step)
        images = (
            to_grey(visible)[::step, ::step],
            self.registration.thermal_on_visible(frame, self._whole, None, step),
        )
        edges = [_edge_strength(image)[covered] for image in images]
        if covered.mean() < LEAST_OVERLAP or not all(map(np.ptp, edges)):
            return 0.0
        return float(np.corrcoef(edges)[0, 1])


def _edge_strength(image: Image) -> Image:
    return np.hypot(*np.gradient(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.5)))
