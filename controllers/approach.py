"""Guidance onto the pad: follow, descend inside a narrowing cone, go around, touch down."""

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2
from ..core.interfaces import Onboard
from .air import Air
from .flare import Drift
from .settings import ControllerSettings
from .steering import Demand, limited, permit, pursue, ramp, towards
from .touchdown import DECK, Touchdown
from .tracking import Estimate

READING_HEIGHT_M = 14.0  # an unread vehicle is approached no closer than this
LOOKOUT_HEIGHT_M = 24.0
LOOKOUT_CLIMB_MPS = 2.5
NEAR_M = 1.0  # with its feet lower than this, the aircraft comes on at full speed or not at all
STALE_S = 0.35  # beyond the latency, a pose this old stops the descent
LOST_S = 1.0
MOST_SLIP_MPS = 0.55
CLOSING_MPS = 4.0

COMFORTABLE_LEAN = 0.14  # up to this, the view needs no allowance
STRAIGHT_M = 1.0  # the height below which the path is upright
SURGE_ROOM_M = 0.1  # for each unit of lean: the flare ends upwind of where it begins
TREETOPS_M = 11.0  # below this, only the vehicle's lane is known to be free
LANE_M = 3.3  # to either side
VIEW_SHARE = 0.8  # of the narrowest view, inside which the pad is kept
VIEW_FROM_M = 3.0  # lower down the pad fills the view
LEAST_PULL_MPS2 = 0.3


class Approach:
    def __init__(self, settings: ControllerSettings, onboard: Onboard) -> None:
        self._settings = settings
        self._gear_m = onboard.airframe.gear_height_m
        self._view_slope = VIEW_SHARE * min(
            min(camera.width / camera.fx, camera.height / camera.fy) / 2
            for camera in onboard.rig.cameras.values()
        )
        self._touchdown = Touchdown(settings.touchdown_mps, DECK)
        self._correction = np.zeros(2)

    def guide(
        self, now: Estimate, air: Air, unseen_s: float, unread_s: float, jolt: bool
    ) -> Demand:
        """`unseen_s` and `unread_s` are how long the vehicle and its markers have been missing."""
        touchdown, feet_m = self._touchdown, float(now.pad_offset_m[2]) - self._gear_m
        error_m, drift_mps = _off_path(now, air.lean, feet_m)
        pull = self._pull(now, air, error_m, drift_mps, unseen_s, unread_s)
        phase, sink_mps = self._descent(feet_m, error_m, drift_mps, unseen_s, unread_s)
        aside_m = math.hypot(*_across_lane(now, now.pad_offset_m[:2]))
        if air.gale(feet_m) or (feet_m < TREETOPS_M and aside_m > LANE_M):
            sink_mps = min(sink_mps, towards(feet_m, TREETOPS_M, LOOKOUT_CLIMB_MPS))
        drift = Drift(
            -now.pad_offset_m[:2],
            now.velocity_mps[:2] - now.pad_velocity_mps,
            air.gust - now.pad_acceleration_mps2 / GRAVITY_MPS2,
        )
        demand = touchdown.fly(Demand(phase, pull, sink_mps), now, air, feet_m, drift, jolt)
        if touchdown.begun:
            phase = "touchdown"
        elif touchdown.retreating and phase != "search":
            phase = "go_around"
        elif phase == "descend" and demand.sink_mps <= 0:
            phase = "follow"
        return replace(demand, phase=phase)

    def _pull(
        self,
        now: Estimate,
        air: Air,
        error_m: Floats,
        drift_mps: Floats,
        unseen_s: float,
        unread_s: float,
    ) -> Floats:
        """The level acceleration: the vehicle's own, and a correction that is softer higher up."""
        height_m = float(now.pad_offset_m[2])
        closeness = 1 - ramp(height_m, 1.5, READING_HEIGHT_M)
        bandwidth = self._settings.bandwidth_radps * (0.38 + 0.62 * closeness**2)
        if unread_s > LOST_S:
            bandwidth = min(bandwidth, 0.7 if unseen_s < LOST_S else 1.0)
        correction = pursue(error_m, drift_mps, bandwidth, CLOSING_MPS)
        correction = limited(correction, 2.2 + 1.8 * closeness)
        if height_m > VIEW_FROM_M and unseen_s < LOST_S:
            # Tilting towards the pad swings the cameras away: only keeping up is worth losing it.
            trim = air.lean - now.pad_acceleration_mps2 / GRAVITY_MPS2
            aside = now.pad_offset_m[:2] / height_m - trim
            way = aside / (math.hypot(*aside) + 1e-9)
            room = self._view_slope * (1 + trim @ trim) - math.hypot(*aside)
            keeping_up = max(pursue(error_m, drift_mps, bandwidth, 0.0) @ way, 0.0)
            most_mps2 = max(GRAVITY_MPS2 * room, keeping_up + LEAST_PULL_MPS2)
            correction = correction - way * max(correction @ way - most_mps2, 0.0)
        # Far from the pad it changes slowly, since a quick turn smears the pad's few pixels.
        change = limited(correction - self._correction, 0.2 + 2.0 * closeness**2)
        self._correction = self._correction + change
        return now.pad_acceleration_mps2 + self._correction

    def _descent(
        self, feet_m: float, error_m: Floats, drift_mps: Floats, unseen_s: float, unread_s: float
    ) -> tuple[str, float]:
        settings, touchdown, above_m = self._settings, self._touchdown, max(feet_m, 0.0)
        miss_m = max(math.hypot(*error_m), math.hypot(*(error_m + 0.3 * drift_mps)))
        cones = miss_m / (settings.cone_radius_m + settings.cone_slope * above_m)
        astray = feet_m < NEAR_M and (cones > 2 or unread_s > 2 * STALE_S)
        if unread_s > LOST_S or (astray and not touchdown.begun):
            touchdown.break_off(feet_m)
        if unseen_s > LOST_S:
            return "search", towards(feet_m, LOOKOUT_HEIGHT_M, LOOKOUT_CLIMB_MPS)
        if unread_s > LOST_S:
            sink = towards(feet_m, READING_HEIGHT_M, settings.descent_mps)
            return "follow", sink if sink < 0 else sink * permit(cones)
        allowed = permit(cones) * permit(math.hypot(*drift_mps) / (MOST_SLIP_MPS + 0.6 * above_m))
        if feet_m < NEAR_M:
            allowed = float(allowed > 0.3)
        if allowed == 0.0 or unread_s > STALE_S + 0.05 * feet_m:
            return "follow", min(towards(feet_m, 0.9 * NEAR_M, 0.5), 0.0)
        return "descend", min(touchdown.arrival_mps(feet_m), settings.descent_mps) * allowed


def _off_path(now: Estimate, lean: Floats, feet_m: float) -> tuple[Floats, Floats]:
    """Where the path is from the aircraft, and how fast it draws away.

    A leaning aircraft looks downwind, so the path leans the same way, as far as the lane allows.
    """
    slope = lean - limited(lean, COMFORTABLE_LEAN)

    def upwind_m(above_m: float) -> Floats:
        along_m = math.hypot(max(above_m, 0.0), STRAIGHT_M) - STRAIGHT_M - SURGE_ROOM_M
        aside_m = _across_lane(now, slope * along_m)
        room_m = 0.7 * LANE_M + 0.6 * max(above_m - TREETOPS_M, 0.0)
        return slope * along_m - aside_m + limited(aside_m, room_m)

    here_m, step_s = upwind_m(feet_m), 0.1
    moving_mps = (here_m - upwind_m(feet_m - step_s * now.velocity_mps[2])) / step_s
    return now.pad_offset_m[:2] - here_m, now.pad_velocity_mps - now.velocity_mps[:2] + moving_mps


def _across_lane(now: Estimate, offset_m: Floats) -> Floats:
    """The part that leads off the vehicle's way; the slower it drives, the more of it counts."""
    velocity_mps = now.pad_velocity_mps
    return offset_m - velocity_mps * (offset_m @ velocity_mps) / (velocity_mps @ velocity_mps + 4.0)
