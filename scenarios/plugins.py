"""Users' classes in the loop: building them, and naming them when they misbehave."""

import inspect
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from hydra.utils import get_object, instantiate

from ..core.errors import PluginError
from ..core.frames import Capture
from ..core.interfaces import Status
from ..core.mavlink import Codec
from ..core.percepts import LABELS, Percept
from ..core.settings import Plugin
from ..core.telemetry import Telemetry


@contextmanager
def blamed_on(plugin: Plugin) -> Iterator[None]:
    try:
        yield
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{plugin.target}: {type(error).__name__}: {error}") from error


def build(plugin: Plugin, **offered: Any) -> Any:
    """Construct it from its own arguments, and from those of `offered` that it names."""
    with blamed_on(plugin):
        constructor = get_object(plugin.target)
        wanted = inspect.signature(constructor).parameters
        arguments = instantiate(plugin.arguments, _convert_="all") or {}
        return constructor(**{k: v for k, v in offered.items() if k in wanted}, **arguments)


class CheckedPerception:
    def __init__(self, plugin: Plugin, **offered: Any) -> None:
        self._plugin = plugin
        self._perception = build(plugin, **offered)

    def perceive(self, capture: Capture, telemetry: Telemetry) -> Percept:
        with blamed_on(self._plugin):
            percept = self._perception.perceive(capture, telemetry)
            _check_percept(percept, capture)
        return percept


class CheckedController:
    def __init__(self, plugin: Plugin, **offered: Any) -> None:
        self._plugin = plugin
        self._controller = build(plugin, **offered)
        self._codec = Codec()
        self.status: Status | None = None

    def close(self) -> None:
        with blamed_on(self._plugin):
            getattr(self._controller, "close", lambda: None)()

    def command(self, time_s: float, percepts: Sequence[Percept], telemetry: Telemetry) -> bytes:
        with blamed_on(self._plugin):
            data = self._controller.command(time_s, percepts, telemetry)
            if not isinstance(data, bytes | bytearray):
                raise TypeError(f"command() returned {type(data).__name__}, not MAVLink bytes")
            for message in self._codec.decode(bytes(data)):
                _check_setpoint(message)
            self.status = status = getattr(self._controller, "status", None)
            if status is not None:
                _check_status(status)
        return bytes(data)


def _check_array(name: str, value: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(value).__name__}")
    if value.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {value.shape}")
    if not np.isfinite(value).all():
        raise ValueError(f"{name} holds NaN or infinity")


def _check_percept(percept: Any, capture: Capture) -> None:
    if not isinstance(percept, Percept):
        raise TypeError(f"perceive() returned {type(percept).__name__}, not a Percept")
    if percept.time_s != capture.time_s:
        raise ValueError(f"time_s is {percept.time_s}, but the capture's is {capture.time_s}")
    if pad := percept.pad:
        _check_array("pad.position_m", pad.position_m, (3,))
        _check_array("pad.rotation", pad.rotation, (3, 3))
        _check_array("pad.covariance", pad.covariance, (6, 6))
    fitted = [band for band in ("rgb", "ir") if getattr(capture, band)]
    if percept.detections and percept.band not in fitted:
        raise ValueError(f"band is {percept.band!r}, but the rig has {fitted}")
    for detection in percept.detections:
        if detection.label not in LABELS:
            raise ValueError(f"label {detection.label!r} is not one of {LABELS}")
        _check_array(
            "a detection's box and score", np.array([*detection.box, detection.score]), (5,)
        )
    if flow := percept.flow:
        _check_array("flow.before", flow.before, (len(flow.before), 3))
        _check_array("flow.after", flow.after, flow.before.shape)
    if safety := percept.safety:
        if safety.probability.ndim != 2 or safety.probability.dtype != np.uint8:
            raise ValueError("safety.probability must be a two-dimensional uint8 array")
        if safety.band not in fitted:
            raise ValueError(f"safety.band is {safety.band!r}, but the rig has {fitted}")


def _check_setpoint(message: Any) -> None:
    # In a position target NaN means "ignore this axis", as on PX4; in an attitude it means nothing.
    if message.get_type() == "SET_ATTITUDE_TARGET" and not all(
        map(math.isfinite, (*message.q, message.thrust))
    ):
        raise ValueError("SET_ATTITUDE_TARGET holds NaN or infinity")


def _check_status(status: Any) -> None:
    if not isinstance(status, Status):
        raise TypeError(f"status is {type(status).__name__}, not a Status")
    if not isinstance(status.phase, str):
        raise TypeError(f"status.phase is {type(status.phase).__name__}, not text")
    if status.pad_m is not None:
        _check_array("status.pad_m", status.pad_m, (3,))
    if status.covariance is not None:
        _check_array("status.covariance", status.covariance, (3, 3))
