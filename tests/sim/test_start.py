import math

import numpy as np
import pytest

from landbench.core.errors import InputError
from landbench.core.geometry import down_axis_to_matrix
from landbench.core.truth import BodyState
from landbench.sim.render.rig import build_rig
from landbench.sim.render.settings import CamerasSettings
from landbench.sim.start import draw_start
from landbench.sim.start_settings import StartSettings

PAD = BodyState(np.zeros(3), np.eye(3), np.zeros(3), np.zeros(3))


def start(tilt_deg):
    down = np.array([math.sin(math.radians(tilt_deg)), 0, math.cos(math.radians(tilt_deg))])
    rig = build_rig(CamerasSettings())
    drawn = draw_start(StartSettings(), [PAD], rig, lambda *_: down, seed=0)
    pad_m = -drawn.position_m @ down_axis_to_matrix(down, drawn.yaw_rad)
    assert rig.rgb.contains(rig.rgb.project_from_body(pad_m[None])).all()
    return math.hypot(*drawn.position_m[:2])


def test_the_start_lies_beyond_the_offset_only_when_a_steep_trim_needs_it():
    assert start(20) <= StartSettings().offset_m < start(65)
    with pytest.raises(InputError, match="in view"):
        start(170)
