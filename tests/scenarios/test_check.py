import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml

from landbench.cli.main import main
from landbench.core.frames import Frame
from landbench.perception.detection.detector import SHIPPED_WEIGHTS
from landbench.scenarios.check import Gate
from landbench.scenarios.check_baseline import Comparison, Limit, accept, read_baseline
from landbench.scenarios.check_scores import LabelledBoxes
from landbench.scenarios.check_script import DURATION_S, height_at
from landbench.scenarios.compose import trial_settings
from landbench.sim.render.renderer import Renderer

DETECTORS = """
from landbench.core.percepts import Detection

class Bright:
    band = "rgb"

    def __init__(self, shift=0):
        self.shift = shift

    def detect(self, image):
        rows, columns = (image[..., 0] > 200).nonzero()
        left = columns.min() + self.shift
        return [Detection("vehicle", 0.9, (left, rows.min(), left + 20, rows.min() + 20))]

class Broken:
    band = "rgb"

    def detect(self, image):
        raise RuntimeError("out of memory")
"""


def check(baseline, *words):
    return main(["check", f"--baseline={baseline}", "jobs=1", *map(str, words)])


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    path = tmp_path_factory.mktemp("gate") / "day.yaml"
    assert check(path, "--accept", "scenario=day") == 0
    return path


@pytest.fixture
def detectors(tmp_path):
    (tmp_path / "gate_detectors.py").write_text(DETECTORS)
    return tmp_path


def alter_frames(monkeypatch, **changes):
    real = Renderer.capture

    def altered(frame, change):
        return Frame(frame.width, frame.height, lambda *where: change(frame.read(*where)))

    def capture(*arguments):
        taken = real(*arguments)
        return replace(taken, **{b: altered(getattr(taken, b), c) for b, c in changes.items()})

    monkeypatch.setattr(Renderer, "capture", capture)


def fallen(capsys):
    lines = capsys.readouterr().out.splitlines()
    return {line.split()[1].rstrip(":") for line in lines if line.startswith("FELL")}


def test_the_projects_own_baseline_holds(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    assert main(["check"]) == 0


def test_the_flight_runs_from_80_m_to_touchdown():
    assert (height_at(0), height_at(DURATION_S)) == pytest.approx((80, 0.23))


def test_rounding_differences_pass(day, monkeypatch):
    def other_rounding(image):
        return image ^ (image % 29 == 0)

    alter_frames(monkeypatch, rgb=other_rounding, ir=other_rounding)
    assert check(day, "scenario=day") == 0


def test_a_half_pixel_corner_bias_is_caught(day, capsys, tmp_path):
    bias = [f"cameras.{band}.believed_error.centre_px=[0.5,0]" for band in ("rgb", "ir")]
    assert check(day, "scenario=day", *bias, f"--junit={tmp_path}/gate.xml") == 1
    names = fallen(capsys)
    assert "day.bearing_error_px" in names
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == len(names)
    message = suite.find("testcase[@name='bearing_error_px']/failure").get("message")
    assert f"was {read_baseline(day).metrics['day.bearing_error_px'].value:.4g}, now 0." in message


def test_a_focal_length_two_per_cent_off_is_caught(day, capsys):
    assert check(day, "scenario=day", "cameras.rgb.believed_error.focal_scale=1.02") == 1
    assert "day.pose_error_m" in fallen(capsys)


def test_a_dead_thermal_camera_is_caught(tmp_path, monkeypatch, capsys):
    assert check(tmp_path / "night.yaml", "--accept", "scenario=night") == 0
    alter_frames(monkeypatch, ir=np.zeros_like)
    assert check(tmp_path / "night.yaml", "scenario=night") == 1
    assert {"night.pose_availability", "night.far_detection_recall"} <= fallen(capsys)


def test_damaged_weights_are_caught(day, tmp_path, capsys):
    onnx = pytest.importorskip("onnx")
    model = onnx.load(SHIPPED_WEIGHTS)
    layer = next(tensor for tensor in model.graph.initializer if len(tensor.dims) == 4)
    shuffled = np.random.default_rng(0).permutation(onnx.numpy_helper.to_array(layer))
    layer.CopyFrom(onnx.numpy_helper.from_array(shuffled, layer.name))
    onnx.save(model, tmp_path / "damaged.onnx")
    assert check(day, "scenario=day", f"perception.detection.weights={tmp_path}/damaged.onnx") == 1
    assert any("detection" in metric for metric in fallen(capsys))


def test_a_perception_that_raises_fails_the_gate(day, detectors, capsys):
    plugin = "+perception.detector._target_=gate_detectors.Broken"
    assert check(day, "scenario=day", "-cd", detectors, plugin, "--junit", detectors / "j.xml") == 1
    assert "out of memory" in capsys.readouterr().err
    assert ElementTree.parse(detectors / "j.xml").find("testsuite").get("errors") == "1"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("scenario=night", "other flights"),
        ("scenario=day seed=3", "seeds was [0], and is now [3]"),
        ("scenario=day ugv.speed_mps=5", "ugv.speed_mps"),
        ("controller=external", "no effect"),
        ("weather.light_lux=1,2", "takes one value"),
    ],
)
def test_other_flights_are_refused(day, capsys, words, cause):
    assert check(day, *words.split()) == 2
    assert cause in capsys.readouterr().err


def test_nothing_is_compared_with_or_written_over_what_is_no_baseline(day, tmp_path, capsys):
    assert check(tmp_path / "absent.yaml") == 2
    notes, emptied = tmp_path / "notes.txt", tmp_path / "emptied.yaml"
    notes.write_text("keep me")
    assert check(notes, "--accept") == check(day, "--junit", notes) == 2
    assert notes.read_text() == "keep me"
    emptied.write_text(yaml.safe_dump(yaml.safe_load(day.read_text()) | {"metrics": {}}))
    assert check(emptied, "scenario=day") == 2
    assert "at least 1 item" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "was", "now", "verdict"),
    [
        ("a.pose_error_m", 0.5, 0.7, "fell"),
        ("a.pose_error_m", 0.5, 0.3, "better"),
        ("a.pose_error_m", 0.5, np.inf, "fell"),
        ("a.pose_error_m", np.inf, np.inf, "same"),
        ("a.slz_false_safe", 0.5, 0.7, "fell"),
        ("a.detection_recall", 0.5, 0.3, "fell"),
        ("a.detection_recall", 0.5, 0.45, "same"),
        ("a.detection_precision", 0.5, None, "fell"),
    ],
)
def test_verdicts(name, was, now, verdict):
    assert Comparison(name, now, Limit(value=was, tolerance=0.1)).verdict == verdict


@pytest.mark.parametrize("name", ["baseline.yaml", "baseline.json"])
def test_edited_tolerances_survive_accepting(tmp_path, name):
    path, scores = tmp_path / name, {"a.pose_error_m": 0.01, "a.slz_miou": 0.8, "b.x_m": np.inf}
    accept(path, {}, scores, None)
    path.write_text("\ufeff" + path.read_text().replace("0.03", "1e-1"), newline="\r\n")
    accept(path, {}, scores | {"a.pose_error_m": 0.1}, read_baseline(path))
    tolerances = [limit.tolerance for limit in read_baseline(path).metrics.values()]
    assert tolerances[:2] == [0.021, 0.1]


def test_labelled_images_join_the_gate(detectors):
    data = detectors / "data"
    for folder in ("images/val", "labels/val"):
        (data / folder).mkdir(parents=True)
    (data / "data.yaml").write_text("val: images/val\nnames: [dog, car]\n")
    cv2.imwrite(str(data / "images/val/a.png"), np.pad(np.full((20, 20), 255, np.uint8), 40))
    (data / "labels/val/a.txt").write_text("1 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.1 0.1\n")
    images = LabelledBoxes(data, "val", {})
    for shift, ap50 in ((0, 1), (12, 0)):
        plugin = f"+perception.detector={{_target_:gate_detectors.Bright,shift:{shift}}}"
        scores = images.scores(trial_settings([plugin], detectors))
        assert scores == {"vehicle_ap50": ap50, "vehicle_ap50_95": ap50}
    moved = shutil.copytree(data, detectors / "moved")
    inputs = Gate(images={"data": images}).inputs
    assert inputs == Gate(images={"data": LabelledBoxes(moved, "val", {})}).inputs
    (moved / "labels/val/a.txt").write_text("1 0.6 0.5 0.2 0.2\n")
    assert inputs != Gate(images={"data": LabelledBoxes(moved, "val", {})}).inputs
