"""Hands the aircraft to any MAVLink program, over UDP on loopback and in real time."""

import math
import select
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.geometry import matrix_to_quaternion
from ..core.interfaces import Onboard
from ..core.mavlink import Codec, mavlink
from ..core.percepts import Percept
from ..core.telemetry import Telemetry
from .settings import ControllerSettings

LOOPBACK = "127.0.0.1"
REPLY_WINDOW_S = 0.015  # what the program sends within it acts in the same control step
GREETING_INTERVAL_S = 0.2


class ExternalController:
    """Like PX4, it sends to `port`, listens at `own_port`, and adopts the first sender."""

    def __init__(self, onboard: Onboard, settings: ControllerSettings) -> None:
        self._pad_size_m, self._settings = onboard.pad.size_m, settings
        self._codec = Codec(1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER2)
        self._program = (LOOPBACK, settings.port)
        self._telemetry: list[bytes] = []
        self._wall_at_zero_s: float | None = None
        if settings.port == settings.own_port:
            raise InputError("controller.port and controller.own_port must differ")
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            self._socket.bind((LOOPBACK, settings.own_port))
        except OSError as error:
            self._socket.close()
            raise InputError(
                f"controller.own_port: cannot listen on UDP port {settings.own_port}"
                f" ({error.strerror}); is another trial or a PX4 running?"
            ) from None
        self._socket.setblocking(False)

    def command(self, time_s: float, percepts: Sequence[Percept], telemetry: Telemetry) -> bytes:
        if self._wall_at_zero_s is None:
            self._wait_for_program(bytes(telemetry.latest["HEARTBEAT"].get_msgbuf()))
            telemetry.listeners.append(self._telemetry.append)
            self._wall_at_zero_s = -math.inf
        # A step that comes late is not made up for: the program would meet a burst.
        self._wall_at_zero_s = max(self._wall_at_zero_s, time.monotonic() - time_s)
        time.sleep(max(self._wall_at_zero_s + time_s - time.monotonic(), 0.0))
        targets = filter(None, (self._landing_target(percept, telemetry) for percept in percepts))
        for data in (*filter(None, self._telemetry), *map(self._codec.encode, targets)):
            self._socket.sendto(data, self._program)
        self._telemetry.clear()
        time.sleep(REPLY_WINDOW_S)
        return self._collect()

    def close(self) -> None:
        self._socket.close()

    def _wait_for_program(self, heartbeat: bytes) -> None:
        """The trial's clock stands still meanwhile."""
        deadline_s = time.monotonic() + self._settings.wait_s
        while time.monotonic() < deadline_s:
            self._socket.sendto(heartbeat, self._program)
            if select.select([self._socket], [], [], GREETING_INTERVAL_S)[0]:
                self._program = self._socket.recvfrom(65536, socket.MSG_PEEK)[1]
                return
        raise InputError(
            f"controller=external: no MAVLink program answered within {self._settings.wait_s:g} s"
            f" (controller.wait_s); start one that listens on UDP {LOOPBACK}:{self._settings.port}"
            " and sends a heartbeat"
        )

    def _collect(self) -> bytes:
        commands = b""
        with suppress(BlockingIOError):
            while True:
                data, sender = self._socket.recvfrom(65536)
                if sender == self._program:
                    commands += data
        return commands

    def _landing_target(self, percept: Percept, telemetry: Telemetry) -> Any:
        """From the aircraft to the pad in NED, by the attitude estimated for the exposure."""
        attitude = telemetry.attitude_at(percept.time_s)
        if percept.pad is None or attitude is None:
            return None
        age_s = telemetry.inertial[-1].time_s - percept.time_s
        forward, right, down = percept.pad.position_m
        distance_m = float(np.linalg.norm(percept.pad.position_m))
        size_rad = 2 * math.atan2(self._pad_size_m / 2, distance_m)
        return mavlink.MAVLink_landing_target_message(
            telemetry.latest["HIGHRES_IMU"].time_usec - round(age_s * 1e6),
            0,
            mavlink.MAV_FRAME_LOCAL_OFFSET_NED,
            math.atan2(right, down),  # as in an image whose top is the nose: right, then down
            math.atan2(-forward, down),
            distance_m,
            size_rad,
            size_rad,
            *(attitude @ percept.pad.position_m),
            list(matrix_to_quaternion(attitude @ percept.pad.rotation)),
            mavlink.LANDING_TARGET_TYPE_VISION_FIDUCIAL,
            1,
        )
