"""Whole trials, from pictures to touchdown."""

import gc
import time
import weakref
from dataclasses import replace

import numpy as np
import pytest
from pymavlink import mavutil

from landbench.scenarios.compose import trial_settings
from landbench.scenarios.crew import build_eyes
from landbench.scenarios.trial import Trial, fly


def flown(*overrides, seed=0):
    return fly(trial_settings(overrides), seed)


def flown_with(change, *overrides, seed=0):
    """`change(truth, percept)` stands between perception and the controller."""

    def eyes(stage, onboard):
        real = build_eyes(stage, onboard)
        return replace(
            real, look=lambda frame, truth, link: change(truth, real.look(frame, truth, link))
        )

    with Trial(trial_settings(overrides), seed, eyes=eyes) as trial:
        while not trial.done:
            trial.step()
        return trial.record()


def height_m(steps):
    return np.subtract(steps["deck_down_m"], steps["down_m"])


@pytest.fixture(scope="module")
def day():
    return flown()


@pytest.mark.parametrize(
    "scenario",
    [
        "night",
        "fog",
        "night_fog",
        "winding",
        "stop_and_go",
        "gusty",
        "fast",
        "high",
        "camera_faults",
    ],
)
def test_each_scenario_lands(scenario):
    result = flown(f"scenario={scenario}").result
    assert result["outcome"] == "landed", result["reason"]
    assert result["touchdown_error_m"] < 0.3


@pytest.mark.parametrize("seed", [0, 1])
def test_with_no_pad_it_diverts_by_day_and_by_night(seed):
    record = flown("scenario=emergency", seed=seed)
    assert record.result["outcome"] == "diverted", record.result["reason"]
    assert record.details["light_lux"] == (20_000, 0.01)[seed]
    assert record.result["pose_availability"] is None


def test_it_lands_at_every_heading_and_not_behind_the_pad():
    records = [flown(f"start.heading_deg={yaw}", seed=yaw) for yaw in (0, 90, 180, 225)]
    assert [record.result["outcome"] for record in records] == ["landed"] * 4
    assert abs(np.mean([record.details["touchdown_point_m"][0] for record in records])) < 0.05


def test_the_motors_stop_while_the_vehicle_drives_on(day):
    steps = day.steps
    assert not steps["armed"][-55]
    assert np.hypot(steps["velocity_north_mps"][-1], steps["velocity_east_mps"][-1]) > 2.5


def test_200_ms_of_latency_brings_no_oscillation():
    record = flown("sensors.latency_s=0.2")
    steps, low = record.steps, height_m(record.steps) < 2
    miss = [np.subtract(steps[f"deck_{axis}_m"], steps[f"{axis}_m"]) for axis in ("north", "east")]
    assert record.result["outcome"] == "landed"
    assert np.hypot(*miss)[low].max() < 0.25


def test_a_pad_hidden_for_3_s_at_2_m_is_waited_for():
    hidden = []

    def hide(truth, percept):
        if not hidden and truth.deck.position_m[2] - truth.aircraft.position_m[2] < 2:
            hidden.append(truth.time_s)
        gone = hidden and truth.time_s < hidden[0] + 3
        return replace(percept, pad=None, detections=()) if gone else percept

    record = flown_with(hide)
    blind = np.abs(np.array(record.steps["time_s"]) - hidden[0] - 1.5) < 1.5
    assert height_m(record.steps)[blind].min() > 0.6
    assert "search" in [phase for time_s, phase in record.details["events"] if time_s > hidden[0]]
    assert record.result["outcome"] == "landed"


def test_only_a_read_marker_permits_the_final_descent():
    record = flown_with(lambda _, percept: replace(percept, pad=None), "controller.give_up_s=25")
    chasing = np.array(record.steps["time_s"]) < 25
    heights_m = height_m(record.steps)[chasing]
    assert 10 < heights_m.min() < heights_m[0] - 2
    assert record.result["outcome"] != "landed"


def test_wall_time_changes_nothing(day):
    def dawdle(truth, percept):
        time.sleep(0.1 * (truth.time_s < 0.6))
        return percept

    slow = flown_with(dawdle)
    assert (slow.steps, slow.files) == (day.steps, day.files)


@pytest.mark.parametrize(
    "overrides",
    [("scenario=night", "perception=rgb", "weather.light_lux=0.0001"), ("weather.visibility_m=1",)],
)
def test_the_bench_can_fail(overrides):
    result = flown(*overrides).result
    assert result["outcome"] != "landed"
    assert not result["pose_availability"]


def test_pymavlink_reads_both_directions_of_the_tlog(day, tmp_path):
    (tmp_path / "flight.tlog").write_bytes(day.files["mavlink.tlog"])
    log = mavutil.mavlogfile(str(tmp_path / "flight.tlog"))
    messages = list(iter(log.recv_msg, None))
    log.close()
    kinds = {message.get_type() for message in messages}
    assert {"ATTITUDE_QUATERNION", "SET_ATTITUDE_TARGET", "COMMAND_ACK"} <= kinds
    assert "BAD_DATA" not in kinds


def test_a_finished_trial_frees_its_world_without_a_collection():
    gc.disable()
    try:
        with Trial(trial_settings(), 0) as trial:
            trial.step()
        world = weakref.ref(trial.stage.world)
        del trial
        assert world() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("setting", ["ugv.speed_mps=15", "weather.wind_mps=12"])
@pytest.mark.parametrize("seed", [0, 1])
def test_in_strong_air_it_meets_the_deck_level(setting, seed):
    record = flown(setting, seed=seed)
    assert record.result["outcome"] == "landed", record.result["reason"]
    steps = record.steps
    tilt_deg = np.degrees(2 * np.arcsin(np.hypot(steps["qx"], steps["qy"])))
    contact = np.searchsorted(steps["time_s"], record.result["time_to_land_s"])
    assert tilt_deg[contact - 10 : contact].max() > 15
    assert tilt_deg[contact] < 8
