from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from landbench.controllers import flare
from landbench.controllers.air import Air
from landbench.controllers.steering import Demand
from landbench.controllers.touchdown import DECK, Touchdown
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


def flown(touchdown, feet_m, lean=0.0, slip_mps=0.0, jolt=False):
    """One step while sinking at 0.75 m/s, which guidance wants to go on with."""
    now = SimpleNamespace(velocity_mps=(0, 0, 0.75), slope=ZERO, slope_rate_per_s=ZERO)
    air, drift = air_after([(lean, 0)] * 3), flare.Drift(ZERO, np.array([slip_mps, 0]), ZERO)
    return touchdown.fly(Demand("descend", ZERO, 0.75), now, air, feet_m, drift, jolt)


@pytest.fixture
def begun():
    touchdown = Touchdown(0.75, DECK)
    assert flown(touchdown, 0.9).slope is None
    assert flown(touchdown, 0.5).slope is not None
    return touchdown


@given(*[st.floats(-0.7, 0.7)] * 4, st.floats(-3, 3))
def test_the_air_is_felt_alike_in_any_attitude(north, east, slope_north, slope_east, yaw):
    rotation = down_axis_to_matrix(np.array([slope_north, slope_east, 1.0]), yaw)
    assert air_after([(north, east)] * 3, rotation).gust == pytest.approx((north, east), abs=1e-9)


def test_gusts_lower_the_strongest_air_that_is_landed_in():
    gusts = 0.15 * np.sin(np.arange(190) / 3)
    assert air_after([(0.6, 0.0)] * 190).lull(0.95)
    assert not air_after([(0.6 + gust, 0.0) for gust in gusts]).lull(0.95)
    assert not air_after([(0.75, 0.0)] * 190).lull(0.95)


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
        plan = flare.plan_flare(flare.Drift(offset, slip, np.array([lean, 0.0])), now, to_go_s)
        foreseen = foreseen or plan
        state = solve_ivp(rates, (0, 0.05), state, args=(plan.slope[0],), rtol=1e-6).y[:, -1]
    assert np.all(np.abs(state) < (0.1, 0.4, 0.1, 0.5))
    assert (foreseen.miss_m, foreseen.slip_mps) == pytest.approx(np.abs(state[:2]), abs=0.01)


@pytest.mark.parametrize("trouble", [{"lean": 0.9}, {"slip_mps": 3.0}])
@pytest.mark.parametrize(("feet_m", "goes_on"), [(0.32, False), (0.2, True)])
def test_trouble_breaks_a_touchdown_off_until_it_is_too_low(begun, trouble, feet_m, goes_on):
    assert (flown(begun, feet_m, **trouble).sink_mps > 0) == goes_on
    assert flown(begun, 0.1, jolt=True).cut == goes_on


def test_the_motors_stop_only_at_the_surface(begun):
    assert not flown(begun, 0.4, jolt=True).cut
    assert not flown(begun, 0.05).cut
    assert flown(begun, 0.0).cut


def test_a_surface_that_drops_away_ends_the_touchdown(begun):
    assert flown(begun, 15.0).slope is None


def test_it_waits_above_the_surface_for_a_lull():
    high, low = (flown(Touchdown(0.75, DECK), feet_m, lean=0.75) for feet_m in (5.0, 0.5))
    assert high.sink_mps > 0 > low.sink_mps


def test_strong_air_does_not_hasten_a_touchdown_that_is_fast_already():
    assert flown(Touchdown(1.3, DECK), 0.5, lean=0.5).sink_mps == 1.3
