"""Real trials in real workers: what a process flew before leaves no trace."""

from landbench.cli.main import main

LOGS = ("steps.csv", "mavlink.tlog", "percepts.jsonl")


def logs_of(out, jobs):
    assert main(["run", "-m", "scenario=night_fog,day", f"jobs={jobs}", f"out={out}"]) == 0
    trials = (out / "trials").iterdir()
    return {(trial.name, log): (trial / log).read_bytes() for trial in trials for log in LOGS}


def test_one_worker_flies_the_same_trials_as_two(tmp_path):
    alone, shared = logs_of(tmp_path / "one", 1), logs_of(tmp_path / "two", 2)
    assert len(set(alone.values())) == 2 * len(LOGS)
    assert [name for name in alone if alone[name] != shared[name]] == []
