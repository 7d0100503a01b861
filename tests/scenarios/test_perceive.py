import itertools
import json

import cv2
import numpy as np
import pytest

from landbench.cli.main import main
from landbench.core.pad import Pad
from landbench.core.pad_settings import PadDrawing

K = np.array([[500.0, 0, 319.5], [0, 500, 239.5], [0, 0, 1]])
POSITION_M, ROTATION = np.array([0.3, -0.2, 4.0]), cv2.Rodrigues(np.array([0.3, -0.2, 1.0]))[0]
ROS = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 319.5, 0, 500, 239.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""
KALIBR = """cam0: {intrinsics: [500, 500, 319.5, 239.5], resolution: [640, 480]}
cam1:
  intrinsics: [350, 350, 159.5, 127.5]
  resolution: [320, 256]
  T_cn_cnm1: [[1, 0, 0, -0.2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
"""


def photo(matrix=K, size=(640, 480), position_m=POSITION_M):
    """The default pad on grey ground, drawn by OpenCV."""
    pattern = cv2.GaussianBlur(Pad.of(PadDrawing()).pattern(512), (0, 0), 1.2)
    pitch = 1.5 / 512
    to_pad = np.array([[0, -pitch, 255.5 * pitch], [pitch, 0, -255.5 * pitch], [0, 0, 1]])
    to_image = matrix @ np.column_stack([ROTATION[:, :2], position_m]) @ to_pad
    return cv2.warpPerspective(pattern, to_image, size, borderValue=110)


def ground(shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=shape)
    return cv2.normalize(
        cv2.GaussianBlur(noise, (0, 0), 5), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U
    )


def save(name, image):
    assert cv2.imwrite(name, image)


def save_with_opencv(name, **values):
    storage = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE)
    for key, value in values.items():
        storage.write(key, value)
    storage.release()


@pytest.fixture
def perceive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ros.yaml").write_text(ROS)
    save("pad.png", photo())
    numbers = itertools.count()

    def run(words, status=0):
        run.out = tmp_path / f"out{next(numbers)}"
        assert main(["perceive", "--out", str(run.out), *words.split()]) == status
        if status == 2:
            assert not run.out.exists()
            return None
        return [json.loads(line) for line in (run.out / "frames.jsonl").read_text().splitlines()]

    run.image = lambda name: cv2.imread(str(run.out / name), cv2.IMREAD_UNCHANGED)
    return run


def test_every_stage_that_a_calibrated_pair_allows(perceive):
    save("warm.tif", 28_000 + 4 * photo().astype(np.uint16))
    (frame,) = perceive("--rgb pad.png --ir warm.tif --calibration ros.yaml")
    assert (frame["name"], frame["stages"]) == ("pad", ["fuse", "detect", "pose", "slz"])
    assert frame["pad"]["position_m"] == pytest.approx(POSITION_M, abs=0.01)
    assert np.array(frame["pad"]["rotation"]) == pytest.approx(ROTATION, abs=0.01)
    for name in ("fused/pad.png", "slz/pad.png", "overlay/pad.jpg"):
        assert perceive.image(name).shape[:2] == (480, 640)
    assert set(np.unique(perceive.image("slz/pad.png"))) <= {0, 255}


def test_opencv_and_ros_calibrations_give_one_pose(perceive):
    save_with_opencv("cv.yml", camera_matrix=K, distortion_coefficients=np.zeros((1, 5)))
    poses = [
        perceive(f"--rgb pad.png --calibration {name} --stages pose")[0]["pad"]
        for name in ("cv.yml", "ros.yaml")
    ]
    assert poses[0] and poses[0] == poses[1]
    assert sorted(path.name for path in perceive.out.iterdir()) == ["frames.jsonl", "overlay"]


def test_without_a_calibration_nothing_is_metric(perceive):
    (frame,) = perceive("--rgb pad.png --stages pose,slz")
    assert frame["pad"] is None and frame["markers"]
    assert all(zone["area_m2"] is None for zone in frame["zones"])


def test_a_narrow_band_of_counts_and_a_hot_spot_mid_sequence(perceive, tmp_path):
    (tmp_path / "raw").mkdir()
    counts = (51_200 + photo() / 255 * 1000).astype(np.uint16)
    save("raw/0.png", counts)
    counts[20:60, 20:60] = 65_535
    save("raw/1.tiff", counts)
    frames = perceive("--ir raw --calibration ros.yaml --stages pose")
    positions = np.array([frame["pad"]["position_m"] for frame in frames])
    assert positions == pytest.approx(np.array([POSITION_M] * 2), abs=0.01)
    assert perceive.image("overlay/1.jpg")[150:280, 290:420].std() > 20


def test_two_cameras_are_registered_at_the_pads_range(perceive, tmp_path):
    (tmp_path / "camchain.yaml").write_text(KALIBR)
    matrix = np.array([[350, 0, 159.5], [0, 350, 127.5], [0, 0, 1]])
    save("ir.png", photo(matrix, (320, 256), POSITION_M - (0.2, 0, 0)))
    save("dark.png", np.zeros((480, 640, 3), np.uint8))
    (frame,) = perceive("--rgb dark.png --ir ir.png --calibration camchain.yaml")
    assert frame["pad"]["position_m"] == pytest.approx(POSITION_M, abs=0.02)
    middle = np.s_[150:280, 290:420]
    fused = perceive.image("fused/dark.png")[..., 0]
    assert np.corrcoef(fused[middle].ravel(), photo()[middle].ravel())[0, 1] > 0.9
    assert not fused[:, :80].any() and not perceive.image("slz/dark.png")[:, :70].any()


def test_a_homography_registers_within_two_pixels(perceive, capsys):
    homography = np.array([[1.3, 0.03, 210], [-0.02, 1.3, 35], [1e-5, 0, 1]])
    visible = ground((720, 1280))
    thermal = 255 - cv2.warpPerspective(visible, np.linalg.inv(homography), (640, 512))
    save("rgb.png", visible // 4)
    save("ir.png", cv2.circle(thermal // 4, (500, 100), 4, 255, -1))
    save_with_opencv("h.yml", homography=homography)
    perceive("--rgb rgb.png --ir ir.png --calibration h.yml --stages fuse")
    spot = np.argwhere(perceive.image("fused/rgb.png") > 150).mean(axis=0)[::-1]
    assert spot == pytest.approx(
        cv2.perspectiveTransform(np.array([[[500.0, 100]]]), homography)[0, 0], abs=0.5
    )
    assert not capsys.readouterr().err

    save_with_opencv("h.yml", homography=np.linalg.inv(homography))
    perceive("--rgb rgb.png --ir ir.png --calibration h.yml --stages fuse", 2)
    assert "visible_to_thermal" in capsys.readouterr().err
    perceive("--rgb rgb.png --ir ir.png --stages fuse")
    assert "warning: the 640x512 thermal image was stretched" in capsys.readouterr().err


def test_one_corrupt_file_is_reported_and_the_rest_are_done(perceive, tmp_path, capsys):
    (tmp_path / "photos").mkdir()
    for name in ("a.jpg", "c.v2.png"):
        save(f"photos/{name}", photo())
    save("photos/d.png", photo()[:400])
    (tmp_path / "photos/b.jpg").write_bytes((tmp_path / "photos/a.jpg").read_bytes()[:3000])
    frames = perceive("--rgb photos --calibration ros.yaml --stages pose", 1)
    assert [frame["name"] for frame in frames] == ["a", "c.v2"]
    assert perceive.image("overlay/c.v2.jpg") is not None
    errors = capsys.readouterr().err.splitlines()
    assert "b.jpg" in errors[0] and "d.png" in errors[1] and "640x400" in errors[1]


def test_a_videos_frames_are_numbered(perceive):
    writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 20, (640, 480), False)
    for range_m in (4, 5, 6):
        writer.write(photo(position_m=(0, 0, range_m)))
    writer.release()
    frames = perceive("--rgb clip.avi --calibration ros.yaml --stages pose")
    ranges = {frame["name"]: frame["pad"]["position_m"][2] for frame in frames}
    assert ranges == pytest.approx({"000000": 4, "000001": 5, "000002": 6}, abs=0.03)


def test_a_users_pad_and_detector(perceive, tmp_path):
    (tmp_path / "perceive_plugin.py").write_text(
        "from landbench.core.percepts import Detection\n"
        "class Whole:\n"
        "    band = 'rgb'\n"
        "    def detect(self, image):\n"
        "        return [Detection('person', 0.5, (0, 0, image.shape[1], image.shape[0]))]\n"
    )
    plugin = "+perception.detector._target_=perceive_plugin.Whole"
    (frame,) = perceive(f"--rgb pad.png --calibration ros.yaml pad.size_m=3 {plugin}")
    assert frame["pad"]["position_m"] == pytest.approx(2 * POSITION_M, abs=0.02)
    assert frame["detections"] == [{"label": "person", "score": 0.5, "box": [0, 0, 640, 480]}]
    assert frame["zones"] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give --rgb"),
        ("--rgb absent.png", "absent.png: no such file"),
        ("--rgb ros.yaml", "ros.yaml: is damaged, or not"),
        ("--rgb pad.png --ir .", "two of a kind"),
        ("--rgb pad.png --stages fuse", "needs both"),
        ("--rgb pad.png --stages pose,zones", "no stage 'zones'"),
        ("--rgb pad.png --calibration pad.png", "pad.png: cannot be read as a calibration"),
        (
            "--rgb small.png --calibration ros.yaml",
            "calibrated at 640x480, but the image is 320x240",
        ),
        ("--rgb pad.png weather.light_lux=1", "only pad and perception"),
        ("--rgb pad.png pad.size=1", "pad.size"),
        ("--rgb pad.png --height-m nan", "--height-m"),
        ("--rgb pad.png --out pad.png", "--out pad.png"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(perceive, capsys, words, cause):
    save("small.png", photo()[::2, ::2])
    perceive(words, 2)
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_earlier_results_are_not_overwritten(perceive):
    perceive("--rgb pad.png --stages pose")
    before = (perceive.out / "frames.jsonl").read_bytes()
    assert main(["perceive", "--rgb", "pad.png", "--out", str(perceive.out)]) == 2
    assert (perceive.out / "frames.jsonl").read_bytes() == before
