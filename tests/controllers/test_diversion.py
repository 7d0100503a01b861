import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.controllers.air import Air
from landbench.controllers.diversion import Diversion
from landbench.controllers.ground_map import GroundMap
from landbench.controllers.settings import ControllerSettings
from landbench.controllers.slope_scan import SlopeScan
from landbench.controllers.tracking import Estimate
from landbench.core.percepts import Detection, Percept, Safety
from landbench.core.telemetry import Inertial, Telemetry
from landbench.scenarios.crew import onboard_of
from landbench.scenarios.settings import TrialSettings

ALL_SAFE = Safety("rgb", np.full((48, 64), 255, np.uint8))


def hovering(time_s, height_m):
    zero, position = np.zeros(3), np.array([0, 0, -height_m])
    pad = zero, zero[:2], zero[:2], zero, np.eye(3)
    return Estimate(time_s, np.eye(3), zero[:2], zero[:2], zero, position, zero, height_m, *pad)


def demand_after(diversion, percept, height_m, air=None):
    now = hovering(percept.time_s, height_m)
    diversion.observe(percept, np.eye(3), now.position_m, height_m)
    return diversion.guide(now, air or Air(), None, True, False)


@pytest.fixture
def diversion():
    return Diversion(ControllerSettings(), onboard_of(TrialSettings()), hovering(0.0, 20.0))


def test_it_stops_descending_and_moves_off_when_someone_walks_in(diversion):
    assert demand_after(diversion, Percept(2.0, safety=ALL_SAFE), 20.0).sink_mps > 1
    assert demand_after(diversion, Percept(8.0), 6.0).sink_mps > 1
    ahead = Detection("person", 0.9, (300, 150, 340, 190))
    demand_after(diversion, Percept(8.1, detections=(ahead,)), 6.0)
    demand = demand_after(diversion, Percept(8.3, detections=(ahead,)), 6.0)
    assert demand.sink_mps <= 0
    assert demand.acceleration_mps2[0] < -1


def test_it_does_not_come_down_on_ground_that_looks_unsafe(diversion):
    unsafe = Safety("rgb", np.zeros((48, 64), np.uint8))
    demand = demand_after(diversion, Percept(2.0, safety=unsafe), 20.0)
    assert demand.phase == "survey"
    assert demand.sink_mps <= 0


def test_a_low_view_does_not_clear_what_looked_unsafe_from_high_up(diversion):
    crown = Safety("rgb", np.zeros((48, 64), np.uint8))
    demand_after(diversion, Percept(2.0, safety=crown), 20.0)
    for step in range(20):
        demand = demand_after(diversion, Percept(3.0 + step, safety=ALL_SAFE), 12.0)
    assert demand.phase == "survey"
    for step in range(5):
        demand = demand_after(diversion, Percept(30.0 + step, safety=ALL_SAFE), 20.0)
    assert demand.phase == "divert"


def test_it_climbs_for_an_overview_before_it_chooses(diversion):
    demand = demand_after(diversion, Percept(2.0, safety=ALL_SAFE), 14.0)
    assert demand.phase == "survey"
    assert demand.sink_mps < 0


@pytest.mark.parametrize(("score", "heeded"), [(0.6, False), (0.9, True)])
def test_a_box_too_large_for_one_person_is_heeded_only_if_it_is_sure(diversion, score, heeded):
    demand_after(diversion, Percept(2.0, safety=ALL_SAFE), 20.0)
    group = Detection("person", score, (200, 120, 440, 360))
    for time_s in (8.0, 8.25):
        demand = demand_after(diversion, Percept(time_s, detections=(group,)), 8.0)
    assert (demand.sink_mps <= 0) == heeded


def test_it_keeps_off_a_path_that_someone_walked_long_ago(diversion):
    for step in range(40):  # from left to right, 1 m ahead
        x = 200 + 6 * step
        walker = Detection("person", 0.9, (x - 8, 208, x + 8, 224))
        demand_after(diversion, Percept(0.25 * step, detections=(walker,)), 20.0)
    demand = demand_after(diversion, Percept(40.0, safety=ALL_SAFE), 20.0)
    assert demand.acceleration_mps2[0] < -1


def test_doubted_ground_stays_in_its_place_when_the_map_scrolls():
    camera, ground = onboard_of(TrialSettings()).rig.rgb, GroundMap(np.zeros(3))
    ground.add_view(np.zeros((48, 64)), camera, np.eye(3), np.zeros(3), 20.0)
    ground.keep_near(np.array([25.0, 0, 0]))
    for north_m in [0.0, 25.0] * 20:
        ground.add_view(ALL_SAFE.probability, camera, np.eye(3), np.array([north_m, 0, 0]), 12.0)
    clearance_m = ground.clearance_m()
    assert clearance_m[ground.cell_of(np.zeros(2))] == 0
    assert clearance_m[ground.cell_of(np.array([25.0, 0]))] > 3


def test_it_stays_up_for_a_while_after_a_storm(diversion):
    storm, telemetry = Air(), Telemetry()
    telemetry.inertial.append(Inertial(0.0, (9.3, 0.0, -9.8), 0.0))
    storm.feel(np.eye(3), telemetry)
    assert demand_after(diversion, Percept(2.0, safety=ALL_SAFE), 21.0, storm).sink_mps < 0
    assert demand_after(diversion, Percept(20.0), 21.0).sink_mps < 0
    assert demand_after(diversion, Percept(40.0), 21.0).sink_mps > 1


@given(st.floats(0, 30), st.floats(-3, 3))
def test_the_scan_finds_the_slope_of_a_plane(slope_deg, bearing):
    gradient = math.tan(math.radians(slope_deg)) * np.array([math.cos(bearing), math.sin(bearing)])
    scan, noise = SlopeScan(), np.random.default_rng(0).normal(0, 0.03, 48)
    for step in range(48):
        place = np.array([math.cos(0.225 * step), math.sin(0.225 * step)])
        scan.sweep(0.05 * step, 8.9 - 0.1 * step, np.append(place, place @ gradient + noise[step]))
    assert scan.finish(5.0) is None
    assert scan.finish(3.7) == pytest.approx(slope_deg, abs=1.0)
