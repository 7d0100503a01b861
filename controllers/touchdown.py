"""The last metre, onto the deck or the ground: wait for a lull, then fly it in one go."""

import math
from dataclasses import replace
from typing import NamedTuple

from .air import Air
from .flare import FINAL_S, Drift, plan_flare
from .steering import SINK_GAIN_PER_S, Demand, ramp
from .tracking import Estimate

NO_RETURN_M = 0.26  # with the feet lower than this, it is safer to finish than to climb
JOLT_HEIGHT_M = 0.25  # a jolt higher up is not the surface
RETREAT_MPS = 1.2
WORST_MISS_M = 0.25
WORST_SLIP_MPS = 0.8
UPWIND_MPS = 2.0  # for each unit of gustiness
# Strong air carries a level aircraft off, so there it sinks faster and stops its motors sooner.
BRISK_LEANS = 0.15, 0.4
BRISK_MPS = 1.0
SPIN_DOWN_S, BRISK_SPIN_DOWN_S = 0.01, 0.035


class Surface(NamedTuple):
    waiting_m: float
    """How high the feet are while the aircraft waits for a lull."""
    standing_lean: float
    """The strongest gust that it may meet once it has landed."""


DECK = Surface(1.2, 0.95)
GROUND = Surface(2.4, 1.1)  # above anyone who walks in, and with room to slide


class Touchdown:
    def __init__(self, touchdown_mps: float, surface: Surface) -> None:
        self._surface = surface
        self.begun = False
        self.retreating = False
        """It was broken off, and the aircraft is not yet back at the waiting height."""
        self._calm_mps = self._final_mps = touchdown_mps
        self._cut_m = 0.0

    def break_off(self, feet_m: float) -> None:
        """Unless it is too late for that."""
        if not self.begun or feet_m > NO_RETURN_M:
            self.begun, self.retreating = False, True

    def arrival_mps(self, feet_m: float) -> float:
        """The sink rate from which an even deceleration arrives at the touchdown speed."""
        braking_m = max(feet_m - FINAL_S * self._final_mps, 0.0)
        return math.sqrt(self._final_mps**2 + 1.5 * braking_m)

    def fly(
        self, demand: Demand, now: Estimate, air: Air, feet_m: float, drift: Drift, jolt: bool
    ) -> Demand:
        """Guidance's demand, held back for a lull or taken over for the last second."""
        if not self.begun:
            self._suit_to(air)
        self.retreating &= feet_m < self._surface.waiting_m
        to_go_s = self._time_to_contact_s(max(feet_m, 1e-3), float(now.velocity_mps[2]))
        lull = air.lull(self._surface.standing_lean)
        ready = demand.sink_mps > 0 and lull and not self.retreating
        self.begun |= ready and to_go_s < FINAL_S
        if self.begun:
            flare = plan_flare(_against_gusts(drift, air, to_go_s), now, to_go_s)
            astray = flare.miss_m > WORST_MISS_M or flare.slip_mps > WORST_SLIP_MPS
            if astray or air.squall or to_go_s > 2 * FINAL_S:
                self.break_off(feet_m)
            if self.begun:
                # The motors stop as the feet arrive, or at the jolt if that comes first.
                cut = feet_m < self._cut_m or (jolt and feet_m < JOLT_HEIGHT_M)
                return replace(demand, sink_mps=self._final_mps, cut=cut, slope=flare.slope)
        if self.retreating:
            return replace(demand, sink_mps=min(demand.sink_mps, -RETREAT_MPS))
        if not lull:
            waiting_mps = max(feet_m - self._surface.waiting_m, -RETREAT_MPS)
            return replace(demand, sink_mps=min(demand.sink_mps, waiting_mps))
        return demand

    def _suit_to(self, air: Air) -> None:
        brisk = ramp(math.hypot(*air.lean), *BRISK_LEANS)
        self._final_mps = self._calm_mps + brisk * max(BRISK_MPS - self._calm_mps, 0.0)
        self._cut_m = self._final_mps * (SPIN_DOWN_S + brisk * (BRISK_SPIN_DOWN_S - SPIN_DOWN_S))

    def _time_to_contact_s(self, feet_m: float, sink_mps: float) -> float:
        """While the sink rate settles at the touchdown speed."""
        final_mps = self._final_mps
        to_go_s = feet_m / final_mps
        for _ in range(3):
            settling = SINK_GAIN_PER_S * to_go_s
            mean_mps = final_mps - (sink_mps - final_mps) * math.expm1(-settling) / settling
            to_go_s = feet_m / max(mean_mps, final_mps / 3)
        return to_go_s


def _against_gusts(drift: Drift, air: Air, to_go_s: float) -> Drift:
    """A lull ends in a gust, so the goal is one that is still moving upwind at contact."""
    bias_mps = air.lean * (UPWIND_MPS * air.gustiness / (math.hypot(*air.lean) + 1e-9))
    return Drift(drift.offset_m - bias_mps * to_go_s, drift.slip_mps + bias_mps, drift.lean)
