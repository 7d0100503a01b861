"""A vehicle path as a class.

landbench run --config-dir examples +ugv.path._target_=slalom_path.Slalom +ugv.path.swing_m=4
"""

import math


class Slalom:
    def __init__(self, swing_m: float = 3.0, wavelength_m: float = 60.0) -> None:
        self.swing_m, self.wavelength_m = swing_m, wavelength_m

    def point_at(self, distance_m: float) -> tuple[float, float]:
        """North and east. The distance need only be rough: `ugv.speed_mps` sets the pace."""
        return distance_m, self.swing_m * math.sin(2 * math.pi * distance_m / self.wavelength_m)
