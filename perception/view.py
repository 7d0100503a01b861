"""One capture as the pipeline's stages see it: only cameras that are alive, and the attitude."""

import math

import numpy as np

from ..core.arrays import Floats, Image
from ..core.camera import Band, Camera
from ..core.frames import Capture, Frame, Window
from ..core.geometry import rotation_vector_to_matrix
from ..core.telemetry import Telemetry
from .patch import grey

PROBE_PX = 6
NOISE_CLARITY = 1.2  # a picture of noise alone stays under this
SURVEY_SAMPLES = 40  # across a frame


class View:
    def __init__(
        self,
        capture: Capture,
        cameras: dict[Band, Camera],
        telemetry: Telemetry,
        previous: "View | None",
        thermal_lag_s: float,
    ) -> None:
        self.time_s = capture.time_s
        self.cameras = cameras
        self._thermal_lag_s = thermal_lag_s
        self.rates_radps = telemetry.body_rates_radps
        attitude = telemetry.attitude_at(capture.time_s)
        self.levelled = attitude is not None
        self.attitude = np.eye(3) if attitude is None else attitude
        """Body axes to world axes; without an autopilot, the body is taken to hold still."""
        frames: dict[Band, Frame | None] = {"rgb": capture.rgb, "ir": capture.ir}
        self._pictures = {band: _Picture(frame) for band in cameras if (frame := frames[band])}
        self._earlier = previous._pictures if previous else {}
        self._to_world: dict[Band, Floats] = {}
        self._fresh: dict[Band, bool] = {}

    def frame(self, band: Band) -> Frame | None:
        """None if the band is not in use, or repeats its last picture."""
        picture = self._pictures.get(band)
        if picture is None:
            return None
        if band not in self._fresh:
            self._fresh[band] = band not in self._earlier or picture.differs(self._earlier[band])
        return picture.frame if self._fresh[band] else None

    def lag_s(self, band: Band) -> float:
        return self._thermal_lag_s if band == "ir" else 0.0

    def to_world(self, band: Band) -> Floats:
        """Camera axes to world axes, at the mean time of what its picture shows."""
        if band not in self._to_world:
            back = rotation_vector_to_matrix(np.array(self.rates_radps) * -self.lag_s(band))
            self._to_world[band] = self.attitude @ back @ self.cameras[band].rotation
        return self._to_world[band]

    def down(self, band: Band) -> Floats | None:
        """The vertical in camera axes."""
        return self.attitude[2] @ self.cameras[band].rotation if self.levelled else None

    def clarity(self, band: Band) -> float:
        """Contrast across the frame over its grain; 0 for a frozen camera."""
        return self._pictures[band].clarity() if self.frame(band) else 0.0


class _Picture:
    """A frame that, once one stage has read most of it, serves the others from memory."""

    def __init__(self, frame: Frame) -> None:
        self._source, self._kept = frame, False
        self._centre: Image | None = None
        self._survey: Image | None = None

    @property
    def frame(self) -> Frame:
        # Not stored: a cycle would keep whole pictures alive until the collector runs.
        return Frame(self._source.width, self._source.height, self._draw)

    def _draw(self, window: Window, step: int) -> Image:
        area = (window.x1 - window.x0) * (window.y1 - window.y0)
        if not self._kept and step == 1 and area > 0.7 * self._source.width * self._source.height:
            self._source, self._kept = Frame.of(self._source.read()), True
        return self._source.read(window, step)

    def centre(self) -> Image:
        if self._centre is None:
            x, y = self.frame.width // 2, self.frame.height // 2
            self._centre = self.frame.read(Window(x, y, x + PROBE_PX, y + PROBE_PX))
        return self._centre

    def survey(self) -> Image:
        if self._survey is None:
            self._survey = self.frame.read(step=max(self.frame.width // SURVEY_SAMPLES, 1))
        return self._survey

    def differs(self, other: "_Picture") -> bool:
        # Noise makes any few pixels differ between frames, unless they are clipped.
        return (
            self.centre().tobytes() != other.centre().tobytes()
            or self.survey().tobytes() != other.survey().tobytes()
        )

    def clarity(self) -> float:
        survey = grey(self.survey())
        contrast = np.mean(np.abs(survey[:, 3:] - survey[:, :-3]))
        grains = []
        for share in (0.2, 0.8):  # the plainer of two places, where texture adds least
            x, y = int(share * (self.frame.width - 16)), int(share * (self.frame.height - 16))
            spot = grey(self.frame.read(Window(x, y, x + 16, y + 16)))
            grains.append(np.mean(np.abs(np.diff(np.diff(spot, axis=0), axis=1))) / math.sqrt(2))
        return float(contrast / (min(grains) + 0.5))
