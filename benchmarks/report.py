"""The CPU time of `landbench report` on 10,000 stored trials: copies of one, on other seeds."""

import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TRIALS = 10_000
SAMPLE = Path(__file__).parents[1] / "tests" / "sweeps" / "format_1"


def main() -> None:
    (sample,) = (SAMPLE / "trials").iterdir()
    document, chance = json.loads((sample / "trial.json").read_text()), random.Random(0)
    with tempfile.TemporaryDirectory() as run:
        shutil.copy(SAMPLE / "run.json", run)
        for seed in range(TRIALS):
            folder = Path(run, "trials", f"seed{seed}")
            folder.mkdir(parents=True)
            document["details"]["touchdown_point_m"] = [chance.gauss(0, 0.02) for _ in range(2)]
            (folder / "trial.json").write_text(json.dumps(document | {"seed": seed}, indent=1))
            shutil.copy(sample / "steps.csv", folder)
        subprocess.run([sys.executable, "-m", "landbench.cli.main", "report", run], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{TRIALS:,} trials: {used.ru_utime + used.ru_stime:.1f} CPU seconds")


if __name__ == "__main__":
    main()
