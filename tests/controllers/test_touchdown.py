import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from landbench.controllers import flare
from landbench.controllers.air import Air
from landbench.controllers.touchdown import Touchdown
from landbench.core.geometry import GRAVITY_MPS2, down_axis_to_matrix
from landbench.core.telemetry import Inertial, Telemetry

ZERO = np.zeros(2)


def air_after(leans, rotation=None):
    """What is felt of level drag, given as a lean at each step."""
    air, telemetry = Air(), Telemetry()
    rotation = np.eye(3) if rotation is None else rotation
    for step, lean in enumerate(leans):
        forward, right, _ = np.array([*lean, 0.0]) * GRAVITY_MPS2 @ rotation
        telemetry.inertial.append(Inertial(0.05 * step, (forward, right, -GRAVITY_MPS2), 0.0))
        air.feel(rotation, telemetry)
    return air


def sinking(sink_mps, lean=ZERO):
    return SimpleNamespace(velocity_mps=(0, 0, sink_mps), slope=lean, slope_rate_per_s=ZERO)


@given(*[st.floats(-0.7, 0.7)] * 4, st.floats(-3, 3))
def test_the_air_is_felt_alike_in_any_attitude(north, east, slope_north, slope_east, yaw):
    rotation = down_axis_to_matrix(np.array([slope_north, slope_east, 1.0]), yaw)
    assert air_after([(north, east)] * 3, rotation).gust == pytest.approx((north, east), abs=1e-9)


def test_gusts_lower_the_strongest_air_that_is_landed_in():
    gusts = 0.15 * np.sin(np.arange(190) / 3)
    assert air_after([(0.6, 0.0)] * 190).lull
    assert not air_after([(0.6 + gust, 0.0) for gust in gusts]).lull
    assert not air_after([(0.75, 0.0)] * 190).lull


@settings(max_examples=15)
@given(st.floats(0, 0.7), st.floats(-0.15, 0.15), st.floats(-0.3, 0.3))
def test_the_flare_arrives_level_and_nearly_at_rest(lean, offset_m, slip_mps):
    def rates(_, state, command):
        _, slip, slope, turn = state
        wanted = flare.ATTITUDE_GAIN_PER_S * (command - slope)
        return slip, GRAVITY_MPS2 * (lean - slope), turn, (wanted - turn) / flare.RATE_LAG_S

    state, foreseen = np.array([offset_m, slip_mps, lean, 0.0]), None
    for to_go_s in np.arange(16, 0, -1) * 0.05:
        offset, slip, slope, turn = np.outer(state, (1, 0))
        now = SimpleNamespace(slope=slope, slope_rate_per_s=turn)
        plan = flare.plan_flare(offset, slip, np.array([lean, 0.0]), now, to_go_s)
        foreseen = foreseen or plan
        state = solve_ivp(rates, (0, 0.05), state, args=(plan.slope[0],), rtol=1e-6).y[:, -1]
    assert np.all(np.abs(state) < (0.1, 0.4, 0.1, 0.5))
    assert (foreseen.miss_m, foreseen.slip_mps) == pytest.approx(np.abs(state[:2]), abs=0.01)


@pytest.mark.parametrize(("feet_m", "goes_on"), [(0.45, False), (0.2, True)])
def test_a_squall_breaks_a_touchdown_off_until_it_is_too_low(feet_m, goes_on):
    touchdown, calm, squall = Touchdown(0.75), air_after([ZERO] * 9), air_after([(0.9, 0)] * 9)
    assert touchdown.slope(sinking(0.75), calm, 0.9, 0.75, ZERO, ZERO, ZERO) is None
    assert touchdown.slope(sinking(0.75), calm, 0.5, 0.75, ZERO, ZERO, ZERO) is not None
    touchdown.slope(sinking(0.75), squall, feet_m, 0.75, ZERO, ZERO, ZERO)
    assert touchdown.begun == goes_on
    assert math.copysign(1, touchdown.sink_mps(feet_m, 0.75, calm)) == (1 if goes_on else -1)
    assert touchdown.is_down(0.1, jolt=True) == goes_on
