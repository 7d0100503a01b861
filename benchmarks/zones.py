"""CPU time of one safe-zone assessment on one core: the student against the paper's network."""

import time

import cv2
import numpy as np
import torch

from landbench.core.camera import Band, Camera
from landbench.core.frames import Frame
from landbench.perception.zones.assess import ZoneAssessor
from landbench.perception.zones.settings import ZoneSettings

FRAMES: list[tuple[Band, int, int]] = [("rgb", 640, 480), ("ir", 640, 512), ("rgb", 6000, 4000)]


def milliseconds(assessor: ZoneAssessor, band: Band, width: int, height: int) -> float:
    shape, kind = ((6, 8, 3), np.uint8) if band == "rgb" else ((6, 8), np.uint16)
    patches = np.random.default_rng(0).integers(0, 255, shape, kind)
    frame = Frame.of(cv2.resize(patches, (width, height)))
    camera = Camera(width, height, 0.7 * width, 0.7 * width, width / 2, height / 2)
    times = []
    for _ in range(9):
        start = time.process_time()
        assessor.assess(frame, band, camera, height_m=20)
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    models = ZoneAssessor(ZoneSettings()), ZoneAssessor(ZoneSettings(model="large"))
    for band, width, height in FRAMES:
        student, large = (milliseconds(model, band, width, height) for model in models)
        print(
            f"{band} {width}x{height}: student {student:.1f} ms, large {large:.0f} ms, "
            f"{large / student:.0f} times"
        )


if __name__ == "__main__":
    main()
