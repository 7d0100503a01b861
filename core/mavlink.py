"""MAVLink 2 bytes, and the few PX4 conventions that both ends of the link share."""

from collections.abc import Iterator
from typing import Any

from pymavlink.dialects.v20 import common

mavlink: Any = common

OFFBOARD_MAIN_MODE = 6
OFFBOARD_MODE = OFFBOARD_MAIN_MODE << 16  # as HEARTBEAT.custom_mode
FORCE_DISARM = 21196  # second parameter of MAV_CMD_COMPONENT_ARM_DISARM
IGNORE_BODY_RATES = 7  # SET_ATTITUDE_TARGET's mask for attitude and thrust


class Codec:
    """One end of a link: numbers what it sends, and keeps a half-received message."""

    def __init__(self, system_id: int = 1, component_id: int = 191) -> None:
        """The default component is an onboard computer."""
        self._link = mavlink.MAVLink(None, system_id, component_id)
        self._link.robust_parsing = True

    def encode(self, message: Any) -> bytes:
        packet = message.pack(self._link)
        self._link.seq = (self._link.seq + 1) % 256
        return bytes(packet)

    def decode(self, data: bytes) -> list[Any]:
        """The whole messages so far. Damaged bytes are dropped, as on a radio."""
        messages = self._link.parse_buffer(data) if data else None
        return [message for message in messages or () if message.get_msgId() >= 0]


def split_packets(data: bytes) -> Iterator[bytes]:
    """Cuts whole MAVLink 1 and 2 packets apart, without the cost of decoding them."""
    start = 0
    while start + 2 < len(data):
        if data[start] == mavlink.PROTOCOL_MARKER_V2:
            signed = data[start + 2] & mavlink.MAVLINK_IFLAG_SIGNED
            overhead = 12 + signed * mavlink.MAVLINK_SIGNATURE_BLOCK_LEN
        elif data[start] == mavlink.PROTOCOL_MARKER_V1:
            overhead = 8
        else:
            start += 1
            continue
        end = start + overhead + data[start + 1]
        if end <= len(data):
            yield data[start:end]
        start = end
