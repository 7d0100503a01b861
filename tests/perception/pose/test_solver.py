import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.core.geometry import angle_between, euler_to_matrix
from landbench.perception.pose.solver import cramer_rao, solve_dlt, solve_planar

SQUARE_M = np.array([[0.6, -0.6, 0], [0.6, 0.6, 0], [-0.6, 0.6, 0], [-0.6, -0.6, 0]])
NOISE = 0.2 / 457
LENS = np.eye(3), np.zeros(4)
tilts = st.floats(-0.7, 0.7)


def rays_to(points_m, rotation, position_m, chance=None):
    seen_m = points_m @ rotation.T + position_m
    rays = seen_m / seen_m[:, 2:]
    if chance:
        rays[:, :2] += chance.normal(0, NOISE, (len(rays), 2))
    return rays


@given(tilts, tilts, st.floats(-3.2, 3.2), st.floats(2, 100), st.floats(-0.4, 0.4))
def test_exact_points_give_the_exact_pose(roll, pitch, yaw, range_m, aside):
    points_m = SQUARE_M + np.array([0.3, -0.1, 0])
    rotation, position_m = euler_to_matrix(roll, pitch, yaw), np.array([aside, 0.1, 1]) * range_m
    rays = rays_to(points_m, rotation, position_m)
    for solution in (solve_dlt(points_m, rays), solve_planar(points_m, rays)[0]):
        assert np.allclose(solution.position_m, position_m, atol=1e-4 * range_m)
        assert angle_between(solution.rotation, rotation) < 2e-3


@pytest.mark.parametrize("range_m", [1, 8, 25])
def test_as_accurate_as_levenberg_marquardt_started_at_the_truth(range_m):
    chance, errors_m = np.random.default_rng(range_m), []
    for _ in range(300):
        rotation = euler_to_matrix(*chance.uniform(-0.25, 0.25, 2), chance.uniform(0, 7))
        position_m = np.array([*chance.uniform(-0.3, 0.3, 2), 1]) * range_m
        rays = rays_to(SQUARE_M, rotation, position_m, chance)
        start = cv2.Rodrigues(rotation)[0], position_m.reshape(3, 1).copy()
        best_m = cv2.solvePnPRefineLM(SQUARE_M, rays[:, :2].copy(), *LENS, *start)[1].ravel()
        ours_m = solve_planar(SQUARE_M, rays)[0].position_m
        errors_m.append(np.linalg.norm([ours_m - position_m, best_m - position_m], axis=1))
    ours_m, best_m = np.mean(errors_m, axis=0)
    assert ours_m < 1.2 * best_m


def test_both_solutions_are_those_of_ippe():
    rays = rays_to(SQUARE_M, euler_to_matrix(0.5, 0.2, 1.0), np.array([1.0, -2, 20]))
    turns = cv2.solvePnPGeneric(SQUARE_M, rays[:, :2].copy(), *LENS, flags=cv2.SOLVEPNP_IPPE)[1]
    for ours, turn in zip(solve_planar(SQUARE_M, rays), turns, strict=True):
        assert angle_between(ours.rotation, cv2.Rodrigues(turn)[0]) < 0.03


def test_the_bound_is_the_scatter_of_the_solutions():
    chance = np.random.default_rng(0)
    rotation, position_m = euler_to_matrix(0.4, 0.1, 2.0), np.array([0.5, 0.2, 4])
    found_m = [
        solve_planar(SQUARE_M, rays_to(SQUARE_M, rotation, position_m, chance))[0].position_m
        for _ in range(1000)
    ]
    bound = cramer_rao(SQUARE_M, rotation, position_m, NOISE)
    assert np.allclose(np.std(found_m, axis=0), np.sqrt(np.diag(bound)[:3]), rtol=0.12)


def test_points_in_a_line_give_no_pose():
    line_m = np.outer([0.0, 1, 2, 3], [1, 0, 0])
    rays = rays_to(line_m, np.eye(3), np.array([0.0, 0, 5]))
    assert np.isnan(solve_planar(line_m, rays)[0].position_m).all()
