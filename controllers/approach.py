"""Guidance onto the pad: follow, descend inside a narrowing cone, go around, touch down."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.interfaces import Airframe
from .settings import ControllerSettings
from .steering import Demand, limited, pursue, ramp
from .touchdown import FLARE_S, SPIN_DOWN_S, arrival_mps, excess_lean, low_foot_m, surge_mps
from .tracking import Estimate

READING_HEIGHT_M = 14.0  # an unread vehicle is approached no closer than this
LOOKOUT_HEIGHT_M = 24.0
GO_AROUND_HEIGHT_M = 1.6
COMMIT_HEIGHT_M = 0.22  # of the feet: lower than this, it is safer to finish than to climb
STALE_S = 0.35  # beyond the latency, a pose this old stops the descent
LOST_S = 1.0
MOST_SLIP_MPS = 0.55
STRAIGHT_M = 0.4  # the height below which the path is upright
STEEPEST_LEAN = 0.45  # any steeper, and the air slides or tips it on the deck: wait for a lull
STRONG_LEAN = 0.3  # from here on, the last half metre is flown in one go or not at all
WAITING_HEIGHT_M = 1.2
SURGE_ROOM_M = 0.15


class Approach:
    def __init__(self, settings: ControllerSettings, airframe: Airframe) -> None:
        self._settings = settings
        self._gear_m = airframe.gear_height_m
        self._going_around = self._flaring = False
        self._sink_mps = 0.0
        self._correction = np.zeros(2)

    def guide(
        self, now: Estimate, lean: Floats, unseen_s: float, unread_s: float, jolt: bool
    ) -> Demand:
        """`unseen_s` and `unread_s` are how long the vehicle and its markers have been missing."""
        height_m, sink_mps = float(now.pad_offset_m[2]), float(now.velocity_mps[2])
        feet_m = height_m - self._gear_m
        # A leaning aircraft looks downwind, so it comes down a path that leans the same way. The
        # path straightens near the deck, and ends upwind by what the gear will pivot back.
        slope = excess_lean(lean)
        along_m = math.hypot(max(feet_m, 0.0), STRAIGHT_M)
        error_m = now.pad_offset_m[:2] - slope * (along_m - STRAIGHT_M) - lean * self._gear_m
        drift_mps = now.pad_velocity_mps - now.velocity_mps[:2]
        drift_mps += slope * (max(feet_m, 0.0) / along_m * sink_mps)
        surge = surge_mps(lean, feet_m) * (self._sink_mps > 0.3)
        error_m += slope * (SURGE_ROOM_M * ramp(feet_m, 1.8, 1.0))
        closeness = 1 - ramp(height_m, 1.5, 14.0)
        bandwidth = self._settings.bandwidth_radps * (0.38 + 0.62 * closeness**2)
        if unread_s > LOST_S:
            bandwidth = min(bandwidth, 0.7 if unseen_s < LOST_S else 1.0)
        # Tilting towards the pad swings the camera away from it, so corrections are bounded.
        correction = limited(
            pursue(error_m, drift_mps + surge, bandwidth, 4.0), 2.2 + 1.8 * closeness
        )
        # And far from it they change slowly, since a quick turn smears its few pixels.
        change = limited(correction - self._correction, 0.2 + 2.0 * closeness**2)
        self._correction = correction = self._correction + change
        miss_m = max(math.hypot(*error_m), math.hypot(*(error_m + 0.3 * drift_mps)))
        foot_m = low_foot_m(feet_m, self._gear_m, now.rotation)
        phase, self._sink_mps = self._descent(
            foot_m,
            miss_m,
            math.hypot(*(drift_mps + surge / 2)),
            math.hypot(*lean),
            unseen_s,
            unread_s,
        )
        self._flaring = phase == "touchdown" and (self._flaring or foot_m < FLARE_S * sink_mps)
        # The motors stop as the feet arrive, or at the jolt if that comes first.
        cut = (jolt and feet_m < 0.25 and unread_s < 2 * LOST_S) or (
            self._flaring and foot_m < SPIN_DOWN_S * sink_mps
        )
        acceleration = now.pad_acceleration_mps2 + correction
        return Demand(phase, acceleration, self._sink_mps, cut, self._flaring)

    def _descent(
        self,
        feet_m: float,
        miss_m: float,
        slip_mps: float,
        lean: float,
        unseen_s: float,
        unread_s: float,
    ) -> tuple[str, float]:
        settings = self._settings
        cone_m = settings.cone_radius_m + settings.cone_slope * max(feet_m, 0.0)
        if feet_m < COMMIT_HEIGHT_M and self._sink_mps > 0.2 and unread_s < LOST_S:
            if self._flaring or (
                miss_m < 2.0 * settings.cone_radius_m and slip_mps < MOST_SLIP_MPS
            ):
                return "touchdown", settings.touchdown_mps
            self._going_around = True
        if unseen_s > LOST_S:
            self._going_around = feet_m < GO_AROUND_HEIGHT_M
            return "search", _towards(feet_m, LOOKOUT_HEIGHT_M, 2.5)
        if unread_s > LOST_S:
            sink = _towards(feet_m, READING_HEIGHT_M, settings.descent_mps)
            return "follow", sink if sink < 0 else sink * ramp(miss_m / cone_m, 1.0, 0.6)
        if feet_m < 1.0 and (miss_m > 2 * cone_m or unread_s > 2 * STALE_S):
            self._going_around = True
        if self._going_around and feet_m < GO_AROUND_HEIGHT_M - 0.4:
            return "go_around", -1.2
        self._going_around = False
        sink = arrival_mps(feet_m, settings.touchdown_mps)
        permit = ramp(miss_m / cone_m, 1.0, 0.6)
        permit *= ramp(slip_mps / (MOST_SLIP_MPS + 0.6 * max(feet_m, 0.0)), 1.0, 0.6)
        if lean > STRONG_LEAN and feet_m < 0.45 and permit < 0.5:
            self._going_around = True
            return "go_around", -1.2
        if lean > STEEPEST_LEAN and feet_m > 0.4:
            sink = _towards(feet_m, WAITING_HEIGHT_M, sink)
        if unread_s > STALE_S + 0.05 * feet_m:
            permit = 0.0
        if permit == 0.0:
            return "follow", min(_towards(feet_m, 0.5, 0.5), 0.0)
        return "descend", min(sink, settings.descent_mps) * permit


def _towards(height_m: float, goal_m: float, top_mps: float) -> float:
    """The sink rate that brings a height to a goal."""
    return float(np.clip(height_m - goal_m, -top_mps, top_mps))
