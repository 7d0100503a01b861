"""Settings of a run that are not those of any one trial."""

from typing import Literal

from pydantic import Field

from ..core.settings import Settings

MAX_TRIALS = 1_000_000


class LauncherSettings(Settings):
    name: Literal["local", "slurm"] = "local"
    """Where trials fly: on this machine, or as a Slurm job array."""
    executor: Literal["slurm", "local"] = "slurm"
    """submitit's executor. `local` rehearses a Slurm run with no cluster."""
    partition: str | None = None
    """The Slurm partition; null is the cluster's default."""
    account: str | None = None
    """The Slurm account to charge."""
    time_min: int = Field(default=60, ge=1)
    """Time limit of each Slurm job."""
    memory_mb: int = Field(default=2000, ge=1)
    """Memory of each Slurm job."""
    sbatch: dict[str, str | int | bool] = Field(default_factory=dict)
    """Further `sbatch` options, such as `{qos: short}`."""


class RunSettings(Settings):
    trials: int = Field(default=1, ge=1, le=MAX_TRIALS)
    """Trials for each combination of swept values."""
    seed: int = Field(default=0, ge=0, lt=2**53)
    """Trial i uses seed + i."""
    jobs: int | None = Field(default=None, ge=1, le=1000)
    """Trials in flight at once; null is every core, or 32 jobs on Slurm."""
    out: str | None = Field(default=None, min_length=1)
    """The run folder; null is a new dated folder under `runs/`."""
    require: float | None = Field(default=None, gt=0, lt=1)
    """Exit 1 unless the Wilson lower bound of every success rate reaches this."""
    hang_s: float = Field(default=120.0, ge=0.1, le=1e6)
    """A trial that takes this long over one step, in wall time, has hung and becomes an `error`."""
    launcher: LauncherSettings = LauncherSettings()
