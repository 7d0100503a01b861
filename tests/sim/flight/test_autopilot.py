import math
import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from landbench.core.geometry import matrix_to_rotation_vector
from landbench.core.mavlink import mavlink
from landbench.sim.flight.protocol import Mode
from landbench.sim.world.drive import Drive
from landbench.sim.world.settings import UgvSettings

ACCEPTED, REJECTED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_TEMPORARILY_REJECTED
SET_MODE, ARM = mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_CMD_COMPONENT_ARM_DISARM
SET_INTERVAL = mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
AIDED = {"aided": True}


def test_default_telemetry_is_mavlink_2_and_tells_no_position(bench):
    b = bench()
    assert b.telemetry.armed
    assert not b.telemetry.offboard
    replies = b.send(wait_s=2.008)
    assert {reply.get_msgbuf()[0] for reply in replies} == {0xFD}
    assert Counter(reply.get_type() for reply in replies) == {
        "ATTITUDE_QUATERNION": 100,
        "HIGHRES_IMU": 100,
        "DISTANCE_SENSOR": 40,
        "HEARTBEAT": 2,
        "EXTENDED_SYS_STATE": 2,
    }
    assert b.telemetry.inertial[-1].time_s == pytest.approx(2)
    assert b.command(SET_INTERVAL, mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED, 1e5) != ACCEPTED


def test_message_intervals(bench):
    b = bench()
    b.send(wait_s=0.1)
    assert b.command(SET_INTERVAL, mavlink.MAVLINK_MSG_ID_ATTITUDE, 10_000) == ACCEPTED
    assert b.command(SET_INTERVAL, mavlink.MAVLINK_MSG_ID_HIGHRES_IMU, -1) == ACCEPTED
    assert b.command(SET_INTERVAL, mavlink.MAVLINK_MSG_ID_HEARTBEAT, -1) != ACCEPTED
    counts = Counter(reply.get_type() for reply in b.send(wait_s=1))
    assert (counts["ATTITUDE"], counts["HIGHRES_IMU"], counts["HEARTBEAT"]) == (100, 0, 1)
    b.command(SET_INTERVAL, mavlink.MAVLINK_MSG_ID_HIGHRES_IMU, 0)
    assert Counter(reply.get_type() for reply in b.send(wait_s=1))["HIGHRES_IMU"] == 50


def test_offboard_is_refused_until_setpoints_come(bench):
    b = bench()
    assert b.command(SET_MODE, 1, 6) == REJECTED
    assert b.warnings == ["Offboard denied: no recent setpoint"]
    b.stream(b.attitude(roll_deg=20), 1)
    assert abs(b.euler_deg[0]) < 1
    assert b.command(SET_MODE, 1, 6) == ACCEPTED
    assert b.telemetry.offboard


@pytest.mark.parametrize(
    ("aided", "fallback", "sink"), [(False, Mode.LAND, 0.7), (True, Mode.HOLD, 0)]
)
def test_offboard_is_lost_on_simulated_time_and_regained(bench, aided, fallback, sink):
    b = bench(autopilot={"aided": aided, "offboard_loss_s": 0.1})
    b.offboard(b.attitude())
    time.sleep(0.15)
    b.send(wait_s=0.09)
    assert b.telemetry.offboard
    b.send(wait_s=0.02)
    assert (b.mode, b.warnings) == (fallback, ["Offboard lost: no recent setpoint"])
    b.send(wait_s=8)
    assert b.body.velocity_mps[2] == pytest.approx(sink, abs=0.15)
    b.send(b.attitude())
    assert b.telemetry.offboard


@pytest.mark.parametrize(
    "aircraft",
    [
        {},
        {"mass_kg": 6, "rotor_offset_m": 0.32, "thrust_to_weight": 2.4, "motor_lag_up_s": 0.04},
        {"mass_kg": 0.5, "rotor_offset_m": 0.08, "thrust_to_weight": 6, "rotor_height_m": 0},
    ],
)
def test_every_airframe_follows_an_attitude_step_alike(bench, aircraft):
    b = bench(perfect=True, aircraft=aircraft)
    step = b.attitude(roll_deg=10, pitch_deg=-5)
    b.offboard(step)
    b.stream(step, 0.3)
    assert b.euler_deg[:2] == pytest.approx((6.3, -3.15), abs=0.5)
    b.stream(step, 0.9)
    assert b.euler_deg[:2] == pytest.approx((10, -5), abs=0.7)


@pytest.mark.parametrize("yaw_deg", [90, -170])
def test_a_turn_keeps_the_aircraft_level(bench, yaw_deg):
    b = bench(perfect=True)
    b.offboard(b.attitude(yaw_deg=yaw_deg))
    b.stream(b.attitude(yaw_deg=yaw_deg), 8)
    assert b.euler_deg == pytest.approx((0, 0, yaw_deg), abs=2)


def test_body_rate_setpoints(bench):
    b = bench(perfect=True)
    rates = mavlink.MAVLink_set_attitude_target_message(0, 1, 1, 128, [0] * 4, 0.5, 0, 0, b.hover)
    b.offboard(rates)
    b.stream(rates, 0.5)
    assert b.body.angular_velocity_radps == pytest.approx((0.5, 0, 0), abs=0.03)


def test_a_mask_of_velocity_and_height_is_flown(bench):
    b = bench(autopilot=AIDED, yaw=2.0, weather={"wind_mps": 2})
    setpoint = b.local(vx=2, vy=-1, z=-15)
    b.offboard(setpoint)
    b.stream(setpoint, 15)
    assert b.body.velocity_mps == pytest.approx((2, -1, 0), abs=0.15)
    assert b.body.position_m[2] == pytest.approx(-15, abs=0.6)
    assert b.telemetry.latest["LOCAL_POSITION_NED"].z == pytest.approx(-15, abs=0.1)


def test_position_and_body_frame_setpoints(bench):
    b = bench(autopilot=AIDED, perfect=True)
    there = b.local(x=30, y=-5, z=-22, yaw=math.pi / 2)
    b.offboard(there)
    b.stream(there, 15)
    assert b.body.position_m == pytest.approx((30, -5, -22), abs=0.15)
    b.stream(b.local(frame=8, x=99, y=99, z=99, vx=1, vy=0, vz=0), 6)
    assert b.body.velocity_mps == pytest.approx((0, 1, 0), abs=0.1)


def test_unaided_only_acceleration_setpoints_fly(bench):
    b = bench(perfect=True)
    b.send(b.local(afx=0, afy=0, z=-10))
    assert b.command(SET_MODE, 1, 6) == REJECTED
    assert b.warnings == ["Offboard denied: no local position"]
    push = b.local(afx=1, afy=0, afz=0, yaw=0)
    b.offboard(push)
    b.stream(push, 1.5)
    assert b.euler_deg[1] == pytest.approx(-math.degrees(math.atan(1 / 9.81)), abs=0.5)
    b.send(b.local(vx=0, vy=0, vz=0))
    assert b.mode == Mode.LAND


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"frame": 7, "x": 0, "y": 0, "z": 0}, "frame 7"),
        ({"extra_mask": 512, "afx": 0, "afy": 0, "afz": 0}, "Force"),
        ({"vx": 1, "vy": 0}, "three axes"),
        ({"x": 1, "vy": 0, "z": 0}, "pairs"),
    ],
)
def test_unusable_setpoints_are_dropped_with_a_reason(bench, fields, reason):
    b = bench(autopilot=AIDED)
    b.stream(b.local(**fields), 0.5)
    assert len(b.warnings) == 1
    assert reason in b.warnings[0]
    assert b.command(SET_MODE, 1, 6) == REJECTED


@pytest.mark.parametrize(("frame", "warnings"), [(1, 0), (8, 1), (12, 1)])
def test_landing_target_positions_must_be_in_local_ned(bench, frame, warnings):
    b = bench()
    b.send(
        mavlink.MAVLink_landing_target_message(0, 0, frame, *[0] * 5, 1, 2, 3, [1, 0, 0, 0], 0, 1)
    )
    assert b.warnings == [f"Landing target frame {frame} is not supported"] * warnings


def test_modes_that_need_a_position_are_refused(bench):
    b = bench()
    assert [b.command(SET_MODE, 1, *mode) for mode in ((3,), (4, 9), (99,))] == [REJECTED] * 3
    assert b.warnings == [
        "Position denied: no local position",
        "Precision land denied: no global position",
        "Mode denied: not supported",
    ]
    assert b.command(mavlink.MAV_CMD_DO_FLIGHTTERMINATION, 1) == mavlink.MAV_RESULT_UNSUPPORTED


def test_only_a_forced_disarm_works_in_the_air(bench):
    b = bench()
    assert b.command(ARM, 0) == REJECTED
    assert b.warnings == ["Disarming denied: not landed"]
    b.send(mavlink.MAVLink_command_long_message(2, 1, ARM, 0, 0, 21196, *[0] * 5))
    assert b.truth.armed
    assert b.kill() == ACCEPTED
    assert not b.truth.armed
    assert not b.telemetry.armed


def test_it_lands_disarms_arms_and_takes_off(bench):
    b = bench((0, 0, -2), autopilot=AIDED)
    assert b.command(mavlink.MAV_CMD_NAV_LAND) == ACCEPTED
    while b.truth.armed and b.time_s < 15:
        b.send(wait_s=0.1)
    assert 3 <= b.time_s - b.impacts[0].time_s < 6
    assert b.impacts[0].down_mps == pytest.approx(0.7, abs=0.1)
    state = b.telemetry.latest["EXTENDED_SYS_STATE"]
    assert state.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND
    assert b.command(mavlink.MAV_CMD_NAV_TAKEOFF) == b.command(ARM, 1) == ACCEPTED
    b.send(wait_s=8)
    assert b.body.position_m[2] == pytest.approx(-2.73, abs=0.2)


@pytest.mark.parametrize("aided", [False, True])
def test_the_land_detector_misses_a_moving_deck_when_it_knows_its_speed(bench, aided):
    drive = Drive(UgvSettings(), 1)
    deck = drive.deck_at(0)
    b = bench(
        deck.position_m - (0, 0, 0.24), deck.velocity_mps, drive=drive, autopilot={"aided": aided}
    )
    b.offboard(b.attitude(thrust=0))
    b.stream(b.attitude(thrust=0), 2.5)
    assert b.command(ARM, 0) == (REJECTED if aided else ACCEPTED)


def test_it_flies_on_an_estimate_with_the_documented_error(bench):
    errors = []
    for seed in range(40):
        b = bench((0, 0, -60), seed=seed)
        b.command(SET_INTERVAL, mavlink.MAVLINK_MSG_ID_HIGHRES_IMU, -1)
        b.offboard(b.attitude())
        b.stream(b.attitude(), 3)
        estimate = b.telemetry.attitude_at(b.time_s)
        assert estimate[2, 2] > math.cos(math.radians(0.4))
        errors.append(np.degrees(matrix_to_rotation_vector(estimate @ b.body.rotation.T)))
    mean_squares = np.mean(np.square(errors), axis=0)
    assert 1.2 < math.sqrt(mean_squares[:2].sum()) < 2
    assert 4 < math.sqrt(mean_squares[2]) < 7


def test_timesync_answers_with_simulated_time(bench):
    b = bench()
    b.send(wait_s=2)
    (reply,) = b.send(mavlink.MAVLink_timesync_message(0, 77))
    assert (reply.tc1, reply.ts1) == (round((b.flight.boot_offset_s + 2) * 1e9), 77)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(width=32), min_size=11, max_size=11), st.integers(0, 4095), st.binary())
def test_no_message_makes_the_state_non_finite(bench, values, mask, junk):
    b = bench(autopilot=AIDED)
    b.offboard(b.attitude())
    for message in (
        mavlink.MAVLink_set_attitude_target_message(0, 1, 1, mask % 256, values[:4], *values[4:8]),
        mavlink.MAVLink_set_position_target_local_ned_message(0, 1, 1, 1, mask, *values),
        mavlink.MAVLink_command_long_message(1, 1, (176, 400, 511, 512)[mask % 4], 0, *values[:7]),
    ):
        b.send(message, wait_s=0.1)
    b.flight.advance(b.time_s, junk)
    b.send(wait_s=0.1)
    assert b.body.position_m == pytest.approx((0, 0, -20), abs=2)
    assert np.isfinite(b.flight.plant.state["propulsion"]["commands"]).all()
