"""Measures the ground's slope, which one picture hardly shows, on the way down.

A small wobble sweeps the rangefinder's beam round a circle, and a plane is fitted to the echoes.
"""

import math

import numpy as np

from ..core.arrays import Floats

SCAN_HEIGHTS_M = (3.8, 9.0)
WOBBLE_MPS2 = 1.5
WOBBLE_RADPS = 4.5
LEAST_SPREAD_M = 0.3


class SlopeScan:
    def __init__(self) -> None:
        self._echoes_m: list[Floats] = []

    def sweep(self, time_s: float, height_m: float, echo_m: Floats | None) -> Floats:
        """Takes where the beam now meets the ground, and returns the acceleration to add."""
        lowest_m, highest_m = SCAN_HEIGHTS_M
        if height_m > highest_m:
            self._echoes_m.clear()
        if echo_m is None or not lowest_m < height_m <= highest_m:
            return np.zeros(2)
        self._echoes_m.append(echo_m)
        angle = WOBBLE_RADPS * time_s
        return WOBBLE_MPS2 * np.array([math.cos(angle), math.sin(angle)])

    def finish(self, height_m: float) -> float | None:
        """The slope in degrees, once, when a scan that spread far enough has ended."""
        if height_m > SCAN_HEIGHTS_M[0] or len(self._echoes_m) < 20:
            return None
        echoes_m = np.array(self._echoes_m[-60:])
        self._echoes_m.clear()
        echoes_m -= echoes_m.mean(axis=0)
        gradient, _, _, spreads = np.linalg.lstsq(echoes_m[:, :2], echoes_m[:, 2])
        if spreads.min() < LEAST_SPREAD_M * math.sqrt(len(echoes_m)):
            return None
        return math.degrees(math.atan(math.hypot(*gradient)))
