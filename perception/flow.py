"""Points of the still ground, followed from frame to frame in small patches.

A point's place is where its ray meets a level plane one unit below the aircraft. There the
aircraft's turns do not show, and its motion is one shift and one zoom for all points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import Floats, Mask
from ..core.camera import Band
from ..core.frames import Frame, Window
from ..core.percepts import Flow
from .matching import SIDE, agreeing, best_texture, find_again
from .patch import Patch
from .view import NOISE_CLARITY, View

POINTS = 6
LEAST_POINTS = 3
NEAR_REACH = 5  # samples searched each way once the motion is known
FAR_REACH = 20
PITCHES = (2, 4, 8)
FAST_SAMPLES = 20  # a frame's motion beyond which a prediction may miss by NEAR_REACH
VAGUEST_PX = 0.45
MOST_SMEAR_CHANGE_PX = 2.0  # two pictures smeared more differently than this match with a bias
PATIENCE = 2  # failures before another band or pitch is tried
KNOWN_S = 0.5  # how long a measured motion still predicts
SURVEY_SAMPLES = 160  # across the frame
SURVEY_PERIOD_S = 1.0
LANDMARKS = 20
FRAME_S = 0.05
LONGEST_GAP_S = 0.26
SHUTTER_S = 0.6
# Where new points may start, as shares of the frame.
_SITES = np.array([(x, y) for x in np.linspace(0.08, 0.92, 7) for y in np.linspace(0.1, 0.9, 5)])
_PROMISE = np.concatenate([np.ones(len(_SITES)), np.geomspace(30, 2, LANDMARKS)])  # best first
_NUDGES = np.array([[[0.0, 0.0]], [[1.0, 0.0]], [[0.0, 1.0]]])

Exclusion = Callable[[Floats, float], Mask]
"""Which rays in body axes (n x 3), give or take an angle, may meet something that drives."""


class _Key(NamedTuple):
    """The patches of the last frame that was used."""

    view: View
    band: Band
    patches: list[Patch]


class GroundFlow:
    def __init__(self, bands: list[Band]) -> None:
        self._choices: list[tuple[Band, int]] = [(b, pitch) for pitch in PITCHES for b in bands]
        self._band: Band = bands[0]
        self._pitch = PITCHES[0]
        self._key: _Key | None = None
        self._shift_per_s, self._zoom_per_s = np.zeros(2), 0.0
        self._height_m: float | None = None
        self._failures = 0
        self._measured_s = self._surveyed_s = self._alive_s = -math.inf
        self._landmarks = np.empty((0, 2))
        self._tries = np.zeros(len(_SITES) + LANDMARKS)
        """How often each site was tried lately, so that others get their turn."""

    def update(
        self, view: View, height_m: float | None, excluded: Exclusion, hurried: bool
    ) -> Flow | None:
        """`hurried` skips every second frame while the ground moves slowly."""
        key = self._key
        if key is not None and view.time_s - key.view.time_s > LONGEST_GAP_S:
            key = self._key = None
        slow = key is None or self._samples_per_frame(view) < FAST_SAMPLES / 2
        if hurried and slow and view.time_s - self._alive_s < 1.5 * FRAME_S:
            return None
        flow, kept, frame = None, [], view.frame(self._band)
        if frame is None:
            # A slow camera or a shutter soon gives a picture again, so noise is no reason to leave.
            least = NOISE_CLARITY if view.time_s - self._alive_s < SHUTTER_S else 0.0
            others: list[Band] = [band for band in view.cameras if view.clarity(band) > least]
            if not others:
                return None
            self._band = others[0]
        elif not self._tries.any() and view.clarity(self._band) < NOISE_CLARITY:
            self._try_another(view)
        elif key is not None:
            flow, kept = self._track(key, view, frame, excluded)
        elif height_m and self._height_m:  # the same speed over the ground, from a new height
            self._shift_per_s *= self._height_m / height_m
        self._height_m, self._alive_s = height_m, view.time_s
        patches = self._replenish(view, kept, excluded)
        self._key = _Key(view, self._band, patches) if patches else None
        return flow

    def _samples_per_frame(self, view: View) -> float:
        return math.hypot(*self._shift_per_s) * view.cameras[self._band].fx * FRAME_S / self._pitch

    def _track(
        self, key: _Key, view: View, frame: Frame, excluded: Exclusion
    ) -> tuple[Flow | None, list[Patch]]:
        camera, elapsed_s = view.cameras[key.band], view.time_s - key.view.time_s
        spots = [best_texture(patch.values) for patch in key.patches]
        before_px = np.array(
            [
                (p.x0 + x * p.pitch, p.y0 + y * p.pitch)
                for p, (x, y) in zip(key.patches, spots, strict=True)
            ]
        )
        before = _places(key.view, key.band, before_px + _NUDGES)
        expected = self._pixels(view, self._moved(before, elapsed_s)).reshape(3, -1, 2)
        visible = camera.contains(expected).all(axis=0)
        visible &= ~excluded(camera.rays_in_body(expected[0]), SIDE * self._pitch / camera.fx / 2)
        reach = NEAR_REACH if view.time_s - self._measured_s < KNOWN_S else FAR_REACH
        found, after_px, kept, correlations = [], [], [], []
        for i in np.flatnonzero(visible).tolist():
            (x, y), (xx, yx), (xy, yy) = expected[:, i].tolist()
            xx, yx, xy, yy = xx - x, yx - y, xy - x, yy - y
            warp = np.array(((yy, -xy), (-yx, xx))) / (xx * yy - xy * yx)
            patch = _read(frame, x, y, self._pitch, reach)
            if patch is None:
                continue
            x, y, correlation = find_again(
                key.patches[i].values, *spots[i], warp, patch.values, VAGUEST_PX / self._pitch
            )
            if correlation:
                found.append(i)
                after_px.append((patch.x0 + x * patch.pitch, patch.y0 + y * patch.pitch))
                kept.append(patch)
                correlations.append(correlation)
        if len(found) >= LEAST_POINTS:
            after = _places(view, key.band, np.array(after_px))
            still = agreeing(before[found], after, 0.25 * self._pitch / camera.fx)
            if still.sum() >= max(LEAST_POINTS, 0.6 * len(found)):
                self._learn(before[found][still], after[still], elapsed_s)
                self._failures, self._measured_s = 0, view.time_s
                rays = _rays(key.view, before[found][still]), _rays(view, after[still])
                jerk_radps = math.dist(view.rates_radps, key.view.rates_radps)
                steady = jerk_radps * view.lag_s(key.band) * camera.fx < MOST_SMEAR_CHANGE_PX
                flow = Flow(key.view.time_s, *rays) if steady else None
                if self._change_pitch(view, min(correlations)):
                    return flow, []
                return flow, [patch for patch, keep in zip(kept, still, strict=True) if keep]
        if visible.sum() < LEAST_POINTS:  # the platform is in the way: no fault of this band
            return None, kept
        self._failures += 1
        if self._failures % PATIENCE:
            return None, kept
        self._try_another(view)
        return None, []

    def _try_another(self, view: View) -> None:
        """The next band or pitch, passing over a band of noise while the other shows something."""
        clear = [band for band in view.cameras if view.clarity(band) > NOISE_CLARITY]
        after = self._choices.index((self._band, self._pitch)) + 1
        choices = self._choices[after:] + self._choices[:after]
        self._band, self._pitch = next((c for c in choices if c[0] in clear), choices[0])

    def _survey(self, view: View, frame: Frame) -> None:
        """Where the ground is nearly plain, its few corners must be looked for."""
        patch = Patch.read(frame, frame.whole, max(frame.width // SURVEY_SAMPLES, 1)).shrunk(2)
        values = patch.values - patch.values[0, 0]
        corners = cv2.goodFeaturesToTrack(values, LANDMARKS, 1e-4, 6, blockSize=4)
        pixels = patch.to_frame(np.reshape([] if corners is None else corners, (-1, 2)))
        self._landmarks, self._surveyed_s = _places(view, self._band, pixels), view.time_s
        self._tries[len(_SITES) :] = 0

    def _learn(self, before: Floats, after: Floats, elapsed_s: float) -> None:
        centre, new_centre = before.sum(axis=0) / len(before), after.sum(axis=0) / len(after)
        zoom = np.vdot(before - centre, after) / np.vdot(before - centre, before)
        self._shift_per_s = (new_centre - zoom * centre) / elapsed_s
        self._zoom_per_s = float(zoom - 1) / elapsed_s

    def _change_pitch(self, view: View, least_correlation: float) -> bool:
        pitch, speed = self._pitch, self._samples_per_frame(view)
        if speed > FAST_SAMPLES:
            self._pitch = min(2 * pitch, 4) if pitch < 4 else pitch
        elif (speed < FAST_SAMPLES / 3 and least_correlation > 0.9) or pitch > 4:
            self._pitch = max(pitch // 2, PITCHES[0])
        return self._pitch != pitch

    def _moved(self, places: Floats, elapsed_s: float) -> Floats:
        return places * (1 + self._zoom_per_s * elapsed_s) + self._shift_per_s * elapsed_s

    def _pixels(self, view: View, places: Floats) -> Floats:
        to_world = view.to_world(self._band)
        return view.cameras[self._band].project(places @ to_world[:2] + to_world[2])

    def _replenish(self, view: View, kept: list[Patch], excluded: Exclusion) -> list[Patch]:
        """Drops points that will be lost by the next frame, and starts others far from the rest."""
        camera, frame = view.cameras[self._band], view.frame(self._band)
        if frame is None:
            return []
        middles = [
            (p.x0 + p.pitch * p.values.shape[1] / 2, p.y0 + p.pitch * p.values.shape[0] / 2)
            for p in kept
        ]
        if self._failures and view.time_s - self._surveyed_s > SURVEY_PERIOD_S:
            self._survey(view, frame)
        size = np.array((camera.width, camera.height))
        pixels = np.concatenate([np.reshape(middles, (-1, 2)), _SITES * size])
        if view.time_s - self._surveyed_s <= SURVEY_PERIOD_S:
            landmarks = self._moved(self._landmarks, view.time_s - self._surveyed_s)
            pixels = np.concatenate([pixels, np.nan_to_num(self._pixels(view, landmarks))])
        ahead = self._pixels(view, self._moved(_places(view, self._band, pixels), 1.2 * FRAME_S))
        margin_px = SIDE * self._pitch * 0.7
        inside = (ahead > margin_px) & (ahead < size - margin_px)
        usable = inside[:, 0] & inside[:, 1]
        blocked = excluded(
            camera.rays_in_body(np.concatenate([pixels, ahead])), margin_px / camera.fx
        )
        usable &= ~blocked.reshape(2, -1).any(axis=0)
        sites, free = pixels[len(kept) :], usable[len(kept) :]
        taken = pixels[: len(kept)][usable[: len(kept)]]
        patches = [patch for patch, keep in zip(kept, usable, strict=False) if keep]
        if len(patches) + free.sum() < LEAST_POINTS:
            return []
        self._tries *= 0.9
        points = sites @ (1, 1j)
        room = np.abs(points[:, None] - taken @ (1, 1j)).min(axis=1, initial=camera.width / 2)
        while len(patches) < POINTS:
            worth = free * room * _PROMISE[: len(room)] / (1 + self._tries[: len(room)])
            site = int(worth.argmax())
            patch = (
                _read(frame, sites[site, 0], sites[site, 1], self._pitch, 2)
                if worth[site]
                else None
            )
            if patch is None:
                break
            patches.append(patch)
            self._tries[site] += 1
            room = np.minimum(room, np.abs(points - points[site]))
        return patches


def _places(view: View, band: Band, pixels: Floats) -> Floats:
    rays = view.cameras[band].unproject(pixels) @ view.to_world(band).T
    return rays[:, :2] / np.maximum(rays[:, 2:], 0.05)


def _rays(view: View, places: Floats) -> Floats:
    return places @ view.attitude[:2] + view.attitude[2]


def _read(frame: Frame, x: float, y: float, pitch: int, reach: int) -> Patch | None:
    """A square around a pixel, moved into the frame. Averaging by two halves the noise."""
    side = min((SIDE + 2 * reach) * pitch, frame.width, frame.height)
    if side < (SIDE + 2) * pitch:
        return None
    x0 = min(max(round(x - side / 2), 0), frame.width - side)
    y0 = min(max(round(y - side / 2), 0), frame.height - side)
    patch = Patch.read(frame, Window(x0, y0, x0 + side, y0 + side), pitch // 2).shrunk(2)
    np.subtract(patch.values, patch.values[0, 0], out=patch.values)  # keeps float32 sums exact
    return patch
