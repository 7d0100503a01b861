"""The shipped controller: finds the vehicle and lands on it, or diverts to safe ground."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.geometry import GRAVITY_MPS2
from ..core.interfaces import Onboard, Status
from ..core.percepts import Percept
from ..core.telemetry import Telemetry
from .air import Air
from .approach import LOST_S, READING_HEIGHT_M, Approach
from .candidates import Candidates
from .diversion import Diversion
from .link import Link
from .settings import ControllerSettings
from .steering import Demand, Steering, jolted
from .tracking import Estimate, Tracker

UNREAD_PATIENCE_S = 3.0  # this long at reading height without a marker, and it is a look-alike
GALE_PATIENCE_S = 30.0
OVERTIME_S = 10.0
SHORTEST_LANDING_S = 15.0
SAFE_RANGE_M = 11.0
SHAPE_AFTER_S = 0.5  # boxes take over from markers that have been missing this long


class Lander:
    def __init__(self, onboard: Onboard, settings: ControllerSettings | None = None) -> None:
        self.status = Status("search")
        self._onboard = onboard
        self._settings = settings = settings or ControllerSettings()
        self._link = Link()
        self._air = Air()
        self._steering = Steering(onboard.airframe, settings.max_tilt_deg)
        self._approach = Approach(settings, onboard)
        self._candidates = Candidates(onboard.pad.size_m)
        self._tracker: Tracker | None = None
        self._diversion: Diversion | None = None
        self._commanded_s = self._latest_frame_s = self._delivered_s = self._unread_near_s = 0.0
        self._gale_s = 0.0
        self._down = False

    def command(self, time_s: float, percepts: Sequence[Percept], telemetry: Telemetry) -> bytes:
        if self._down:
            return self._link.disarm(telemetry) if telemetry.armed else b""
        if not telemetry.inertial or telemetry.attitude_at(time_s) is None:
            return b""
        tracker = self._tracker = self._tracker or Tracker(telemetry)
        for percept in percepts:
            self._absorb(percept, tracker)
            self._latest_frame_s, self._delivered_s = percept.time_s, time_s
        if drag_per_s := self._onboard.airframe.drag_per_s:
            tracker.feel_airspeed(self._air.lean * (-GRAVITY_MPS2 / drag_per_s))
        now = tracker.forecast(time_s)
        self._air.feel(now.rotation, telemetry)
        self._gale_s += self._air.gale(now.height_m) * (time_s - self._commanded_s)
        demand = self._guide(now, tracker, telemetry)
        self._commanded_s = time_s
        if demand.cut:
            self._down, self.status = True, Status("disarmed")
            return self._link.disarm(telemetry)
        self.status = self._report(demand.phase, now, tracker)
        attitude, thrust = self._steering.steer(demand, now, self._air, telemetry)
        return self._link.fly(time_s, telemetry, attitude, thrust)

    def _report(self, phase: str, now: Estimate, tracker: Tracker) -> Status:
        if self._diversion or tracker.sighted_s == -math.inf:
            return Status(phase)
        covariance = now.pad_covariance
        if tracker.sighted_s - tracker.read_s > 3.0:
            covariance = covariance + self._candidates.doubt(now.pad_in_body_m, now.rotation)
        return Status(phase, now.pad_in_body_m, covariance)

    def _absorb(self, percept: Percept, tracker: Tracker) -> None:
        tracker.advance(percept.time_s)
        if percept.pad:
            tracker.see_pad(percept.pad)
            self._candidates.clear()
        elif self._diversion is None and percept.time_s - tracker.read_s > SHAPE_AFTER_S:
            self._follow_shapes(percept, tracker)
        if percept.flow:
            tracker.see_flow(percept.flow)
        if self._diversion:
            own_m = tracker.position_m
            rotation = tracker.rotation_at(percept.time_s)
            self._diversion.observe(percept, rotation, own_m, tracker.ground_m - own_m[2])

    def _follow_shapes(self, percept: Percept, tracker: Tracker) -> None:
        camera = self._onboard.rig.cameras.get(percept.band)
        if camera is None:
            return
        candidates, earlier = self._candidates, self._candidates.chosen
        rotation, own_m = tracker.rotation_at(percept.time_s), tracker.position_m
        candidates.update(percept, camera, rotation, own_m, tracker.pad_velocity_mps)
        chosen = candidates.chosen
        if chosen is None or chosen.offset_m is None:
            return
        if percept.time_s - tracker.read_s < 3.0:  # the markers' track is still good: stay with it
            if math.dist(chosen.position_m[:2], tracker.pad_m[:2]) < 3.0:
                tracker.see_shape(chosen.offset_m, new=False)
        else:
            tracker.see_shape(chosen.offset_m, new=chosen is not earlier)

    def _guide(self, now: Estimate, tracker: Tracker, telemetry: Telemetry) -> Demand:
        # Ages run on the frames' clock, so that latency does not count as a loss.
        frame_s = self._latest_frame_s + max(now.time_s - self._delivered_s - 0.2, 0.0)
        unseen_s, unread_s = frame_s - tracker.sighted_s, frame_s - tracker.read_s
        jolt = jolted(telemetry, self._commanded_s)
        settings, height_m = self._settings, float(now.pad_offset_m[2])
        nearly_down = unread_s < LOST_S and height_m < 8.0
        left_s = settings.give_up_s - now.time_s if self._gale_s < GALE_PATIENCE_S else 0.0
        late = left_s + OVERTIME_S * nearly_down <= 0
        # Shapes whose markers never read earn only twice the patience of an empty view.
        missing_s = max(min(unseen_s, now.time_s), min(unread_s, now.time_s) / 2)
        if self._diversion and unread_s < 0.2 and left_s > SHORTEST_LANDING_S:
            self._diversion = None
        elif self._diversion is None and (late or missing_s > settings.search_s):
            tracker.leave_vehicle()
            self._diversion = Diversion(settings, self._onboard, now)
        if self._diversion:
            return self._diversion.guide(
                now, self._air, tracker.beam_m(now), tracker.height_known, jolt
            )
        if unseen_s == math.inf:
            # It starts at about the vehicle's velocity, so it keeps that. If it cannot even see
            # the ground it is in fog, and sinks a little.
            room = telemetry.range_m is None and now.position_m[2] < settings.blind_descent_m
            return Demand("search", np.zeros(2), 1.5 * (room and frame_s - tracker.flowed_s > 0.6))
        if unread_s < LOST_S or unseen_s > LOST_S or height_m > READING_HEIGHT_M + 1.5:
            self._unread_near_s = now.time_s
        elif now.time_s - self._unread_near_s > UNREAD_PATIENCE_S:
            self._candidates.reject_chosen()
        demand = self._approach.guide(now, self._air, unseen_s, unread_s, jolt)
        ground_m = now.height_m if tracker.height_known else math.inf
        if unread_s > LOST_S and min(telemetry.range_m or math.inf, ground_m) < SAFE_RANGE_M:
            # A box gives only a rough height, and may not be a vehicle at all.
            return replace(demand, sink_mps=min(demand.sink_mps, -1.5))
        if unread_s > LOST_S and not self._candidates.convincing:
            return replace(demand, sink_mps=min(demand.sink_mps, 0.0))
        return demand
