"""The line that the vehicle follows over the ground."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core.arrays import Floats
from ...core.chance import stream
from ...core.errors import PluginError
from .settings import UgvSettings
from .waypoints import read_waypoints

SPACING_M = 0.25
RUN_OUT_M = 150.0  # the road goes on beyond both ends of the drive
CORNER_M = 2.0  # a corner between waypoints is rounded over about twice this on each side
_STEERING_M = 0.5  # no vehicle changes its turn in no distance


class VehiclePath(Protocol):
    def point_at(self, distance_m: float) -> tuple[float, float]:
        """North and east in metres, about `distance_m` along the path."""
        ...


@dataclass(frozen=True)
class Route:
    """Samples by distance driven. Distance 0 is at the world's origin."""

    distance_m: Floats
    north_m: Floats
    east_m: Floats
    heading_rad: Floats
    """Continuous: it does not wrap."""
    lap_m: float | None
    """The length of one lap of a closed path."""

    @classmethod
    def plan(
        cls, ugv: UgvSettings, seed: int, length_m: float, path: VehiclePath | None
    ) -> "Route":
        chance = stream(seed, "route")
        drawn_deg, phase = chance.uniform(0, 360), chance.uniform()
        distance = np.arange(-RUN_OUT_M, length_m + RUN_OUT_M, SPACING_M)
        if path is not None:
            return cls._through(_sample(path, length_m + RUN_OUT_M), distance, _STEERING_M)
        if ugv.waypoint_file:
            return cls._through(np.array(read_waypoints(ugv.waypoint_file)), distance, CORNER_M)
        heading, lap_m = np.zeros_like(distance), None
        if ugv.path == "figure_eight":
            lap_m = 4 * math.pi * ugv.radius_m
            turned = np.abs((distance + phase * lap_m) % lap_m - lap_m / 2) / ugv.radius_m
            heading = _smooth(turned, _STEERING_M)
            if ugv.radius_m < 20 * _STEERING_M:  # steering makes tight laps creep along
                lap_m = None
        start_rad = math.radians(drawn_deg if ugv.heading_deg is None else ugv.heading_deg)
        heading += start_rad - np.interp(0, distance, heading)
        north, east = (np.cumsum(part) - part / 2 for part in (np.cos(heading), np.sin(heading)))
        return cls._from_origin(distance, north * SPACING_M, east * SPACING_M, heading, lap_m)

    @classmethod
    def _through(cls, points: Floats, distance: Floats, rounding_m: float) -> "Route":
        """A closed path is lapped; an open one carries straight on at both ends."""
        legs = np.diff(points, axis=0)
        lengths = np.hypot(*legs.T)
        along = np.concatenate(([0], np.cumsum(lengths)))
        closed = math.dist(points[0], points[-1]) < 0.01
        # Rounding shortens the line, so more of it is laid out than will be driven.
        laid = np.arange(2 * distance[0], 2 * distance[-1], SPACING_M)
        if closed:
            north, east = (np.interp(laid % along[-1], along, axis) for axis in points.T)
        else:
            before = np.minimum(laid, 0) * legs[0, :, None] / lengths[0]
            after = np.maximum(laid - along[-1], 0) * legs[-1, :, None] / lengths[-1]
            north, east = [np.interp(laid, along, axis) for axis in points.T] + before + after
        north, east = _smooth(north, rounding_m), _smooth(east, rounding_m)
        driven = np.concatenate(([0], np.cumsum(np.hypot(np.diff(north), np.diff(east)))))
        driven -= np.interp(0, laid, driven)
        north, east = np.interp(distance, driven, north), np.interp(distance, driven, east)
        heading = _smooth(np.unwrap(np.arctan2(np.gradient(east), np.gradient(north))), SPACING_M)
        lap_m = float(np.interp(along[-1], laid, driven)) if closed else None
        return cls._from_origin(distance, north, east, heading, lap_m)

    @classmethod
    def _from_origin(
        cls, distance: Floats, north: Floats, east: Floats, heading: Floats, lap_m: float | None
    ) -> "Route":
        north, east = (axis - np.interp(0, distance, axis) for axis in (north, east))
        return cls(distance, north, east, heading, lap_m)

    def stored(self) -> Floats:
        """As one array, from which `restored` makes it again without the path's file or code."""
        laps = np.full_like(self.distance_m, self.lap_m or 0)
        return np.array([self.distance_m, self.north_m, self.east_m, self.heading_rad, laps])

    @classmethod
    def restored(cls, stored: Floats) -> "Route":
        return cls(stored[0], stored[1], stored[2], stored[3], float(stored[4, 0]) or None)

    def at(self, distance_m: Floats) -> tuple[Floats, Floats, Floats]:
        """North, east and heading. Between samples the line curves, so velocity has no steps."""
        north, east, heading = (
            np.interp(distance_m, self.distance_m, values)
            for values in (self.north_m, self.east_m, self.heading_rad)
        )
        index, past_m = np.divmod(distance_m - self.distance_m[0], SPACING_M)
        curvature = np.diff(self.heading_rad).take(index.astype(int), mode="clip") / SPACING_M
        bulge_m = curvature * past_m * (SPACING_M - past_m) / 2
        return north + bulge_m * np.sin(heading), east - bulge_m * np.cos(heading), heading


def _smooth(values: Floats, sigma_m: float) -> Floats:
    reach = round(4 * sigma_m / SPACING_M)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * SPACING_M / sigma_m) ** 2)
    padded = np.pad(values, reach, "reflect", reflect_type="odd")
    return np.convolve(padded, weights / weights.sum(), "valid").astype(float)


def _sample(path: VehiclePath, length_m: float) -> Floats:
    name = f"{type(path).__name__}.point_at"
    try:
        points = np.array([path.point_at(float(at)) for at in np.arange(0, length_m, 0.5)], float)
    except Exception as error:
        raise PluginError(f"{name} failed: {error!r}") from error
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise PluginError(f"{name} must return two finite numbers, north and east")
    points = points[np.concatenate(([True], np.diff(points, axis=0).any(axis=1)))]
    if len(points) < 2:
        raise PluginError(f"{name} never moves; set ugv.speed_mps=0 for a vehicle at rest")
    return points
