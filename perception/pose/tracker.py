"""Following the pad from frame to frame, reading only the pixels where it is expected."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.camera import Band
from ...core.frames import Window
from ...core.geometry import matrix_to_rotation_vector, rotation_vector_to_matrix
from ...core.pad import Pad
from ...core.percepts import PadPose
from ..view import View
from .align import Fit, align
from .locate import in_body, pad_window, search, shows_range
from .sight import Sight

COAST_S = 0.6  # how long an unseen pad is looked for where it should be
COMPARE_PERIOD_S = 1.0
SEARCH_SAMPLES = 50_000
VAGUEST = 0.03  # a fit whose position is less sure than this share of the range is no pose
PRECISE = 0.004  # beyond this share, a second band is worth its time
LAG_DOUBT = 0.4  # the share of the smear that may be left after it is undone
SAME_POSE_CHI2 = 30.0


@dataclass(frozen=True)
class _Track:
    """The pad relative to the aircraft, in world axes, where the aircraft's turns do not show."""

    time_s: float
    position_m: Floats
    rotation: Floats
    velocity_mps: Floats
    turn_radps: float
    sightings: int


class PadTracker:
    def __init__(self, pad: Pad, bands: list[Band]) -> None:
        self._pad = pad
        self._bands = list(bands)
        """The more precise first."""
        self._track: _Track | None = None
        self._matches: dict[Band, float] = {}
        self._compare_at_s = 0.0
        self._ambiguous = False

    def expected(self, view: View, within_s: float = COAST_S) -> tuple[Floats, Floats] | None:
        """The pad's rotation and position in body axes, if it was seen recently."""
        track = self._track
        if track is None or view.time_s - track.time_s > within_s:
            return None
        ahead_s = min(view.time_s - track.time_s, COAST_S)
        turn = rotation_vector_to_matrix(np.array((0.0, 0.0, track.turn_radps * ahead_s)))
        position_m = track.position_m + track.velocity_mps * ahead_s
        return view.attitude.T @ turn @ track.rotation, position_m @ view.attitude

    def follow(self, view: View) -> PadPose | None:
        expected = self.expected(view)
        if expected is None:
            return None
        poses: dict[Band, PadPose] = {}
        for band in self._bands:
            if poses and view.time_s < self._compare_at_s:
                break
            fit = self._refit(view, band, *expected, thorough=not poses)
            if fit and (pose := self._pose(view, band, fit)):
                poses[band] = pose
                expected = pose.rotation, pose.position_m
        if not poses:
            return None
        vagueness = {band: _vagueness(pose) for band, pose in poses.items()}
        # The visible camera has no lag, so it is given up only for a clear gain.
        self._bands.sort(key=lambda b: vagueness.get(b, math.inf) * (1.5 if b == "ir" else 1))
        best, worst = min(vagueness.values()), max(vagueness.values())
        both_help = len(poses) == 2 and best > PRECISE and worst < 2 * best
        if view.time_s >= self._compare_at_s and not both_help:
            self._compare_at_s = view.time_s + COMPARE_PERIOD_S
        ranked = [poses[band] for band in self._bands if band in poses]
        return self._note(view, combine(*ranked) if len(ranked) == 2 else ranked[0])

    def acquire(self, view: View, band: Band, window: Window | None = None) -> PadPose | None:
        """Looks for markers in a window, or in the whole frame, and follows what it finds."""
        sight = self._sight(view, band)
        fit = sight and self._search(sight, window)
        pose = fit and self._pose(view, band, fit)
        if not pose:
            return None
        self._track = None
        self._bands.sort(key=lambda other: other != band)
        return self._note(view, pose)

    def _velocity_mps(self, view: View) -> Floats:
        """The pad's, relative to the aircraft, in body axes."""
        if self._track is None or view.time_s - self._track.time_s > COAST_S:
            return np.zeros(3)
        return self._track.velocity_mps @ view.attitude

    def _sight(self, view: View, band: Band) -> Sight | None:
        frame, camera, lag_s = view.frame(band), view.cameras[band], view.lag_s(band)
        if frame is None:
            return None
        smear = None
        if lag_s:
            depth_m = view.attitude[:, 2] @ self._track.position_m if self._track else 1.0
            shift_per_s = self._velocity_mps(view) / max(depth_m, 0.1)
            motion = np.array(([-rate for rate in view.rates_radps], shift_per_s))
            smear = (motion @ camera.rotation).ravel() * lag_s
        return Sight(frame, camera, view.down(band), smear)

    def _refit(
        self, view: View, band: Band, rotation: Floats, position_m: Floats, thorough: bool
    ) -> Fit | None:
        """The cheapest that works: a fit from the prediction, a wider one, reading markers anew."""
        sight, pad = self._sight(view, band), self._pad
        if sight is None or self._track is None:
            return None
        camera = sight.camera
        guess = camera.rotation.T @ rotation, (position_m - camera.position_m) @ camera.rotation
        fit = None
        # Without a vertical, a fit could follow the mirrored tilt unawares.
        fittable = view.levelled and shows_range(camera, pad, *guess)
        if fittable and (window := pad_window(camera, pad, *guess, 0.03)):
            patch = sight.read_for_fit(window)
            for coarse_levels in (0, 2) if thorough else (0,):
                fit = align(patch, camera, pad, *guess, sight.down, coarse_levels)
                if fit and fit.match > self._matches.get(band, 0) - 0.1:
                    return fit
        if not thorough:
            return fit
        unseen_s = view.time_s - self._track.time_s
        adrift_m = (1.5 + 3 * (self._track.sightings == 1)) * unseen_s
        window = pad_window(camera, pad, *guess, 0.2 + adrift_m / pad.size_m)
        return (window and self._search(sight, window)) or fit

    def _search(self, sight: Sight, window: Window | None) -> Fit | None:
        """A window is large only when the pad is close, so it can be read with a step."""
        area = (window.x1 - window.x0) * (window.y1 - window.y0) if window else 0
        step = max(int(math.sqrt(area / SEARCH_SAMPLES)), 1)
        found = search(sight, self._pad, window or sight.frame.whole, step)
        if found is None:
            return None
        fit, self._ambiguous = found
        return fit

    def _pose(self, view: View, band: Band, fit: Fit) -> PadPose | None:
        pose = in_body(fit, view.cameras[band])
        if not _vagueness(pose) < VAGUEST:
            return None
        self._matches[band] = fit.match
        if lag_s := view.lag_s(band):
            (x, y, z), (p, q, r) = pose.position_m.tolist(), view.rates_radps
            turning_mps = (y * r - z * q, z * p - x * r, x * q - y * p)
            swept_m = np.array((turning_mps, self._velocity_mps(view))) * (lag_s * LAG_DOUBT)
            pose.covariance[:3, :3] += swept_m.T @ swept_m
        return pose if view.levelled else replace(pose, ambiguous=self._ambiguous)

    def _note(self, view: View, pose: PadPose) -> PadPose:
        position_m, rotation = view.attitude @ pose.position_m, view.attitude @ pose.rotation
        velocity_mps, turn_radps, sightings = np.zeros(3), 0.0, 1
        if (track := self._track) is not None and view.time_s > track.time_s:
            elapsed_s, sightings = view.time_s - track.time_s, track.sightings + 1
            gain = 1.0 if sightings == 2 else 0.7
            seen_mps = (position_m - track.position_m) / elapsed_s
            velocity_mps = track.velocity_mps + gain * (seen_mps - track.velocity_mps)
            seen_radps = matrix_to_rotation_vector(rotation @ track.rotation.T)[2] / elapsed_s
            turn_radps = track.turn_radps + 0.4 * (seen_radps - track.turn_radps)
        self._track = _Track(view.time_s, position_m, rotation, velocity_mps, turn_radps, sightings)
        return pose


def _vagueness(pose: PadPose) -> float:
    spread_m2 = pose.covariance[0, 0] + pose.covariance[1, 1] + pose.covariance[2, 2]
    return math.sqrt(spread_m2 / (pose.position_m @ pose.position_m))


def combine(first: PadPose, second: PadPose) -> PadPose:
    """Two cameras' poses, weighted by their covariances; the first alone if they disagree."""
    turn = matrix_to_rotation_vector(second.rotation @ first.rotation.T)
    gap = np.concatenate([second.position_m - first.position_m, turn])
    information = np.linalg.inv(first.covariance + second.covariance)
    if gap @ information @ gap > SAME_POSE_CHI2:
        return first
    gain = first.covariance @ information
    shift, covariance = gain @ gap, first.covariance - gain @ first.covariance
    return PadPose(
        first.position_m + shift[:3],
        rotation_vector_to_matrix(shift[3:]) @ first.rotation,
        (covariance + covariance.T) / 2,
        first.ambiguous and second.ambiguous,
    )
