"""PX4's two links: lockstep sensors and motors over TCP, and the companion's MAVLink over UDP."""

import select
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ....core.mavlink import Codec, mavlink, split_packets
from .process import Px4Error

PX4_OFFBOARD_PORT = 14580
# PX4 can skip a reply as it changes mode, and then waits for more time to pass.
SKIPPED_REPLY_S = 1.0
BOOT_STEP_S = 0.004  # its start-up script runs on wall time, and needs simulated time to pass
READING_S = 0.25
PING_TAG = 0x6C616E64


def packets(datagram: bytes) -> Iterator[tuple[int, bytes]]:
    """Message ids and bytes of PX4's MAVLink 2 packets, known to pymavlink or not."""
    for packet in split_packets(datagram):
        if packet[0] == mavlink.PROTOCOL_MARKER_V2:
            yield int.from_bytes(packet[7:10], "little"), packet


class Px4Link:
    def __init__(
        self,
        listener: socket.socket,
        offboard: socket.socket,
        lifeline: socket.socket,
        timeout_s: float,
    ) -> None:
        """`lifeline` becomes readable if PX4 dies."""
        self._offboard, self._lifeline, self._timeout_s = offboard, lifeline, timeout_s
        self._px4_address = ("127.0.0.1", PX4_OFFBOARD_PORT)
        self._simulator_codec, self._ping_codec = Codec(1, 51), Codec(1, 192)
        self._received: list[tuple[int, bytes]] = []
        self._pings = self._pings_answered = 0
        self._silent_s = 0.0
        self.actuators: Any = None
        """The last HIL_ACTUATOR_CONTROLS; None while PX4 boots."""
        while not self._wait(listener, timeout_s, "did not connect"):
            pass
        self._simulator = listener.accept()[0]
        self._simulator.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        offboard.setblocking(False)

    def step(self, messages: list[Any], time_us: int) -> None:
        """Send one step's sensor messages, and wait until PX4 has answered with its motors."""
        booting = self.actuators is None
        patience_s = BOOT_STEP_S if booting else SKIPPED_REPLY_S
        silence = "did not start its motor outputs" if booting else "stopped answering"
        answered = False
        try:
            self._simulator.sendall(b"".join(map(self._simulator_codec.encode, messages)))
            while not answered and self._wait(self._simulator, patience_s, silence):
                if not (data := self._simulator.recv(65536)):
                    raise ConnectionError
                for message in self._simulator_codec.decode(data):
                    if message.get_msgId() == mavlink.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS:
                        self.actuators, self._silent_s = message, 0.0
                        answered = message.time_usec >= time_us
        except ConnectionError:
            raise Px4Error("PX4 died") from None
        self._drain()

    def send(self, commands: bytes, wait: bool = True) -> None:
        """Return when PX4 has read `commands`, so that a busy machine does not delay them.

        It reads them on wall time, in order, so the reply to a TIMESYNC after them is the proof.
        A change of stream rate holds its reader until simulated time passes, so the wait is short.
        """
        self._offboard.sendto(commands, self._px4_address)
        if not wait:
            return
        self._pings += 1
        ping = mavlink.MAVLink_timesync_message(0, PING_TAG << 32 | self._pings)
        self._offboard.sendto(self._ping_codec.encode(ping), self._px4_address)
        while self._pings_answered < self._pings:
            if not self._wait(self._offboard, READING_S, "stopped answering"):
                break
            self._drain()

    def receive(self) -> list[tuple[int, bytes]]:
        """Message ids and bytes of the telemetry since the last call."""
        received, self._received = self._received, []
        return received

    def close(self) -> None:
        self._simulator.close()

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while True:
                for message_id, packet in packets(self._offboard.recv(65536)):
                    if message_id == mavlink.MAVLINK_MSG_ID_TIMESYNC:
                        (reply,) = self._ping_codec.decode(packet)
                        if reply.ts1 >> 32 == PING_TAG:
                            self._pings_answered = reply.ts1 % 2**32
                            continue
                    self._received.append((message_id, packet))

    def _wait(self, source: socket.socket, patience_s: float, silence: str) -> bool:
        """Whether `source` became readable. Only time spent waiting here counts towards a hang."""
        began_s = time.monotonic()
        ready = select.select([source, self._lifeline], [], [], min(patience_s, self._timeout_s))[0]
        self._silent_s += time.monotonic() - began_s
        if self._lifeline in ready:
            raise Px4Error("PX4 died")
        if self._silent_s >= self._timeout_s:
            raise Px4Error(f"PX4 {silence} within {self._timeout_s:g} s (autopilot.timeout_s)")
        return bool(ready)
