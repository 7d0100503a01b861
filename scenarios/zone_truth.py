"""Which pixels of a frame show ground that is truly safe."""

from ..core.arrays import Mask
from ..core.camera import Band
from ..core.truth import Truth
from ..sim.scene import GROUND_ID
from .stage import Stage

SAMPLES_ACROSS = 80


def safe_pixels(stage: Stage, band: Band, truth: Truth) -> tuple[Mask, int]:
    """The truth at every `step`-th pixel, and that step."""
    step = max(stage.rig.cameras[band].width // SAMPLES_ACROSS, 1)
    geometry = stage.renderer.geometry(band, truth.time_s, truth.aircraft, step)
    safe = geometry.object_id == GROUND_ID
    safe[safe] = stage.world.safe_at(geometry.points_m[safe], truth.time_s)
    return safe, step
