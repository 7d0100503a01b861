"""Run a program in Linux namespaces of its own. This file is a script, and imports only stdlib.

    python sandbox.py CHANNEL_FD [PROGRAM ARGUMENT...]

PX4 binds UDP on every interface and keeps a lock and a socket in /tmp. Here it finds only a
loopback interface and a /tmp of its own. A socket stays in the namespace where it was made, so
the two that reach PX4 are made here and handed out through the channel, with the working folder.
When the channel closes, even by the owner's death, the program and all its children are killed.
Without a program, this only shows whether the namespaces can be made.
"""

import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

SIMULATOR_PORT, OFFBOARD_PORT = 4560, 14540
WORKING_FOLDER = Path("/tmp/.landbench-px4")

NEW_MOUNTS, NEW_USERS, NEW_PIDS, NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000
BIND, MOVE, RECURSIVE, PRIVATE = 0x1000, 0x2000, 0x4000, 0x40000
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 0x1
SIGNAL_AT_PARENTS_DEATH = 1


def main(channel: socket.socket, command: list[str]) -> int:
    _enter_namespaces()
    _make_tmp_private()
    simulator, offboard = socket.socket(), socket.socket(type=socket.SOCK_DGRAM)
    fcntl.ioctl(offboard, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
    if not command:
        return 0
    simulator.bind(("127.0.0.1", SIMULATOR_PORT))
    simulator.listen()
    offboard.bind(("127.0.0.1", OFFBOARD_PORT))
    folder = os.open(WORKING_FOLDER, os.O_RDONLY)
    socket.send_fds(channel, [b"ready"], [simulator.fileno(), offboard.fileno(), folder])
    # As process 1 of its namespace, the program takes all its children with it.
    program = subprocess.Popen(
        command,
        cwd=WORKING_FOLDER,
        preexec_fn=lambda: _call("prctl", SIGNAL_AT_PARENTS_DEATH, int(signal.SIGKILL)),
    )
    while program.poll() is None:
        if select.select([channel], [], [], 0.05)[0]:
            program.kill()
            program.wait()
    return program.returncode


def _enter_namespaces() -> None:
    spaces = NEW_MOUNTS | NEW_PIDS | NEW_NETWORK
    try:
        _call("unshare", spaces)
    except PermissionError:  # not root: a user namespace grants the right to make the others
        user, group = os.geteuid(), os.getegid()
        _call("unshare", spaces | NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _make_tmp_private() -> None:
    """The new /tmp is in memory, and links to the old one's entries: PX4 may be built there."""
    stage = Path("/dev/shm")
    _mount("none", "/", RECURSIVE | PRIVATE)
    _mount("tmpfs", stage, 0)
    (stage / ".outside").mkdir()
    (stage / WORKING_FOLDER.name).mkdir()
    _mount("/tmp", stage / ".outside", BIND | RECURSIVE)
    for entry in Path("/tmp").iterdir():
        if not entry.name.startswith(("px4_lock", "px4-sock", ".outside", WORKING_FOLDER.name)):
            (stage / entry.name).symlink_to(Path(".outside", entry.name))
    _mount(stage, "/tmp", MOVE)


def _mount(source: str | Path, target: str | Path, flags: int) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), b"tmpfs", ctypes.c_ulong(flags), None)


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    try:
        sys.exit(main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:]))
    except OSError as error:
        sys.exit(str(error))
