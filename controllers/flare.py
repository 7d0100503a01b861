"""The attitudes of the last second, from a linear-quadratic regulator with a finite horizon.

An aircraft that meets a surface leaning into the air pivots on its upwind feet, and drag pulls it
on over the others. So it must arrive level, not turning and at rest, although the air carries it
off as soon as it levels. The regulator gathers speed upwind, and spends that levelling off.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2
from .tracking import Estimate

FINAL_S = 0.8
LEVELLING_S = 0.28  # in this time before contact, only the attitude counts
ATTITUDE_GAIN_PER_S = 4.0  # PX4's default
RATE_LAG_S = 0.085
TICK_S, TICKS_IN_COMMAND = 0.01, 5

# Each level axis has these states. SLOPE and COMMAND are counted from the LEAN, which is constant.
OFFSET, SLIP, SLOPE, TURN, LEAN, COMMAND = range(6)
STATES = 5
# What costs the same: each of the first four at contact (m, m/s, 1, 1/s), and any one command.
END_SIZES = 0.06, 0.22, 0.038, 0.32
COMMAND_SIZE = 0.9


class Drift(NamedTuple):
    """Of the aircraft from its goal, as north and east."""

    offset_m: Floats
    slip_mps: Floats
    lean: Floats
    """The slope that would keep the slip as it is."""


class Flare(NamedTuple):
    slope: Floats
    """The attitude to ask for now, as in `Estimate`."""
    miss_m: float
    """Expected at contact, as is the next."""
    slip_mps: float


def plan_flare(drift: Drift, now: Estimate, to_go_s: float) -> Flare:
    offset_m, slip_mps, lean = drift
    gains, ends = _plans()
    tick = min(max(round(to_go_s / TICK_S), 1), len(gains) - 1)
    state = np.array((offset_m, slip_mps, now.slope - lean, now.slope_rate_per_s, lean))
    end_m, end_mps = ends[tick] @ state
    return Flare(lean - gains[tick] @ state, math.hypot(*end_m), math.hypot(*end_mps))


def _one_tick() -> Floats:
    rates = np.zeros((6, 6))
    rates[OFFSET, SLIP], rates[SLIP, SLOPE], rates[SLOPE, TURN] = 1.0, -GRAVITY_MPS2, 1.0
    stiffness = ATTITUDE_GAIN_PER_S / RATE_LAG_S
    rates[TURN, [COMMAND, SLOPE, TURN]] = stiffness, -stiffness, -1 / RATE_LAG_S
    return np.linalg.matrix_power(np.eye(6) + rates * TICK_S / 64, 64)


@cache
def _plans() -> tuple[Floats, Floats]:
    """For each tick to go: the gains, and the map from the state to the last offset and slip."""
    faults, one_tick = np.eye(len(END_SIZES), STATES), _one_tick()
    faults[SLOPE, LEAN] = 1.0
    faults /= np.array(END_SIZES)[:, None]
    costs = [np.array([part.T @ part for part in (faults, faults[[SLOPE, TURN]])])]
    gains, ends = [np.zeros(STATES)], [np.eye(STATES)[[OFFSET, SLIP]]]
    for to_go in range(1, round(FINAL_S / TICK_S) + 1):
        held = min(to_go, TICKS_IN_COMMAND)
        step = np.linalg.matrix_power(one_tick, held)[:STATES]
        free, push = step[:, :STATES], step[:, COMMAND]
        of_every_fault, of_attitude = later = costs[to_go - held]
        cost = of_attitude if to_go <= round(LEVELLING_S / TICK_S) else of_every_fault
        gain = push @ cost @ free / (COMMAND_SIZE**-2 + push @ cost @ push)
        closed = free - np.outer(push, gain)
        costs.append(closed.T @ later @ closed + np.outer(gain, gain) / COMMAND_SIZE**2)
        gains.append(gain)
        ends.append(ends[to_go - held] @ closed)
    return np.array(gains), np.array(ends)
