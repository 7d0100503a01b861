import importlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from landbench.core.errors import InputError
from landbench.scenarios import api, identity, sweep

RUN = ("run", "out=run", "jobs=1")
LANDER = """
class Lander:
    def __init__(self, onboard, table=None, notes=None):
        from gains import GAIN
    def command(self, time_s, percepts, telemetry):
        return b""
"""


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_a_sweep_fills_one_folder_with_the_same_rows_for_any_jobs(desk):
    sweep = ("-m", "scenario=night,winding", "ugv.speed_mps=2,30", "trials=3", "seed=7")
    assert desk.landbench(*RUN, *sweep) == 0
    rows = desk.rows()
    assert list(rows[0])[:6] == ["trial", "scenario", "seed", "ugv.speed_mps", "outcome", "reason"]
    assert [(r["scenario"], r["ugv.speed_mps"], r["seed"], r["outcome"]) for r in rows] == [
        (scenario, speed, seed, outcome)
        for scenario in ("night", "winding")
        for speed, outcome in (("2", "landed"), ("30", "crashed"))
        for seed in "789"
    ]
    assert (rows[3]["touchdown_error_m"], rows[3]["pose_error_m"]) == ("", "inf")
    trial = desk.folder / "run" / "trials" / rows[3]["trial"]
    assert {file.name for file in trial.iterdir()} == {"trial.json", "steps.csv", "mavlink.tlog"}
    stored = json.loads((trial / "trial.json").read_text(), parse_constant=pytest.fail)
    assert stored["settings"]["weather"]["light_lux"] == 0.01
    assert "3/3 landed" in desk.out

    desk.misbehave()
    assert desk.landbench("run", "out=two", "jobs=2", *sweep) == 0
    assert desk.rows("two") == rows
    assert len({pid for _, pid, _ in desk.flights()}) == 2
    assert {threads for _, _, threads in desk.flights()} == {1}


def test_two_failures_of_six_are_both_listed_and_only_they_fly_again(desk):
    desk.misbehave("raise-1", "raise-4")
    assert desk.landbench(*RUN, "trials=6") == 1
    assert "seed 1 divided" in desk.err
    assert "seed 4 divided" in desk.err
    assert [row["outcome"] for row in desk.rows()].count("landed") == 4
    assert "ZeroDivisionError" in Path("run/trials/day-seed1/traceback.txt").read_text()

    desk.misbehave()
    assert desk.landbench(*RUN, "trials=6") == 0
    assert desk.seeds_flown() == [1, 4]
    assert {row["outcome"] for row in desk.rows()} == {"landed"}
    assert not Path("run/trials/day-seed1/traceback.txt").exists()


def test_hung_and_dead_workers_become_rows_and_a_slow_one_is_left_alone(desk):
    desk.misbehave("hang-0", "crash-1", "exit-2", "slow-3")
    assert desk.landbench(*RUN, "trials=4", "hang_s=0.9") == 1
    hung, crashed, exited, slow = desk.rows()
    assert "hung" in hung["reason"]
    assert "Segmentation fault" in crashed["reason"]
    assert "SystemExit" in exited["reason"]
    assert slow["outcome"] == "landed"
    for row in (hung, crashed):
        assert "paper_trials.py" in Path("run/trials", row["trial"], "traceback.txt").read_text()
    assert not any(is_running(pid) for _, pid, _ in desk.flights())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_trials_and_leaves_no_worker(desk, how):
    desk.misbehave("hang-2")
    process = desk.start(*RUN, "trials=5")
    desk.wait_for(lambda: 2 in desk.seeds_flown())
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
    process.wait()
    desk.wait_for(lambda: not is_running(desk.flights()[0][1]))
    if how == signal.SIGINT:
        assert process.returncode == 130
        assert "Traceback" not in process.stderr.read()
        assert len(desk.rows()) == 2
    assert desk.landbench("report", "run") == 0
    assert "unfinished: it holds 2 of its 5" in desk.out

    desk.misbehave()
    assert desk.landbench(*RUN, "trials=5") == 0
    assert desk.seeds_flown() == [2, 3, 4]
    assert len(list(Path("run/trials").iterdir())) == 5
    assert [row["outcome"] for row in desk.rows()] == ["landed"] * 5


def test_a_full_disk_stops_the_run_and_spoils_nothing(desk):
    assert desk.landbench(*RUN, "trials=2") == 0
    before = desk.rows()
    desk.misbehave("fill-3")
    assert desk.landbench(*RUN, "trials=5") == 2
    assert "out: cannot write" in desk.err
    assert sorted(path.name for path in Path("run/trials").iterdir()) == [
        f"day-seed{seed}" for seed in range(3)
    ]
    assert not Path("run/report.html").exists()
    desk.misbehave()
    assert desk.landbench(*RUN, "trials=5") == 0
    assert desk.seeds_flown() == [3, 4]
    assert desk.rows()[:2] == before


def test_a_second_run_on_the_folder_waits_and_flies_nothing_twice(desk):
    desk.misbehave("hang-1")
    first = desk.start(*RUN, "trials=3")
    desk.wait_for(lambda: 1 in desk.seeds_flown())
    assert "weather.wind_mps was 2 and is now 5" in desk.refusal(*RUN, "weather.wind_mps=5")
    second = desk.start(*RUN, "trials=4")
    assert "Waiting" in second.stderr.readline()
    (desk.faults / "hang-1").unlink()
    assert (first.wait(), second.wait()) == (0, 0)
    assert desk.seeds_flown() == [0, 1, 2, 3]
    assert len(desk.rows()) == 4


def test_a_folder_refuses_every_other_experiment_by_name(desk, monkeypatch):
    desk.write("mine/lander.py", LANDER)
    gains, table = desk.write("mine/gains.py", "GAIN = 1"), desk.write("mine/table.bin", "a")
    command = (
        *RUN,
        "-cd",
        "mine",
        "controller={_target_:lander.Lander,table:table.bin,notes:my.log}",
    )
    assert desk.landbench(*command) == 0
    files = {file: file.read_bytes() for file in Path("run").rglob("*.*") if file.is_file()}

    assert "seed was 0 and is now 3" in desk.refusal(*command, "seed=3")
    assert "scenario was day and is now fog" in desk.refusal(*command, "scenario=fog")
    assert "sweep of ugv.speed_mps" in desk.refusal(*command, "-m", "ugv.speed_mps=3,4")
    for file, words in ((gains, "plug-in module gains changed"), (table, "table.bin changed")):
        original = file.read_text()
        file.write_text(original + " ")
        assert words in desk.refusal(*command)
        file.write_text(original)
    digest = identity.digest
    for name in ("scorer.py", "detector.onnx"):
        with monkeypatch.context() as patch:
            patch.setattr(identity, "digest", lambda f, n=name: "0" if f.name == n else digest(f))
            assert f"{name} changed" in desk.refusal(*command)
    assert all(file.read_bytes() == content for file, content in files.items())
    desk.write("my.log", "what the plug-in wrote")
    assert desk.landbench(*command, "jobs=2") == 0
    assert desk.seeds_flown() == [0]


def test_a_file_edited_during_a_run_stops_it(desk):
    route = desk.write("route.csv", "north_m,east_m\n0,0\n100,0\n")
    desk.misbehave("hang-0")
    process = desk.start(*RUN, "trials=2", "ugv.path=route.csv")
    desk.wait_for(desk.flights)
    route.write_text("north_m,east_m\n0,0\n0,100\n")
    desk.misbehave()
    assert process.wait() == 2
    assert "route.csv changed during the run" in process.stderr.read()
    assert len(desk.rows()) == 1


def test_other_peoples_files_are_never_overwritten(desk):
    notes = desk.write("run/trials.csv", "mine")
    assert "not a run folder" in desk.refusal(*RUN)
    desk.write("run/run.json", "{}")
    assert "not written by landbench" in desk.refusal(*RUN)
    assert "out:" in desk.refusal("run", "out=run/trials.csv")
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        ("{_target_:lnader.Lander}", "No module named 'lnader'"),
        ("{_target_:lander.Lander,gian:2}", "unexpected keyword argument 'gian'"),
        ("{_target_:json.JSONDecoder}", "has no method command()"),
    ],
)
def test_a_bad_plugin_in_the_last_cell_is_found_before_any_trial_flies(desk, plugin, cause):
    desk.write("lander.py", LANDER)
    assert cause in desk.refusal(*RUN, "-m", f"controller=default,{plugin}")
    assert not Path("run").exists()


def test_a_detector_without_its_camera_is_found_before_any_trial_flies(desk):
    desk.write("warm.py", "class Warm:\n    band = 'ir'\n    def detect(self, image): return []")
    words = ("-m", "perception=ir,rgb", "perception.detector._target_=warm.Warm")
    assert "needs the ir camera, but perception=rgb" in desk.refusal(*RUN, *words)
    assert not Path("run").exists()


def test_scripts_in_the_working_folder_are_not_run_in_place_of_modules(desk):
    desk.write("paper_trials.py", "raise SystemExit('the wrong module')")
    assert desk.landbench(*RUN) == 0


def test_a_cache_that_cannot_be_written_is_named_with_its_remedy(desk, monkeypatch):
    monkeypatch.setattr(sweep, "FLY", "landbench.scenarios.trial:fly")
    monkeypatch.setenv("LANDBENCH_CACHE", str(desk.write("file", "") / "cache"))
    assert desk.landbench(*RUN) == 2
    assert "set LANDBENCH_CACHE" in desk.err


def test_require_gates_on_each_cells_lower_bound(desk):
    sweep = (*RUN, "-m", "ugv.speed_mps=1,8", "trials=35")
    assert desk.landbench(*sweep, "require=0.9") == 1
    assert "not met by day ugv.speed_mps=8" in desk.err
    assert "speed_mps=1" not in desk.err
    assert desk.landbench(*sweep, "require=0.5") == 0


def test_the_api_takes_python_values_and_returns_the_rows(desk):
    frame = api.run(
        "scenario=night",
        sweep={"ugv.speed_mps": np.array([2.0, 30.0])},
        weather={"wind_mps": np.float32(4)},
        trials=2,
        jobs=1,
        progress=False,
    )
    assert frame.groupby("ugv.speed_mps").outcome.agg(set).to_dict() == {
        2: {"landed"},
        30: {"crashed"},
    }
    assert frame.slz_miou.dtype == float
    assert Path(frame.attrs["out"]).parent == Path("runs")
    assert api.load(frame.attrs["out"]).equals(frame)
    with pytest.raises(InputError, match=r"weather\.wind"):
        api.run(weather={"wind": 4})


def test_the_api_takes_a_plugin_as_its_class(desk, monkeypatch):
    desk.write("lander.py", LANDER)
    monkeypatch.syspath_prepend(desk.folder)
    lander = importlib.import_module("lander").Lander
    choices = [lander, {"_target_": lander, "notes": 1}]
    frame = api.run(sweep={"controller": choices, "ugv.speed_mps": 2}, jobs=1, progress=False)
    assert list(map(json.loads, frame.controller)) == [
        {"_target_": "lander.Lander"},
        {"_target_": "lander.Lander", "notes": 1},
    ]


def test_the_api_works_in_an_unguarded_script_that_is_a_hydra_application(desk):
    script = """
import hydra
from hydra.core.config_store import ConfigStore
from landbench.scenarios import api, sweep
sweep.FLY = "paper_trials:fly"
ConfigStore.instance().store("app", {"weather": {"wind_mps": 4}})
ConfigStore.instance().store("night", {"theirs": 1}, group="scenario")

@hydra.main(config_name="app", version_base=None)
def app(config):
    print(list(api.run(scenario="night", weather=config.weather, jobs=1).outcome))
    print(hydra.compose("app").weather.wind_mps)

app()
"""
    ran = subprocess.run([sys.executable, desk.write("app.py", script)], capture_output=True)
    assert ran.stdout == b"['landed']\n4\n", ran.stderr
