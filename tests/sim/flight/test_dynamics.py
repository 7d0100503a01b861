import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from landbench.core.geometry import GRAVITY_MPS2
from landbench.sim.flight import vectors
from landbench.sim.flight.settings import AircraftSettings
from landbench.sim.flight.trim import trim_down
from landbench.sim.world.drive import Drive
from landbench.sim.world.settings import UgvSettings

HEAVY = {"mass_kg": 6, "rotor_offset_m": 0.32, "rotor_radius_m": 0.23, "thrust_to_weight": 2.4}
angles = st.tuples(*[st.floats(-3, 3)] * 3)


def quaternion(rotation):
    return tuple(rotation.as_quat(scalar_first=True))


@given(angles, angles, angles)
def test_tuple_rotations_agree_with_scipy(first, second, vector):
    a, b = Rotation.from_rotvec(first), Rotation.from_rotvec(second)
    turned = vectors.rotate(vectors.product(quaternion(a), vectors.inverse(quaternion(b))), vector)
    assert turned == pytest.approx((a * b.inv()).apply(vector), abs=1e-9)


def test_hover_speed_is_that_of_the_x500s_thrust_coefficient(bench):
    speeds_radps = 1000 * bench().flight.plant.state["propulsion"]["speeds"]
    assert speeds_radps == pytest.approx(math.sqrt(2.064 * GRAVITY_MPS2 / 4 / 8.549e-6), rel=1e-3)


@pytest.mark.parametrize("aircraft", [{}, HEAVY])
@pytest.mark.parametrize("share", [1.0, 1.2, 0.8])
def test_acceleration_is_linear_in_thrust(bench, aircraft, share):
    b = bench(perfect=True, aircraft=aircraft | {"drag_area_m2": 0})
    b.offboard(b.attitude(thrust=share * b.hover))
    b.send(wait_s=0.3)
    before = b.body.velocity_mps[2]
    b.send(wait_s=0.5)
    assert (b.body.velocity_mps[2] - before) / 0.5 == pytest.approx(
        GRAVITY_MPS2 * (1 - share), abs=1e-3
    )


def test_motors_lag_and_saturate(bench):
    b = bench(perfect=True)
    speeds = b.flight.plant.state["propulsion"]["speeds"]
    hover = speeds[0]
    b.offboard(b.attitude(thrust=5.0))
    b.send(wait_s=0.008 + 0.012)
    assert speeds[0] == pytest.approx(1 - (1 - hover) * math.exp(-12 / 12.5), abs=1e-3)
    b.send(wait_s=0.5)
    assert speeds == pytest.approx(1.0, abs=1e-3)
    b.kill(wait_s=0.05)
    assert speeds == pytest.approx(math.exp(-2), abs=1e-3)


def test_a_stopped_aircraft_falls_at_its_terminal_speed(bench):
    b = bench((0, 0, -2000), perfect=True)
    b.kill(wait_s=15)
    terminal = math.sqrt(2 * 2.064 * GRAVITY_MPS2 / (1.225 * 0.05))
    assert b.body.velocity_mps[2] == pytest.approx(terminal, rel=1e-3)


def test_ten_metres_a_second_takes_fifteen_degrees(bench):
    assert bench(velocity=(10, 0, 0)).euler_deg == pytest.approx((0, -15.4, 0), abs=0.3)


def test_ground_effect_follows_cheeseman_and_bennett(bench):
    low, high = (bench((0, 0, z)).flight.plant.state["propulsion"]["speeds"] for z in (-0.25, -50))
    assert (low / high) ** 2 == pytest.approx(1 - (0.14 / (4 * 0.31)) ** 2, rel=1e-5)


@pytest.mark.parametrize("aircraft", [{}, HEAVY])
def test_it_starts_in_trim(bench, aircraft):
    weather = {"wind_mps": 8, "turbulence": 0}
    b = bench((0, 0, -25), (3, -2, 0), 2.0, perfect=True, weather=weather, aircraft=aircraft)
    closed_form = trim_down(b.aircraft, b.weather, b.body.position_m, b.body.velocity_mps)
    assert b.body.rotation[:, 2] == pytest.approx(closed_form, abs=0.005)
    b.send(wait_s=3)
    assert b.body.velocity_mps == pytest.approx((3, -2, 0), abs=0.02)


def test_free_flight_is_stepped_as_mujoco_would(bench):
    ours, mujocos = (bench(velocity=(3, 1, 0), weather={"wind_mps": 8}) for _ in range(2))
    mujocos.flight.plant.state["reach_m"] = math.inf
    for b in (ours, mujocos):
        b.offboard(b.attitude(30, -20, 90))
        b.stream(b.attitude(30, -20, 90), 0.2)
        b.kill(wait_s=1.5)
    assert np.linalg.norm(ours.body.angular_velocity_radps) > 1
    assert ours.body.position_m == pytest.approx(mujocos.body.position_m, abs=1e-6)
    assert ours.body.rotation == pytest.approx(mujocos.body.rotation, abs=1e-5)


def land_on(bench, drive, height_m=0.24, slip=(0, 0, 0), **keywords):
    deck = drive.deck_at(0)
    b = bench(deck.position_m - (0, 0, height_m), deck.velocity_mps + slip, drive=drive, **keywords)
    b.kill(wait_s=1)
    return b


def on_deck(b):
    deck = b.truth.deck
    return (b.body.position_m - deck.position_m) @ deck.rotation, deck.rotation.T @ b.body.rotation


@pytest.mark.parametrize(
    "ugv",
    [
        {"speed_mps": 10},
        {"path": "figure_eight", "speed_mps": 4},
        {"stop_and_go": True, "speed_mps": 6},
    ],
)
def test_a_landed_aircraft_rides_the_deck(bench, ugv):
    drive = Drive(UgvSettings(**ugv), 3)
    b = land_on(bench, drive, weather={"wind_mps": 2})
    place, attitude = on_deck(b)
    b.send(wait_s=20)
    assert np.linalg.norm(b.body.position_m[:2]) > 10
    assert b.truth.deck.position_m == pytest.approx(drive.deck_at(21).position_m)
    assert on_deck(b)[0] == pytest.approx(place, abs=0.01)
    assert on_deck(b)[1] == pytest.approx(attitude, abs=0.02)
    assert b.truth.touching == "deck"
    soles = (b.truth.feet_m - b.truth.deck.position_m) @ b.truth.deck.rotation
    assert soles[:, 2] == pytest.approx(0, abs=0.002)


def test_an_aircraft_slides_off_a_braking_deck_without_friction(bench):
    drive = Drive(UgvSettings(stop_and_go=True, speed_mps=6), 3)
    b = land_on(bench, drive, aircraft={"foot_friction": 0.02})
    b.send(wait_s=20)
    assert b.impacts[-1].surface == "ground"


def test_an_impact_is_measured_against_the_moving_deck(bench):
    drive = Drive(UgvSettings(speed_mps=5, speed_wander=0, road_class="smooth"), 1)
    still_air = {"drag_area_m2": 0, "rotor_drag_n_per_mps": 0, "motor_lag_down_s": 0.002}
    first = land_on(bench, drive, 0.43, (0.3, 0.4, 0), aircraft=still_air).impacts[0]
    assert (first.surface, first.with_gear) == ("deck", True)
    assert first.down_mps == pytest.approx(math.sqrt(2 * GRAVITY_MPS2 * 0.2), abs=0.03)
    assert first.across_mps == pytest.approx(0.5, abs=0.01)


def test_tipping_over_is_a_strike(bench):
    b = bench((0, 0, -0.3), (6, 0, 0), aircraft={"foot_friction": 2})
    b.kill(wait_s=2)
    assert ("ground", False) in [(impact.surface, impact.with_gear) for impact in b.impacts]


def test_the_ground_follows_the_terrain(bench):
    def hillside(north, east):
        return -0.1 * north - 0.05 * east, np.array((-0.1, -0.05, -1)) / math.sqrt(1.0125)

    b = bench((30, 20, -4.3), ground_at=hillside)
    b.kill(wait_s=3)
    assert b.truth.touching == "ground"
    assert b.body.rotation[:, 2] == pytest.approx(-hillside(0, 0)[1], abs=0.002)
    assert b.truth.feet_m[:, 2] == pytest.approx(hillside(*b.truth.feet_m.T[:2])[0], abs=0.002)


def test_a_flight_depends_on_its_seed_but_not_on_how_it_is_stepped(bench):
    whole, pieces, other = (bench(weather={"wind_mps": 8}, seed=seed) for seed in (4, 4, 5))
    whole.send(wait_s=3)
    other.send(wait_s=3)
    for _ in range(500):
        pieces.send(wait_s=0.006)
    assert (whole.body.position_m == pieces.body.position_m).all()
    assert [m.get_msgbuf() for m in whole.heard] == [m.get_msgbuf() for m in pieces.heard]
    assert (whole.body.position_m != other.body.position_m).all()


@pytest.mark.parametrize(
    "wrong", [{"gear_height_m": 0.05}, {"inertia_kgm2": (0.01, 0.01, 0.05)}, {"mass_kg": math.nan}]
)
def test_an_impossible_aircraft_is_refused(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        AircraftSettings(**wrong)
