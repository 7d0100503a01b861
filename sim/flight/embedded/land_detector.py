"""PX4's land detector: ground contact, maybe landed, landed, a third of a second each."""

import math

from ....core.jit import kernel
from ..vectors import SCALAR, STEP_S, Record, layout
from .control import MIN_THRUST

FLYING, CONTACT, MAYBE_LANDED, LANDED = range(4)
STAGE_S = 1 / 3
MIN_MANUAL_THRUST = 0.08

LAND_DETECTOR = layout(stage="i8", held_s=SCALAR)  # how long the next stage's test has passed


@kernel
def detect_landing(
    detector: Record, estimator: Record, control: Record, thrust: float, range_m: float
) -> None:
    span = control.hover_thrust - MIN_THRUST
    velocity, rates = estimator.velocity_mps, control.rates_radps
    rate_controlled = not math.isnan(control.sink_demand_mps)
    descending = control.sink_demand_mps >= (0.275 if detector.stage == FLYING else 0.0)
    contact = (
        abs(velocity[2]) < (0.25 if detector.stage < LANDED else 0.625)
        and not (estimator.aided and math.hypot(velocity[0], velocity[1]) >= 1.5)
        and not 1.0 <= range_m < math.inf
        and thrust <= MIN_THRUST + (0.6 if rate_controlled else 0.3) * span
        and (descending or not rate_controlled)
    )
    idle = MIN_THRUST + 0.1 * span if rate_controlled else MIN_MANUAL_THRUST + 0.01
    still = thrust <= idle and math.hypot(rates[0], rates[1]) < math.radians(20)
    reachable = FLYING if not contact else LANDED if still else CONTACT
    if reachable < detector.stage or reachable == detector.stage != LANDED:
        detector.stage, detector.held_s = reachable, 0.0
        return
    detector.held_s += STEP_S
    if detector.stage < LANDED and detector.held_s >= STAGE_S:
        detector.stage, detector.held_s = detector.stage + 1, 0.0
