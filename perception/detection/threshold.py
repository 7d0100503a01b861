"""The range-dependent confidence threshold."""

import math

from .settings import ThresholdSettings

_REFERENCE = ThresholdSettings()


def confidence_threshold(range_m: float | None, settings: ThresholdSettings = _REFERENCE) -> float:
    """The score that a `platform` needs at this range; None is an unknown range.

    Far away a miss costs more than a false alarm, and close in it is the other way round.
    The threshold moves with the log of the range, as the platform's size in the image does.
    """
    if range_m is None or not range_m < settings.far_m:
        return settings.far_score
    span = math.log(settings.far_m / settings.near_m)
    nearness = math.log(settings.far_m / max(range_m, settings.near_m)) / span
    return settings.far_score + nearness * (settings.near_score - settings.far_score)
