import cv2
import numpy as np
import pytest

from landbench.core.metrics import fusion as metrics

NOISE = np.random.default_rng(0).integers(0, 256, (3, 64, 64), np.uint8)
PERFECT_EDGE = 0.9994 / (1 + np.exp(-7.5)) * 0.9879 / (1 + np.exp(-4.4))


def test_three_equal_images_score_each_metrics_maximum():
    scores = metrics.fusion_scores(NOISE[0], NOISE[0], NOISE[0])
    assert np.isnan(scores.pop("thermal_edges_kept"))
    assert scores == pytest.approx(
        {"q_mi": 2, "q_m": 3, "q_s": 1, "q_cb": 1, "q_abf": PERFECT_EDGE}
    )


def test_mutual_information_of_independent_bits():
    rows, columns = np.indices((16, 16), np.uint8) % 2
    assert metrics.q_mi(rows, columns, rows) == pytest.approx(1)
    assert metrics.q_mi(rows, columns, rows ^ columns) == pytest.approx(0)
    assert metrics.q_mi(rows, columns, 2 * rows + columns) == pytest.approx(4 / 3)


def test_wavelet_edges_with_one_known_loss():
    fine, coarse = np.arange(16) % 2, np.arange(16) // 2 % 2
    source = np.tile(4 * fine + 4 * coarse, (16, 1)).astype(np.uint8)
    fused = np.tile(3 * fine + 4 * coarse, (16, 1)).astype(np.uint8)
    assert metrics.q_m(source, source, fused) == pytest.approx(
        (2 + np.exp(-1)) ** (2 / 3) * 3 ** (1 / 3)
    )


def test_structural_similarity_of_a_change_in_brightness():
    dark, bright = np.full((2, 64, 64), [[[50]], [[100]]], np.uint8)
    expected = (2 * 50 * 100 + 6.5025) / (50**2 + 100**2 + 6.5025)
    assert metrics.q_s(dark, dark, bright) == pytest.approx(expected)
    assert metrics.q_s(NOISE[0], dark, NOISE[0]) == pytest.approx(1)


def test_edges_at_half_strength_sit_on_the_sigmoids_middle():
    source, black = NOISE[0] // 2 * 2, np.zeros_like(NOISE[0])
    expected = 0.9994 / 2 * 0.9879 / (1 + np.exp(-4.4))
    assert metrics.q_abf(black, source, source // 2) == pytest.approx(expected, rel=1e-5)
    assert metrics.thermal_edges_kept(black, source, source // 2) == pytest.approx(
        expected, rel=1e-5
    )


def test_colour_is_the_mean_over_channels():
    colour = np.dstack(NOISE)
    each = [metrics.q_abf(plane, NOISE[1], plane // 2) for plane in NOISE]
    scores = metrics.fusion_scores(colour, NOISE[1], colour // 2, ["q_abf"])
    assert scores["q_abf"] == pytest.approx(np.mean(each))


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("reference", (0.493, 0.369, 0.395)), ("visible", (0.714, 0.586, 0.110))],
)
def test_independent_figures_on_tno(public_data, folder, expected):
    scores = []
    for path in sorted((public_data / "tno" / folder).iterdir()):
        paths = [path.parents[1] / band / path.name for band in ("visible", "ir", folder)]
        images = [cv2.imread(str(each), cv2.IMREAD_GRAYSCALE) for each in paths]
        scores.append(
            [*metrics.fusion_scores(*images, ["q_cb", "q_abf", "thermal_edges_kept"]).values()]
        )
    assert np.mean(scores, axis=0) == pytest.approx(expected, abs=1e-3)
