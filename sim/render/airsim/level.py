"""A running AirSim level, dressed for one trial. Nothing it is told is trusted until a picture
shows it: poses may come late, objects may not move, and textures fail without a word."""

import contextlib
import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ....core.arrays import Floats, Image
from ....core.camera import LOOKING_DOWN, Camera
from ....core.geometry import angle_between
from ....core.truth import BodyState
from ..rig import pinhole
from ..settings import RendererSettings
from ..view import ORIGIN, pose_of, relative_poses
from .client import CAMERA, FOG, VEHICLE, AirSimError, Client, Reply, read_vector
from .vehicles import GAP_M, Shape

GAMMA = 2.2
_ATTEMPTS = 8
_NEAR_M, _NEAR_RAD = 0.002, math.radians(0.15)  # Unreal snaps views within 0.1 degree of vertical
_SURVEY_FROM_M, _SURVEY_FOV_DEG = 30.0, 60.0
_PARKED_DOWN_M = 100.0
_TO_AIRSIM_CAMERA = [2, 0, 1]  # its axes are forward, right and down
_STILL = np.zeros(3)


class Level:
    """Its methods take poses in landbench's world axes."""

    def __init__(self, settings: RendererSettings, shapes: Sequence[Shape]) -> None:
        self.client = Client(settings)
        self.shapes = shapes
        self.late_frames = 0
        """How many frames the server takes to show a new pose."""
        self.surface_colours: dict[int, int] = {}
        """From a segment's packed colour to its index in `settings.surfaces`."""
        self.offset_m = np.array([*settings.origin_m, 0.0])
        """From landbench's axes to AirSim's."""
        self.aspect = 1.0
        """The width of its images over their height."""
        self._settings = settings
        self._names: list[str] = []
        self._fov_deg = math.nan
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(self.client.close)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with contextlib.suppress(AirSimError):
            self._cleanup.close()

    def photograph(
        self, eye: Floats, fov_deg: float, vehicles: Sequence[Floats], segmented: bool
    ) -> tuple[Reply, Camera]:
        """The first frame that shows the camera and the vehicles at these poses."""
        client, position_m = self.client, eye[ORIGIN] + self.offset_m
        rotation = np.ascontiguousarray(eye[:3, _TO_AIRSIM_CAMERA])
        if fov_deg != self._fov_deg:
            client.call_camera("simSetCameraFov", CAMERA, fov_deg)
            self._fov_deg = fov_deg
        for index, pose in enumerate(vehicles):
            self._move(index, pose)
        client.call("simSetVehiclePose", client.pose(position_m, rotation), True, VEHICLE)
        seen = relative_poses(eye, np.array(vehicles).reshape(-1, 6, 3), 0.0)
        earliest, problem = client.frames + self.late_frames + 1, ""
        for _ in range(_ATTEMPTS + self.late_frames):
            if (reply := client.images(segmented)) is None:
                problem = f"sent only empty images {client.last_complaint}".strip()
                problem += "; check that Unreal is drawing, and its settings.json"
                continue
            camera = pinhole(reply.depth_m.shape[1], reply.depth_m.shape[0], fov_deg)
            moved_m = math.dist(reply.position_m, position_m) - 1e-6 * abs(position_m).max()
            if moved_m > _NEAR_M or angle_between(reply.rotation, rotation) > _NEAR_RAD:
                problem = "does not move its camera; set SimMode to ComputerVision"
            elif lost := self._lost(reply, camera, seen):
                problem = (
                    f"does not show {lost} where it was put; its mesh must be movable and 1 m in "
                    "size, and settings.json must not move the vehicle's start"
                )
            elif client.frames >= earliest:
                return reply, camera
        raise AirSimError(f"renderer: AirSim at {client.address} {problem}")

    def _lost(self, reply: Reply, camera: Camera, poses: Floats) -> str | None:
        for name, shape, pose in zip(self._names[::2], self.shapes, poses, strict=False):
            if shape.missing_from(reply.depth_m, camera, pose):
                return name
        return None

    def _move(self, index: int, pose: Floats) -> None:
        below_m = GAP_M + self.shapes[index].size_m[2] / 2
        for name, down_m in zip(self._names[2 * index :], (below_m, 0.0), strict=False):
            position_m = pose[ORIGIN] + pose[:3, 2] * down_m + self.offset_m
            if not self.client.call(
                "simSetObjectPose", name, self.client.pose(position_m, pose[:3]), True
            ):
                raise AirSimError(f"renderer: AirSim cannot move {name}; its mesh must be movable")

    def _prepare(self) -> None:
        client, settings = self.client, self._settings
        client.call_camera("simSetCameraPose", CAMERA, client.pose(_STILL, np.eye(3)))
        client.call("simSetTimeOfDay", True, settings.time_of_day, False, 0.0, 0.0, True)
        client.call("simEnableWeather", True)
        client.call("simSetWeatherParameter", FOG, settings.engine_fog)
        self._find_ground()
        if not client.cosys:
            for segment, pattern in enumerate((".*", *settings.surfaces.values())):
                client.call("simSetSegmentationObjectID", pattern, segment, True)
        self._spawn()
        self._count_late_frames()
        try:
            folder = tempfile.TemporaryDirectory(prefix="landbench-", dir=settings.texture_folder)
        except OSError as error:
            raise AirSimError(f"renderer.texture_folder: {error}") from None
        self._paint(Path(self._cleanup.enter_context(folder)).resolve())
        self._learn_colours()

    def _find_ground(self) -> None:
        reply, _ = self.photograph(_looking_down(_SURVEY_FROM_M), _SURVEY_FOV_DEG, [], False)
        height, width = reply.depth_m.shape
        self.aspect, depth_m = width / height, float(reply.depth_m[height // 2, width // 2])
        if not 0 < depth_m < _SURVEY_FROM_M + _PARKED_DOWN_M / 2:
            raise AirSimError("renderer.origin_m: AirSim's level has no ground there")
        self.offset_m[2] = depth_m - _SURVEY_FROM_M

    def _spawn(self) -> None:
        client, settings = self.client, self._settings
        assets = client.call("simListAssets")
        for key in ("box_asset", "square_asset"):  # an unknown one would crash the server
            if getattr(settings, key).encode() not in assets:
                raise AirSimError(
                    f"renderer.{key}: AirSim's level has no asset {getattr(settings, key)!r}"
                )
        parked = client.pose(self.offset_m + np.array([0, 0, _PARKED_DOWN_M]), np.eye(3))
        for index, shape in enumerate(self.shapes):
            name = f"landbench_lookalike_{index}" if index else "landbench_platform"
            box = (name, settings.box_asset, shape.size_m - (0, 0, GAP_M))
            top = (f"{name}_top", settings.square_asset, (shape.top_m, shape.top_m, 1))
            for wanted, asset, scale in (box, top):
                arguments = wanted, asset, parked, client.vector(scale), False, False
                self._names.append(client.call_newer("simSpawnObject", *arguments).decode())
                self._cleanup.callback(client.call, "simDestroyObject", self._names[-1])

    def _inspect_platform(self, segmented: bool = False) -> tuple[Reply, Camera, float]:
        """The platform from straight above, and how far away its top is."""
        shape = self.shapes[0]
        distance_m, height_m = 2 * float(shape.size_m[:2].max()), float(shape.size_m[2])
        platform = pose_of(BodyState(np.array([0, 0, -height_m]), np.eye(3), _STILL, _STILL))
        eye = _looking_down(distance_m + height_m)
        return *self.photograph(eye, _SURVEY_FOV_DEG, [platform], segmented), distance_m

    def _count_late_frames(self) -> None:
        """Close up the deck fills the view, and a late one could not be told from a prompt one."""
        before = self.client.frames
        self._inspect_platform()
        self.late_frames = self.client.frames - before - 1

    def _paint(self, folder: Path) -> None:
        """A mesh's picture may lie any way round, so find which from a first try."""
        chart = np.zeros((64, 64, 3), np.uint8)
        chart[:16, :48] = chart[:32, :16] = 255
        self._set_picture(1, folder / "chart.png", chart)
        reply, camera, distance_m = self._inspect_platform()
        side = round(self.shapes[0].top_m * camera.fx / distance_m)
        shown = cv2.getRectSubPix(
            np.ascontiguousarray(reply.colour), (side, side), (camera.cx, camera.cy)
        )
        shown = cv2.resize(shown, chart.shape[:2], interpolation=cv2.INTER_AREA)
        ways = [(turns, flip) for turns in range(4) for flip in (1, -1)]
        matches = [
            cv2.matchTemplate(
                shown, np.rot90(chart, turns)[::flip].copy(), cv2.TM_CCOEFF_NORMED
            ).item()
            for turns, flip in ways
        ]
        if not max(matches) > 0.8:
            raise AirSimError(
                f"renderer: AirSim does not show the texture of {self._names[1]}; if it runs on "
                "another machine, set renderer.texture_folder to a folder that both can read"
            )
        turns, flip = ways[int(np.argmax(matches))]
        for index, shape in enumerate(self.shapes):
            picture = np.rint(255 * (shape.top.colour / 255) ** (2 / GAMMA)).astype(np.uint8)
            self._set_picture(
                2 * index + 1, folder / f"{index}.png", np.rot90(picture[::flip], -turns)
            )

    def _set_picture(self, index: int, file: Path, picture: Image) -> None:
        file.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
        self.client.call_newer("simSetObjectMaterialFromTexture", self._names[index], str(file), 0)

    def _learn_colours(self) -> None:
        client, patterns = self.client, list(self._settings.surfaces.values())
        if client.cosys:  # each mesh has a colour of its own, which the server lists
            names = client.call("simListInstanceSegmentationObjects")
            for name, colour in zip(
                names, client.call("simGetInstanceSegmentationColorMap"), strict=False
            ):
                for surface, pattern in enumerate(patterns):
                    if re.fullmatch(pattern, name.decode(errors="replace"), re.IGNORECASE):
                        self.surface_colours[int(packed(read_vector(colour)))] = surface
            return
        for surface in range(len(patterns)):  # palettes differ between releases
            client.call("simSetSegmentationObjectID", self._names[1], surface + 1, False)
            reply, camera, _ = self._inspect_platform(segmented=True)
            assert reply.segments is not None
            self.surface_colours[int(packed(reply.segments[int(camera.cy), int(camera.cx)]))] = (
                surface
            )


def packed(colours: Image) -> Image:
    return colours.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _looking_down(height_m: float) -> Floats:
    return pose_of(BodyState(np.array([0.0, 0.0, -height_m]), LOOKING_DOWN, _STILL, _STILL))
