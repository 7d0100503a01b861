"""AirSim's pinhole pictures, passed through landbench's lens, blur, fog and sensors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import cv2
import numpy as np

from ....core.arrays import Floats, Image
from ....core.camera import Camera
from ....core.frames import Window
from ....core.truth import BodyState
from ...scene import Scene
from ...world.materials import SURFACES
from ..atmosphere import Light, emitted
from ..draw import Grid, develop_picture
from ..lanes import LANES, Table
from ..lens import exact_rays
from ..rasteriser import Rasteriser, optics_of
from ..sensors import RADIANCE, Blur, Sensor
from ..settings import RendererSettings
from ..shading import image_flow
from ..view import SPIN, VELOCITY, earlier, mount_camera, pose_of, relative_poses
from ..workspace import MOST_TAPS
from .client import AirSimError, Reply
from .level import GAMMA, Level, packed
from .vehicles import Convoy, Shape

_WIDEST_FOV_DEG = 150.0
_LEAST_SHARPNESS = 0.6  # of AirSim's focal length in pixels over the camera's
_RESAMPLING_VARIANCE_PX2 = 1 / 12 + 1 / 6  # AirSim's pixel, and the look-up between pixels
_FARTHEST_M = 1e4
_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)
_BLACK = (0.0, 0.0, 0.0)
_STILL = np.zeros(3)
_WORLD = pose_of(BodyState(_STILL, np.eye(3), _STILL, _STILL))


@dataclass(frozen=True)
class Photograph:
    camera: Camera
    light: Light
    pinhole: Camera
    radiance: Image
    """This and the next two are in the pinhole's pixels."""
    depth_m: Image
    body: Image
    """Indices into `poses`."""
    poses: Floats
    """Of the level, then of each vehicle, in camera axes."""
    _blurred: dict[float, Image] = field(default_factory=dict)

    def draw(self, sensor: Sensor, blur: Blur, window: Window, step: int) -> Table:
        source = self.radiance if sensor.kind == RADIANCE else self._through_optics(blur.spot_px)
        grid = Grid.of(window, step)
        rays = exact_rays(self.camera, 1)[
            window.y0 : window.y1 : step, window.x0 : window.x1 : step
        ]
        rays = np.pad(rays, ((0, 0), (0, -grid.columns % LANES), (0, 0)), "edge").astype(np.float32)
        x, y = rays[..., 0], rays[..., 1]
        depth_m = self._sample(self.depth_m, x, y, cv2.INTER_NEAREST)
        body = self._sample(self.body, x, y, cv2.INTER_NEAREST)
        velocity, spin = (
            self.poses[:, row].T.astype(np.float32)[:, body] for row in (VELOCITY, SPIN)
        )
        flow_x, flow_y = cast(Any, image_flow).py_func(velocity, spin, x, y, 1 / depth_m)
        places = (np.arange(MOST_TAPS) + 0.5) / MOST_TAPS - 0.5
        times_s = blur.span_s * places + blur.skew_s * (places**2 - np.mean(places**2))
        taps = (self._sample(source, x - flow_x * t, y - flow_y * t) for t in times_s.tolist())
        radiance = np.atleast_3d(sum(taps) / MOST_TAPS).transpose(2, 0, 1)
        planes = np.ascontiguousarray(np.broadcast_to(radiance, (3, *x.shape))).copy()
        canvas = np.empty(x.shape, np.int32)
        develop_picture(
            self.light, sensor, grid, planes, depth_m * np.sqrt(x * x + y * y + 1), canvas
        )
        return canvas[:, : grid.columns]

    def _through_optics(self, spot_px: float) -> Image:
        if spot_px not in self._blurred:
            variance = (spot_px * self.pinhole.fx / self.camera.fx) ** 2 - _RESAMPLING_VARIANCE_PX2
            side = min(max(variance, 0.0) / 2, 1 / 3)
            taps = np.array([side, 1 - 2 * side, side])
            self._blurred[spot_px] = cv2.sepFilter2D(self.radiance, -1, taps, taps)
        return self._blurred[spot_px]

    def _sample(self, image: Image, x: Image, y: Image, filtering: int = cv2.INTER_LINEAR) -> Image:
        lens = self.pinhole
        columns, lines = x * lens.fx + lens.cx, y * lens.fy + lens.cy
        return cv2.remap(image, columns, lines, filtering, borderMode=cv2.BORDER_REPLICATE)


class AirSimEngine:
    """`vehicles` counts the platform and its look-alikes; the rest of `scene` is not shown."""

    def __init__(
        self,
        settings: RendererSettings,
        scene: Scene,
        platform_at: Callable[[float], BodyState],
        vehicles: int,
    ) -> None:
        if unknown := sorted(settings.surfaces.keys() - SURFACES.keys()):
            raise AirSimError(f"renderer.surfaces: {unknown[0]!r} is none of {', '.join(SURFACES)}")
        self._surfaces = [SURFACES[name].thermal for name in settings.surfaces]
        self._convoy = Convoy(scene, platform_at, vehicles)
        self._rasteriser = Rasteriser(self._convoy)
        self.level = Level(settings, [Shape.of(mover.mesh) for mover in self._convoy.movers(0.0)])

    def close(self) -> None:
        self.level.close()

    def shoot(
        self, camera: Camera, light: Light, time_s: float, body: BodyState, delay_s: float
    ) -> Photograph:
        eye = earlier(mount_camera(pose_of(body), camera.rotation, camera.position_m), delay_s)
        vehicles = [earlier(pose_of(mover.state), delay_s) for mover in self._convoy.movers(time_s)]
        reply, pinhole = self.level.photograph(eye, self._fov_deg(camera), vehicles, light.thermal)
        if pinhole.fx < _LEAST_SHARPNESS * camera.fx:
            raise AirSimError(
                f"renderer: AirSim's {pinhole.width}x{pinhole.height} images are too coarse for a "
                f"{camera.width}x{camera.height} camera;"
                " start it with the file that `landbench airsim settings` prints"
            )
        poses = relative_poses(eye, np.array([_WORLD, *vehicles]), 0.0)
        depth_m = np.fmin(np.where(reply.depth_m > 0, reply.depth_m, np.inf), _FARTHEST_M)
        bodies = self._bodies(pinhole, depth_m, poses)
        mounted = replace(pinhole, rotation=camera.rotation, position_m=camera.position_m)
        radiance = _LINEAR[reply.colour]
        if light.thermal:
            own = self._own_radiance(mounted, light, time_s, body, delay_s)
            radiance = np.where(bodies > 0, own, self._level_heat(reply, light))
        elif self.level.shapes[0].top.glow_lux:
            unlit = light._replace(diffuse=_BLACK, direct=_BLACK, airlight=_BLACK, zenith=_BLACK)
            glow = self._own_radiance(mounted, unlit, time_s, body, delay_s)
            radiance += (glow * (bodies > 0))[..., None]
        return Photograph(camera, light, pinhole, radiance, depth_m, bodies, poses)

    def _bodies(self, pinhole: Camera, depth_m: Image, poses: Floats) -> Image:
        """Found from depth, since Cosys-AirSim leaves spawned objects out of its segmentation."""
        bodies, rays = np.zeros(depth_m.shape, np.uint8), exact_rays(pinhole, 1)
        for index, shape in enumerate(self.level.shapes, 1):
            region = shape.region(pinhole, poses[index])
            points_m = rays[region].astype(np.float32) * depth_m[region][..., None]
            bodies[region][shape.holds(poses[index], points_m)] = index
        return bodies

    def _own_radiance(
        self, pinhole: Camera, light: Light, time_s: float, body: BodyState, delay_s: float
    ) -> Image:
        """Of the vehicles and their known patterns, as landbench models them, before fog."""
        clear = light._replace(extinction_per_m=0.0)
        shot = self._rasteriser.shoot(pinhole, clear, time_s, body, delay_s)
        whole = Window(0, 0, pinhole.width, pinhole.height)
        return shot.draw(Sensor(RADIANCE), Blur(0.4), whole, 1).view(np.float32)

    def _level_heat(self, reply: Reply, light: Light) -> Image:
        """Each segment has its surface's range of temperatures; its darker parts are the warmer."""
        assert reply.segments is not None
        colours = packed(reply.segments)
        surface = np.zeros(colours.shape, np.intp)
        for colour, index in self.level.surface_colours.items():
            surface[colours == colour] = index
        radiance_of = cast(Any, emitted).py_func
        ends = [
            [radiance_of(light, s, end, 0.0, 1.0, 1.0) for s in self._surfaces] for end in (0, 1)
        ]
        cold, hot = np.array(ends, np.float32)[:, surface]
        return hot + (cold - hot) * reply.colour[..., 1] * np.float32(1 / 255)

    def _fov_deg(self, camera: Camera) -> float:
        """Across AirSim's picture, so that it holds all of the camera's."""
        _, (x0, x1, y0, y1) = optics_of(camera)
        across = max(-x0, x1, max(-y0, y1) * self.level.aspect)
        if (fov_deg := 2 * math.degrees(math.atan(across))) > _WIDEST_FOV_DEG:
            raise AirSimError(f"cameras: AirSim draws at most {_WIDEST_FOV_DEG:g} degrees across")
        return fov_deg
