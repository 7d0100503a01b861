"""Finding, starting and stopping PX4. Nothing heavy is imported, so checks are quick."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import IO

from ....core.errors import InputError
from ..settings import AutopilotSettings

SANDBOX = Path(__file__).with_name("sandbox.py")
BUILD_GUIDE = "https://docs.px4.io/main/en/dev_setup/building_px4"


class Px4Error(RuntimeError):
    """PX4 hung, died or would not fly."""


def check_px4(settings: AutopilotSettings) -> Path:
    """The binary's path, or an InputError that says why PX4 cannot be started."""
    key = "autopilot.binary" if settings.binary else "PX4_BINARY"
    name = settings.binary or os.environ.get("PX4_BINARY")
    if not name:
        raise InputError(
            "autopilot=px4 needs autopilot.binary or PX4_BINARY: the path of"
            f" build/px4_sitl_default/bin/px4 (see {BUILD_GUIDE})"
        )
    binary = Path(name).expanduser().resolve()
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        raise InputError(f"{key}: {name} is not an executable file")
    if not (_start_scripts(binary) / "init.d-posix" / "rcS").is_file():
        raise InputError(
            f"{key}: {name} is not in a PX4 SITL build folder: there is no"
            f" {_start_scripts(binary)}/init.d-posix/rcS"
        )
    if reason := why_no_sandbox():
        raise InputError(
            "autopilot=px4 needs Linux user namespaces, to keep PX4's open UDP ports off the"
            f" network, and this machine refuses them ({reason}); see docs/px4.md"
        )
    return binary


@cache
def why_no_sandbox() -> str | None:
    if sys.platform != "linux":
        return f"it runs {sys.platform}"
    with tempfile.TemporaryFile() as console:
        sandbox, channel = _start_sandbox([], {}, console)
        with channel:
            failed = sandbox.wait()
        console.seek(0)
        return console.read().decode(errors="replace").strip() if failed else None


class Px4Process:
    """`listener` takes PX4's simulator link, and `offboard` is its companion computer's link."""

    def __init__(self, binary: Path, parameters: Mapping[str, float]) -> None:
        environment = {"PX4_SIM_MODEL": "none_iris"}
        environment |= {f"PX4_PARAM_{name}": str(value) for name, value in parameters.items()}
        command = [str(binary), str(_start_scripts(binary)), "-d"]
        self._console = tempfile.TemporaryFile()  # noqa: SIM115
        self._sandbox, self.lifeline = _start_sandbox(command, environment, self._console)
        """Becomes readable when PX4 has died."""
        descriptors = socket.recv_fds(self.lifeline, 16, 3)[1]
        if len(descriptors) != 3:
            raise Px4Error(f"PX4's sandbox did not start: {self.last_words()}")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        self.listener = socket.socket(fileno=descriptors[0])
        self.offboard = socket.socket(fileno=descriptors[1])
        self._folder = descriptors[2]

    def console(self) -> bytes:
        descriptor = self._console.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0)

    def last_words(self) -> str:
        lines = self.console().decode(errors="replace").splitlines()
        lines = [line for line in lines if "poll timeout" not in line]  # it was waiting for us
        complaints = [line for line in lines if "WARN" in line or "ERROR" in line]
        return " | ".join(dict.fromkeys(complaints[-3:] + lines[-1:])) or "it printed nothing"

    def stop(self) -> dict[str, bytes]:
        """Kill PX4, and return its console output and its ULog."""
        self.lifeline.shutdown(socket.SHUT_RDWR)
        self._sandbox.wait()
        logs = sorted(Path(f"/proc/self/fd/{self._folder}").glob("log/*/*.ulg"))
        files = {"px4.txt": self.console()}
        for index, log in enumerate(logs):  # PX4 begins a new one each time it is armed
            files[f"px4-{index + 1}.ulg" if index else "px4.ulg"] = log.read_bytes()
        os.close(self._folder)
        for resource in (self.lifeline, self.listener, self.offboard, self._console):
            resource.close()
        return files


def _start_scripts(binary: Path) -> Path:
    return binary.parent.parent / "etc"


def _start_sandbox(
    command: list[str], environment: dict[str, str], console: IO[bytes]
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    # Little is inherited: variables such as PX4_SIM_HOSTNAME would change PX4's links.
    paths = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    ours, theirs = socket.socketpair()
    with theirs:
        sandbox = subprocess.Popen(
            [sys.executable, "-I", "-S", str(SANDBOX), str(theirs.fileno()), *command],
            env=paths | environment,
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C reaches landbench, whose exit then stops PX4
        )
    return sandbox, ours
