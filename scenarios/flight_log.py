"""What a trial writes down as it goes: steps.csv's columns, the tlog and the percepts."""

import math
import struct
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.geometry import matrix_to_euler, matrix_to_quaternion, quaternion_to_matrix
from ..core.interfaces import Status
from ..core.mavlink import Codec, split_packets
from ..core.percept_log import encode_percept
from ..core.percepts import Percept
from ..core.truth import BodyState, Truth
from ..results.frame_scores import FrameScore

AXES = ("north", "east", "down")
BODY_COLUMNS = (
    *(f"{axis}_m" for axis in AXES),
    *(f"q{part}" for part in "wxyz"),
    *(f"velocity_{axis}_mps" for axis in AXES),
    *(f"rate_{axis}_radps" for axis in AXES),
)
CONTROL_COLUMNS = (
    "phase",
    *(f"estimate_{axis}_m" for axis in AXES),
    "estimate_error_m",
    "estimate_nees",
    *(f"command_{angle}_deg" for angle in ("roll", "pitch", "yaw")),
    "command_thrust",
)
STATE_COLUMNS = (
    "frame",
    "time_s",
    "armed",
    *BODY_COLUMNS,
    *(f"deck_{name}" for name in BODY_COLUMNS),
)
CHI_SQUARED_95 = 7.815  # three degrees of freedom


def body_row(state: BodyState) -> list[float]:
    """Values for `BODY_COLUMNS`."""
    return [
        *state.position_m.tolist(),
        *matrix_to_quaternion(state.rotation).tolist(),
        *state.velocity_mps.tolist(),
        *state.angular_velocity_radps.tolist(),
    ]


def body_of(row: Floats) -> BodyState:
    return BodyState(row[0:3], quaternion_to_matrix(np.array(row[3:7])), row[7:10], row[10:13])


class FlightLog:
    """A frame's row holds the estimate and the command that stood when it was taken."""

    def __init__(self, pad_present: bool) -> None:
        self._pad_present = pad_present
        self.events: list[tuple[float, str]] = []
        self._rows: list[tuple[Any, ...]] = []
        self._traffic: list[tuple[float, bytes]] = []
        self._percepts: list[str] = []
        self._codec = Codec()
        self._phase = ""
        self._estimate: tuple[float | None, ...] = (None,) * 5
        self._command: tuple[float | None, ...] = (None,) * 4

    def add_traffic(self, time_s: float, data: bytes) -> None:
        self._traffic.append((time_s, data))

    def add_command(self, truth: Truth, data: bytes, status: Status | None) -> None:
        for message in self._codec.decode(data):
            if message.get_type() == "SET_ATTITUDE_TARGET" and any(message.q):
                angles = matrix_to_euler(quaternion_to_matrix(np.array(message.q)))
                self._command = (*map(math.degrees, angles), message.thrust)
        if status is None:
            return
        if status.phase != self._phase:
            self._phase = status.phase
            self.events.append((round(truth.time_s, 3), status.phase))
        self._estimate = (None,) * 5
        if status.pad_m is not None and self._pad_present:
            # Turned by the true attitude, so that it plots against deck minus aircraft.
            rotation = truth.aircraft.rotation
            error = status.pad_m - (truth.deck.position_m - truth.aircraft.position_m) @ rotation
            nees = _normalised_square(error, status.covariance)
            self._estimate = (*(rotation @ status.pad_m).tolist(), math.hypot(*error), nees)

    def add_frame(self, frame: int, truth: Truth, percept: Percept | None) -> None:
        state = (frame, truth.time_s, truth.armed, *body_row(truth.aircraft), *body_row(truth.deck))
        self._rows.append((*state, self._phase, *self._estimate, *self._command))
        if percept:
            self._percepts.append(encode_percept(frame, percept) + "\n")

    def steps(self, scores: Sequence[FrameScore]) -> dict[str, Sequence[Any]]:
        names = STATE_COLUMNS + CONTROL_COLUMNS
        columns: dict[str, Sequence[Any]] = dict(
            zip(names, zip(*self._rows, strict=True), strict=True)
        )
        for score_field in fields(FrameScore):
            columns[score_field.name] = [getattr(score, score_field.name) for score in scores]
        return columns

    def files(self) -> dict[str, bytes]:
        # A tlog puts the time in microseconds, big-endian, before each packet.
        tlog = b"".join(
            struct.pack(">Q", round(time_s * 1e6)) + packet
            for time_s, data in self._traffic
            for packet in split_packets(data)
        )
        return {"mavlink.tlog": tlog, "percepts.jsonl": "".join(self._percepts).encode()}


def _normalised_square(error: Floats, covariance: Floats | None) -> float | None:
    try:
        return None if covariance is None else float(error @ np.linalg.solve(covariance, error))
    except np.linalg.LinAlgError:  # a user's filter may leave an axis out
        return None


def estimate_coverage(nees: Sequence[float | None]) -> float | None:
    """The share of frames in which truth lay inside the controller's 95% region."""
    stated = [value for value in nees if value is not None]
    return sum(value <= CHI_SQUARED_95 for value in stated) / len(stated) if stated else None
