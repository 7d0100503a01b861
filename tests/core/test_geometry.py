import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from landbench.core import geometry
from landbench.core.camera import Camera

angles = st.floats(-3.1, 3.1)
vectors = st.tuples(*[st.floats(-1.8, 1.8)] * 3).map(np.array)
LENSES = [
    ((), False),
    ((-0.28, 0.07, 0.001, -0.002, 0.01), False),
    ((0.2, 0.1, 0.001, 0.0, 0.0, 0.5, 0.1, 0.02), False),
    ((-0.01, 0.05, -0.06, 0.02), True),
]


@given(vectors)
def test_rotation_vectors_and_quaternions_agree_with_scipy(vector):
    expected = Rotation.from_rotvec(vector)
    matrix = geometry.rotation_vector_to_matrix(vector)
    assert matrix == pytest.approx(expected.as_matrix(), abs=1e-12)
    quaternion = expected.as_quat(canonical=True)[[3, 0, 1, 2]]
    assert geometry.matrix_to_quaternion(matrix) == pytest.approx(quaternion, abs=1e-9)
    assert geometry.matrix_to_rotation_vector(matrix) == pytest.approx(vector, abs=1e-9)


@given(vectors, vectors)
def test_angles_agree_with_scipy(first, second):
    a, b = Rotation.from_rotvec(first), Rotation.from_rotvec(second)
    angle = geometry.angle_between(a.as_matrix(), b.as_matrix())
    assert angle == pytest.approx((a.inv() * b).magnitude(), abs=1e-6)


@given(angles, st.floats(-1.5, 1.5), angles)
def test_euler_angles_are_those_of_aviation(roll, pitch, yaw):
    matrix = geometry.euler_to_matrix(roll, pitch, yaw)
    expected = Rotation.from_euler("ZYX", [yaw, pitch, roll]).as_matrix()
    assert matrix == pytest.approx(expected, abs=1e-12)
    assert geometry.matrix_to_euler(matrix) == pytest.approx((roll, pitch, yaw), abs=1e-9)


@given(st.floats(-1, 1), st.floats(-1, 1), angles)
def test_an_attitude_has_the_down_axis_and_heading_asked_for(north, east, yaw):
    down = np.array([north, east, 1.0])
    matrix = geometry.down_axis_to_matrix(down, yaw)
    assert matrix[:, 2] == pytest.approx(down / np.linalg.norm(down), abs=1e-12)
    assert geometry.matrix_to_euler(matrix)[2] == pytest.approx(yaw, abs=1e-9)


@given(st.sampled_from(LENSES), st.floats(-0.7, 0.7), st.floats(-0.5, 0.5), st.floats(0.1, 100))
def test_projection_agrees_with_opencv_and_unprojection_undoes_it(lens, x, y, depth):
    distortion, equidistant = lens
    camera = Camera(640, 480, 457.0, 460.0, 322.0, 238.0, distortion, equidistant)
    point = np.array([[x, y, 1.0]]) * depth
    project = cv2.fisheye.projectPoints if equidistant else cv2.projectPoints
    coefficients = np.array(distortion or [0.0] * 4)
    expected = project(point[None], np.zeros(3), np.zeros(3), camera.matrix, coefficients)[0]
    pixel = camera.project(point)
    assert pixel == pytest.approx(expected.reshape(1, 2), abs=1e-6)
    assert camera.unproject(pixel) * depth == pytest.approx(point, abs=1e-6)


def test_a_point_behind_the_camera_is_not_in_view():
    camera = Camera(640, 480, 457.0, 457.0, 319.5, 239.5)
    assert not camera.contains(camera.project(np.array([0.0, 0.0, -1.0]))).any()
