import math

import pytest

torch = pytest.importorskip("torch")

from landbench.perception.zones import losses  # noqa: E402
from landbench.perception.zones.large import Geometry  # noqa: E402

SIDE = 12
STEPS = torch.linspace(-0.4, 0.4, SIDE)
RAYS = torch.stack([*torch.meshgrid(STEPS, STEPS, indexing="xy"), torch.ones(SIDE, SIDE)])[None]


def normals(tilt_deg):
    tilt = math.radians(tilt_deg)
    return torch.tensor([math.sin(tilt), 0, -math.cos(tilt)]).view(1, 3, 1, 1).expand_as(RAYS)


def plane(tilt_deg, distance=1.0):
    return -distance / (normals(tilt_deg) * RAYS).sum(1, keepdim=True)


def chord(angle_deg):
    return 2 * math.sin(math.radians(angle_deg) / 2)


def test_virtual_normals_differ_by_the_chord_of_the_tilt_at_any_scale():
    assert losses.virtual_normal_loss(plane(30, 5), plane(0), RAYS) == pytest.approx(
        chord(30), 1e-4
    )
    assert losses.virtual_normal_loss(plane(20, 5), plane(20), RAYS) < 1e-4


def test_consistency_is_one_less_the_cosine():
    loss = losses.consistency_loss(plane(25), normals(-35), RAYS)
    assert loss == pytest.approx(1 - math.cos(math.radians(60)), 1e-4)


def test_normal_loss_is_the_chord():
    assert losses.normal_loss(3 * normals(10), normals(50)) == pytest.approx(chord(40), 1e-4)


def test_l1_and_confidence_skip_unknown_depth():
    depth, truth = torch.tensor([11.0, 50, 7]), torch.tensor([10.0, 20, math.nan])
    assert losses.l1_loss(depth, truth) == pytest.approx(15.5)
    # The labels are 0.9, and 0 for an error of over 100%.
    assert losses.confidence_loss(torch.full((3,), 0.5), depth, truth) == pytest.approx(0.45)


def test_fine_tuning_loss_has_the_papers_weights():
    truth, sure = plane(0), torch.ones(1, 1, SIDE, SIDE)
    first = Geometry((1.5 * truth).log(), sure, normals(0))
    last = Geometry(plane(20).log(), sure, normals(80))
    error = (plane(20) - truth).abs().mean()
    expected = 0.2 * chord(20) + 0.5 * (0.9 * (0.5 + 0.5) + 2 * error) + 0.01 * 0.5
    loss = losses.fine_tuning_loss([first, last], truth.log(), RAYS)
    assert loss == pytest.approx(float(expected), 1e-4)


def test_safety_loss_counts_safe_pixels_twice_and_early_steps_less():
    safe = torch.tensor([1.0, 0.0, math.nan])
    undecided, three_to_one = torch.zeros(3), torch.full((3,), math.log(3))
    expected = 0.9 * 3 * math.log(2) / 2 - (2 * math.log(0.75) + math.log(0.25)) / 2
    assert losses.safety_loss([undecided, three_to_one], safe) == pytest.approx(expected)


def test_unknown_depth_leaves_gradients_finite():
    state = torch.randn(1, 5, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    truth = plane(0).log()
    truth[..., :6] = math.nan
    losses.fine_tuning_loss([Geometry.of(state.requires_grad_())], truth, RAYS).backward()
    assert state.grad.isfinite().all()
    assert state.grad[0, 0, :, 6:].abs().min() > 0
