import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from landbench.core.errors import InputError
from landbench.core.mavlink import Codec, mavlink
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import Trial, fly

EXAMPLE = Path(__file__).parents[2] / "examples" / "mavsdk_lander.py"


def udp_socket(port=0):
    made = socket.socket(type=socket.SOCK_DGRAM)
    made.bind(("127.0.0.1", port))
    return made


def external(*overrides):
    with udp_socket() as first, udp_socket() as second:
        port, own_port = first.getsockname()[1], second.getsockname()[1]
    ports = [f"controller.port={port}", f"controller.own_port={own_port}"]
    return trial_settings(["controller=external", "perception=oracle", *ports, *overrides])


def test_a_program_gets_telemetry_and_the_pad_in_real_time_and_is_obeyed():
    settings = external("autopilot.tilt_error_deg=0", "autopilot.yaw_error_deg=0")
    codec, aircraft = Codec(245, 190), ("127.0.0.1", settings.controller.own_port)
    kill = mavlink.MAVLink_command_long_message(1, 1, 400, 0, 0, 21196, *[0] * 5)
    with udp_socket() as program, udp_socket() as stranger, Trial(settings, 3) as trial:
        program.sendto(codec.encode(mavlink.MAVLink_heartbeat_message(6, 8, 0, 0, 0, 3)), aircraft)
        stranger.sendto(codec.encode(kill), aircraft)
        offsets_m, began_s = {}, time.monotonic()
        for _ in range(11):
            truth = trial.frame_truth
            offsets_m[round(truth.time_s, 3)] = truth.deck.position_m - truth.aircraft.position_m
            trial.step()
        assert time.monotonic() - began_s >= 0.5
        assert trial.truth.armed

        program.settimeout(5)
        heard = {}
        while "LANDING_TARGET" not in heard:
            heard |= {message.get_type(): message for message in codec.decode(program.recv(65536))}
        assert {"ATTITUDE_QUATERNION", "HIGHRES_IMU", "DISTANCE_SENSOR"} <= set(heard)
        target = heard["LANDING_TARGET"]
        assert (target.frame, target.position_valid) == (mavlink.MAV_FRAME_LOCAL_OFFSET_NED, 1)
        offset_m = offsets_m[round(target.time_usec * 1e-6 - 60, 3)]
        assert (target.x, target.y, target.z) == pytest.approx(offset_m, abs=0.05)
        assert target.distance == pytest.approx(np.linalg.norm(offset_m), abs=0.05)

        program.sendto(codec.encode(kill), aircraft)
        trial.step()
        assert not trial.truth.armed


def test_no_program_and_a_busy_port_are_bad_input():
    settings = external("controller.wait_s=0.1")
    with pytest.raises(InputError, match="no MAVLink program answered"):
        fly(settings, 0)
    with udp_socket(settings.controller.own_port), pytest.raises(InputError, match="own_port"):
        fly(settings, 0)


def test_the_mavsdk_example_lands_on_the_moving_vehicle():
    pytest.importorskip("mavsdk")
    assert "import landbench" not in EXAMPLE.read_text()
    settings = external(
        "perception=full", "start.lowest_m=8", "start.highest_m=10", "start.offset_m=2"
    )
    command = [sys.executable, EXAMPLE, "--port", str(settings.controller.port)]
    with subprocess.Popen(command) as program:
        try:
            assert fly(settings, 0).result["outcome"] == "landed"
            assert program.wait(30) == 0
        finally:
            program.kill()
