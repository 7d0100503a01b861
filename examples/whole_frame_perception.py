"""A whole perception as a class: looks for the pad in every whole frame, and nothing else.

landbench run --config-dir examples perception._target_=whole_frame_perception.WholeFrame \
    perception.band=rgb perception.compute_s=0.09
"""

from landbench.core.camera import Band
from landbench.core.frames import Capture
from landbench.core.interfaces import Onboard
from landbench.core.percepts import Percept
from landbench.core.telemetry import Telemetry
from landbench.perception.pose.locate import locate_pad


class WholeFrame:
    def __init__(self, onboard: Onboard, band: Band = "rgb") -> None:
        self.band, self.camera, self.pad = band, onboard.rig.cameras[band], onboard.pad

    def perceive(self, capture: Capture, telemetry: Telemetry) -> Percept:
        image = getattr(capture, self.band).read()
        return Percept(capture.time_s, pad=locate_pad(image, self.camera, self.pad))
