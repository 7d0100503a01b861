import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.cli.main import main
from landbench.core.camera import LOOKING_DOWN, Camera, Rig
from landbench.core.errors import InputError
from landbench.core.frames import Frame, Window
from landbench.core.geometry import euler_to_matrix
from landbench.core.images import to_8bit
from landbench.core.metrics.fusion import fusion_scores
from landbench.perception.fusion import pyramid
from landbench.perception.fusion.fuse import fuse, shows_scene
from landbench.perception.fusion.methods import fusion_method
from landbench.perception.fusion.register import Registration
from landbench.perception.fusion.settings import FusionSettings

SHAPE = (120, 160)


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def noise(seed, shape=SHAPE):
    return np.random.default_rng(seed).normal(size=shape)


def scene(seed, shape=SHAPE):
    """Equal contrast in each octave, as in nature."""
    octaves = [s * cv2.GaussianBlur(noise(9 * seed + s, shape), (0, 0), s) for s in (1, 2, 4, 8)]
    return as_bytes(120 + 45 * sum(octaves))


USELESS = {
    "black": np.zeros(SHAPE),
    "blinded": np.full(SHAPE, 255),
    "noise": 100 + 50 * noise(1),
    "faint noise": 8 + 3 * noise(2),
    "blurred noise": 100 + 60 * cv2.GaussianBlur(noise(3), (0, 0), 0.7),
    "photons": 255 * np.sqrt(np.clip(0.3 * noise(4), 0, 1)),
    "fog": 190 + 0.06 * scene(5) + 1.5 * noise(5),
}


@pytest.mark.parametrize("kind", USELESS)
def test_a_useless_camera_does_not_spoil_a_good_one(kind):
    good, bad = scene(0), as_bytes(USELESS[kind])
    assert np.abs(fuse(bad, good).astype(int) - good).max() <= 2
    assert np.abs(fuse(good, bad).astype(int) - good).max() <= 2
    assert shows_scene(good) and not shows_scene(bad)


def test_a_good_camera_keeps_its_colours_and_a_noisy_one_does_not():
    colour = np.dstack([scene(1), scene(1) // 2, scene(2)])
    assert np.abs(fuse(colour, np.zeros(SHAPE, np.uint8)).astype(int) - colour).max() <= 1
    speckle = as_bytes(100 + 50 * noise(0, (*SHAPE, 3)))
    assert np.abs(fuse(speckle, scene(0)).astype(int) - scene(0)[..., None]).max() <= 2


def test_each_region_shows_the_band_that_sees_it():
    visible, thermal = scene(1), scene(2)
    glare, flat = visible.copy(), thermal.copy()
    glare[:, :80], flat[:, 80:] = 255, 120
    fused = fuse(glare, flat)
    assert np.corrcoef(fused[:, :30].ravel(), thermal[:, :30].ravel())[0, 1] > 0.95
    assert np.corrcoef(fused[:, 130:].ravel(), visible[:, 130:].ravel())[0, 1] > 0.95


def test_a_lit_patch_in_a_dark_noisy_frame_is_kept():
    visible = as_bytes(20 + 8 * noise(1))
    visible[40:72, 40:72] = patch = np.kron(noise(2, (4, 4)) > 0, np.ones((8, 8))) * 200 + 20
    fused = fuse(visible, scene(0) // 4)
    assert np.corrcoef(fused[40:72, 40:72].ravel(), patch.ravel())[0, 1] > 0.95


@given(height=st.integers(1, 70), width=st.integers(1, 70))
def test_an_image_of_any_size_fused_with_itself_is_unchanged(height, width):
    image = as_bytes(128 + 60 * noise(height, (height, width)))
    assert np.array_equal(fuse(image, image), image)
    assert fuse(np.dstack([image] * 3), image.astype(np.uint16)).shape == (height, width, 3)


def test_the_pyramid_step_is_opencvs():
    image = scene(0, (37, 50)).astype(np.float32)
    expected = cv2.pyrDown(image, borderType=cv2.BORDER_REPLICATE)
    assert pyramid.smooth(image, 2) == pytest.approx(expected, abs=1e-3)


def test_scores_on_real_pairs(public_data):
    scores = []
    for path in sorted((public_data / "tno/visible").iterdir()):
        visible, thermal = (
            cv2.imread(str(p), 0) for p in (path, public_data / "tno/ir" / path.name)
        )
        names = ["q_cb", "q_abf", "thermal_edges_kept"]
        scores.append([*fusion_scores(visible, thermal, fuse(visible, thermal), names).values()])
    assert (np.mean(scores, axis=0) > (0.64, 0.63, 0.56)).all()


def test_stretch_survives_a_fire_and_dead_pixels():
    counts = cv2.GaussianBlur(28_000 + 4.0 * scene(0), (0, 0), 2).astype(np.uint16)
    plain = to_8bit(counts)
    assert np.ptp(plain) >= 250
    counts[5, 5], counts[50, 70] = 0, 65535
    assert np.abs(to_8bit(counts)[60:].astype(int) - plain[60:]).max() <= 3
    counts[10:20, 10:20] = 50_000
    linear = 255 * (counts - 28_000.0) / 22_000
    assert to_8bit(counts)[60:].std() > 3 * linear[60:, :60].std()


def test_stretch_does_not_depend_on_the_unit_or_amplify_a_blank_scene():
    counts = (28_000 + 4 * scene(0).astype(int)).astype(np.uint16)
    assert np.abs(to_8bit(counts / 100 - 273.15).astype(int) - to_8bit(counts)).max() <= 1
    assert to_8bit((28_000 + 5 * noise(0)).astype(np.uint16)).std() < 5
    assert (to_8bit(np.full(SHAPE, 7, np.uint16)) == 128).all()


RGB = Camera(320, 240, 230, 231, 158, 121, (-0.1, 0.02, 1e-3, -1e-3, 0))
TURNED = euler_to_matrix(0.02, -0.03, 0.05) @ LOOKING_DOWN
IR = Camera(200, 160, 120, 120, 101, 79, (-0.2, 0.05, 0, 0), False, TURNED, np.array([0, 0.08, 0]))


@given(
    x0=st.integers(0, 250), y0=st.integers(0, 170), step=st.integers(1, 3), range_m=st.floats(1, 50)
)
def test_registration_agrees_with_opencv(x0, y0, step, range_m):
    window = Window(x0, y0, x0 + 67, y0 + 70)
    pixels = np.dstack(np.meshgrid(np.arange(x0, x0 + 67, step), np.arange(y0, y0 + 70, step)))
    rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2) * 1.0, RGB.matrix, np.array(RGB.distortion))
    in_body = range_m * np.insert(rays[:, 0], 2, 1, axis=1) @ RGB.rotation.T
    in_ir = (in_body - IR.position_m) @ IR.rotation
    expected = cv2.projectPoints(
        in_ir, np.zeros(3), np.zeros(3), IR.matrix, np.array(IR.distortion)
    )
    registration = Registration(Rig(RGB, IR))
    for axis, ramp in enumerate(np.indices((160, 200), np.float32)[::-1]):
        seen = registration.thermal_on_visible(Frame.of(ramp), window, range_m, step)
        assert np.abs(seen.ravel() - expected[0][:, 0, axis]).max() < 0.05 + 0.03 * step**2


def test_registration_reads_only_the_window_that_it_needs():
    read = []

    def draw(window, step):
        read.append(window)
        return np.zeros((window.y1 - window.y0, window.x1 - window.x0), np.uint16)

    Registration(Rig(RGB, IR)).thermal_on_visible(
        Frame(200, 160, draw), Window(99, 99, 139, 139), 9
    )
    ((x0, y0, x1, y1),) = read
    assert max(x1 - x0, y1 - y0) < 26


@pytest.fixture(scope="module")
def vgg19(tmp_path_factory):
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    torch.manual_seed(0)
    layers, inputs = [], 3
    for width in (64, 64, 0, 128, 128, 0, 256, 256, 256, 256, 0, 512):
        convolution = (
            [torch.nn.Conv2d(inputs, width, 3, padding=1), torch.nn.ReLU()] if width else []
        )
        layers += convolution or [torch.nn.MaxPool2d(2)]
        inputs = width or inputs
    network = torch.nn.ModuleDict({"features": torch.nn.Sequential(*layers)})
    path = tmp_path_factory.mktemp("vgg") / "vgg19.safetensors"
    save_file(network.state_dict(), path)
    return path, network["features"].requires_grad_(False)


def test_the_papers_method_follows_its_equations(vgg19):
    import torch
    from scipy import ndimage, sparse

    path, features = vgg19
    images = [scene(seed, (32, 32)) for seed in (1, 2)]
    step = sparse.eye(31, 32, 1) - sparse.eye(31, 32)
    system = sparse.eye(1024) + 3 * sparse.kronsum(step.T @ step, step.T @ step)
    bases = [sparse.linalg.spsolve(system.tocsc(), i.ravel() / 255).reshape(32, 32) for i in images]
    details = np.array(images) / 255 - bases
    candidates = []
    for level, relu in enumerate((1, 6, 11, 20)):
        maps = features[: relu + 1](torch.tensor(details).float()[:, None].expand(2, 3, 32, 32))
        activity = ndimage.uniform_filter(maps.abs().sum(1).numpy(), (1, 3, 3), mode="constant")
        weights = np.kron(activity / activity.sum(0), np.ones((2**level, 2**level)))
        candidates.append((weights * details).sum(0))
    expected = as_bytes(255 * (np.mean(bases, 0) + np.max(candidates, 0)))
    method = fusion_method(FusionSettings(method="paper", vgg19=str(path)))
    assert np.abs(method(*images).astype(int) - expected).max() <= 1
    assert method(np.dstack([scene(0, (33, 47))] * 3), scene(1, (33, 47))).shape == (33, 47, 3)


def test_vgg19_comes_from_the_hub_by_name_and_never_from_a_pickle(vgg19, monkeypatch, tmp_path):
    import torch

    from landbench.perception.fusion import paper

    monkeypatch.setattr(paper, "hf_hub_download", lambda name, file: {"a/b": vgg19[0]}[name])
    assert paper.load_vgg19("a/b")["features.19.weight"].shape == (512, 256, 3, 3)
    torch.save({}, tmp_path / "vgg.pth")
    with pytest.raises(InputError, match=r"vgg\.pth: not VGG19 weights in safetensors"):
        paper.load_vgg19(str(tmp_path / "vgg.pth"))


def test_evaluate_scores_methods_and_given_images(tmp_path, capsys):
    for folder, seed in (("VI", 1), ("IR", 2), ("mine", 1)):
        (tmp_path / folder).mkdir()
        for name in "ab":
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), scene(seed))
    (tmp_path / "IR/b.png").write_bytes(b"broken")
    assert main(["evaluate", "fusion", str(tmp_path), f"--fused={tmp_path}/mine", "--json"]) == 1
    printed = capsys.readouterr()
    means = json.loads(printed.out)["means"]
    assert means[f"{tmp_path}/mine/"]["q_cb"] == means["visible alone"]["q_cb"]
    assert means["pyramid"]["q_abf"] > means["average"]["q_abf"]
    assert "b.png" in printed.err
    assert main(["evaluate", "fusion", str(tmp_path / "mine")]) == 2
