"""A strict stand-in for AirSim's server, which draws a flat level with the embedded rasteriser.

It shares no wire code with the client. It refuses what the real servers refuse, and it can have
their known faults.
"""

import inspect
import re
import socketserver
import zlib
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgpack
import numpy as np

from ....core.geometry import matrix_to_quaternion, quaternion_to_matrix
from .stand_in_level import ASSETS, Prop, StandInLevel

Dialect = Literal["airsim", "colosseum", "cosys"]

_XYZ = ("x_val", "y_val", "z_val")
_WITH_EXTERNAL = ("simSetCameraPose", "simGetCameraInfo", "simSetCameraFov", "simGetImages")
_COSYS_ONLY = ("simListInstanceSegmentationObjects", "simGetInstanceSegmentationColorMap")
_CAMERAS = ("0", "front_center")


@dataclass(frozen=True)
class Habits:
    dialect: Dialect = "airsim"
    width: int = 800
    height: int = 640
    channels: int = 3
    late_frames: int = 0
    """Frames before a change shows."""
    empty_every: int = 0
    """Every so many replies hold no image."""
    objects_stuck: bool = False
    textures_unreadable: bool = False
    before_external: bool = False
    """Camera calls lack their last argument, as in AirSim 1.5."""


class StandIn(socketserver.TCPServer):
    """Serves one client at a time, on loopback. Port 0 takes a free one."""

    allow_reuse_address = True

    def __init__(self, habits: Habits, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.api = Api(habits)


class _Connection(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        assert isinstance(self.server, StandIn)
        unpacker, packer = msgpack.Unpacker(), msgpack.Packer(use_single_float=True)
        while data := self.request.recv(1 << 16):
            unpacker.feed(data)
            for _, call_id, method, arguments in unpacker:
                try:
                    reply = None, self.server.api.answer(method, arguments)
                except (LookupError, TypeError, ValueError) as error:
                    reply = f"rpclib: {error}", None
                self.request.sendall(packer.pack([1, call_id, *reply]))


class Api:
    """Methods are named as on the wire."""

    def __init__(self, habits: Habits) -> None:
        self.habits = habits
        self.level = StandInLevel()
        self.weather: dict[Any, Any] = {}
        self._cosys = habits.dialect == "cosys"
        self._body, self._mount, self._fov_deg = np.eye(4), np.eye(4), 90.0
        self._shown: deque[Any] = deque(maxlen=habits.late_frames + 1)
        self._replies = 0

    def answer(self, method: str, arguments: list[Any]) -> Any:
        known = re.match("sim|get|ping", method) and (self._cosys or method not in _COSYS_ONLY)
        if not (handler := known and getattr(self, method, None)):
            raise LookupError(f"server could not find function '{method}'")
        kinds = [p.annotation for p in inspect.signature(handler).parameters.values()]
        external = method in _WITH_EXTERNAL and not (self._cosys or self.habits.before_external)
        if len(arguments) != len(kinds) + external:
            raise TypeError(
                f"Function '{method}' was called with an invalid number of arguments. "
                f"Expected: {len(kinds) + external}, got: {len(arguments)}"
            )
        for kind, argument in zip([*kinds, bool], arguments, strict=False):
            if kind is not Any and type(argument) not in (kind, int if kind is float else kind):
                raise TypeError(f"function '{method}' threw an exception: std::bad_cast")
        return handler(*arguments[: len(kinds)])

    def ping(self) -> bool:
        return True

    def getServerVersion(self) -> int:
        return 4 if self._cosys else 1

    def getMinRequiredClientVersion(self) -> int:
        return self.getServerVersion()

    def simSetVehiclePose(self, pose: Any, ignore_collision: bool, vehicle: str) -> None:
        self._body = self._read_pose(pose)

    def simSetCameraPose(self, camera: str, pose: Any, vehicle: str) -> None:
        _CAMERAS.index(camera)
        self._mount = self._read_pose(pose)

    def simSetCameraFov(self, camera: str, degrees: float, vehicle: str) -> None:
        _CAMERAS.index(camera)
        self._fov_deg = degrees

    def simGetCameraInfo(self, camera: str, vehicle: str) -> Any:
        _CAMERAS.index(camera)
        position, orientation = self._write_pose(self._body @ self._mount)
        pose = self._write(position=position, orientation=orientation)
        return self._write(
            pose=pose, fov=self._fov_deg, proj_mat=self._write(matrix=[[0.0] * 4] * 4)
        )

    def simListAssets(self) -> list[str]:
        return list(ASSETS)

    def simSpawnObject(
        self, name: str, asset: str, pose: Any, scale: Any, physics: bool, blueprint: bool
    ) -> str:
        if asset not in ASSETS:
            raise ConnectionAbortedError(f"the real servers crash on the unknown asset {asset}")
        while name in self.level.props:
            name += "1"
        segment = None if self._cosys else zlib.crc32(name.encode()) % 256
        size = tuple(self._read(scale, *_XYZ))
        self.level.props[name] = Prop(asset, size, self._read_pose(pose), segment)
        return name

    def simDestroyObject(self, name: str) -> bool:
        return self.level.props.pop(name, None) is not None

    def simSetObjectPose(self, name: str, pose: Any, teleport: bool) -> bool:
        pose = self._read_pose(pose)
        return self._change(name, **({} if self.habits.objects_stuck else {"pose": pose}))

    def simSetObjectMaterialFromTexture(self, name: str, path: str, component: int) -> bool:
        picture = None if self.habits.textures_unreadable else self.level.load(path)
        return self._change(name, picture=picture)

    def simSetSegmentationObjectID(self, name: str, segment: int, is_regex: bool) -> bool:
        pattern = re.compile(name if is_regex else re.escape(name), re.IGNORECASE)
        found = [name for name in self._segmented() if pattern.fullmatch(name)]
        for match in found:
            self._change(match, segment=segment)
        return bool(found)

    def simGetSegmentationObjectID(self, name: str) -> int:
        return self._segmented().get(name, -1)

    def simListInstanceSegmentationObjects(self) -> list[str]:
        return list(self._segmented())

    def simGetInstanceSegmentationColorMap(self) -> list[Any]:
        colours = self.level.palette[list(self._segmented().values())].astype(float)
        return [self._write(**dict(zip(_XYZ, rgb, strict=True))) for rgb in colours.tolist()]

    def simEnableWeather(self, enable: bool) -> None:
        self.weather["enabled"] = enable

    def simSetWeatherParameter(self, parameter: int, value: float) -> None:
        self.weather[parameter] = value

    def simSetTimeOfDay(
        self, enabled: bool, start: str, dst: bool, speed: float, interval_s: float, move_sun: bool
    ) -> None:
        self.weather["time"] = start

    def simGetImages(self, requests: list, vehicle: str) -> list[Any]:
        self._shown.append((self._body @ self._mount, dict(self.level.props)))
        eye, props = self._shown[0]
        self._replies += 1
        habits = self.habits
        empty = habits.empty_every and self._replies % habits.empty_every == 0
        images = self.level.draw(eye, habits.width, habits.height, self._fov_deg, props)
        return [self._respond(request, None if empty else images, eye) for request in requests]

    def _respond(self, request: Any, images: dict[int, Any] | None, eye: Any) -> Any:
        names = "camera_name", "image_type", "pixels_as_float", "compress", "annotation_name"
        camera, kind, as_float, compress, *extra = self._read(request, *names[: 4 + self._cosys])
        if camera not in _CAMERAS or compress or as_float != (kind == 1):
            raise ValueError("the stand-in has raw scene and segmentation, and float planar depth")
        image = images[kind] if images else np.empty((0, 0, 3), np.uint8)
        if not as_float:
            image = image if self._cosys else image[..., ::-1]
            image = np.pad(
                image, ((0, 0), (0, 0), (0, self.habits.channels - 3)), constant_values=255
            )
        position, orientation = self._write_pose(eye)
        return self._write(
            image_data_uint8=b"" if as_float else image.tobytes(),
            image_data_float=image.astype(np.float16).ravel().tolist() if as_float else [],
            camera_position=position,
            camera_name=camera,
            camera_orientation=orientation,
            time_stamp=self._replies,
            message="",
            pixels_as_float=as_float,
            compress=compress,
            width=image.shape[1],
            height=image.shape[0],
            image_type=kind,
            **dict(zip(names[4:], extra, strict=False)),
        )

    def _segmented(self) -> dict[str, int]:
        return {name: p.segment for name, p in self.level.props.items() if p.segment is not None}

    def _change(self, name: str, **changes: Any) -> bool:
        if name in self.level.props:
            self.level.props[name] = replace(self.level.props[name], **changes)
        return name in self.level.props

    def _read(self, struct: Any, *names: str) -> list[Any]:
        arrays = self.habits.dialect == "colosseum"
        if not isinstance(struct, list if arrays else dict) or len(struct) != len(names):
            raise TypeError("function threw an exception: std::bad_cast")
        return [struct[name] for name in names] if isinstance(struct, dict) else struct

    def _write(self, **fields: Any) -> Any:
        return list(fields.values()) if self.habits.dialect == "colosseum" else fields

    def _read_pose(self, pose: Any) -> Any:
        position, orientation = self._read(pose, "position", "orientation")
        matrix = np.eye(4)
        matrix[:3, :3] = quaternion_to_matrix(
            np.array(self._read(orientation, "w_val", *_XYZ), float)
        )
        matrix[:3, 3] = self._read(position, *_XYZ)
        return matrix

    def _write_pose(self, matrix: Any) -> tuple[Any, Any]:
        x, y, z = matrix[:3, 3].tolist()
        qw, qx, qy, qz = matrix_to_quaternion(matrix[:3, :3].copy()).tolist()
        return self._write(x_val=x, y_val=y, z_val=z), self._write(
            w_val=qw, x_val=qx, y_val=qy, z_val=qz
        )
