import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.core.geometry import matrix_to_euler, rotation_vector_to_quaternion
from landbench.core.mavlink import Codec, mavlink, split_packets
from landbench.core.telemetry import Telemetry


def yawing(count):
    """Packets of an aircraft that turns at 1 rad/s, one every 20 ms."""
    codec = Codec(1, 1)
    turns = (rotation_vector_to_quaternion(np.array([0, 0, 0.02 * i])) for i in range(count))
    return [
        codec.encode(mavlink.MAVLink_attitude_quaternion_message(20 * i, *q * (-1) ** i, 0, 0, 1))
        for i, q in enumerate(turns)
    ]


@given(st.floats(0, 0.25), st.integers(1, 90))
def test_attitude_is_interpolated_and_extrapolated_however_the_bytes_are_cut(time_s, chunk):
    telemetry, data = Telemetry(), b"".join(yawing(10))
    for start in range(0, len(data), chunk):
        telemetry.feed(data[start : start + chunk])
    assert matrix_to_euler(telemetry.attitude_at(time_s))[2] == pytest.approx(time_s, abs=1e-5)


def test_packets_are_split_whole_and_a_cut_one_is_dropped():
    packets = yawing(4)
    assert list(split_packets(b"".join(packets)[:-3])) == packets[:3]


@pytest.mark.parametrize(("centimetres", "expected"), [(250, 2.5), (1200, None), (3, None)])
def test_a_range_outside_the_sensors_limits_is_no_echo(centimetres, expected):
    telemetry = Telemetry()
    message = mavlink.MAVLink_distance_sensor_message(0, 10, 1200, centimetres, 0, 0, 25, 0)
    telemetry.feed(Codec(1, 1).encode(message))
    assert telemetry.range_m == expected
