"""Frames are lazy and pure; a camera that is frozen or slow repeats itself."""

import itertools
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landbench.core.frames import Window
from landbench.core.geometry import euler_to_matrix
from landbench.core.truth import BodyState
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.stage import Stage
from landbench.sim.render import rasteriser
from landbench.sim.render.faults import draw_faults
from landbench.sim.render.settings import CamerasSettings

VIEWS = (
    (25.0, 0.1, ("world.kind=village", "world.lookalikes=3")),
    (1.5, 0.2, ("ugv.speed_mps=8", "weather.light_lux=30", "weather.visibility_m=40")),
    (6.0, 1.3, ("cameras.rgb.fov_deg=110",)),
)
PROBE = Window(300, 200, 316, 216)


def capture_of(view):
    height_m, tilt, overrides = VIEWS[view]
    stage = Stage(trial_settings(list(overrides)), 3)
    deck = stage.drive.deck_at(2.0)
    rotation, spin = euler_to_matrix(0.1, tilt, 2.0), np.array([0.5, -0.8, 0.3])
    aircraft = BodyState(deck.position_m - (0, 0, height_m), rotation, deck.velocity_mps, spin)
    return stage.renderer.capture(40, 2.0, aircraft)


@cache
def whole_and_unread(view, band):
    return getattr(capture_of(view), band).read(), getattr(capture_of(view), band)


@settings(max_examples=300)
@given(
    st.data(),
    st.integers(0, 2),
    st.sampled_from(["rgb", "ir"]),
    st.sampled_from([1, 2, 3, 7, 64, 999]),
)
def test_a_window_is_exactly_that_part_of_the_whole_frame(data, view, band, step):
    whole, frame = whole_and_unread(view, band)
    (x0, x1), (y0, y1) = (
        sorted(data.draw(st.sets(st.integers(0, side), min_size=2, max_size=2)))
        for side in (frame.width, frame.height)
    )
    assert np.array_equal(frame.read(Window(x0, y0, x1, y1), step), whole[y0:y1:step, x0:x1:step])


def test_dropping_stored_meshes_changes_no_pixel(monkeypatch):
    def flight():
        renderer = Stage(trial_settings([]), 1).renderer
        states = (
            BodyState(np.array([n, 0, -9.0]), np.eye(3), *np.zeros((2, 3)))
            for n in range(0, 900, 100)
        )
        frames = [renderer.capture(i, float(i), state).rgb for i, state in enumerate(states)]
        return [frame.read(step=8) for frame in frames + frames]

    kept = flight()
    monkeypatch.setattr(rasteriser, "_MOST_STORED_TRIANGLES", 1)
    assert np.array_equal(kept, flight())


def test_an_unread_frame_asks_nothing_of_the_scene(studio):
    capture = studio.renderer().capture(0, 0.0, studio.state((0, 0, -5)))
    assert studio.questions == 0
    capture.ir.read(PROBE)
    assert studio.questions > 0


@pytest.mark.parametrize("band", ["rgb", "ir"])
def test_noise_is_keyed_by_seed_and_frame(studio, band):
    def probe(seed, index):
        capture = studio.renderer(noise=True, seed=seed).capture(
            index, 0.0, studio.state((0, 0, -5))
        )
        return getattr(capture, band).read(PROBE)

    assert np.array_equal(probe(1, 5), probe(1, 5))
    assert not np.array_equal(probe(1, 5), probe(2, 5))
    assert not np.array_equal(probe(1, 5), probe(1, 6))


def probes(studio, renderer, band, seconds):
    aircraft = studio.state((0, 0, -5))
    captures = [renderer.capture(i, i / 20, aircraft) for i in range(20 * seconds)]
    return np.array([getattr(capture, band).read(PROBE) for capture in captures], float)


def repeats(images):
    return np.array([False] + [np.array_equal(a, b) for a, b in itertools.pairwise(images)])


def test_the_shutter_freezes_half_a_second_in_thirty_at_a_drawn_phase(studio):
    frozen = [
        repeats(probes(studio, studio.renderer(noise=True, seed=s), "ir", 60)) for s in (0, 1)
    ]
    assert [int(f[600:].sum()) for f in frozen] == [10, 10]
    assert np.array_equal(frozen[0][1:600], frozen[0][601:])
    assert not np.array_equal(*frozen)


def test_a_slow_camera_repeats_frames(studio):
    renderer = studio.renderer(noise=True, ir={"rate_hz": 9, "shutter_freeze_s": 0})
    assert (~repeats(probes(studio, renderer, "ir", 4))).sum() == 36


@given(st.integers(0, 10**6))
def test_faults_take_turns_from_start_to_end(seed):
    faults = draw_faults(CamerasSettings(faults=True), seed)
    assert faults[0].start_s <= 2 and faults[-1].stop_s > 120
    assert all(5 <= fault.stop_s - fault.start_s <= 15 for fault in faults)
    assert all(a.stop_s < b.start_s and a.band != b.band for a, b in itertools.pairwise(faults))
    assert not draw_faults(CamerasSettings(), seed)


def test_most_trials_start_with_a_camera_out():
    firsts = [draw_faults(CamerasSettings(faults=True), seed)[0] for seed in range(200)]
    out = [fault.band for fault in firsts if fault.start_s <= 0]
    assert min(out.count("rgb"), out.count("ir")) > 70


@pytest.mark.parametrize("band", ["rgb", "ir"])
def test_a_faulty_camera_is_frozen_or_sees_nothing(studio, band):
    studio.add(np.kron(np.indices((64, 64)).sum(axis=0) % 2, np.ones((4, 4))), 4)
    faulty = {"faults": True, "fault_s": (1, 2)}
    renderer = studio.renderer(noise=True, ir={"shutter_freeze_s": 0}, cameras=faulty)
    images, times_s = probes(studio, renderer, band, 40), np.arange(800) / 20
    during = {False: np.zeros(800, bool), True: np.zeros(800, bool)}
    for fault in draw_faults(CamerasSettings(**faulty), 0):
        during[fault.frozen] |= (
            (fault.band == band) & (fault.start_s <= times_s) & (times_s < fault.stop_s)
        )
    contrast = images.std(axis=(1, 2)).reshape(800, -1).mean(axis=1)
    assert during[True].any() and during[False].any()
    assert np.array_equal(repeats(images)[1:], during[True][1:])
    assert np.array_equal(contrast < 0.2 * contrast.max(), during[False])
