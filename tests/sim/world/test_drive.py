import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import signal
from scipy.spatial.transform import Rotation

from landbench.core.errors import InputError, PluginError
from landbench.sim.world.drive import ROAD_SPACING_M, STEP_S, Drive, road_tracks, suspend
from landbench.sim.world.route import Route
from landbench.sim.world.settings import UgvSettings
from landbench.sim.world.waypoints import read_waypoints

seeds = st.integers(0, 999)


def ground_speed(drive):
    return np.hypot(*drive.table[:, 7:9].T)


@pytest.mark.parametrize(("road_class", "density"), [("A", 16e-6), ("B", 64e-6), ("D", 1024e-6)])
def test_each_wheel_track_has_the_iso_8608_spectrum(road_class, density):
    for track in road_tracks(road_class, 30_000, 1.44, np.random.default_rng(0)):
        per_m, measured = signal.welch(track, 1 / ROAD_SPACING_M, nperseg=4096)
        ratio = measured[1:] / (density * (per_m[1:] / 0.1) ** -2)
        for low in (0.02, 0.08, 0.32, 1.28):
            octave = (per_m[1:] >= low) & (per_m[1:] < 2 * low)
            assert ratio[octave].mean() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("hz", [0.3, 1.3, 5.0])
def test_the_suspension_has_the_textbook_transmissibility(hz):
    body = suspend(np.sin(2 * math.pi * hz * np.arange(4000) * STEP_S), 1.3, 0.35)
    r = hz / 1.3
    expected = math.hypot(1, 0.7 * r) / math.hypot(1 - r * r, 0.7 * r)
    assert body[2000:].std() * math.sqrt(2) == pytest.approx(expected, rel=0.02)


def test_a_rougher_road_shakes_the_deck_more():
    smooth, b, c = (Drive(UgvSettings(road_class=name), 1).table for name in ("smooth", "B", "C"))
    assert smooth[:, 2] == pytest.approx(-0.6)
    assert 0.003 < b[:, 2].std() < 0.015
    assert c[:, 2].std() == pytest.approx(2 * b[:, 2].std())


@given(seeds, st.floats(0.5, 40))
def test_speed_wanders_by_a_tenth(seed, speed):
    strayed = ground_speed(Drive(UgvSettings(speed_mps=speed), seed)) / speed - 1
    assert np.abs(strayed).max() == pytest.approx(0.1, abs=0.001)


@given(seeds)
def test_stop_and_go_keeps_its_limits_and_uses_them(seed):
    speed = ground_speed(Drive(UgvSettings(speed_mps=6, stop_and_go=True), seed))
    assert speed.min() == pytest.approx(0) and 5 < speed.max() < 6.0001
    assert 1.4 < np.abs(np.diff(speed)).max() / STEP_S < 2.0001


@given(st.floats(-360, 360))
def test_the_deck_points_and_moves_along_the_heading(heading_deg):
    deck = Drive(UgvSettings(heading_deg=heading_deg, speed_wander=0), 0).deck_at(10)
    ahead = np.array([math.cos(math.radians(heading_deg)), math.sin(math.radians(heading_deg))])
    assert deck.position_m[:2] == pytest.approx(30 * ahead, abs=1e-6)
    assert deck.rotation[:2, 0] == pytest.approx(ahead, abs=1e-3)


def test_a_figure_of_eight_turns_both_ways_at_its_radius_and_closes():
    ugv = UgvSettings(path="figure_eight", radius_m=15, speed_mps=4, speed_wander=0)
    drive = Drive(ugv, 3)
    assert np.percentile(drive.table[:, 12], [10, 90]) == pytest.approx([-4 / 15, 4 / 15], rel=0.01)
    assert np.hypot(*drive.deck_at(4 * math.pi * 15 / 4).position_m[:2]) < 0.1
    sideways = np.hypot(*np.diff(drive.table[1:-1, 7:9], axis=0).T) / STEP_S
    assert sideways.max() < 1.3 * 4**2 / 15


def test_rates_are_the_derivatives_of_the_pose():
    drive = Drive(UgvSettings(path="figure_eight", road_class="D"), 2)
    for time_s in (1.0, 17.3, 129.0):
        before, now, after = (drive.deck_at(time_s + shift) for shift in (-STEP_S, 0, STEP_S))
        turn = Rotation.from_matrix(after.rotation @ before.rotation.T).as_rotvec()
        assert now.angular_velocity_radps == pytest.approx(turn / (2 * STEP_S), abs=1e-4)
        assert now.velocity_mps == pytest.approx((after.position_m - before.position_m) / 0.02)


class Circle:
    def point_at(self, distance_m):
        return 20 * math.sin(distance_m / 20), 20 - 20 * math.cos(distance_m / 20)


def test_a_path_class_is_followed_and_can_be_replayed_without_it():
    drive = Drive(UgvSettings(), 0, Circle())
    radii = np.hypot(drive.table[:, 0], drive.table[:, 1] - 20)
    assert radii == pytest.approx(20, abs=0.03)
    again = Drive(UgvSettings(), 0, Route.restored(drive.route.stored()))
    assert np.array_equal(again.table, drive.table)


@pytest.mark.parametrize("answer", [(math.nan, 0), (1, 2, 3), "north", (0, 0)])
def test_a_path_class_that_answers_nonsense_is_named(answer):
    class Broken:
        def point_at(self, distance_m):
            return answer

    with pytest.raises(PluginError, match=r"Broken\.point_at"):
        Drive(UgvSettings(), 0, Broken())


def saved(tmp_path, content):
    path = tmp_path / "path.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_waypoints_are_passed_and_a_closed_path_is_lapped(tmp_path):
    corners = [(0, 0), (40, 0), (40, 30), (0, 30), (0, 0)]
    text = "\n".join(
        f"{500 + north},{east - 70}" for north, east in [(20, 0), *corners[1:], (20, 0)]
    )
    places = Drive(UgvSettings(path=str(saved(tmp_path, text))), 0).table[:, :2] + (20, 0)
    for corner in corners:
        near = np.hypot(*(places - corner).T) < 1.3
        assert np.count_nonzero(np.diff(near.astype(int)) == 1) >= 2


def test_an_open_path_carries_straight_on(tmp_path):
    drive = Drive(UgvSettings(path=str(saved(tmp_path, "0,0\n30,0\n30,20"))), 0)
    assert drive.table[-1, 0] == pytest.approx(30) and drive.table[-1, 1] > 300


@pytest.mark.parametrize(
    "content",
    [
        "north_m,east_m\n0,0\n10.5,-2\n",
        "0,0\n10.5,-2",
        "Test track\n\nnorth_m;east_m\n0;0\n10.5;-2",
        "\ufeffnorth_m,east_m\r\n0,0\r\n10.5,-2\r\n,\r\n",
        "sep=;\nNorth (m);East (m)\n0;0\n10,5;-2\n",
        "name\teast\tnorth\nstart\t0\t0\n\nend\t-2\t1.05e1\n",
        '# my route\n"north_m", "east_m"\n0, 0\n0, 0\n"10.5", -2,\n',
    ],
)
def test_waypoints_are_read_as_people_save_them(tmp_path, content):
    assert read_waypoints(saved(tmp_path, content)) == [(0, 0), (10.5, -2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n0,0\n10,0", "line 1"),
        ("north_m,east_m\n0,0\n10,5,2,5", "line 3"),
        ("0,0\nnan,3", "line 2"),
        ("0,0,0\n1,10,0", "line 1"),
        ("47.3977,8.5456\n47.3980,8.5460", "not in degrees"),
        ("", "two different"),
        ("0,0\n#DIV/0!,3\n9,9", "line 2"),
        ("0;0,5\n1.200;3", "line 2"),
        ("0,0\n10,0".encode("utf-16"), "UTF-8"),
    ],
)
def test_unclear_waypoints_are_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_waypoints(saved(tmp_path, content))


@pytest.mark.parametrize(("path", "cause"), [("circle", "figure_eight"), ("no.csv", "No such")])
def test_a_wrong_path_is_refused_with_the_settings(path, cause):
    with pytest.raises(ValidationError, match=cause):
        UgvSettings(path=path)
