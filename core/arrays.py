"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Visible: height x width x 3, uint8, RGB. Thermal: height x width, uint16 or uint8, hot is bright.
Image = NDArray[Any]
