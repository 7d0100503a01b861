"""CPU time of the default fusion, as a ratio to OpenCV's pyramid blend (MergeMertens)."""

import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from landbench.perception.fusion.fuse import fuse

SIZES = ((96, 96), (640, 480), (1920, 1080))


def cpu_ms(work: Callable[[], object]) -> float:
    work()
    calls, started_s = 0, time.process_time()
    while time.process_time() - started_s < 0.5:
        work()
        calls += 1
    return 1000 * (time.process_time() - started_s) / calls


def main() -> None:
    cv2.setNumThreads(1)
    chance = np.random.default_rng(0)
    print("size         fuse ms   MergeMertens ms   ratio")
    for size in SIZES:
        visible, thermal = (
            cv2.resize(chance.integers(0, 256, (40, 40, 3), np.uint8), size) for _ in range(2)
        )
        ours = cpu_ms(partial(fuse, visible, 28_000 + thermal[..., 0].astype(np.uint16)))
        peer = cpu_ms(partial(cv2.createMergeMertens().process, [visible, thermal]))
        print(f"{size[0]:>4}x{size[1]:<4} {ours:10.2f} {peer:17.2f} {peer / ours:7.1f}")


if __name__ == "__main__":
    main()
