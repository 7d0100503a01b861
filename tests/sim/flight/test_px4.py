import os
import runpy
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from landbench.core.errors import InputError
from landbench.core.geometry import matrix_to_euler
from landbench.core.mavlink import mavlink
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import fly
from landbench.sim.flight.protocol import Mode
from landbench.sim.flight.px4 import autopilot, link
from landbench.sim.flight.px4.process import Px4Error, Px4Process, check_px4, why_no_sandbox
from landbench.sim.flight.settings import AutopilotSettings

MOCK_FILE = Path(__file__).with_name("mock_px4.py")
mock = SimpleNamespace(**runpy.run_path(str(MOCK_FILE)))
PX4 = {"name": "px4"}
needs_namespaces = pytest.mark.skipif(bool(why_no_sandbox()), reason="no Linux namespaces")
needs_px4 = pytest.mark.skipif(not os.environ.get("PX4_BINARY"), reason="PX4_BINARY is not set")


@pytest.fixture
def mock_in_a_thread(monkeypatch):
    """In place of the sandboxed process, so that the protocol is tested on any machine."""

    class Process:
        def __init__(self, binary, parameters):
            self.listener = socket.create_server(("127.0.0.1", 0))
            self.offboard, theirs = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
            for end in (self.offboard, theirs):
                end.bind(("127.0.0.1", 0))
            monkeypatch.setattr(link, "PX4_OFFBOARD_PORT", theirs.getsockname()[1])
            self.lifeline, alive = socket.socketpair()
            simulator = mock.connect(self.listener.getsockname()[1])
            fault = parameters.get("MOCK_FAULT", mock.NO_FAULT)
            px4 = mock.MockPx4(simulator, theirs, self.offboard.getsockname(), fault)

            def serve():
                with alive, simulator, theirs, suppress(ConnectionError):
                    px4.serve()

            threading.Thread(target=serve, daemon=True).start()

        def console(self):
            return b""

        def last_words(self):
            return "the mock's"

        def stop(self):
            for end in (self.listener, self.offboard, self.lifeline):
                end.close()
            return {}

    monkeypatch.setattr(autopilot, "Px4Process", Process)
    monkeypatch.setattr(autopilot, "check_px4", lambda settings: None)


@pytest.fixture
def mock_binary(tmp_path):
    (tmp_path / "etc" / "init.d-posix").mkdir(parents=True)
    (tmp_path / "etc" / "init.d-posix" / "rcS").touch()
    binary = tmp_path / "bin" / "px4"
    binary.parent.mkdir()
    binary.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{MOCK_FILE}" "$@"\n')
    binary.chmod(0o755)
    return binary


def processes_naming(folder):
    found = []
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if os.fsencode(folder / "etc") in command_line.read_bytes():
                found.append(command_line)
    return found


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def check_hand_over(b, position, velocity, yaw_deg):
    assert b.truth.time_s == 0
    assert b.body.position_m == pytest.approx(position, abs=0.1)
    assert b.body.velocity_mps == pytest.approx(velocity, abs=0.1)
    assert b.euler_deg[2] == pytest.approx(yaw_deg, abs=2)
    assert (b.truth.armed, b.telemetry.armed, b.impacts) == (True, True, [])
    counts = Counter(reply.get_type() for reply in b.send(wait_s=2))
    assert b.body.velocity_mps == pytest.approx(velocity, abs=0.5)
    rates = [counts[kind] / 2 for kind in ("ATTITUDE_QUATERNION", "HIGHRES_IMU", "DISTANCE_SENSOR")]
    assert rates == pytest.approx((50, 50, 20), rel=0.1)
    assert not {"LOCAL_POSITION_NED", "ODOMETRY", "ALTITUDE", "VFR_HUD", "TIMESYNC"} & set(counts)
    assert b.telemetry.inertial[-1].time_s == pytest.approx(2, abs=0.05)
    b.stream(b.attitude(10, 0, yaw_deg), 1)
    assert b.euler_deg[:2] == pytest.approx((10, 0), abs=2.5)
    b.kill(wait_s=0.1)
    assert not b.truth.armed


@pytest.mark.usefixtures("mock_in_a_thread")
def test_the_mock_is_flown_to_the_start_and_handed_over(bench, monkeypatch):
    monkeypatch.setattr(link, "SKIPPED_REPLY_S", 0.2)
    skipping = PX4 | {"parameters": {"MOCK_FAULT": mock.SKIPS_A_REPLY}}
    b = bench((2, 3, -8), (2, 1, 0), 1.0, autopilot=skipping)
    check_hand_over(b, (2, 3, -8), (2, 1, 0), 57.3)


@pytest.mark.usefixtures("mock_in_a_thread")
@pytest.mark.parametrize(
    ("fault", "message"),
    [("DIES", "PX4 died"), ("HANGS", "stopped answering within 1 s"), ("NEVER_ARMS", "not arm")],
)
def test_a_failing_px4_is_named(bench, monkeypatch, fault, message):
    monkeypatch.setattr(autopilot, "LONGEST_WAIT_TO_ARM_S", 3)
    with pytest.raises(Px4Error, match=f"{message}.*the mock's"):
        bench(autopilot=PX4 | {"timeout_s": 1, "parameters": {"MOCK_FAULT": getattr(mock, fault)}})


def test_a_missing_px4_is_bad_input(monkeypatch, mock_binary):
    monkeypatch.delenv("PX4_BINARY", raising=False)
    with pytest.raises(InputError, match=r"needs autopilot\.binary or PX4_BINARY"):
        check_px4(AutopilotSettings())
    monkeypatch.setenv("PX4_BINARY", str(mock_binary.parent))
    with pytest.raises(InputError, match=r"PX4_BINARY: .* not an executable file"):
        check_px4(AutopilotSettings())
    (mock_binary.parents[1] / "etc" / "init.d-posix" / "rcS").unlink()
    with pytest.raises(InputError, match=r"autopilot\.binary: .* not in a PX4 SITL build"):
        check_px4(AutopilotSettings(binary=str(mock_binary)))


@needs_namespaces
def test_sandboxed_flights_share_nothing_and_leave_nothing(
    bench, mock_binary, tmp_path, monkeypatch
):
    monkeypatch.setenv("PX4_NET_INTERFACE", "lo")
    settings = PX4 | {"binary": str(mock_binary), "parameters": {"MC_ROLL_P": 5.5}}
    benches = [bench((0, 0, -2), autopilot=settings) for _ in range(2)]
    assert len(processes_naming(tmp_path)) == 6  # each has its sandbox, PX4 and a child of PX4
    for b in benches:
        b.send(wait_s=0.5)
        files = b.flight.close()
        assert files["px4.ulg"] == b"ULog"
        assert b"PX4_PARAM_EKF2_GPS_CTRL=0" in files["px4.txt"]
        assert b"PX4_PARAM_MC_ROLL_P=5.5" in files["px4.txt"]
        assert b"PX4_NET_INTERFACE" not in files["px4.txt"]
        assert b"interfaces: lo\n" in files["px4.txt"]
    assert not processes_naming(tmp_path)


@needs_namespaces
def test_a_px4_that_dies_leaves_its_last_words_and_no_process(bench, mock_binary, tmp_path):
    with pytest.raises(Px4Error, match=r"PX4 died.*last words") as raised:
        bench(autopilot=PX4 | {"binary": str(mock_binary), "parameters": {"MOCK_FAULT": mock.DIES}})
    assert "Error" not in str(raised.value)
    assert not processes_naming(tmp_path)


@needs_namespaces
def test_px4_does_not_outlive_a_killed_landbench(mock_binary, tmp_path):
    script = (
        f"import pathlib, sys; from {Px4Process.__module__} import Px4Process;"
        "px4 = Px4Process(pathlib.Path(sys.argv[1]), {}); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, mock_binary], stdin=subprocess.PIPE
    ) as owner:
        assert eventually(lambda: len(processes_naming(tmp_path)) == 3)
        owner.kill()
    assert eventually(lambda: not processes_naming(tmp_path))


@needs_px4
def test_real_px4_is_flown_to_the_start_and_handed_over(bench):
    weather = {"wind_mps": 4, "turbulence": 0}
    b = bench((2, 3, -25), (3, 1, 0), 1.0, autopilot=PX4, weather=weather)
    check_hand_over(b, (2, 3, -25), (3, 1, 0), 57.3)
    assert b.flight.close()["px4.ulg"].startswith(b"ULog")


@needs_px4
@pytest.mark.parametrize("aircraft", [{}, {"mass_kg": 6, "rotor_offset_m": 0.32}])
def test_both_autopilots_answer_a_step_alike(bench, aircraft):
    responses = []
    for name in ("embedded", "px4"):
        exact = {"name": name, "tilt_error_deg": 0, "yaw_error_deg": 0}
        b = bench(autopilot=exact, aircraft=aircraft)
        step, angles = b.attitude(10, -5, 20), []
        b.send(step)
        b.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 6, wait_s=0.05 if name == "px4" else 0)
        for _ in range(30):
            b.send(step, wait_s=0.05)
            angles.append(np.degrees(matrix_to_euler(b.telemetry.attitude_at(b.time_s))))
        responses.append(np.array(angles))
    assert responses[0][1:] == pytest.approx(responses[1][:-1], abs=1.5)


@needs_px4
@pytest.mark.parametrize("name", ["embedded", "px4"])
def test_both_autopilots_refuse_and_fall_back_alike(bench, name):
    b = bench(autopilot={"name": name})
    b.send(b.attitude())
    b.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 6, wait_s=0.1)
    results = [
        b.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, wait_s=0.1),
        b.command(mavlink.MAV_CMD_DO_SET_MODE, 1, 3, wait_s=0.1),
    ]
    assert results == [mavlink.MAV_RESULT_TEMPORARILY_REJECTED] * 2
    b.send(wait_s=8)
    assert b.mode == Mode.LAND
    assert b.body.velocity_mps[2] == pytest.approx(0.7, abs=0.2)
    b.stream(b.attitude(), 1.5)
    assert b.telemetry.offboard


@needs_px4
def test_real_px4_follows_velocity_setpoints_when_aided(bench):
    b = bench(autopilot=PX4 | {"aided": True})
    b.stream(b.local(vx=2, vy=-1, z=-15), 12)
    assert b.body.velocity_mps == pytest.approx((2, -1, 0), abs=0.2)
    assert b.body.position_m[2] == pytest.approx(-15, abs=0.7)


@needs_px4
def test_a_parameter_that_real_px4_lacks_is_bad_input(bench):
    with pytest.raises(InputError, match=r"autopilot\.parameters: .* MC_ROL_P"):
        bench(autopilot=PX4 | {"parameters": {"MC_ROL_P": 5, "MC_PITCH_P": 5}})


@needs_px4
def test_real_px4_lands_on_the_vehicle():
    record = fly(trial_settings(["scenario=day", "autopilot=px4"]), 0)
    assert record.result["outcome"] == "landed"
    assert {"px4.ulg", "px4.txt"} <= set(record.files)
