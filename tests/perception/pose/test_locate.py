import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from landbench.core.geometry import (
    angle_between,
    euler_to_matrix,
    matrix_to_euler,
    matrix_to_rotation_vector,
    wrap_angle,
)
from landbench.core.pad import Pad
from landbench.core.pad_settings import PadDrawing
from landbench.perception.patch import Patch, grey
from landbench.perception.pose.locate import locate_pad
from landbench.perception.pose.markers import find_markers

TILTED = euler_to_matrix(0.15, -0.1, 0.7)


def miss_m(studio, image, position_m, pad=None):
    pose = locate_pad(image, studio.camera, pad or studio.pad)
    assert pose is not None
    return np.linalg.norm(pose.position_m - position_m)


@pytest.mark.parametrize("height_m", [0.18, 0.3, 0.5, 1, 1.5, 2.5, 4, 10, 20, 35])
def test_the_pad_is_read_at_every_height_tilted_and_off_centre(studio, height_m):
    offset_m, tilt = np.interp(height_m, [0.18, 1], [0.2, 0.3]), np.radians(15) * min(height_m, 1)
    for bearing, heading, lean in studio.chance.uniform(0, 7, (6, 3)):
        to_body = euler_to_matrix(tilt * np.cos(lean), tilt * np.sin(lean), heading).T
        position_m = to_body @ [offset_m * np.cos(bearing), offset_m * np.sin(bearing), height_m]
        image = studio.photo(to_body, position_m)
        assert miss_m(studio, image, position_m) < 0.002 + 0.01 * height_m


def test_the_centre_holds_still_as_the_large_marker_leaves_the_view(studio):
    for height_m in np.geomspace(10, 0.2, 25):
        position_m = np.array([0.05, -0.04, height_m])
        image = studio.photo(TILTED, position_m)
        assert miss_m(studio, image, position_m) < 0.001 + 0.002 * height_m


@pytest.mark.parametrize("dictionary", ["6X6_250", "APRILTAG_36h11"])
@pytest.mark.parametrize("yaw_deg", [0, 90, 180, 270])
def test_a_turned_marker_gives_that_yaw(studio, dictionary, yaw_deg):
    def pad(turn_deg):
        place = {"id": 3, "size_m": 1.0, "yaw_deg": turn_deg}
        return Pad.of(PadDrawing(dictionary=dictionary, markers=[place]))

    image = studio.photo(np.eye(3), np.array([0.2, 0.1, 5]), pad(yaw_deg))
    for believed_deg, expected_deg in ((0, yaw_deg), (yaw_deg, 0)):
        yaw = matrix_to_euler(locate_pad(image, studio.camera, pad(believed_deg)).rotation)[2]
        assert abs(wrap_angle(yaw - np.radians(expected_deg))) < np.radians(0.5)


def test_tilt_flips_are_flagged_or_resolved_by_the_vertical(studio):
    rotation, position_m = euler_to_matrix(0.15, 0.0, 0.4), np.array([0.1, 0.2, 25])
    brightness = studio.brightness(rotation, position_m)[208:272, 288:352]
    camera = replace(studio.camera, width=64, height=64, cx=31.5, cy=31.5)
    flips = 0
    for _ in range(200):
        image = studio.expose(brightness, noise=10)
        alone = locate_pad(image, camera, studio.pad)
        flipped = angle_between(alone.rotation, rotation) > np.radians(10)
        assert alone.ambiguous or not flipped
        flips += flipped
        helped = locate_pad(image, camera, studio.pad, down=rotation[:, 2])
        assert not helped.ambiguous
        assert angle_between(helped.rotation, rotation) < np.radians(6)
    assert flips > 0


def test_a_close_tilted_pad_is_not_ambiguous(studio):
    pose = locate_pad(studio.photo(TILTED, np.array([0, 0, 4.0])), studio.camera, studio.pad)
    assert not pose.ambiguous
    assert angle_between(pose.rotation, TILTED) < np.radians(0.5)


@pytest.mark.parametrize(
    "exposure",
    [
        pytest.param({"dark": 220, "bright": 30}, id="negative"),
        pytest.param({"dark": 124, "bright": 130, "noise": 1}, id="fog"),
        pytest.param({"dark": 60, "bright": 160, "noise": 25}, id="dusk"),
        pytest.param({"dark": 51200, "bright": 52200, "dtype": np.uint16}, id="raw thermal"),
    ],
)
def test_hard_exposures(studio, exposure):
    position_m = np.array([1.0, -2, 12])
    assert miss_m(studio, studio.photo(TILTED, position_m, **exposure), position_m) < 0.15


def test_a_hot_spot_beside_the_pad_changes_nothing(studio):
    position_m = np.array([0, 0, 15.0])
    image = studio.photo(TILTED, position_m, dark=28800, bright=29800, noise=5, dtype=np.uint16)
    before = miss_m(studio, image, position_m)
    image[230:250, 358:378] = 50_000  # 500 K, in centikelvin
    assert miss_m(studio, image, position_m) == pytest.approx(before, abs=0.005)


@pytest.mark.parametrize("gamma", [1.0, 2.2])
def test_the_response_curve_does_not_bias_the_range(studio, gamma):
    position_m = np.array([0, 0, 20.0])
    brightness = (0.05 + 0.9 * studio.brightness(TILTED, position_m)) ** (1 / gamma)
    assert miss_m(studio, studio.expose(brightness, noise=0.5), position_m) < 0.06


def test_a_shadow_across_the_pad(studio):
    position_m = np.array([0, 0, 6.0])
    brightness = 0.1 + studio.brightness(TILTED, position_m)
    brightness[:, :310] *= 0.45
    assert miss_m(studio, studio.expose(brightness, dark=0), position_m) < 0.06


def test_a_distorting_lens(studio):
    camera = replace(studio.camera, distortion=(-0.25, 0.08, 0.002, -0.001))
    position_m = np.array([0.3, 0.9, 3])
    pixels = np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0))).reshape(-1, 1, 2)
    source = cv2.undistortPoints(
        pixels, camera.matrix, np.array(camera.distortion), P=camera.matrix
    )
    source = source.reshape(480, 640, 2).astype(np.float32)
    image = cv2.remap(studio.photo(TILTED, position_m), source, None, cv2.INTER_LINEAR)
    assert np.allclose(locate_pad(image, camera, studio.pad).position_m, position_m, atol=0.005)


def test_the_covariance_is_honest(studio):
    distances2 = []
    for _ in range(40):
        rotation = euler_to_matrix(0.5, 0.1, studio.chance.uniform(0, 7))
        position_m = np.array([*studio.chance.uniform(-1, 1, 2), studio.chance.uniform(4, 10)])
        pose = locate_pad(studio.photo(rotation, position_m, noise=15), studio.camera, studio.pad)
        turn = matrix_to_rotation_vector(pose.rotation @ rotation.T)
        error = np.concatenate([pose.position_m - position_m, turn])
        distances2.append(error @ np.linalg.solve(pose.covariance, error))
    assert 1.5 < np.mean(distances2) < 9  # 6 if exact


def test_noise_and_other_patterns_are_never_the_pad(studio):
    for _ in range(10):
        noise = studio.expose(np.full((480, 640), 0.5, np.float32), noise=30)
        assert locate_pad(noise, studio.camera, studio.pad) is None
        roofs = np.ones((12, 8, 16, 8), np.float32)
        roofs[:, 1:7, :, 1:7] = 0
        roofs[:, 2:6, :, 2:6] = studio.chance.integers(0, 2, (12, 4, 16, 4))
        roofs[0, 1:7, 0, 1:7] = studio.pad.markers[4].cells  # a true code, out of its context
        roofs = cv2.GaussianBlur(np.kron(roofs.reshape(96, 128), np.ones((5, 5))), (0, 0), 0.7)
        assert locate_pad(studio.expose(roofs), studio.camera, studio.pad) is None


@pytest.mark.parametrize("shape", [(1, 1), (5, 700), (40, 40, 3)])
def test_blank_and_tiny_pictures(studio, shape):
    assert locate_pad(np.zeros(shape, np.uint8), studio.camera, studio.pad) is None


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("aruco_6x6_250", 6),
        ("33369213973_9d9bb4cc96_c", 12),
        ("34085369442_304b6bafd9_c", 20),
        ("34139872896_defdb2f8d9_c", 9),
    ],
)
def test_real_photos(public_data, name, least):
    path = public_data / "formats" / "markers" / name
    lines = path.with_suffix(".txt").read_text().splitlines()
    listed = np.array([re.findall(r"[\d.]+", line) for line in lines], float)
    dictionary, corners_px = "6X6_250", listed[:, 1:].reshape(-1, 4, 2)
    if "aruco" not in name:  # AprilTag lists corners anticlockwise, from pixels' corners
        dictionary, corners_px = "APRILTAG_36h11", corners_px[:, [1, 0, 3, 2]] - 0.5
    ids = np.unique(listed[:, 0]).astype(int).tolist()
    places = [{"id": i, "size_m": 0.1, "x_m": 0.2 * k - 0.6} for k, i in enumerate(ids)]
    pad = Pad.of(PadDrawing(dictionary=dictionary, markers=places))
    image = cv2.imread(str(path.with_suffix(".jpg")), cv2.IMREAD_GRAYSCALE)
    readings = [reading for level in find_markers(Patch(grey(image)), pad) for reading in level]
    found = sum(
        any(r.marker.id == i and np.abs(r.corners_px - corners).max() < 1.5 for r in readings)
        for i, corners in zip(listed[:, 0], corners_px, strict=True)
    )
    assert found >= least
