import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from landbench.cli.main import main
from landbench.scenarios import sweep

HERE = Path(__file__).parent
ON_PAPER = "from landbench.scenarios import sweep; sweep.FLY = 'paper_trials:fly'\n"
COMMAND = ON_PAPER + "import sys; from landbench.cli.main import main; sys.exit(main())"


class Desk:
    """An empty working folder, in which trials are flown on paper."""

    def __init__(self, folder, capsys):
        self.folder = folder
        self.faults = folder.parent / "faults"
        self.faults.mkdir()
        self.started = []
        self._capsys = capsys

    def landbench(self, *words):
        """The exit status, with the output kept in `out` and `err`."""
        status = main([str(word) for word in words])
        self.out, self.err = self._capsys.readouterr()
        return status

    def refusal(self, *words):
        assert self.landbench(*words) == 2
        assert self.err.count("\n") == 1, self.err
        return self.err

    def start(self, *words, before=""):
        """The command in a process group of its own, as a shell would start it."""
        process = subprocess.Popen(
            [sys.executable, "-c", before + COMMAND, *words],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def misbehave(self, *faults):
        """Only these, from now on. The log of flights starts afresh."""
        for file in self.faults.iterdir():
            file.unlink()
        for fault in faults:
            (self.faults / fault).touch()

    def flights(self):
        """Seed, process and thread limit of each flight that began."""
        log = self.faults / "flown"
        lines = log.read_text().splitlines() if log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def seeds_flown(self):
        return sorted(seed for seed, _, _ in self.flights())

    def rows(self, out="run"):
        with (self.folder / out / "trials.csv").open(newline="", encoding="utf-8") as file:
            return [row | {"cpu_s": ""} for row in csv.DictReader(file)]

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "work"
    folder.mkdir()
    desk = Desk(folder, capsys)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(HERE)
    monkeypatch.setenv("PYTHONPATH", str(HERE), prepend=os.pathsep)
    monkeypatch.setenv("PAPER_FAULTS", str(desk.faults))
    monkeypatch.setattr(sweep, "FLY", "paper_trials:fly")
    yield desk
    for process in desk.started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        process.stderr.close()
