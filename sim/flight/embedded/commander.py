"""Modes, arming and failsafes. Every time-out runs on simulated time."""

import math
from collections.abc import Callable

from ....core.geometry import matrix_to_euler, quaternion_to_matrix
from ..protocol import Mode
from ..settings import AutopilotSettings
from ..vectors import Record, fill
from .control import ATTITUDE, LOCAL
from .land_detector import LANDED, MAYBE_LANDED
from .setpoints import Fields, Refused, local, needs_aiding

AUTO_DISARM_S = 2.0
IDLE_DISARM_S = 10.0  # armed, but never took off
LAND_SPEED_MPS = 0.7
TAKEOFF_HEIGHT_M = 2.5
NAN = math.nan


class Commander:
    """Starts armed, in STABILIZED. There are no sticks: manual modes hold the last setpoint."""

    def __init__(
        self, state: Record, settings: AutopilotSettings, warn: Callable[[str], None]
    ) -> None:
        self.armed = state["armed"] = True
        self.mode = self._wanted = Mode.STABILIZED
        self.time_s = 0.0
        self._state, self._settings, self._warn = state, settings, warn
        self._setpoint, self._detector = state["setpoint"], state["land_detector"]
        self._offboard: Fields | None = None
        self._offboard_time_s = 0.0
        self._disarm_after_s = AUTO_DISARM_S

    @property
    def landed(self) -> bool:
        return bool(self._detector["stage"] == LANDED)

    def receive_setpoint(self, fields: Fields) -> None:
        self._offboard, self._offboard_time_s = fields, self.time_s
        self._check_offboard()
        if self.mode == Mode.OFFBOARD:
            fill(self._setpoint, **fields)

    def set_mode(self, mode: Mode) -> None:
        if reason := self._obstacle_to(mode):
            raise Refused(f"{mode.name.capitalize().replace('_', ' ')} denied: {reason}")
        self._wanted = mode
        self._enter(mode)

    def arm(self) -> None:
        if self.armed:
            return
        if reason := self._obstacle_to(self._wanted):
            raise Refused(f"Arming denied: {reason}")
        self.armed = self._state["armed"] = True
        self._detector["held_s"], self._disarm_after_s = 0.0, IDLE_DISARM_S
        self._enter(self._wanted)

    def disarm(self, force: bool) -> None:
        if self.armed and not force and self._detector["stage"] < MAYBE_LANDED:
            raise Refused("Disarming denied: not landed")
        self.armed = self._state["armed"] = False
        self._detector["stage"] = LANDED
        fill(self._setpoint, loop=ATTITUDE, thrust=0.0)

    def supervise(self, time_s: float) -> None:
        self.time_s = time_s
        if not self.armed:
            return
        self._check_offboard()
        if not self.landed:
            self._disarm_after_s = AUTO_DISARM_S
        elif self._detector["held_s"] >= self._disarm_after_s:
            self.disarm(force=False)
            self._warn("Disarmed by landing")

    def _check_offboard(self) -> None:
        """PX4 leaves offboard while it cannot be flown, and goes back as soon as it can."""
        if self._wanted != Mode.OFFBOARD:
            return
        reason = self._obstacle_to(Mode.OFFBOARD)
        if reason and self.mode == Mode.OFFBOARD:
            self._warn(f"Offboard lost: {reason}")
            self._enter(Mode.HOLD if self._settings.aided else Mode.LAND)
        elif not reason and self.mode != Mode.OFFBOARD:
            self._enter(Mode.OFFBOARD)

    def _obstacle_to(self, mode: Mode) -> str | None:
        aided = self._settings.aided
        if mode == Mode.OFFBOARD:
            age_s = self.time_s - self._offboard_time_s
            if self._offboard is None or age_s > self._settings.offboard_loss_s:
                return "no recent setpoint"
            return "no local position" if not aided and needs_aiding(self._offboard) else None
        if mode in (Mode.MISSION, Mode.RETURN, Mode.PRECISION_LAND):
            return "no global position"
        if mode in (Mode.POSITION, Mode.HOLD, Mode.TAKEOFF) and not aided:
            return "no local position"
        return None

    def _enter(self, mode: Mode) -> None:
        self.mode = mode
        if mode == Mode.OFFBOARD:
            fill(self._setpoint, **(self._offboard or {}))
        elif mode in (Mode.MANUAL, Mode.STABILIZED):
            if self._setpoint["loop"] != LOCAL:
                self._setpoint["attitude"] = self._state["control"]["reference"]
            fill(self._setpoint, loop=ATTITUDE, yaw_rate_radps=0.0)
        else:
            fill(self._setpoint, **self._automatic_setpoint(mode))

    def _automatic_setpoint(self, mode: Mode) -> Fields:
        estimator = self._state["estimator"]
        heading = matrix_to_euler(quaternion_to_matrix(estimator["attitude"]))[2]
        north, east, down = estimator["position_m"]
        if mode == Mode.ALTITUDE or not self._settings.aided:
            north = east = NAN
        level = (0.0, 0.0, NAN)
        if mode == Mode.LAND:
            return local(heading, (north, east, NAN), (NAN, NAN, LAND_SPEED_MPS), level)
        if mode == Mode.TAKEOFF and self.landed:
            down -= TAKEOFF_HEIGHT_M
        return local(heading, (north, east, down), acceleration_mps2=level)
