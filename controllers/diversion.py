"""Guidance onto safe ground, once the vehicle is given up."""

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.camera import Camera
from ..core.interfaces import Onboard
from ..core.percepts import Detection, Percept
from .air import Air
from .bystanders import LEAST_SCORE, Bystanders
from .candidates import ray_through
from .flare import Drift
from .ground_map import GroundMap
from .settings import ControllerSettings
from .slope_scan import SlopeScan
from .steering import Demand, limited, permit, pursue, ramp, towards
from .touchdown import GROUND, Touchdown
from .tracking import Estimate

SURVEY_HEIGHT_M = 22.0
CROSSING_HEIGHT_M = 19.0  # above trees and roofs
AMPLE_CLEARANCE_M = 5.0
LEAST_CLEARANCE_M = 1.0  # beyond the margin that the safety map already keeps
PERSON_CLEARANCE_M = 3.0  # from wherever they could be by touchdown
TRAIL_CLEARANCE_M = 6.0
NARROWEST_PERSON_M, LARGEST_PERSON_M = 0.35, 2.6  # seen from above, or at a slant
HEAD_HEIGHT_M = 1.8
SURE_SCORE = 0.7
COMMIT_HEIGHT_M = 1.2
CRUISE_MPS = 3.0
CLIMB_MPS, DESCENT_MPS = 2.0, 2.2
MOST_PULL_MPS2 = 3.0
WINDY_LEANS = 0.5, 0.8  # over this range, the aircraft loses its way against the wind
UPWIND_COST = 0.6
HOVERING_MPS = 5.0  # any faster, and the lean is not the wind's alone
STORM_MEMORY_S = 30.0
FIRST_LOOK_S = 1.5
STEEPEST_DEG = 8.0
SLOPE_REACH_M = 10.0
MOVING_HEIGHT_M = 10.0  # a new spot is approached from where it can be seen and scanned


class Diversion:
    def __init__(self, settings: ControllerSettings, onboard: Onboard, now: Estimate) -> None:
        self._settings = settings
        self._cameras = onboard.rig.cameras
        self._gear_m = onboard.airframe.gear_height_m
        self._map = GroundMap(now.position_m)
        self._bystanders = Bystanders()
        self._scan = SlopeScan()
        self._touchdown = Touchdown(settings.touchdown_mps, GROUND)
        self._started_s = now.time_s
        self._goal_m: Floats | None = None
        self._wander_mps = limited(now.velocity_mps[:2] + np.array([0.1, 0.0]), 0.1) * 20
        self._ground_m = float(now.position_m[2]) + now.height_m
        self._views = 0
        self._stormy_until_s = -math.inf
        self._stale = self._open_way = False

    def observe(self, percept: Percept, rotation: Floats, own_m: Floats, height_m: float) -> None:
        """The aircraft's state is that at the percept's time."""
        if percept.safety and height_m > 2.5:
            ground_m = float(own_m[2]) + height_m
            if abs(ground_m - self._ground_m) > 4.0:  # the map was drawn to a guessed scale
                self._map.forget_views()
            self._ground_m = ground_m
            self._map.keep_near(own_m)
            camera = self._cameras[percept.safety.band]
            self._map.add_view(percept.safety.probability, camera, rotation, own_m, height_m)
            self._views += 1
            self._stale = True
        # These come only from a search of the whole frame.
        if percept.safety or any(found.label != "platform" for found in percept.detections):
            sightings = []
            for found in percept.detections:
                camera = self._cameras[percept.band]
                if _is_person(found, camera, height_m):
                    ray = rotation @ ray_through(camera, found.box)
                    feet_m = own_m[:2] + ray[:2] * (height_m - 0.8) / max(ray[2], 0.3)
                    sightings.append((feet_m, found.score))
            self._bystanders.look(percept.time_s, sightings)
            self._stale |= bool(sightings)

    def guide(
        self, now: Estimate, air: Air, beam_m: Floats | None, height_known: bool, jolt: bool
    ) -> Demand:
        """`beam_m` leads from the aircraft, where it is now, to the rangefinder's last echo."""
        below_m = math.inf if beam_m is None else float(beam_m[2])
        height_m = min(now.height_m, below_m + 0.3) if height_known else now.height_m
        feet_m = height_m - self._gear_m
        if (self._scan.finish(height_m) or 0.0) > STEEPEST_DEG:
            self._map.rule_out(now.position_m, SLOPE_REACH_M)
            self._stale = True
        if self._stale and (feet_m > COMMIT_HEIGHT_M or self._goal_m is None):
            self._stale = False
            self._choose_goal(now, air, feet_m)
        velocity = now.velocity_mps[:2]
        cut = jolt and below_m < self._gear_m + 0.05  # the ground, met unawares
        if self._goal_m is None:
            self._touchdown.break_off(feet_m)
            high = height_m > CROSSING_HEIGHT_M and self._views > 0
            wanted = self._wander_mps * (high and now.time_s - self._started_s > 4.0)
            sink = min(towards(height_m, SURVEY_HEIGHT_M, CLIMB_MPS), CLIMB_MPS * height_known)
            return Demand("survey", limited(1.2 * (wanted - velocity), 3.5), sink, cut)
        error_m = self._goal_m - now.position_m[:2]
        miss_m = math.hypot(*error_m)
        clear_way = self._open_way or miss_m < 2.0 or height_m > CROSSING_HEIGHT_M
        # Near the ground, standing still matters more than the spot.
        error_m *= clear_way * ramp(feet_m, 0.3, 1.0)
        pull = pursue(error_m, -velocity, 1.8 - ramp(feet_m, 2, 15), CRUISE_MPS)
        pull = limited(pull, MOST_PULL_MPS2)
        sink = min(self._touchdown.arrival_mps(feet_m), self._settings.descent_mps, DESCENT_MPS)
        if feet_m > 0.5:
            sink *= permit(miss_m / min(0.5 + 0.15 * feet_m, 2.0))
            sink *= permit(math.hypot(*velocity) / (0.6 + 0.3 * feet_m))
        if height_m > SURVEY_HEIGHT_M - 2 * _windy(air):  # there is less wind lower down
            sink = max(sink, DESCENT_MPS * _windy(air))
        if not clear_way or (miss_m > 3.0 and height_m < MOVING_HEIGHT_M):
            sink = -CLIMB_MPS
        if (floor_m := self._floor_m(now, air, height_m)) is not None:
            sink = min(sink, towards(height_m, floor_m, DESCENT_MPS))
        if sink > 0:
            echo_m = None if beam_m is None else now.position_m + beam_m
            pull = pull + self._scan.sweep(now.time_s, height_m, echo_m)
        if sink < 0:
            self._touchdown.break_off(feet_m)
        drift = Drift(np.zeros(2), velocity, air.gust)
        demand = self._touchdown.fly(Demand("divert", pull, sink), now, air, feet_m, drift, jolt)
        return replace(demand, cut=cut or (demand.cut and below_m < 1.0))

    def _floor_m(self, now: Estimate, air: Air, height_m: float) -> float | None:
        """The height that the wind forbids going under."""
        if air.storm and math.hypot(*now.velocity_mps[:2]) < HOVERING_MPS:
            self._stormy_until_s = now.time_s + STORM_MEMORY_S
        if now.time_s < self._stormy_until_s:
            return SURVEY_HEIGHT_M
        return CROSSING_HEIGHT_M + 1 if air.gale(height_m) else None

    def _choose_goal(self, now: Estimate, air: Air, feet_m: float) -> None:
        """The clearest spot nearby. The goal in hand is kept unless another is much better."""
        if not self._map.overviewed or now.time_s - self._started_s < FIRST_LOOK_S:
            return
        clearance_m = self._map.clearance_m()
        cells = np.nonzero(clearance_m >= LEAST_CLEARANCE_M)
        points_m = self._map.points_m()[cells]
        to_go_s = min(1.0 + feet_m / 2.0, 6.0)  # higher up, there is time to choose again
        people_m = self._bystanders.out_of_reach_m(points_m, now.time_s, to_go_s)
        trail_m = self._map.distance_m(self._bystanders.trails_m)[cells]
        worth = np.minimum(clearance_m[cells], AMPLE_CLEARANCE_M)
        worth += 0.5 * np.minimum(people_m, 8.0) + 0.8 * np.minimum(trail_m, TRAIL_CLEARANCE_M)
        worth[people_m < PERSON_CLEARANCE_M] -= math.inf if feet_m < 12.0 else 2.0
        # The lower the aircraft, the dearer a move.
        distance_m = np.hypot(*(points_m - now.position_m[:2]).T)
        worth -= distance_m * (0.06 + 0.5 * ramp(feet_m, 14.0, 4.0))
        upwind_m = (now.position_m[:2] - points_m) @ air.lean
        worth -= UPWIND_COST * _windy(air) * np.maximum(upwind_m, 0.0)
        if self._goal_m is not None:
            from_goal_m = np.hypot(*(points_m - self._goal_m).T)
            worth += 2.5 * np.exp(-((from_goal_m / 4.0) ** 2)) + 0.4 * (from_goal_m < 0.3)
        found = len(worth) and worth.max() > -math.inf
        self._goal_m = points_m[worth.argmax()] if found else None
        if self._goal_m is not None:
            # Safe ground keeps a margin, so the way over it is free of anything tall.
            way_m = np.linspace(now.position_m[:2], self._goal_m, 12)
            way = [clearance_m[self._map.cell_of(point_m)] > 0 for point_m in way_m]
            self._open_way = sum(way) >= len(way) - 1


def _is_person(found: Detection, camera: Camera, height_m: float) -> bool:
    """A box of the wrong size is a false alarm, but a large and sure one may hold a group."""
    x0, y0, x1, y1 = found.box
    angle = max(x1 - x0, y1 - y0) / camera.fx
    single = angle * (height_m - HEAD_HEIGHT_M) < LARGEST_PERSON_M
    sized = angle * height_m > NARROWEST_PERSON_M and (single or found.score >= SURE_SCORE)
    return found.label == "person" and found.score >= LEAST_SCORE and sized


def _windy(air: Air) -> float:
    return ramp(math.hypot(*air.lean), *WINDY_LEANS)
