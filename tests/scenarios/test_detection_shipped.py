"""The shipped weights on frames that they were not trained on, and users' detectors in a trial."""

from pathlib import Path

import numpy as np
import pytest

from landbench.cli.main import main
from landbench.perception.detection.detector import SHIPPED_WEIGHTS
from landbench.perception.detection.settings import DetectorSettings
from landbench.scenarios import api
from landbench.scenarios.evaluate_detector import evaluate

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_real_thermal_images(public_data):
    evaluation = evaluate(public_data / "hit-uav", DetectorSettings())
    assert set(evaluation.overall("image")) == {"vehicle", "person"}
    assert evaluation.means()["image"]["map50"] >= 0.75


def test_at_night_the_fused_image_shows_the_platform_and_the_visible_one_does_not(tmp_path):
    sizes = ["--frames", "0", "--val-frames", "15", "--heights-m", "5", "60", "--truth-step", "8"]
    assert (
        main(["export", *sizes, "scenario=night_fog", "seed=5", "jobs=1", f"out={tmp_path}"]) == 0
    )
    rankings = evaluate(tmp_path, DetectorSettings()).rankings
    assert rankings["fused", "night_fog", "platform"].ap50 >= 0.9
    assert rankings["visible", "night_fog", "platform"].ap50 < 0.3


def test_the_weights_to_train_on_are_those_that_fly(tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    from landbench.core.percepts import LABELS
    from landbench.perception.detection.detector import load_model
    from landbench.perception.detection.export import to_onnx
    from landbench.perception.detection.network import Network
    from landbench.perception.detection.settings import Architecture
    from landbench.perception.detection.training import SHIPPED

    torch.set_num_threads(1)
    network = Network(Architecture(), len(LABELS))
    network.load_state_dict(load_file(SHIPPED))
    (tmp_path / "again.onnx").write_bytes(to_onnx(network, LABELS, colour=False))
    image = np.full((128, 128), 60, np.uint8)
    image[50:62, 40:46], image[80:110, 70:120] = 220, 160
    shipped, again = (
        load_model(path).find(image, 0.001, [0, 1, 2])
        for path in (SHIPPED_WEIGHTS, tmp_path / "again.onnx")
    )
    np.testing.assert_allclose(shipped.scores[0], again.scores[0], rtol=1e-3)
    np.testing.assert_allclose(shipped.boxes[0], again.boxes[0], atol=0.01)


def test_the_example_detector_flies(tmp_path):
    overrides = ["scenario=night", "perception.detector._target_=hot_spot_detector.HotSpotDetector"]
    (trial,) = api.run(*overrides, jobs=1, out=tmp_path, config_dir=EXAMPLES).itertuples()
    assert trial.outcome == "landed"
    assert trial.detection_recall > 0.5
