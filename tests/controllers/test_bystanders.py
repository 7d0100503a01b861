import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.controllers.bystanders import Bystanders


def watch(place_at, score=0.8, until_s=5.0, rate_hz=4):
    bystanders, noise = Bystanders(), np.random.default_rng(0)
    for time_s in np.arange(0, until_s + 0.01, 1 / rate_hz):
        bystanders.look(time_s, [(place_at(time_s) + noise.normal(0, 0.08, 2), score)])
    return bystanders


def heading(angle):
    return np.array([math.cos(angle), math.sin(angle)])


@given(st.floats(0.7, 1.6), st.floats(-3, 3), st.floats(-1.6, 1.6))
def test_someone_who_turns_after_the_last_sighting_is_still_allowed_for(speed_mps, angle, turn):
    bystanders = watch(lambda time_s: speed_mps * (time_s - 5) * heading(angle))
    there_m = speed_mps * 5 * heading(angle + turn)
    near_m, far_m = bystanders.out_of_reach_m(np.array([there_m, 3 * there_m]), 5.0, 5.0)
    assert near_m < 3 < far_m


def test_someone_who_stands_still_blocks_only_their_surroundings_and_leaves_no_trail():
    bystanders = watch(lambda _: np.zeros(2))
    near_m, far_m = bystanders.out_of_reach_m(np.array([[1.0, 0], [5.0, 0]]), 5.0, 5.0)
    assert near_m <= 1 and far_m > 4
    assert not bystanders.trails_m


def test_a_walk_leaves_its_whole_trail():
    trail_m = np.array(watch(lambda time_s: np.array([1.2 * time_s, 0]), until_s=10).trails_m)
    assert trail_m[0, 0] < 0.5 and trail_m[-1, 0] > 10.5
    assert np.abs(trail_m[:, 1]).max() < 0.3


def test_the_way_ahead_of_a_walker_is_less_free_than_the_way_behind():
    bystanders = watch(lambda time_s: np.array([1.2 * (time_s - 5), 0]))
    ahead_m, behind_m = bystanders.out_of_reach_m(np.array([[8.0, 0], [-8.0, 0]]), 5.0, 5.0)
    assert behind_m - ahead_m > 1.5


@pytest.mark.parametrize("rate_hz", [1, 4, 20])
def test_a_faint_person_who_is_found_at_every_look_counts_at_any_rate(rate_hz):
    bystanders = watch(lambda _: np.zeros(2), score=0.4, until_s=2 / rate_hz, rate_hz=rate_hz)
    assert bystanders.out_of_reach_m(np.zeros((1, 2)), 2 / rate_hz, 5.0)[0] < 1


@pytest.mark.parametrize("rate_hz", [1, 4, 20])
def test_scattered_false_alarms_do_not_add_up_to_a_person(rate_hz):
    chance = np.random.default_rng(1)
    bystanders = watch(lambda _: chance.uniform(-8, 8, 2), score=0.4, until_s=20, rate_hz=rate_hz)
    assert bystanders.out_of_reach_m(np.zeros((1, 2)), 20.0, 5.0)[0] == math.inf
