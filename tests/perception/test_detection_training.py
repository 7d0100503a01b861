import itertools
import json

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file  # noqa: E402

from landbench.cli.main import main  # noqa: E402
from landbench.core.errors import InputError  # noqa: E402
from landbench.core.percepts import LABELS  # noqa: E402
from landbench.perception.detection import training  # noqa: E402
from landbench.perception.detection.detector import load_model  # noqa: E402
from landbench.perception.detection.export import to_onnx  # noqa: E402
from landbench.perception.detection.network import Network, decode  # noqa: E402
from landbench.perception.detection.settings import Architecture, TrainingSettings  # noqa: E402

CPU = torch.device("cpu")
EVERYTHING = {"transformer": True, "cbam": True, "small_head": True}


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Bright discs called `helipad`, and dark squares called `Car`."""
    folder, chance = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [helipad, Car]")
    for split, count in (("train", 30), ("val", 10)):
        for layer in ("images", "labels"):
            (folder / layer / split).mkdir(parents=True)
        for number in range(count):
            image, lines = chance.normal(120, 6, (128, 192)).astype(np.uint8), []
            for label in (0, 1):
                x, y, reach = chance.integers((20, 20, 7), (76, 108, 16)) + np.array(
                    [96 * label, 0, 0]
                )
                if label:
                    image[y - reach : y + reach, x - reach : x + reach] = 30
                else:
                    cv2.circle(image, (x, y), reach, 230, -1)
                lines.append(f"{label} {x / 192} {y / 128} {reach / 96} {reach / 64}\n")
            cv2.imwrite(folder / f"images/{split}/{number}.png", image)
            (folder / f"labels/{split}/{number}.txt").write_text("".join(lines))
    return folder


def parameters(**switches):
    with torch.device("meta"):
        return sum(each.numel() for each in Network(Architecture(**switches), 3).parameters())


def test_the_papers_size_is_about_nine_million_and_each_switch_adds_to_it():
    assert 8.5e6 < parameters(size="paper", **EVERYTHING) < 9.6e6
    plain = dict.fromkeys(EVERYTHING, False)
    for size, switch in itertools.product(("paper", "realtime"), EVERYTHING):
        assert parameters(size=size, **plain | {switch: True}) > parameters(size=size, **plain)


@pytest.mark.parametrize(
    "switches", [EVERYTHING, {"small_head": False, "colour": True}, EVERYTHING | {"size": "paper"}]
)
def test_the_onnx_file_computes_what_torch_does_at_another_size(tmp_path, switches):
    torch.manual_seed(0)
    architecture = Architecture(**switches)
    network = Network(architecture, 3)
    image = np.random.default_rng(0).integers(0, 255, (160, 64, 3 if architecture.colour else 1))
    tensor = torch.tensor(image).permute(2, 0, 1)[None] / 255
    for layer in network.modules():  # Fresh statistics would let the signal die away.
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network(tensor)
        maps = network.eval()(tensor)
    best = int(np.argmax([level[0, 4:].max() for level in maps]))
    level = maps[best][0]
    label, row, column = np.unravel_index(int(level[4:].argmax()), level[4:].shape)
    raw = level[:, row, column]
    centre, size = decode(raw[:2], raw[2:4], torch.tensor([column, row]), network.strides[best])
    box = torch.cat([centre - size / 2, centre + size / 2]).numpy().clip(0, [64, 160] * 2)

    (tmp_path / "net.onnx").write_bytes(to_onnx(network, LABELS, architecture.colour))
    found = load_model(tmp_path / "net.onnx").find(image.astype(np.uint8), 0.001, [0, 1, 2])
    assert found.classes[0] == label
    assert found.scores[0] == pytest.approx(raw[4 + label].sigmoid().item(), rel=2e-3)
    np.testing.assert_allclose(found.boxes[0], box, atol=0.05)


def test_it_learns_a_users_own_classes_from_the_command_line(shapes, tmp_path, capsys):
    data, run = ["--data", str(shapes)], tmp_path / "run"
    short = ["--steps", "200", "--batch", "6", "--device", "cpu"]
    assert main(["train", "detector", *data, *short, "--out", str(run)]) == 0
    assert "helipad -> helipad, Car -> vehicle" in capsys.readouterr().out
    scoring = ["evaluate", "detector", *data, "--weights", str(run / "detector.onnx")]
    scoring += ["--out", str(tmp_path / "scores")]
    assert main(scoring) == 0
    rows = json.loads((tmp_path / "scores/scores.json").read_text())["rows"]
    assert {row["class"]: row["ap50"] > 0.8 for row in rows} == {"helipad": True, "vehicle": True}
    assert cv2.imread(tmp_path / "scores/curves.png").std() > 10
    assert main(scoring) == 2
    assert "scores.json exists" in capsys.readouterr().err


def test_an_interrupted_run_resumes_to_the_same_weights(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_PERIOD_S", 0)
    settings = TrainingSettings(
        data=[shapes], steps=8, batch=4, architecture=Architecture(transformer=True)
    )
    trained = []

    def interrupt(stage, done, total, loss):
        if stage == "training":
            trained.append(done)
            if done == 5:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train(settings, tmp_path / "broken", CPU, interrupt)
    with pytest.raises(InputError, match="other seed"):
        training.train(settings.model_copy(update={"seed": 1}), tmp_path / "broken", CPU)
    resumed = training.train(settings, tmp_path / "broken", CPU, interrupt)
    assert trained == list(range(1, 9))
    assert resumed.read_bytes() == training.train(settings, tmp_path / "whole", CPU).read_bytes()


def test_training_on_from_the_shipped_weights_keeps_their_classes(shapes, tmp_path):
    settings = TrainingSettings(
        data=[shapes], steps=1, batch=4, learning_rate=1e-9, start_from=training.SHIPPED
    )
    assert load_model(training.train(settings, tmp_path, CPU)).names == [*LABELS, "helipad"]
    old, new = load_file(training.SHIPPED), load_file(tmp_path / training.WEIGHTS)
    for name in ("backbone.0.0.0.weight", "heads.0.weight"):
        torch.testing.assert_close(new[name][: len(old[name])], old[name])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--classes", "Tank=vehicle"], "no class is Tank"),
        (["--classes", "Car"], "OLD=NEW"),
        (["--classes", "Car=background", "0=ignore"], "no object"),
        (["--shares", "1", "2"], "need 1 shares"),
        (["--steps", "0"], "--steps"),
        (["--start-from", __file__], "safetensors"),
        ([], "not empty"),
    ],
)
def test_bad_input_exits_2_and_touches_nothing(shapes, tmp_path, capsys, words, cause):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["train", "detector", "--data", str(shapes), "--out", str(tmp_path), *words]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
