"""`perception=oracle`: percepts made from truth, to study control apart from perception.

It sees whatever lies within a camera's view, in any light or fog.
"""

import numpy as np

from ..core.arrays import Floats
from ..core.camera import Band
from ..core.percepts import Detection, Flow, PadPose, Percept, Safety
from ..core.truth import Truth
from ..results.frame_scores import box_of, pad_in_body
from .stage import Stage
from .zone_truth import safe_pixels

ZONE_PERIOD_S = 0.5
COVARIANCE = np.eye(6) * 1e-6
FLOW_RAYS = np.array([[0.3, 0.3, 1], [0.3, -0.3, 1], [-0.3, 0.3, 1], [-0.3, -0.3, 1]])


class Oracle:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._band: Band = next(iter(stage.rig.cameras))
        self._camera = stage.rig.cameras[self._band]
        self._previous: Truth | None = None
        self._assess_s = 0.0

    def perceive(self, truth: Truth) -> Percept:
        pose, detections, safety = None, (), None
        if self._stage.settings.pad.present:
            position, rotation = pad_in_body(truth)
            if self._sees_pad(position, rotation):
                pose = PadPose(position, rotation, COVARIANCE)
            hull = self._stage.world.platform_points_m @ rotation.T + position
            if box := box_of(self._camera, hull):
                detections = (Detection("platform", 1.0, box),)
        if pose is None and truth.time_s >= self._assess_s:
            self._assess_s = truth.time_s + ZONE_PERIOD_S
            safe, _ = safe_pixels(self._stage, self._band, truth)
            safety = Safety(self._band, safe.astype(np.uint8) * 255)
        flow = self._flow(self._previous, truth) if self._previous else None
        self._previous = truth
        return Percept(truth.time_s, pose, detections, self._band, flow, safety)

    def _sees_pad(self, position: Floats, rotation: Floats) -> bool:
        camera = self._camera
        if camera.contains(camera.project_from_body(position))[0]:
            return True
        eye, axis = (camera.position_m - position) @ rotation, camera.rotation[:, 2] @ rotation
        looked_at = eye - axis * eye[2] / axis[2]
        return axis[2] > 0 and np.abs(looked_at).max() < self._stage.settings.pad.size_m / 2

    def _flow(self, before: Truth, after: Truth) -> Flow:
        north, east, down = position = after.aircraft.position_m
        rays = FLOW_RAYS @ after.aircraft.rotation.T
        height_m = self._stage.world.ground_at(north, east)[0] - down
        points = position + rays * height_m / rays[:, 2:]
        earlier = (points - before.aircraft.position_m) @ before.aircraft.rotation
        return Flow(before.time_s, earlier, FLOW_RAYS)
