import csv
import io
import json
import math
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.results.by_range import pool_by_range, tally_by_range
from landbench.results.compare import compare
from landbench.results.runs import Group, Run
from landbench.results.sheets import columns_csv
from landbench.results.store import RESULT_COLUMNS, RunFolder, StoredTrial
from landbench.results.summary import worst_trials
from landbench.results.svg import Axis

HOSTILE = "=1+1<i>&[red]"
BLANK, TIME = dict.fromkeys(RESULT_COLUMNS), "time_to_land_s"


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(file).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text = re.sub(r"\s+", " ", f"{self.text} {data}") if data.strip() else self.text

    @property
    def figures(self):
        return [
            attributes["aria-label"] for _, attributes in self.tags if "aria-label" in attributes
        ]


def test_a_sweeps_page_and_summary_agree_with_its_rows(desk):
    sweep = ("-m", "weather.wind_mps=1,4", "ugv.speed_mps=2,9,30", "trials=10")
    assert desk.landbench("run", "out=run", "jobs=1", *sweep) == 0
    cell = [r for r in desk.rows() if (r["weather.wind_mps"], r["ugv.speed_mps"]) == ("4", "9")]
    errors = sorted(float(row["touchdown_error_m"]) for row in cell if row["outcome"] == "landed")
    group = json.loads(Path("run/summary.json").read_text())["groups"][4]
    assert group["swept"] == {"weather.wind_mps": 4, "ugv.speed_mps": 9}
    assert 0 < group["successes"] == len(errors) == 10 - group["outcomes"]["crashed"] < 10
    assert group["success_rate"]["low"] < len(errors) / 10 < group["success_rate"]["high"]
    middle = (errors[len(errors) // 2] + errors[(len(errors) - 1) // 2]) / 2
    assert group["scores"]["touchdown_error_m"]["median"]["value"] == pytest.approx(middle)
    assert group["scores"]["slz_miou"] == {"trials": 0, "median": None, "worst": None}

    page = Page("run/report.html")
    assert {
        "Success rate against ugv.speed_mps",
        "Touchdown points: The 1.5 m pad",
        "Pose error against range",
        "Detection recall against range",
        "Above the pad against time",
    } <= set(page.figures)
    for words in ("Heat map", "hit the deck", "landbench replay run/trials/", "Not modelled"):
        assert words in page.text
    links = [a[key] for _, a in page.tags for key in ("href", "src") if key in a]
    assert all(link.startswith("data:") for link in links)
    assert "nan" not in re.sub(r"data:[^\"]*", "", Path("run/report.html").read_text())


def test_names_that_users_chose_stay_text(desk):
    desk.write(f"scenario/{HOSTILE}.yaml", "{}")
    assert desk.landbench("run", "out=a b", f"scenario='{HOSTILE}'") == 0
    assert HOSTILE in desk.out
    (row,) = desk.rows("a b")
    assert row["scenario"] == f"'{HOSTILE}"
    assert re.fullmatch(r"\w[\w=-]*", row["trial"])
    page = Page("a b/report.html")
    assert HOSTILE in page.text
    assert f"landbench replay 'a b/trials/{row['trial']}'" in page.text


def test_two_runs_are_compared_seed_by_seed_and_never_called_equal(desk):
    for out, *words in (("a",), ("b", "weather.wind_mps=5"), ("c", "ugv.speed_mps=30", "seed=4")):
        assert desk.landbench("run", f"out={out}", "trials=12", "jobs=1", *words) == 0
    assert desk.landbench("report", "a", "b") == 0
    assert re.search(r"weather.wind_mps +2 +5", desk.out)
    assert re.search(r"Success.* -24.2 to \+24.2 .*too few trials to tell", desk.out)
    assert re.search(r"Touchdown error.*0.00049 +worse", desk.out)
    assert "too few trials to tell" in Page("b/compare-a.html").text

    assert desk.landbench("report", "c", "a", "--out", "page.html") == 0
    text = Page("page.html").text
    assert "B is better . On 8 seeds, B gained 8 and lost 0" in text
    assert "only one run flew are left out: 8" in text
    assert "did not write it" in desk.refusal("report", "a", "--out", "a/trials.csv")
    for trial in sorted(Path("a/trials").iterdir()):
        if int(trial.name.removeprefix("day-seed")) >= 4:
            trial.rename(trial.with_name(f".{trial.name}"))
    assert "share no seed" in desk.refusal("report", "a", "c")


def test_a_slow_plugin_and_the_oracle_are_flagged_and_damage_is_named(desk):
    assert desk.landbench("run", "out=run", "perception=oracle") == 0
    assert "oracle gives the controller the truth" in Page("run/report.html").text
    file = Path("run/trials/day-seed0/trial.json")
    stored = json.loads(file.read_text())
    stored["details"]["plugins"] = [
        {"target": target, "compute_s": declared, "seconds": 3.0, "calls": 100}
        for target, declared in (("mine.Boastful", 0.01), ("mine.Honest", 0.04))
    ]
    file.write_text(json.dumps(stored))
    assert desk.landbench("report", "run") == 0
    assert "mine.Boastful is slower than it declares: 30.0 ms" in desk.out
    assert "mine.Honest is slower" not in Page("run/report.html").text

    file.write_text(json.dumps(stored | {"format_version": 2}))
    assert "format version 2" in desk.refusal("report", "run")
    file.write_text("{")
    assert "trial.json: damaged" in desk.refusal("report", "run")
    assert "not a run folder" in desk.refusal("report", "run/trials")


def test_diversions_neither_shorten_the_time_to_land_nor_crowd_out_crashes():
    def run(*endings):
        trials = [
            StoredTrial("", "day", seed, {}, BLANK | {"outcome": o, "reason": r, TIME: t}, {})
            for seed, (o, r, t) in enumerate(endings)
        ]
        group = Group("day", {}, {"pad": {"present": True}}, trials)
        return Run(RunFolder(Path()), {}, [group])

    landing = ("landed", "", 30.0)
    grounds = ("grass", "soil", "crop", "sand", "gravel", "paving")
    gave_up = run(landing, *(("diverted", f"landed on {ground}", 10.0) for ground in grounds))
    assert gave_up.groups[0].measured(TIME) == [30.0]
    (pairing,) = compare(run(*[landing] * 7), gave_up).pairings
    assert [change.verdict for change in pairing.changes] == ["worse", "same value on every seed"]

    crashes = [("crashed", "hit the deck", None)] * 2
    mixed = run(*(("diverted", f"landed on {ground}", 10.0) for ground in grounds), *crashes)
    assert [trial.outcome for trial in worst_trials(mixed, 3)] == ["crashed"] * 2 + ["diverted"]


def test_a_finished_trial_is_never_replaced(tmp_path):
    folder = RunFolder(tmp_path)
    folder.trials.mkdir()
    for outcome in ("error", "crashed", "landed", "error"):
        trial = {"scenario": "day", "seed": 0, "swept": {}, "details": {}}
        folder.add("one", trial | {"result": {"outcome": outcome}}, {})
    assert [trial.outcome for trial in folder.read_all()] == ["crashed"]
    assert len(list(folder.trials.iterdir())) == 1


def test_missing_poses_count_against_the_error_at_their_range():
    steps = {
        "range_m": [3, 3, 3, 20, 20, 20, None],
        "pose_error_m": [0.01, 0.02, math.inf, 0.3, math.inf, math.inf, None],
        "platform_detected": [None, None, None, True, True, False, None],
    }
    trial = StoredTrial("one", "day", 0, {}, {}, {"by_range": tally_by_range(steps)})
    near, far = pool_by_range([trial])
    assert (near.pose_error_m.value, near.pose_availability, near.detection_recall) == (
        0.02,
        2 / 3,
        None,
    )
    assert (far.pose_error_m.value, far.detection_recall) == (math.inf, 2 / 3)


numbers = st.none() | st.floats() | st.booleans()
words = st.text('ab,"\n=', max_size=6) | st.sampled_from(["nan", "a,nan,b"])


@given(st.lists(st.tuples(numbers, numbers, words, numbers), min_size=1, max_size=5))
def test_steps_read_back_through_a_csv_reader(rows):
    text = columns_csv(dict(zip("abcd", zip(*rows, strict=True), strict=True)))
    for row, read in zip(rows, list(csv.reader(io.StringIO(text)))[1:], strict=True):
        for value, cell in zip(row, read, strict=True):
            if isinstance(value, str):
                assert cell == ("'" + value if value.strip().startswith("=") else value)
            elif value is None or math.isnan(value):
                assert cell == ""
            else:
                assert float(cell) == pytest.approx(float(value), rel=1e-8)


@given(st.lists(st.floats(-1e9, 1e9, width=32) | st.just(math.inf), max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_has_a_few_ticks(values, log):
    axis = Axis.around("x", values, log)
    assert all(0 < axis.share(v) < 1 for v in values if math.isfinite(v) and (v > 0 or not log))
    assert 1 <= len(axis.ticks()) <= 12
