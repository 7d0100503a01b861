"""submitit's local executor always; a real Slurm under `with-slurm`, as in `make slurm-test`."""

import os
import signal
import subprocess

import pytest

from landbench.scenarios import sweep

real_slurm = pytest.mark.skipif(
    "LANDBENCH_TEST_SLURM" not in os.environ, reason="`make slurm-test` starts a Slurm"
)
CLUSTER = ("run", "out=cluster", "launcher=slurm", "jobs=2")


def queue():
    return subprocess.check_output(["squeue", "--noheader", "--array", "--format=%i"], text=True)


@pytest.mark.parametrize("executor", ["local", pytest.param("slurm", marks=real_slurm)])
def test_a_cluster_gives_the_same_rows_and_its_errors_fly_again(desk, executor):
    cells = ("-m", "ugv.speed_mps=2,9", "trials=4")
    desk.misbehave("raise-2")
    assert desk.landbench(*CLUSTER, *cells, f"launcher.executor={executor}") == 1
    assert len({pid for _, pid, _ in desk.flights()}) == 2
    desk.misbehave()
    assert desk.landbench(*CLUSTER, *cells, f"launcher.executor={executor}", "jobs=1") == 0
    assert desk.seeds_flown() == [2, 2]
    assert desk.landbench("run", "out=here", "jobs=1", *cells) == 0
    assert desk.rows("cluster") == desk.rows("here")


def test_a_machine_without_slurm_says_so(desk, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "sbatch" in desk.refusal(*CLUSTER)


@real_slurm
def test_real_flights_on_slurm_equal_local_ones(desk, monkeypatch):
    monkeypatch.setattr(sweep, "FLY", "landbench.scenarios.trial:fly")
    cells = ("-m", "scenario=day,night_fog", "trials=2")
    assert desk.landbench(*CLUSTER, *cells) == 0
    assert desk.landbench("run", "out=here", "jobs=1", *cells) == 0
    assert desk.rows("cluster") == desk.rows("here")


@real_slurm
def test_a_partition_that_does_not_exist_is_bad_input(desk):
    assert desk.landbench(*CLUSTER, "launcher.partition=nowhere") == 2
    assert "invalid partition" in desk.err


@real_slurm
def test_a_cancelled_job_leaves_error_rows_for_what_it_did_not_fly(desk):
    desk.misbehave("hang-1")
    process = desk.start(*CLUSTER, "trials=3", "jobs=1")
    desk.wait_for(lambda: 1 in desk.seeds_flown())
    subprocess.run(["scancel", *queue().split()], check=True)
    assert process.wait() == 1
    rows = desk.rows("cluster")
    assert rows[0]["outcome"] == "landed"
    assert rows[1]["outcome"] == "error"


@real_slurm
def test_ctrl_c_cancels_the_jobs(desk):
    desk.misbehave("hang-0", "hang-1")
    process = desk.start(*CLUSTER, "trials=2")
    desk.wait_for(desk.flights)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130
    desk.wait_for(lambda: not queue())
