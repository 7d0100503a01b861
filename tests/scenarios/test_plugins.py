"""The examples fly, and a plug-in's faults carry its name."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from landbench.core.errors import PluginError
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import Trial, fly

EXAMPLES = Path(__file__).parents[2] / "examples"
FAULTY = """
import numpy as np
from landbench.controllers.link import Link
from landbench.core.interfaces import Status
from landbench.core.percepts import PadPose, Percept

class Raises:
    def command(self, *_): return 1 / 0
class SendsNan:
    def command(self, time_s, _, telemetry): return Link().fly(time_s, telemetry, np.eye(3), np.nan)
class ReturnsList:
    def command(self, *_): return [0, 0, 0]
class CountsPhases:
    status = Status(1)
    def command(self, *_): return b""
class FailsToClose:
    def command(self, *_): return b""
    def close(self): raise OSError("log not saved")
class SureOfHeight:
    status = Status("follow", np.ones(3), np.diag([1.0, 1.0, 0.0]))
    def command(self, *_): return b""
class SeesNan:
    def perceive(self, capture, _):
        return Percept(capture.time_s, PadPose(np.full(3, np.nan), np.eye(3), np.eye(6)))
class WrongShape:
    def perceive(self, capture, _):
        return Percept(capture.time_s, PadPose(np.ones(2), np.eye(3), np.eye(6)))
class Blank:
    def perceive(self, capture, _): return Percept(capture.time_s)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "faulty_plugins.py").write_text(FAULTY)
    return folder


@pytest.mark.parametrize(
    "overrides",
    [
        "scenario=heavy_lifter",
        "scenario=dawn_mist",
        "controller._target_=simple_controller.SimpleController",
        "perception._target_=whole_frame_perception.WholeFrame perception.compute_s=0.09",
        "ugv.path._target_=slalom_path.Slalom",
    ],
)
def test_an_example_lands(overrides):
    result = fly(trial_settings(overrides.split(), EXAMPLES), 0).result
    assert result["outcome"] == "landed", result["reason"]


def test_the_gymnasium_example_lands():
    assert runpy.run_path(str(EXAMPLES / "gymnasium_landing.py"))["land"](0)["outcome"] == "landed"


@pytest.mark.parametrize(
    ("group", "name", "cause"),
    [
        ("controller", "Raises", "ZeroDivisionError"),
        ("controller", "SendsNan", "NaN"),
        ("controller", "ReturnsList", "not MAVLink bytes"),
        ("controller", "CountsPhases", "not text"),
        ("perception", "SeesNan", "NaN"),
        ("perception", "WrongShape", "shape"),
    ],
)
def test_a_fault_names_the_plugin(folder, group, name, cause):
    settings = trial_settings([f"{group}._target_=faulty_plugins.{name}"], folder)
    with pytest.raises(PluginError, match=f"faulty_plugins.{name}: .*{cause}"):
        fly(settings, 0)


def test_a_fault_on_closing_names_the_plugin(folder):
    words = ["perception=oracle", "controller._target_=faulty_plugins.FailsToClose"]
    with pytest.raises(PluginError, match="FailsToClose: OSError"):
        Trial(trial_settings(words, folder), 0).close()


def test_a_singular_covariance_does_not_end_the_trial(folder):
    words = ["perception=oracle", "controller._target_=faulty_plugins.SureOfHeight"]
    with Trial(trial_settings(words, folder), 0) as trial:
        trial.step()
        assert not trial.done


@pytest.mark.parametrize(("compute_s", "every"), [(0.0, 1), (0.05, 1), (0.12, 3)])
def test_compute_time_delays_percepts_and_drops_frames(folder, compute_s, every):
    words = ["perception._target_=faulty_plugins.Blank", f"perception.compute_s={compute_s}"]
    delivered = []
    with Trial(trial_settings(words, folder), 0) as trial:
        for _ in range(20):
            delivered += [(percept.time_s, trial.time_s) for percept in trial.due]
            trial.step()
    taken_s, used_s = np.array(delivered).T
    assert used_s - taken_s == pytest.approx(0.08 + compute_s)
    assert np.diff(taken_s) == pytest.approx(0.05 * every)
