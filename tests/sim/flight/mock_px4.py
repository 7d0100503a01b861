"""A strict stand-in for PX4 SITL's two links, on pymavlink alone. Run as a script, it is `bin/px4`.

It flies on its gyros, and fails on what would stop or mislead the real one.
"""

import math
import os
import select
import socket
import subprocess
import sys
from pathlib import Path

from pymavlink.dialects.v20 import common as mavlink

NO_FAULT, DIES, HANGS, NEVER_ARMS, SKIPS_A_REPLY = range(5)
OFFBOARD = 6 << 16


def product(a, b):
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


class MockPx4:
    def __init__(self, simulator, offboard, companion_address, fault=NO_FAULT):
        self.simulator, self.offboard, self.companion_address = (
            simulator,
            offboard,
            companion_address,
        )
        self.fault = fault
        self.sim_link, self.link = mavlink.MAVLink(None, 1, 1), mavlink.MAVLink(None, 1, 1)
        self.time_us, self.mode, self.armed = 0, 0, False
        self.attitude = self.setpoint = self.imu = self.distance = None
        self.setpoint_us = 0
        self.intervals_us = {0: 1_000_000, 31: 20_000, 32: 20_000, 105: 20_000, 132: 100_000}
        self.due_us = {}

    def serve(self):
        while True:
            ready = select.select([self.simulator, self.offboard], [], [])[0]
            if self.offboard in ready:
                for message in self.link.parse_buffer(self.offboard.recv(65536)):
                    self.obey(message)
                continue
            if not (data := self.simulator.recv(65536)):
                return
            for message in self.sim_link.parse_buffer(data) or ():
                assert message.get_msgbuf()[0] == 0xFD
                if message.get_type() == "DISTANCE_SENSOR":
                    assert message.orientation == 25
                    self.distance = message
                elif self.time_us >= 1_000_000 and self.fault == DIES:
                    return
                elif self.time_us < 1_000_000 or self.fault != HANGS:
                    self.step(message)

    def obey(self, message):
        if message.get_type() == "TIMESYNC":
            self.tell(mavlink.MAVLink_timesync_message(self.time_us * 1000, message.ts1))
        elif message.get_type() == "SET_ATTITUDE_TARGET":
            assert message.type_mask == 7
            self.setpoint, self.setpoint_us = message, self.time_us
        elif message.get_type() == "COMMAND_LONG":
            if message.command == 176:
                assert self.setpoint, "offboard before a setpoint stops the lockstep"
                self.mode = int(message.param2) << 16
            elif message.command == 400:
                ready = self.mode == OFFBOARD and self.fault != NEVER_ARMS
                self.armed = bool(message.param1) and ready
            elif message.command == 511:
                self.intervals_us[int(message.param1)] = message.param2
            self.tell(mavlink.MAVLink_command_ack_message(message.command, 0))

    def step(self, imu):
        assert imu.time_usec == self.time_us + 4000
        assert imu.fields_updated in (0x3F, 0x3F | 0x1C0 | 0x1A00)
        assert 900 < imu.abs_pressure < 1020
        self.time_us, self.imu = imu.time_usec, imu
        if self.time_us < 100_000:  # still booting
            return
        if self.attitude is None:
            assert abs(imu.zacc + 9.81) < 0.5, "it boots at rest, on level ground"
            half_yaw = math.atan2(-imu.ymag, imu.xmag) / 2
            self.attitude = (math.cos(half_yaw), 0, 0, math.sin(half_yaw))
        rates = (imu.xgyro, imu.ygyro, imu.zgyro)
        self.attitude = product(self.attitude, (1, *(0.002 * rate for rate in rates)))
        if self.fault == SKIPS_A_REPLY and self.time_us == 200_000:
            return
        for kind, interval_us in self.intervals_us.items():
            if interval_us > 0 and self.time_us >= self.due_us.setdefault(kind, self.time_us):
                self.due_us[kind] += interval_us
                self.tell(self.telemetry(kind))
        motors = self.motors(rates) if self.armed else [0] * 4
        reply = mavlink.MAVLink_hil_actuator_controls_message(
            self.time_us, motors + [0] * 12, 128 * self.armed, 1
        )
        self.simulator.sendall(reply.pack(self.sim_link))

    def motors(self, rates):
        assert self.time_us - self.setpoint_us < 1_000_000, "offboard was lost"
        w, x, y, z = self.attitude
        error = product((w, -x, -y, -z), self.setpoint.q)
        roll, pitch, yaw = (
            0.12 * (math.copysign(10, error[0]) * part - rate)
            for part, rate in zip(error[1:], rates, strict=True)
        )
        shares = (-roll + pitch + yaw, roll - pitch + yaw, roll + pitch - yaw, -roll - pitch - yaw)
        return [math.sqrt(min(max(self.setpoint.thrust + share, 0), 1)) for share in shares]

    def telemetry(self, kind):
        imu, time_ms = self.imu, self.time_us // 1000
        if kind == 0:
            return mavlink.MAVLink_heartbeat_message(2, 12, 128 * self.armed, self.mode, 4, 3)
        if kind == 31:
            return mavlink.MAVLink_attitude_quaternion_message(time_ms, *self.attitude, 0, 0, 0)
        if kind == 32:
            return mavlink.MAVLink_local_position_ned_message(time_ms, *[0] * 6)
        if kind == 105:
            return mavlink.MAVLink_highres_imu_message(
                self.time_us, imu.xacc, imu.yacc, imu.zacc, *[0] * 8, imu.pressure_alt, 15, 0
            )
        return self.distance if kind == 132 else mavlink.MAVLink_extended_sys_state_message(0, 2)

    def tell(self, message):
        self.offboard.sendto(message.pack(self.link), self.companion_address)


def connect(port):
    simulator = socket.create_connection(("127.0.0.1", port))
    simulator.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return simulator


if __name__ == "__main__":
    assert Path(sys.argv[1], "init.d-posix", "rcS").is_file()
    print("interfaces:", *(name for _, name in socket.if_nameindex()))
    print("environment:", *(f"{k}={v}" for k, v in os.environ.items() if k.startswith("PX4_")))
    print("WARN  [mock] last words", flush=True)
    Path("/tmp/px4_lock-0").touch(exist_ok=False)
    Path("log/day").mkdir(parents=True)
    Path("log/day/flight.ulg").write_bytes(b"ULog")
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", sys.argv[1]])
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 14580))
    fault = int(os.environ.get("PX4_PARAM_MOCK_FAULT", NO_FAULT))
    MockPx4(connect(4560), udp, ("127.0.0.1", 14540), fault).serve()
