"""The scores that reports show, and how their numbers are written."""

import math
from dataclasses import dataclass

from ..core.metrics.statistics import Estimate

NOT_MEASURED = "\N{EN DASH}"


@dataclass(frozen=True)
class Score:
    column: str
    title: str
    unit: str
    scale: float = 1.0
    """From the column's unit to `unit`."""
    higher_is_better: bool = False

    def text(self, value: float | None, signed: bool = False) -> str:
        if value is None:
            return NOT_MEASURED
        value *= self.scale
        sign = "+" if signed and value > 0 else ""
        if math.isinf(value):
            return f"{value:.0f}".replace("inf", f"{sign}\N{INFINITY}")
        if self.unit == "%":
            return f"{sign}{value:.1f}".removesuffix(".0")
        return sign + (f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}")

    def interval(self, estimate: Estimate | None, signed: bool = False) -> str:
        """Empty where there are too few trials for one."""
        if estimate is None or estimate.low is None or estimate.high is None:
            return ""
        return f"{self.text(estimate.low, signed)} to {self.text(estimate.high, signed)}"


def _share(column: str, title: str, higher_is_better: bool = True) -> Score:
    return Score(column, title, "%", 100, higher_is_better)


SUCCESS = _share("success", "Success")
TOUCHDOWN_ERROR = Score("touchdown_error_m", "Touchdown error", "cm", 100)
TIME_TO_LAND = Score("time_to_land_s", "Time to land", "s")
POSE_ERROR = Score("pose_error_m", "Pose error", "cm", 100)
NEAREST_PERSON = Score("nearest_person_m", "Nearest person", "m", higher_is_better=True)
LANDING_SCORES = (
    TOUCHDOWN_ERROR,
    Score("touchdown_speed_mps", "Touchdown speed", "m/s"),
    TIME_TO_LAND,
    NEAREST_PERSON,
)
PERCEPTION_SCORES = (
    _share("pose_availability", "Pose availability"),
    POSE_ERROR,
    Score("attitude_error_deg", "Attitude error", "deg"),
    _share("detection_precision", "Detection precision"),
    _share("detection_recall", "Detection recall"),
    _share("slz_miou", "Zone mIoU"),
    _share("slz_false_safe", "Zone false safe", higher_is_better=False),
)
SCORES = LANDING_SCORES + PERCEPTION_SCORES
