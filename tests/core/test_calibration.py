import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.core.calibration import read_calibration, read_camera, write_calibration
from landbench.core.camera import LOOKING_DOWN, Camera, Rig
from landbench.core.errors import InputError
from landbench.core.geometry import euler_to_matrix

K = np.array([[500.0, 0, 321], [0, 505, 243], [0, 0, 1]])
D = np.array([-0.2, 0.05, 1e-3, -1e-3, 1e-5])
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 321, 0, 505., 243, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.05, 1e-3, -1e-3, 1e-05]}
"""
ROS_ECHO = """header: {seq: 3}
height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.2, 0.05, 0.001, -0.001, 1e-05]
K: [500.0, 0.0, 321.0, 0.0, 505.0, 243.0, 0.0, 0.0, 1.0]
R: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
---
"""
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [400, 400, 320, 256]
  distortion_model: radtan
  distortion_coeffs: [-0.3, 0.1, 0, 0]
  resolution: [640, 512]
  rostopic: {first}
cam1:
  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
  camera_model: pinhole
  intrinsics: [900, 900, 640, 360]
  distortion_model: none
  distortion_coeffs: []
  resolution: [1280, 720]
"""


def save_with_opencv(path, **values):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in values.items():
        storage.write(key, value)
    storage.release()
    return path


def save_text(folder, text, name="camera.yaml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "fx", "cy", "size", "coefficients"),
    [
        ("opencv_charuco.yml", 452.5107, 277.7516, (640, 480), 5),
        ("opencv_no_size.yml", 628.158, 260.908, (0, 0), 5),
        ("opencv_out_camera_data.xml", 870.3017, 240, (640, 480), 5),
        ("opencv_logitech_c920.xml", 905.4926, 398.5492, (1280, 720), 5),
        ("ros_bebop2.yaml", 537.2929, 240.2269, (856, 480), 5),
        ("ros_clover_wide.yaml", 332.4788, 240, (640, 480), 8),
        ("kalibr_euroc_equidistant.yaml", 461.3419, 248.8416, (752, 480), 4),
    ],
)
def test_real_files(public_data, name, fx, cy, size, coefficients):
    camera = read_calibration(public_data / "formats/calibrations" / name).cameras[0]
    assert (camera.fx, camera.cy) == pytest.approx((fx, cy), abs=1e-4)
    assert (camera.width, camera.height) == size
    assert len(camera.distortion) == coefficients
    assert camera.equidistant == ("equidistant" in name)


def test_every_form_of_one_camera_reads_alike(tmp_path):
    keys = {"image_width": 640, "image_height": 480, "camera_matrix": K, "dist_coeffs": D}
    np.savez(tmp_path / "camera.npz", mtx=K, dist=D[None], image_size=(640, 480))
    as_json = json.dumps({k: np.asarray(v).tolist() for k, v in keys.items()}, indent="\t")
    for path in (
        *(save_with_opencv(tmp_path / f"cv.{kind}", **keys) for kind in ("yml", "xml", "json")),
        save_text(tmp_path, ROS),
        save_text(tmp_path, "\ufeff%YAML:1.0\r\n---\r\n" + ROS.replace("\n", "\r\n"), "win.yml"),
        save_text(tmp_path, ROS_ECHO, "echo.txt"),
        save_text(tmp_path, as_json, "plain.json"),
        tmp_path / "camera.npz",
    ):
        camera = read_camera(path)
        assert (camera.width, camera.height) == (640, 480), path
        assert np.array_equal(camera.matrix, K) and np.allclose(camera.distortion, D), path


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("plumb_bob", "fov", "'fov' is not supported"),
        ("plumb_bob", "equidistant", "must have 4 values"),
        ("1e-05]", "0, 0, 0, 0, 0.1, 0, 0, 0]", "thin-prism"),
        ("500, 0, 321", "500, 9, 321", "skew"),
        ("500, 0, 321, 0, 505., 243, 0, 0", "500, 0, 0, 0, 505, 0, 321, 243", "transposing"),
        ("500,", "0,", "focal length"),
        ("500,", "nan,", "not finite"),
        ("500,", "500,5,", "4 or 9 values"),
        ("500,", "five,", "not a number"),
        ("640", "300", "outside 300x480"),
        ("distortion_coefficients", "lens_coefs", "no distortion coefficients"),
        ("camera_matrix", "projection", "no camera_matrix"),
        ("image_width: 640", "", "no image size"),
        ("{rows: 3,", "[{", "cannot be read"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=rf"camera\.yaml: .*{cause}"):
        read_camera(save_text(tmp_path, ROS.replace(old, new)))


def test_four_coefficients_need_a_model(tmp_path):
    keys = {"K": K, "D": np.array([0.01, 0.05, -0.07, 0.03])}
    with pytest.raises(InputError, match="fisheye"):
        read_calibration(save_with_opencv(tmp_path / "a.yml", **keys))
    flagged = save_with_opencv(tmp_path / "b.yml", fisheye_model=1, **keys)
    assert read_calibration(flagged).cameras[0].equidistant


@pytest.mark.parametrize("topic", ["/thermal/image_raw", "/cam0/image_raw"])
def test_a_thermal_camera_listed_first_is_known_by_name_or_size(tmp_path, topic):
    calibration = read_calibration(save_text(tmp_path, KALIBR.format(first=topic)))
    rig = calibration.rig((1280, 720), (640, 512))
    assert (rig.rgb.fx, rig.ir.fx) == (900, 400)
    assert rig.ir.rotation.T @ (rig.rgb.position_m - rig.ir.position_m) == pytest.approx(
        [0.1, 0, 0]
    )
    assert calibration.rig((640, 512), None).rgb.fx == 400


def test_stereo_extrinsics_mean_what_opencv_means(tmp_path):
    turn, shift = np.array([0.02, -0.03, 0.01]), np.array([0.08, 0.01, 0.0])
    keys = {"M1": K, "D1": D, "M2": K, "D2": D, "R": cv2.Rodrigues(turn)[0]}
    path = save_with_opencv(tmp_path / "stereo.yml", T=shift, **keys)
    rig = read_calibration(path).rig((640, 480), (640, 480))
    point = np.array([[0.3, -0.2, 2.0]])
    expected = cv2.projectPoints(point, turn, shift, K, D)[0][0]
    assert rig.ir.project_from_body(point @ rig.rgb.rotation.T) == pytest.approx(expected)
    with pytest.raises(InputError, match="metres"):
        read_calibration(save_with_opencv(tmp_path / "mm.yml", T=1000 * shift, **keys))


def test_other_sizes_are_refused_unless_rescaled(tmp_path):
    calibration = read_calibration(save_text(tmp_path, ROS))
    with pytest.raises(InputError, match=r"640x480, but the image is 1280x960.*--rescale"):
        calibration.rig((1280, 960), None)
    with pytest.raises(InputError, match=r"1280x720$"):
        calibration.rig((1280, 720), None, rescale=True)
    camera = calibration.rig((1280, 960), None, rescale=True).rgb
    assert (camera.fx, camera.cx) == (1000, 642.5)
    sizeless = read_calibration(save_text(tmp_path, ROS.replace("image_width: 640", "")))
    assert sizeless.rig((640, 480), None).rgb.width == 640
    with pytest.raises(InputError, match="far from the centre"):
        sizeless.rig((1280, 720), None)


def test_homographies_in_either_direction(tmp_path):
    forward = np.array([[1.5, 0.02, 100], [0, 1.5, -20], [1e-5, 0, 1]])
    np.savetxt(tmp_path / "h.txt", forward)
    for path, stated in (
        (save_with_opencv(tmp_path / "a.yml", H_ir2rgb=forward), True),
        (save_with_opencv(tmp_path / "b.xml", visible_to_thermal=np.linalg.inv(forward)), True),
        (save_with_opencv(tmp_path / "c.yml", homography=forward), False),
        (tmp_path / "h.txt", False),
    ):
        calibration = read_calibration(path)
        assert calibration.thermal_to_visible == pytest.approx(forward)
        assert calibration.direction_stated == stated


@given(
    angles=st.tuples(*[st.floats(-1, 1)] * 3),
    distortion=st.lists(st.floats(-0.1, 0.1), max_size=8),
)
def test_a_written_rig_reads_back(tmp_path_factory, angles, distortion):
    turned = euler_to_matrix(*angles) @ LOOKING_DOWN
    rgb = Camera(640, 480, 450, 451, 320, 240, tuple(distortion))
    ir = Camera(320, 256, 200, 200, 160, 128, (0.1, 0, 0, 0), True, turned, np.array([0, 0.05, 0]))
    path = tmp_path_factory.getbasetemp() / "rig.yaml"
    write_calibration(Rig(rgb, ir), path)
    rig = read_calibration(path).rig((640, 480), (320, 256))
    for written, read in ((rgb, rig.rgb), (ir, rig.ir)):
        assert np.array_equal(written.lens, read.lens)
        assert np.allclose(written.rotation, read.rotation)
        assert np.allclose(written.position_m, read.position_m)
    assert read_calibration(path).rig(None, (320, 256)).ir.equidistant


@given(cut=st.integers(0, len(ROS)), text=st.text(max_size=4))
def test_damaged_text_is_read_or_refused(tmp_path_factory, cut, text):
    path = save_text(tmp_path_factory.getbasetemp(), ROS[:cut] + text + ROS[cut + 3 :])
    try:
        assert read_camera(path).fx >= 10
    except InputError as error:
        assert "camera.yaml" in str(error) and "\n" not in str(error)
