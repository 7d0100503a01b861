"""What the air does to the aircraft, from the accelerometer alone.

Its sideways axes feel only the air, so drag and gusts are measured without a wind estimate. A
strength is given as a lean: the slope of the body's z axis, north and east over down, that holds
against it.
"""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import GRAVITY_MPS2
from ..core.telemetry import Telemetry

GUST_SMOOTHING = 0.85  # shares of a new reading, at 20 Hz
LEAN_SMOOTHING = 0.06
SPREAD_SMOOTHING = 0.01
# Leans that the air must stay under, with an allowance for its gustiness.
LULL_LEAN = 0.7  # as a touchdown begins
CONTACT_LEAN = 0.76  # until its end; any more, and the aircraft cannot level in time
GALE_LEAN = 0.8  # in lasting air this strong, too little thrust is left to hold a place
GALE_HEIGHT_M, GALE_GAIN_PER_M = 10.0, 0.016  # higher up, the same wind blows harder
STORM_LEAN = 0.9
BODY_SHARE = 0.65  # of the drag in strong air; the rest is the rotors', and acts only across them


class Air:
    def __init__(self) -> None:
        self.gust = np.zeros(2)
        """The lean that the air calls for now."""
        self.lean = np.zeros(2)
        """That of the last second."""
        self.pressing_mps2 = 0.0
        """The drag along the body's z axis, which the accelerometer mixes with the thrust."""
        self._usual = np.zeros(2)
        self._variance = 0.0
        self._readings = 0

    @property
    def gustiness(self) -> float:
        """How far the lean has been straying within a second."""
        return math.sqrt(self._variance)

    def lull(self, standing_lean: float) -> bool:
        """Whether a touchdown may begin. The gusts after it must stay under `standing_lean`."""
        likely = max(math.hypot(*self.gust), math.hypot(*self.lean)) + 2 * self.gustiness
        return likely < LULL_LEAN and math.hypot(*self._usual) + 4 * self.gustiness < standing_lean

    @property
    def squall(self) -> bool:
        """Whether one that has begun must be broken off."""
        return math.hypot(*self.gust) + 2 * self.gustiness > CONTACT_LEAN

    def gale(self, height_m: float) -> bool:
        """Whether the aircraft must stay above whatever it could be blown into."""
        allowance = GALE_GAIN_PER_M * min(max(height_m - GALE_HEIGHT_M, 0.0), 15.0)
        return math.hypot(*self._usual) > GALE_LEAN + allowance

    @property
    def storm(self) -> bool:
        """Whether the cameras lean too far to see what a hovering aircraft would come down on."""
        return math.hypot(*self._usual) > STORM_LEAN

    def feel(self, rotation: Floats, telemetry: Telemetry) -> None:
        samples = telemetry.inertial
        last = samples[-1].specific_force_mps2
        before = samples[-min(2, len(samples))].specific_force_mps2
        felt = rotation @ ((last[0] + before[0]) / 2, (last[1] + before[1]) / 2, 0.0)
        # The air is taken to move level, so the part that was felt gives the whole.
        along_mps2 = -felt[2] / max(rotation[2, 2], 0.5)
        lean = (felt[:2] + along_mps2 * rotation[:2, 2]) / GRAVITY_MPS2
        self._readings += 1
        first = 1 / self._readings
        self.gust = self.gust + max(GUST_SMOOTHING, first) * (lean - self.gust)
        self.lean = self.lean + max(LEAN_SMOOTHING, first) * (lean - self.lean)
        self.pressing_mps2 = BODY_SHARE * GRAVITY_MPS2 * float(self.gust @ rotation[:2, 2])
        self._usual = self._usual + max(SPREAD_SMOOTHING, first) * (lean - self._usual)
        stray = math.hypot(*self.gust) - math.hypot(*self.lean)
        self._variance += max(SPREAD_SMOOTHING, first) * (stray**2 - self._variance)
