"""The paper's ablation: the plain network, each addition alone, and all three.

    python benchmarks/detector_ablation.py --data DATA --out runs/ablation

Every variant sees the same number of crops. The same command resumes.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from landbench.perception.detection.detector import load_detector
from landbench.perception.detection.network import Network
from landbench.perception.detection.settings import Architecture, DetectorSettings, TrainingSettings
from landbench.perception.detection.training import choose_device, train
from landbench.scenarios.evaluate_detector import evaluate

SWITCHES = ("transformer", "cbam", "small_head")
VARIANTS = {"plain": (), **{switch: (switch,) for switch in SWITCHES}, "all": SWITCHES}


def milliseconds(settings: DetectorSettings, height: int, width: int) -> float:
    detector, image = load_detector(settings), np.full((height, width), 100, np.uint8)
    times = []
    for _ in range(30):
        start = time.process_time()
        detector.detect(image)
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--size", choices=("realtime", "paper"), default="realtime")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    print("| variant | parameters | mAP50 | mAP50-95 | AP50 by class | 96 px, ms | 640x480, ms |")
    print("| --- " * 7 + "|")
    for name, switches in VARIANTS.items():
        architecture = Architecture(size=arguments.size, **{s: s in switches for s in SWITCHES})
        training = TrainingSettings(
            data=(arguments.data,),
            architecture=architecture,
            steps=arguments.steps,
            seed=arguments.seed,
        )
        settings = DetectorSettings(weights=train(training, arguments.out / name, choose_device()))
        evaluation = evaluate(arguments.data, settings)
        band = evaluation.bands[-1]
        cells = (
            name,
            f"{sum(p.numel() for p in Network(architecture, 3).parameters()):,}",
            *(f"{value:.3f}" for value in evaluation.means()[band].values()),
            ", ".join(f"{key} {each.ap50:.3f}" for key, each in evaluation.overall(band).items()),
            f"{milliseconds(settings, 96, 96):.2f}",
            f"{milliseconds(settings, 480, 640):.1f}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
