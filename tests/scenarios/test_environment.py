import warnings
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hydra import compose, initialize_config_dir

from landbench.core.errors import InputError

NAME = "landbench.scenarios:Landing-v0"
make = partial(gymnasium.make, NAME)


def episode(env, seed, policy, steps=3000):
    observations = [env.reset(seed=seed)[0]]
    for _ in range(steps):
        observation, _, terminated, truncated, info = env.step(policy(observations[-1]))
        observations.append(observation)
        if terminated or truncated:
            break
    return np.array(observations), terminated, truncated, info


@pytest.mark.parametrize("observation", ["state", "percept", "pixels"])
def test_check_env_passes_without_warnings(observation):
    with make(observation=observation, render_mode="rgb_array") as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
        env.reset(seed=0)
        assert env.render().std() > 5


@pytest.mark.parametrize("observation", ["state", "percept"])
def test_nothing_survives_a_seeded_reset(observation):
    with make(observation=observation) as env:
        first, other, again = (
            episode(env, n, lambda _: [0.1, 0, 0, 0], 15)[0] for n in (42, 43, 42)
        )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_percepts_show_the_pad_where_the_state_has_it():
    with make() as state, make(observation="percept") as percept:
        true, seen = (episode(env, 1, lambda _: np.zeros(4), 12)[0] for env in (state, percept))
    assert seen[-1, 3:5] == pytest.approx((0.08, 1))
    assert seen[-1, :3] == pytest.approx(true[-3, :3], abs=1.5)


def test_a_crash_terminates_and_the_time_limit_only_truncates():
    with make() as env:
        _, terminated, truncated, info = episode(env, 0, lambda _: [0, 0, 0, -1])
        assert (terminated, truncated, info["outcome"]) == (True, False, "crashed")
        _, terminated, truncated, info = episode(env, 0, lambda _: [0, 0, 0, 0.1])
        assert (terminated, truncated, info["outcome"]) == (False, True, "timeout")


def test_spawned_workers_find_the_environment():
    envs = gymnasium.make_vec(NAME, 2, "async", {"context": "spawn"})
    try:
        envs.reset(seed=5)
        observations = envs.step(np.zeros((2, 4), np.float32))[0]
    finally:
        envs.close()
    with make() as env:
        assert np.array_equal(observations[1], episode(env, 6, lambda _: np.zeros(4), 1)[0][1])


def test_it_works_inside_a_users_hydra_application(tmp_path):
    (tmp_path / "mine.yaml").write_text("rate: 3\n")
    with initialize_config_dir(str(tmp_path), version_base=None):
        with make(scenario="fast", overrides=["weather.wind_mps=0"]) as env:
            assert np.linalg.norm(env.reset(seed=0)[0][6:8]) > 6
        assert compose("mine").rate == 3


def test_bad_input_is_named():
    with pytest.raises(InputError, match="state, percept, pixels"):
        make(observation="image")
    with make() as env, pytest.raises(InputError, match="4 finite numbers"):
        episode(env.unwrapped, 0, lambda _: [0, 0, np.nan, 0])
