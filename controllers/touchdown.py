"""The last metre, onto the deck or the ground: wait for a lull, then fly it in one go."""

import math

from ..core.arrays import Floats
from .air import Air
from .flare import FINAL_S, plan_flare
from .steering import SINK_GAIN_PER_S, ramp
from .tracking import Estimate

WAITING_HEIGHT_M = 1.2  # heights here are of the feet
NO_RETURN_M = 0.3  # lower than this, it is safer to finish than to climb
JOLT_HEIGHT_M = 0.25  # a jolt higher up is not the surface
CLIMB_MPS = 1.2
WORST_MISS_M = 0.25
WORST_SLIP_MPS = 0.8
# Strong air carries a level aircraft off, so there it sinks faster and stops its motors sooner.
BRISK_LEANS = 0.15, 0.4
BRISK_GAIN = 0.2
SPIN_DOWN_S, BRISK_SPIN_DOWN_S = 0.01, 0.025


class Touchdown:
    def __init__(self, touchdown_mps: float) -> None:
        self.begun = False
        self.retreating = False
        """It was broken off, and the aircraft is not yet back at the waiting height."""
        self._calm_mps = self._touchdown_mps = touchdown_mps
        self._cut_m = 0.0

    def break_off(self) -> None:
        self.begun, self.retreating = False, True

    def sink_mps(self, feet_m: float, wanted_mps: float, air: Air) -> float:
        """As much of the wanted sink rate as leads to a touchdown, or to the wait for one."""
        self.retreating &= feet_m < WAITING_HEIGHT_M
        if self.begun:
            return self._touchdown_mps
        brisk = ramp(math.hypot(*air.lean), *BRISK_LEANS)
        self._touchdown_mps = self._calm_mps * (1 + BRISK_GAIN * brisk)
        self._cut_m = self._touchdown_mps * (SPIN_DOWN_S + BRISK_SPIN_DOWN_S * brisk)
        if self.retreating:
            return min(wanted_mps, -CLIMB_MPS)
        if not air.lull:
            return min(wanted_mps, max(feet_m - WAITING_HEIGHT_M, -CLIMB_MPS))
        return wanted_mps

    def slope(
        self,
        now: Estimate,
        air: Air,
        feet_m: float,
        sink_mps: float,
        offset_m: Floats,
        slip_mps: Floats,
        lean: Floats,
    ) -> Floats | None:
        """The attitude to ask for, once the touchdown has begun. See `plan_flare`."""
        to_go_s = self._time_to_contact_s(max(feet_m, 1e-3), float(now.velocity_mps[2]))
        self.begun |= sink_mps > 0 and air.lull and to_go_s < FINAL_S
        if not self.begun:
            return None
        flare = plan_flare(offset_m, slip_mps, lean, now, to_go_s)
        astray = flare.miss_m > WORST_MISS_M or flare.slip_mps > WORST_SLIP_MPS
        if feet_m > NO_RETURN_M and (astray or air.squall):
            self.break_off()
            return None
        return flare.slope

    def is_down(self, feet_m: float, jolt: bool) -> bool:
        """The motors stop as the feet arrive, or at the jolt if that comes first."""
        return self.begun and (feet_m < self._cut_m or (jolt and feet_m < JOLT_HEIGHT_M))

    def arrival_mps(self, feet_m: float) -> float:
        """The sink rate from which an even deceleration arrives at the touchdown speed."""
        braking_m = max(feet_m - FINAL_S * self._touchdown_mps, 0.0)
        return math.sqrt(self._touchdown_mps**2 + 1.5 * braking_m)

    def _time_to_contact_s(self, feet_m: float, sink_mps: float) -> float:
        """While the sink rate settles at the touchdown speed."""
        final_mps = self._touchdown_mps
        to_go_s = feet_m / final_mps
        for _ in range(3):
            settling = SINK_GAIN_PER_S * to_go_s
            mean_mps = final_mps - (sink_mps - final_mps) * math.expm1(-settling) / settling
            to_go_s = feet_m / max(mean_mps, final_mps / 3)
        return to_go_s
