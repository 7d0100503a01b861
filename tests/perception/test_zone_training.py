import json
import math

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch")

from landbench.cli.main import main  # noqa: E402
from landbench.core.errors import InputError  # noqa: E402
from landbench.perception.zones import augment, losses, train_large  # noqa: E402
from landbench.perception.zones.encoder import Encoder  # noqa: E402
from landbench.perception.zones.large import Head  # noqa: E402
from landbench.perception.zones.models import StudentModel  # noqa: E402
from landbench.perception.zones.pretrained import pretrained_weights  # noqa: E402
from landbench.perception.zones.settings import TrainingSettings  # noqa: E402
from landbench.perception.zones.student import Student  # noqa: E402
from landbench.perception.zones.train_student import as_onnx  # noqa: E402
from landbench.perception.zones.views import LOG_DEPTH, NORMALS, SAFE, Example, views_of  # noqa: E402

DEFAULTS = TrainingSettings()


@pytest.fixture(scope="module")
def backbone():
    try:
        pretrained_weights(DEFAULTS.encoder)
        return pretrained_weights(DEFAULTS.backbone)
    except InputError as error:
        pytest.skip(str(error))


def scene(seed, size=(320, 240)):
    """Ground that the shipped weights cannot know: magenta is safe and green is not."""
    rng = np.random.default_rng(seed)
    safe = cv2.resize(rng.normal(size=(3, 4)), size, interpolation=cv2.INTER_CUBIC) > 0
    image = np.where(safe[..., None], (200, 40, 200), (70, 130, 50))
    return (image + rng.integers(0, 30, image.shape)).astype(np.uint8), safe


def sloping_example():
    image, safe = scene(0)
    x, y = np.meshgrid(np.arange(320) - 159.5, np.arange(240) - 119.5)
    normal = np.array([0.3, -0.1, -1]) / math.hypot(0.3, 0.1, 1)
    depth_m = -20 / (np.dstack([x / 224, y / 224, np.ones_like(x)]) @ normal)
    normals = np.broadcast_to(normal, (240, 320, 3))
    return Example({"rgb": image}, 0.7, safe.astype(np.float32), None, depth_m, normals)


@pytest.mark.parametrize("turns", [(True, False, False), (False, True, True), (True, True, True)])
def test_a_turned_views_normals_still_belong_to_its_depth(turns):
    [view] = views_of(sloping_example(), 0, np.random.default_rng(0))
    _, labels = augment.turned(view.image, view.labels, *turns)
    down, across = ((np.arange(n) - (n - 1) / 2) * 4 / view.focal_px for n in labels.shape[:2])
    rays = torch.tensor(np.stack([*np.meshgrid(across, down), np.ones(labels.shape[:2])]))[None]
    normals = losses.normals_of_depth(torch.tensor(labels[..., LOG_DEPTH]).exp(), rays)
    assert normals[0].permute(1, 2, 0).numpy() == pytest.approx(labels[..., NORMALS], abs=0.01)


def test_cuts_of_a_photograph_keep_their_labels_in_place():
    image, safe = scene(1, (1600, 1200))
    example = Example({"rgb": image}, 0.7, safe[::2, ::2].astype(np.float32))
    views = views_of(example, 8, np.random.default_rng(0))
    assert len(views) == 9
    for view in views:
        magenta = view.image[2::4, 2::4, 0] > 150
        assert (magenta == (view.labels[..., SAFE] > 0.5)).mean() > 0.98


def test_each_stage_moves_only_its_own_flow(backbone):
    rng = np.random.default_rng(0)
    photograph = Example({"rgb": scene(1)[0]}, 0.7)
    groups = [views_of(sloping_example(), 0, rng), views_of(photograph, 0, rng)]
    encoder = Encoder(DEFAULTS.encoder)
    head, features = Head(encoder.channels), train_large.Features(encoder)
    for fit, flow in ((train_large.fit_geometry, "geometry"), (train_large.fit_safety, "safety")):
        before = {name: weights.clone() for name, weights in head.state_dict().items()}
        fit(head, features, groups, 2, rng, print)
        moved = {name for name, now in head.state_dict().items() if (now != before[name]).any()}
        assert moved == {name for name in before if name.startswith(flow)}
    assert groups[1][0] in features  # only the moving-average teacher reads it
    assert train_large.taught(groups[1][0], head, features).knows(SAFE)


def test_the_quick_depthwise_gradient_is_torchs_own(backbone):
    stage = Student(backbone).stages[2]
    features = torch.randn(2, 24, 16, 16, generator=torch.Generator().manual_seed(0))
    trained = [features.requires_grad_(), *(p for p in stage.parameters() if p.requires_grad)]
    quick, own = (
        torch.autograd.grad(stage.train(training)(features).square().mean(), trained)
        for training in (True, False)
    )
    torch.testing.assert_close(quick, own, atol=1e-3, rtol=1e-3)


def test_the_onnx_student_answers_as_torch_does_at_another_size(backbone, tmp_path):
    torch.manual_seed(0)
    student = Student(backbone)
    (tmp_path / "student.onnx").write_bytes(as_onnx(student))
    picture = scene(0, (288, 160))[0]
    [maps] = StudentModel(tmp_path / "student.onnx")(picture)
    with torch.no_grad():
        expected = student(torch.tensor(picture).permute(2, 0, 1)[None].float()).safety[0, 0]
    assert np.abs(maps.safety - expected.numpy()).max() < 0.1 * expected.std()


def test_a_users_masks_without_depth_teach_both_models(backbone, tmp_path, capsys):
    for seed, split in enumerate(["train"] * 8 + ["val"] * 2):
        image, safe = scene(seed)
        for layer, picture in (("images", image), ("masks", safe * np.uint8(255))):
            (tmp_path / layer / split).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / layer / split / f"{seed}.png"), picture)
    command = ["train", "slz", str(tmp_path), "--out", str(tmp_path / "out")]
    assert main([*command, "--safety-steps", "45", "--student-steps", "45"]) == 0
    assert "no use at night" in capsys.readouterr().out
    for model, suffix, steps in (
        ("student", "onnx", [None]),
        ("large", "safetensors", [1, 2, 3, 4]),
    ):
        weights = str(tmp_path / "out" / f"slz_{model}.{suffix}")
        main(["evaluate", "slz", str(tmp_path), "--model", model, "--weights", weights, "--json"])
        rows = json.loads(capsys.readouterr().out)
        assert [row["T"] for row in rows] == steps
        assert rows[-1]["mIoU"] > 0.7
    assert main(command) == 2
    assert "exists already" in capsys.readouterr().err
