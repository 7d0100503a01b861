"""A msgpack-RPC client for AirSim 1.8.1, Colosseum and Cosys-AirSim."""

import itertools
import socket
from typing import Any, NamedTuple

import msgpack
import numpy as np

from ....core.arrays import Floats, Image
from ....core.errors import InputError
from ....core.geometry import matrix_to_quaternion, quaternion_to_matrix
from ..settings import MAX_SIDE_PX, RendererSettings

SCENE, DEPTH_PLANAR, SEGMENTATION = 0, 1, 5
CAMERA, VEHICLE = "front_center", ""
FOG = 7  # among the weather parameters

_FIRST_COSYS_VERSION = 3
_MOST_REPLY_BYTES = 12 * MAX_SIDE_PX**2
_VECTOR, _QUATERNION = ("x_val", "y_val", "z_val"), ("w_val", "x_val", "y_val", "z_val")
_RESPONSE = (
    *("image_data_uint8", "image_data_float", "camera_position", "camera_name"),
    *("camera_orientation", "time_stamp", "message", "pixels_as_float", "compress"),
    *("width", "height", "image_type"),
)


class AirSimError(InputError):
    """AirSim is not there or not set up. The message says what to start or fix."""


class _WrongArgumentCountError(AirSimError):
    pass


class Reply(NamedTuple):
    """The images of one frame, and the pose in AirSim's axes that they were taken from."""

    colour: Image
    depth_m: Image
    segments: Image | None
    position_m: Floats
    rotation: Floats


class Client:
    def __init__(self, settings: RendererSettings) -> None:
        self.address = f"{settings.host}:{settings.port}"
        self.frames = self.empty_replies = 0
        self.last_complaint = ""
        self._timeout_s = settings.timeout_s
        self._ids = itertools.count()
        self._without_last_argument: set[str] = set()
        self._unpacker = msgpack.Unpacker(raw=True, max_buffer_size=_MOST_REPLY_BYTES)
        try:
            self._socket = socket.create_connection((settings.host, settings.port), self._timeout_s)
        except (OSError, UnicodeError) as error:
            raise AirSimError(
                f"renderer: no AirSim at {self.address} ({error}); start it with the file that "
                "`landbench airsim settings` prints, or set renderer.host and renderer.port"
            ) from None
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.cosys = self.call("getServerVersion") >= _FIRST_COSYS_VERSION
            self._arrays = isinstance(self.call_camera("simGetCameraInfo", CAMERA), list)
        except BaseException:
            self.close()
            raise

    @property
    def dialect(self) -> str:
        return "Cosys-AirSim" if self.cosys else "Colosseum" if self._arrays else "AirSim"

    def close(self) -> None:
        self._socket.close()

    def call(self, method: str, *arguments: Any) -> Any:
        """Strings come back as bytes."""
        call_id = next(self._ids)
        try:
            self._socket.sendall(msgpack.Packer().pack([0, call_id, method, arguments]))
            _, reply_id, error, result = self._receive()
            if reply_id != call_id:
                raise ValueError("a reply to another call")
        except (OSError, ValueError, TypeError, msgpack.UnpackException) as failure:
            self.close()
            raise AirSimError(
                f"renderer: AirSim at {self.address} {self._why(failure, method)}"
            ) from None
        if error is None:
            return result
        text = " ".join(
            (error.decode(errors="replace") if isinstance(error, bytes) else str(error)).split()
        )
        if "argument" in text.lower():
            raise _WrongArgumentCountError(
                f"renderer: version mismatch: {method} at {self.address} does not take the "
                f"arguments of AirSim 1.8.1, Colosseum or Cosys-AirSim ({text})"
            )
        raise AirSimError(f"renderer: AirSim at {self.address} refused {method}: {text}")

    def call_newer(self, method: str, *arguments: Any) -> Any:
        """A call whose last argument older servers and Cosys-AirSim do not have."""
        if method not in self._without_last_argument:
            try:
                return self.call(method, *arguments)
            except _WrongArgumentCountError:
                self._without_last_argument.add(method)
        return self.call(method, *arguments[:-1])

    def call_camera(self, method: str, *arguments: Any) -> Any:
        if self.cosys:
            return self.call(method, *arguments, VEHICLE)
        return self.call_newer(method, *arguments, VEHICLE, False)

    def vector(self, values: Any) -> Any:
        return self._struct(dict(zip(_VECTOR, map(float, values), strict=True)))

    def pose(self, position_m: Floats, rotation: Floats) -> Any:
        turn = matrix_to_quaternion(np.ascontiguousarray(rotation)).tolist()
        orientation = self._struct(dict(zip(_QUATERNION, turn, strict=True)))
        return self._struct({"position": self.vector(position_m), "orientation": orientation})

    def images(self, segmented: bool) -> Reply | None:
        """None when the server sent an empty image, as it sometimes does."""
        kinds = (SCENE, DEPTH_PLANAR, SEGMENTATION)[: 2 + segmented]
        replies = self.call_camera("simGetImages", [self._request(kind) for kind in kinds])
        responses = [dict(zip(_RESPONSE, _fields(r, _RESPONSE), strict=True)) for r in replies]
        images = [image for image in map(self._decode, responses) if image is not None]
        if len(images) < len(kinds):
            self.empty_replies += 1
            self.last_complaint = b" ".join(r["message"] for r in responses).decode(
                errors="replace"
            )
            return None
        if len({image.shape[:2] for image in images}) > 1:
            sizes = ", ".join(f"{image.shape[1]}x{image.shape[0]}" for image in images)
            raise AirSimError(
                f"renderer: AirSim's image types differ in size ({sizes}); "
                "start it with the file that `landbench airsim settings` prints"
            )
        self.frames += 1
        turn = np.array(_fields(responses[0]["camera_orientation"], _QUATERNION), float)
        position = read_vector(responses[0]["camera_position"])
        segments = images[2] if segmented else None
        return Reply(images[0], images[1], segments, position, quaternion_to_matrix(turn))

    def _request(self, kind: int) -> Any:
        request = {"camera_name": CAMERA, "image_type": kind}
        request |= {"pixels_as_float": kind == DEPTH_PLANAR, "compress": False}
        return self._struct(request | ({"annotation_name": ""} if self.cosys else {}))

    def _decode(self, response: dict[str, Any]) -> Image | None:
        width, height = response["width"], response["height"]
        if width * height <= 1:
            return None
        if response["pixels_as_float"]:
            depth = np.array(response["image_data_float"], np.float32)
            return depth.reshape(height, width) if depth.size == width * height else None
        data = np.frombuffer(bytes(response["image_data_uint8"]), np.uint8)
        if data.size not in (3 * width * height, 4 * width * height):
            return None
        colours = data.reshape(height, width, -1)[..., :3]
        return colours if self.cosys else colours[..., ::-1]

    def _struct(self, fields: dict[str, Any]) -> Any:
        return list(fields.values()) if self._arrays else fields

    def _receive(self) -> Any:
        while True:
            for message in self._unpacker:
                return message
            if not (data := self._socket.recv(1 << 20)):
                raise ConnectionResetError
            self._unpacker.feed(data)

    def _why(self, failure: Exception, method: str) -> str:
        if isinstance(failure, TimeoutError):
            return (
                f"did not answer {method} within {self._timeout_s:g} s; press Play in Unreal, "
                "or raise renderer.timeout_s"
            )
        if isinstance(failure, OSError):
            return f"closed the connection during {method}; see Unreal's log, and start it again"
        return f"answered {method} with something other than msgpack-RPC; check renderer.port"


def read_vector(struct: Any) -> Floats:
    return np.array(_fields(struct, _VECTOR), float)


def _fields(struct: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(struct, list):
        return struct[: len(names)]
    return [struct[name.encode()] for name in names]
