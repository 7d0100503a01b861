"""The reference scene through MuJoCo's classic renderer on software OpenGL, tuned for speed.

No multisampling, reflections, sky or specular light; coarse shapes; scenery out of view is hidden;
a small shadow map is fitted to each view, and the ground stays out of it. Needs libosmesa6.
"""

import os

os.environ.update(
    MUJOCO_GL="osmesa", LIBGL_ALWAYS_SOFTWARE="1", GALLIVM_PERF="brilinear", LP_NUM_THREADS="0"
)

import math
from typing import Any

import mujoco as untyped_mujoco
import numpy as np
import reference_scene as reference
from numpy.typing import NDArray

mujoco: Any = untyped_mujoco

SHOWN, HIDDEN = 0, 3
SUN_DISTANCE_M = 40.0
HALF_VIEW = math.tan(math.radians(reference.FOV_DEG / 2)) * np.array(
    [1, reference.HEIGHT / reference.WIDTH]
)


def build_model(shadows: bool) -> Any:
    spec = mujoco.MjSpec()
    spec.stat.extent = 1
    visual, quality = spec.visual, spec.visual.quality
    visual.global_.offwidth, visual.global_.offheight = reference.WIDTH, reference.HEIGHT
    visual.map.znear, visual.map.zfar = 0.1, 100
    visual.headlight.ambient = [0.4] * 3
    visual.headlight.diffuse = visual.headlight.specular = [0] * 3
    quality.offsamples, quality.shadowsize, quality.numquads = 0, 512 if shadows else 0, 1
    quality.numslices, quality.numstacks = reference.SLICES, reference.STACKS

    repeats = reference.GROUND_M / reference.GROUND_REPEAT_M
    add_picture(spec, "ground", reference.ground_picture(), repeats)
    add_picture(spec, "pad", reference.pad_picture(), 1)
    shapes, world, side = mujoco.mjtGeom, spec.worldbody, reference.GROUND_M
    world.add_geom(type=shapes.mjGEOM_PLANE, size=[side / 2, side / 2, side], material="ground")
    for shape, centre, half, colour in reference.scenery():
        size = [half[0], half[2], 0] if shape == "cylinder" else half
        kind = getattr(shapes, f"mjGEOM_{shape.upper()}")
        world.add_geom(type=kind, pos=centre, size=size, rgba=[*colour, 1])

    vehicle, half = world.add_body(mocap=True), np.array(reference.VEHICLE_SIZE_M) / 2
    vehicle.add_geom(type=shapes.mjGEOM_BOX, size=half, rgba=[*reference.VEHICLE_COLOUR, 1])
    vehicle.add_geom(
        type=shapes.mjGEOM_BOX,
        size=[reference.PAD_M / 2, reference.PAD_M / 2, 0.01],
        pos=[0, 0, reference.PAD_TOP_M - half[2] - 0.01],
        material="pad",
    )
    world.add_body(mocap=True).add_camera(fovy=2 * math.degrees(math.atan(HALF_VIEW[1])))
    world.add_body(mocap=True).add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=-np.array(reference.TO_SUN),
        diffuse=[0.75] * 3,
        specular=[0] * 3,
    )
    return spec.compile()


def add_picture(spec: Any, name: str, picture: NDArray[np.uint8], repeats: float) -> None:
    side = len(picture)
    texture = spec.add_texture(
        name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=side, height=side, nchannel=3
    )
    texture.data = picture.tobytes()
    material = spec.add_material(name=name, texrepeat=[repeats, repeats], specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


class MujocoFrames:
    def __init__(self, shadows: bool) -> None:
        self._model = model = build_model(shadows)
        self._data = mujoco.MjData(model)
        self._gl = mujoco.GLContext(reference.WIDTH, reference.HEIGHT)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._camera, self._options = mujoco.MjvCamera(), mujoco.MjvOption()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom)
        self._scene.flags[:] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = True
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = shadows
        self._pixels = np.empty((reference.HEIGHT, reference.WIDTH, 3), np.uint8)

        # The rectangle on the ground that each solid covers or shades.
        centres, halves = np.array([solid[1:3] for solid in reference.scenery()]).swapaxes(0, 1)
        tops = (centres + halves)[:, 2:]
        shade = -tops * np.array(reference.TO_SUN[:2]) / reference.TO_SUN[2] * shadows
        self._lows = (centres - halves)[:, :2] + np.minimum(shade, 0)
        self._highs = (centres + halves)[:, :2] + np.maximum(shade, 0)

    def make_current(self) -> None:
        self._gl.make_current()

    def __call__(self, time_s: float) -> NDArray[np.uint8]:
        model, data, scene = self._model, self._data, self._scene
        eye = np.array(reference.camera_at(time_s))
        sun = eye * (1, 1, 0) + SUN_DISTANCE_M * np.array(reference.TO_SUN)
        data.mocap_pos[:] = reference.vehicle_at(time_s), eye, sun
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)

        reach = eye[2] * HALF_VIEW
        needed = np.all((self._lows < eye[:2] + reach) & (self._highs > eye[:2] - reach), axis=1)
        model.geom_group[1 : 1 + len(needed)] = np.where(needed, SHOWN, HIDDEN)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, everything, scene)
        scene.geoms[0].category = mujoco.mjtCatBit.mjCAT_DECOR  # which casts no shadow
        self._context.shadowClip = math.hypot(*reach)

        viewport = mujoco.MjrRect(0, 0, reference.WIDTH, reference.HEIGHT)
        mujoco.mjr_render(viewport, scene, self._context)
        mujoco.mjr_readPixels(self._pixels, None, viewport, self._context)
        return self._pixels[::-1]

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()
