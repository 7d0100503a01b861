import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from landbench.controllers import filter_model as model
from landbench.core.geometry import GRAVITY_MPS2

seeds = st.integers(0, 2**32 - 1)


def random_filter(seed):
    chance = np.random.default_rng(seed)
    mean, root = chance.normal(size=model.SIZE), chance.normal(size=(model.SIZE, model.SIZE))
    mean[model.TILT : model.TILT + 2] *= 0.02
    return chance, mean, root @ root.T / model.SIZE


def moved(mean, covariance, samples):
    mean, covariance = mean.copy(), covariance.copy()
    model.propagate(mean, covariance, samples, np.zeros(model.SIZE))
    return mean, covariance


@given(seeds)
def test_the_covariance_moves_as_finite_differences_of_the_mean_say(seed):
    _, mean, covariance = random_filter(seed)
    samples = np.array([[0.001, 1.0, -2.0, -9.0]])
    after, spread = moved(mean, covariance, samples)
    nudged = [moved(mean + step, covariance, samples)[0] for step in np.eye(model.SIZE) * 1e-6]
    transition = (np.array(nudged) - after).T / 1e-6
    assert spread == pytest.approx(transition @ covariance @ transition.T, abs=1e-4)
    assert np.abs(spread - covariance).max() > 1e-3


@given(seeds)
def test_a_sighting_is_the_textbook_kalman_update(seed):
    chance, mean, covariance = random_filter(seed)
    offset = mean[model.PAD : model.PAD + 3] - mean[:3] + chance.normal(size=3)
    slopes, noise = model.offset_slopes(offset), model.with_jitter(offset, np.eye(3) * 0.01)
    rates = chance.normal(size=3)
    slopes[:, model.ATTITUDE_LAG] = np.cross(offset, rates)
    gain = covariance @ slopes.T @ np.linalg.inv(slopes @ covariance @ slopes.T + noise)
    expected = mean + gain @ (offset - mean[model.PAD : model.PAD + 3] + mean[:3])
    spread = (np.eye(model.SIZE) - gain @ slopes) @ covariance
    model.observe_offset(mean, covariance, offset, np.eye(3) * 0.01, rates, np.inf)
    assert mean == pytest.approx(expected)
    assert covariance == pytest.approx(spread, abs=1e-9)
    assert np.linalg.eigvalsh(covariance).min() > -1e-9


@given(st.floats(-0.01, 0.01))
def test_a_late_attitude_is_learnt_from_turns(lag_s):
    mean, covariance = np.zeros(model.SIZE), np.zeros((model.SIZE, model.SIZE))
    mean[model.PAD : model.PAD + 3] = pad_m = np.array([1.0, -2.0, 20.0])
    covariance[model.ATTITUDE_LAG, model.ATTITUDE_LAG] = 0.005**2
    for rates in np.random.default_rng(0).normal(0, 0.5, (40, 3)):
        unturned = Rotation.from_rotvec(rates * (mean[model.ATTITUDE_LAG] - lag_s))
        model.observe_offset(mean, covariance, unturned.apply(pad_m), np.eye(3) * 1e-6, rates, 1e9)
    assert mean[model.ATTITUDE_LAG] == pytest.approx(lag_s, abs=1e-4)


def test_a_turning_vehicle_is_predicted_along_its_circle():
    mean = np.zeros(model.SIZE)
    mean[model.PAD_VELOCITY], mean[model.TURN_RATE] = 4.0, 4.0 / 15
    after, _ = moved(mean, np.eye(model.SIZE), np.tile([0.02, 0, 0, -GRAVITY_MPS2], (25, 1)))
    angle = 0.5 * 4 / 15
    expected = 15 * np.sin(angle), 15 * (1 - np.cos(angle))
    assert after[model.PAD : model.PAD + 2] == pytest.approx(expected, abs=0.01)


@given(st.floats(-15, 15), st.floats(-15, 15), st.floats(-3, 3), st.floats(3, 80))
def test_image_motion_gives_the_ground_velocity(north, east, sink, height_m):
    velocity = np.array([north, east, sink])
    mean, covariance = np.zeros(model.SIZE), np.zeros((model.SIZE, model.SIZE))
    mean[model.GROUND], mean[model.VELOCITY + 2] = height_m, sink
    covariance[model.VELOCITY, model.VELOCITY] = covariance[
        model.VELOCITY + 1, model.VELOCITY + 1
    ] = 1e6
    after = np.array([[0.3, 0.2, 1], [0.4, -0.1, 1], [0.1, 0.3, 1]]) * height_m
    model.observe_flow(mean, covariance, after + velocity * 0.05, after, 0.05, np.zeros(3), False)
    assert mean[model.VELOCITY : model.VELOCITY + 3] == pytest.approx(velocity, abs=1e-3)


@given(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02))
def test_fast_ground_seen_aslant_tells_the_tilt_error(about_north, about_east):
    mean, covariance = np.zeros(model.SIZE), np.zeros((model.SIZE, model.SIZE))
    tilt, velocity = slice(model.TILT, model.TILT + 2), np.array([18.0, -6.0, 0.0])
    mean[model.GROUND], mean[model.VELOCITY : model.VELOCITY + 3] = 20.0, velocity
    covariance[tilt, tilt] = np.eye(2) * 100
    after, unlevel = (
        np.array([[-10.0, -14.0, 20.0]]),
        Rotation.from_rotvec((about_north, about_east, 0)),
    )
    rays = (unlevel.apply(points, inverse=True) for points in (after + velocity * 0.01, after))
    model.observe_flow(mean, covariance, *rays, 0.01, np.zeros(3), False)
    assert mean[tilt] == pytest.approx((about_north, about_east), abs=0.002)
