"""What is drawn on the pad. Both the world and the aircraft are given it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .settings import Positive, Settings

Dictionary = Literal[
    "4X4_50", "4X4_100", "4X4_250", "4X4_1000",
    "5X5_50", "5X5_100", "5X5_250", "5X5_1000",
    "6X6_50", "6X6_100", "6X6_250", "6X6_1000",
    "7X7_50", "7X7_100", "7X7_250", "7X7_1000",
    "APRILTAG_16h5", "APRILTAG_25h9", "APRILTAG_36h10", "APRILTAG_36h11",
    "ARUCO_MIP_36h12", "ARUCO_ORIGINAL",
]  # fmt: skip


class MarkerPlace(Settings):
    id: int = Field(ge=0)
    """Its number in the dictionary."""
    size_m: Positive
    """Across its dark border."""
    x_m: float = 0.0
    """Its centre, forward of the pad's."""
    y_m: float = 0.0
    """Its centre, to the right of the pad's."""
    yaw_deg: Literal[0, 90, 180, 270] = 0
    """Clockwise from above. At 0 its top, as OpenCV draws it, faces forward."""


class PadDrawing(Settings):
    size_m: float = Field(default=1.5, ge=0.05, le=20)
    """The side of the square pad."""
    dictionary: Dictionary = "4X4_250"
    """One of OpenCV's, without `DICT_`."""
    markers: tuple[MarkerPlace, ...] | None = Field(default=None, min_length=1, max_length=200)
    """Null is the nested layout, scaled to the pad. A marker on a dark cell is drawn inverted."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.markers is not None or self.dictionary != "4X4_250":
            from .pad import Pad  # needs OpenCV, which the default drawing's check is spared

            Pad.of(self)
        return self
