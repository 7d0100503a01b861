"""How much of two aligned 8-bit images a fused one keeps, by the published definitions.

Colour is scored channel by channel and averaged, as the VIFB benchmark does.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ..arrays import Image


def q_mi(visible: Image, thermal: Image, fused: Image) -> float:
    """Normalised mutual information, 0 to 2 (Hossny, Nahavandi and Creighton, 2008)."""
    return 2 * (_shared_information(visible, fused) + _shared_information(thermal, fused))


def q_m(visible: Image, thermal: Image, fused: Image) -> float:
    """Haar wavelet edges kept over two scales, 0 to 3 (Wang and Liu, 2008)."""
    approximations = [image.astype(np.float64) for image in (visible, thermal, fused)]
    quality = 1.0
    for exponent in (2 / 3, 1 / 3):
        approximations, (*sources, result) = zip(*map(_haar, approximations), strict=True)
        kept = [np.exp(-np.abs(source - result)).sum(axis=0) for source in sources]
        energies = [np.square(source).sum(axis=0) for source in sources]
        quality *= _weighted_mean(np.stack(kept), np.stack(energies)) ** exponent
    return quality


def q_s(visible: Image, thermal: Image, fused: Image) -> float:
    """SSIM with each source, weighted by local variance, -1 to 1 (Piella and Heijmans, 2003)."""
    visible_similarity, visible_variance = _ssim_and_variance(visible, fused)
    thermal_similarity, thermal_variance = _ssim_and_variance(thermal, fused)
    share = _share(visible_variance, thermal_variance)
    return float(np.mean(share * visible_similarity + (1 - share) * thermal_similarity))


def q_cb(visible: Image, thermal: Image, fused: Image) -> float:
    """Perceived local contrast kept, 0 to 1 (Chen and Blum, 2009)."""
    of_visible, of_thermal, of_fused = map(_perceived_contrast, (visible, thermal, fused))
    share = _share(of_visible**2, of_thermal**2)
    kept = share * _ratio(of_visible, of_fused) + (1 - share) * _ratio(of_thermal, of_fused)
    return float(kept.mean())


def q_abf(visible: Image, thermal: Image, fused: Image) -> float:
    """Edge strength and direction kept, 0 to 0.975 (Xydeas and Petrovic, 2000)."""
    *sources, result = map(_edges, (visible, thermal, fused))
    kept = np.stack([_edges_kept(source, result) for source in sources])
    return _weighted_mean(kept, np.stack([strength for strength, _ in sources]))


def thermal_edges_kept(visible: Image, thermal: Image, fused: Image) -> float:
    """Q_AB/F's thermal term where the thermal edge is the stronger: not fusing cannot win it."""
    of_visible, of_thermal, of_fused = map(_edges, (visible, thermal, fused))
    weight = of_thermal[0] * (of_thermal[0] > of_visible[0])
    return _weighted_mean(_edges_kept(of_thermal, of_fused), weight)


METRICS: dict[str, Callable[[Image, Image, Image], float]] = {
    metric.__name__: metric for metric in (q_mi, q_m, q_s, q_cb, q_abf, thermal_edges_kept)
}


def fusion_scores(
    visible: Image, thermal: Image, fused: Image, names: Sequence[str] = tuple(METRICS)
) -> dict[str, float]:
    """The named metrics of grey or colour images. NaN where the sources have nothing to keep."""
    planes = np.broadcast_arrays(*map(np.atleast_3d, (visible, thermal, fused)))
    channels = [
        [np.ascontiguousarray(plane[..., channel]) for plane in planes]
        for channel in range(planes[0].shape[2])
    ]
    return {name: float(np.mean([METRICS[name](*trio) for trio in channels])) for name in names}


def _weighted_mean(values: Image, weights: Image) -> float:
    total = weights.sum(dtype=float)
    return float((values * weights).sum(dtype=float) / total) if total > 0 else np.nan


def _share(a: Image, b: Image) -> Image:
    return np.divide(a, a + b, out=np.full_like(a, 0.5), where=a + b > 0)


def _ratio(a: Image, b: Image) -> Image:
    """The smaller over the larger; 1 where both are zero."""
    larger = np.maximum(a, b)
    return np.divide(np.minimum(a, b), larger, out=np.ones_like(a), where=larger > 0)


def _shared_information(a: Image, b: Image) -> float:
    """Mutual information over the sum of the two entropies."""
    joint = np.bincount(a.ravel().astype(np.intp) * 256 + b.ravel(), minlength=256**2)
    joint = joint.reshape(256, 256) / a.size
    apart = _entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1))
    return 1 - _entropy(joint) / apart if apart > 0 else 0.0


def _entropy(probability: Image) -> float:
    seen = probability[probability > 0]
    return float(-np.sum(seen * np.log2(seen)))


def _haar(image: Image) -> tuple[Image, Image]:
    """One orthonormal Haar step: the approximation, and the three detail bands stacked."""
    even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
    a, b, c, d = even[::2, ::2], even[::2, 1::2], even[1::2, ::2], even[1::2, 1::2]
    return (a + b + c + d) / 2, np.stack([a + b - c - d, a - b + c - d, a - b - c + d]) / 2


def _ssim_and_variance(source: Image, fused: Image) -> tuple[Image, Image]:
    def local_mean(image: Image) -> Image:
        return cv2.GaussianBlur(image, (11, 11), 1.5)[5:-5, 5:-5]

    x, y = source.astype(np.float64), fused.astype(np.float64)
    mean_x, mean_y = local_mean(x), local_mean(y)
    variance_x, variance_y = local_mean(x * x) - mean_x**2, local_mean(y * y) - mean_y**2
    covariance = local_mean(x * y) - mean_x * mean_y
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    brightness = (2 * mean_x * mean_y + c1) / (mean_x**2 + mean_y**2 + c1)
    structure = (2 * covariance + c2) / (variance_x + variance_y + c2)
    return brightness * structure, np.where(variance_x > 1e-9, variance_x, 0.0)


def _perceived_contrast(image: Image) -> Image:
    height, width = image.shape
    stretched = np.round((image - image.min()) * (255 / max(np.ptp(image), 1)))
    # Cycles per image over 15 stand for cycles per degree, as in VIFB.
    frequency = np.hypot(np.fft.fftfreq(height)[:, None] * height, np.arange(width // 2 + 1)) / 15
    sensitivity = np.exp(-((frequency / 15.3870) ** 2))
    sensitivity -= 0.7622 * np.exp(-((frequency / 1.3456) ** 2))
    seen = np.fft.irfft2(np.fft.rfft2(stretched) * sensitivity, image.shape)
    centre, surround = (
        cv2.GaussianBlur(seen, (31, 31), sigma, borderType=cv2.BORDER_CONSTANT) for sigma in (2, 4)
    )
    contrast = np.abs(np.divide(centre, surround, out=np.ones_like(seen), where=surround != 0) - 1)
    return contrast * contrast**2 / (contrast**2 + 1e-4)


def _edges(image: Image) -> tuple[Image, Image]:
    """Sobel strength, and direction in (-pi/2, pi/2]."""
    across, down = (
        cv2.Sobel(image, cv2.CV_32F, dx, 1 - dx, borderType=cv2.BORDER_CONSTANT) for dx in (1, 0)
    )
    slope = np.divide(-down, across, out=np.full_like(across, np.inf), where=across != 0)
    return np.sqrt(across**2 + down**2), np.arctan(slope)


def _edges_kept(source: tuple[Image, Image], fused: tuple[Image, Image]) -> Image:
    strength = _ratio(source[0], fused[0])
    direction = 1 - np.abs(source[1] - fused[1]) / (np.pi / 2)
    by_strength = 0.9994 / (1 + np.exp(-15 * (strength - 0.5)))
    return by_strength * 0.9879 / (1 + np.exp(-22 * (direction - 0.8)))
