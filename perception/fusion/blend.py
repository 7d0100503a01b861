"""The default fusion's kernels: a Laplacian pyramid blended by local signal-to-noise."""

import math

import numpy as np

from ...core.arrays import Image
from ...core.jit import inlined, kernel
from .pyramid import F32, expanded, smooth, taps, widen

# Edge energy of white noise with a standard deviation of one grey level, at each level.
WHITE = (0.75, 0.105, 0.024, 0.006)
HARMLESS_NOISE = 6.0  # grey levels; cameras quieter than this compete on contrast alone
FINER_SAY = 3.0  # a level follows the finer ones, or opposite edges cancel between scales
DARK = 8.0  # added to a brightness before dividing by it


@kernel
def _edge_energy(image: Image) -> Image:
    """Squared Sobel gradient, pooled over about two pixels, at half size."""
    height, width = image.shape
    energy = np.empty((height, width), F32)
    level, rise = np.empty(width + 2, F32), np.empty(width + 2, F32)
    for y in range(height):
        above, here, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
        for x in range(width):
            level[x + 1] = above[x] + F32(2) * here[x] + below[x]
            rise[x + 1] = below[x] - above[x]
        level[0], level[width + 1] = level[1], level[width]
        rise[0], rise[width + 1] = rise[1], rise[width]
        out = energy[y]
        for x in range(width):
            across, down = level[x + 2] - level[x], rise[x] + F32(2) * rise[x + 1] + rise[x + 2]
            out[x] = (across * across + down * down) * F32(1 / 32) + F32(1e-6)
    return smooth(smooth(energy, 2), 1)


@kernel
def _quartile(energy: Image) -> float:
    """The lower quartile of a sample, to 3%: what a frame shows where it shows least."""
    step = int(math.sqrt(energy.size / 300)) + 1
    sample = energy[::step, ::step].copy().ravel()
    low, high = 1e-4, 1e5
    for _ in range(10):
        middle, below = F32(math.sqrt(low * high)), 0
        for index in range(len(sample)):
            below += sample[index] < middle
        low, high = (low, middle) if 4 * below > len(sample) else (middle, high)
    return float(low)


@kernel
def _mean(image: Image) -> float:
    step = int(math.sqrt(image.size / 5000)) + 1
    return image[::step, ::step].mean()


@inlined
def _beyond(energy: np.float32, threshold: np.float32) -> np.float32:
    """A soft step from 0, well under the threshold, to 1, well over it."""
    step = energy * energy / (energy * energy + threshold * threshold)
    return step * step


@kernel
def _salience(energy: Image, noise: float, level: int, trust: float, finer: Image) -> Image:
    """Signal over noise, in place of `energy`, with the say of the finer levels added."""
    gain = F32(trust / (1 + noise / (HARMLESS_NOISE**2 * WHITE[level])))
    likely, certain = F32(2 * noise), F32(40 * noise)
    values = energy.ravel()
    for i in range(len(values)):
        # What towers over the noise, such as a lit pad at night, counts in full in any band.
        belief, proof = _beyond(values[i], likely), _beyond(values[i], certain)
        values[i] = values[i] * belief * belief * (gain + (F32(1) - gain) * proof) + F32(1e-9)
    if level:
        inherited = smooth(finer, 2).ravel()
        for i in range(len(values)):
            values[i] += F32(FINER_SAY) * inherited[i]
    return energy


@kernel
def analyse(image: Image) -> tuple[tuple[Image, ...], tuple[Image, ...], float]:
    """One band's Gaussian pyramid, its salience at each level, and its noise in grey levels."""
    half = smooth(image, 2)
    quarter = smooth(half, 2)
    eighth = smooth(quarter, 2)
    energy = _edge_energy(image), _edge_energy(half), _edge_energy(quarter), _edge_energy(eighth)
    # A scene has about as much energy two octaves down, and noise has a thirtieth. The second
    # estimate catches noise that interpolation or compression has blurred.
    finest = max(_quartile(energy[0]) - 4 * _quartile(energy[2]), 0.0)
    second = _quartile(energy[1]) - 4 * _quartile(energy[3])
    variance = max(finest / WHITE[0], second / WHITE[1])
    # Pure noise beats any local threshold somewhere, so the band as a whole must show a scene.
    trust = 1 / (1 + (5 * variance * WHITE[2] / _mean(energy[2])) ** 4) ** 2
    for level in range(4):
        _salience(energy[level], variance * WHITE[level], level, trust, energy[max(level - 1, 0)])
    return (image, half, quarter, eighth, smooth(eighth, 2)), energy, math.sqrt(variance)


@inlined
def _share(odds_against: np.float32) -> np.float32:
    """A nearly hard choice, 1 / (1 + odds^8): an even mix would halve both bands' edges."""
    odds = min(max(odds_against, F32(1 / 64)), F32(64))
    odds *= odds
    odds *= odds
    return F32(1) / (F32(1) + odds * odds)


@kernel
def _thermal_share(visible: Image, thermal: Image) -> Image:
    """Where both are blank, the band with more to show elsewhere decides."""
    visible_floor, thermal_floor = F32(0.01 * _mean(visible)), F32(0.01 * _mean(thermal))
    share = np.empty_like(visible)
    out, of_visible, of_thermal = share.ravel(), visible.ravel(), thermal.ravel()
    for i in range(len(out)):
        odds = (of_visible[i] + visible_floor) / (of_thermal[i] + thermal_floor)
        out[i] = _share(odds * odds)
    return share


@kernel
def _blend_bases(visible: Image, thermal: Image, of_visible: Image, of_thermal: Image) -> Image:
    """Each region takes the brightness of the band whose detail it shows, not fog's or glare's.

    The regions are wide and their borders soft, or the change of brightness looks like a stain.
    """
    visible_floor, thermal_floor = 0.4 * _mean(of_visible), 0.4 * _mean(of_thermal)
    log_odds = np.empty_like(visible)
    for at in np.ndindex(visible.shape):
        log_odds[at] = math.log((of_visible[at] + visible_floor) / (of_thermal[at] + thermal_floor))
    share = smooth(smooth(log_odds, 1), 1)
    for at in np.ndindex(visible.shape):
        share[at] = _share(F32(math.exp(share[at])))
    base = smooth(share, 1)
    for at in np.ndindex(visible.shape):
        base[at] = visible[at] + base[at] * (thermal[at] - visible[at])
    return base


@kernel
def _add_detail(fused: Image, visible: tuple, thermal: tuple, share: Image, level: int) -> Image:
    """The fused image one level finer. `share` is the thermal weight, widened."""
    fused_wide = widen(fused)
    visible_wide, thermal_wide = widen(visible[level + 1]), widen(thermal[level + 1])
    height, width = visible[level].shape
    result = np.empty((height, width), F32)
    # The eye sees contrast against the surround, so detail is scaled to its new one; but not the
    # finest, which holds the noise.
    least, most = (F32(0), F32(2)) if level else (F32(1), F32(1))
    for y in range(height):
        rows, out = taps(y, len(fused)), result[y]
        visible_row, thermal_row = visible[level][y], thermal[level][y]
        for x in range(width):
            base = expanded(fused_wide, rows, x)
            surround = max(base, F32(0)) + F32(DARK)
            seen, felt = expanded(visible_wide, rows, x), expanded(thermal_wide, rows, x)
            of_visible = (visible_row[x] - seen) * min(
                max(surround / (seen + F32(DARK)), least), most
            )
            of_thermal = (thermal_row[x] - felt) * min(
                max(surround / (felt + F32(DARK)), least), most
            )
            out[x] = base + of_visible + expanded(share, rows, x) * (of_thermal - of_visible)
    return result


@kernel
def blend(visible: Image, thermal: Image) -> tuple[Image, Image, float]:
    """From two float32 grey images: the fused one, the finest thermal weight, the visible noise."""
    seen, of_visible, visible_noise = analyse(visible)
    felt, of_thermal, _ = analyse(thermal)
    fused = _blend_bases(seen[4], felt[4], of_visible[3], of_thermal[3])
    share = fused
    for level in range(3, -1, -1):
        share = widen(_thermal_share(of_visible[level], of_thermal[level]))
        fused = _add_detail(fused, seen, felt, share, level)
    return fused, share, visible_noise


@inlined
def _byte(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(value + F32(0.5), F32(0)), F32(255))))


@kernel
def paint(fused: Image, share: Image, noise: float, colour: Image, grey: Image) -> Image:
    """Give `fused` the visible image's colours; a noisy camera's only where its detail is used."""
    height, width = fused.shape
    result = np.empty((height, width, 3), np.uint8)
    doubt = F32(1 - 1 / (1 + (noise / HARMLESS_NOISE) ** 4))
    strength, offset = np.empty(width, F32), np.empty(width, F32)
    for y in range(height):
        rows, source, out = taps(y, len(share)), colour[y].ravel(), result[y].ravel()
        for x in range(width):
            strength[x] = F32(1) - doubt * expanded(share, rows, x)
            offset[x] = fused[y, x] - strength[x] * grey[y, x]
        for x in range(width):
            red = np.uint32(x) * np.uint64(3)
            green, blue = red + np.uint64(1), red + np.uint64(2)
            out[red] = _byte(offset[x] + strength[x] * F32(source[red]))
            out[green] = _byte(offset[x] + strength[x] * F32(source[green]))
            out[blue] = _byte(offset[x] + strength[x] * F32(source[blue]))
    return result
