import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from landbench.core.errors import InputError
from landbench.core.settings import Plugin
from landbench.results.differences import differences, leaves
from landbench.scenarios.compose import Composer, trial_settings
from landbench.scenarios.settings import TrialSettings

SCENARIOS = {
    "day": {},
    "night": {"weather.light_lux": "0.01"},
    "fog": {"weather.visibility_m": "30", "weather.light_lux": "1000"},
    "night_fog": {"weather.visibility_m": "50", "weather.light_lux": "0.01", "ugv.speed_mps": "5"},
    "winding": {"ugv.path": "figure_eight", "ugv.speed_mps": "4"},
    "stop_and_go": {"ugv.stop_and_go": "true", "ugv.speed_mps": "6"},
    "gusty": {"weather.wind_mps": "8"},
    "fast": {"ugv.speed_mps": "10"},
    "high": {
        "weather.light_lux": "3",
        "world.lookalikes": "3",
        "start.lowest_m": "80",
        "start.highest_m": "80",
    },
    "camera_faults": {"weather.light_lux": "10", "cameras.faults": "true"},
    "emergency": {"weather.dark_share": "0.5", "world.kind": "village", "pad.present": "false"},
}
DUSK = "# @package _global_\nweather:\n  light_lux: 0.01\n  visibility_m: 40\n"


def changes(*overrides, config_dir=None):
    settings = trial_settings(overrides, config_dir)
    found = differences(TrialSettings().model_dump(mode="json"), settings.model_dump(mode="json"))
    return {key: now for key, _, now in found}


def test_each_scenario_differs_from_the_reference_world_by_its_own_row(desk):
    cells = Composer().experiment(["scenario=glob(*)"]).cells
    assert {cell.scenario: changes(f"scenario={cell.scenario}") for cell in cells} == SCENARIOS


@pytest.mark.parametrize("prefix", ["", "+", "++"])
def test_any_setting_is_overridden_and_its_neighbours_keep_their_defaults(desk, prefix):
    assert changes(f"{prefix}cameras.ir.netd_k=1e-1") == {"cameras.ir.netd_k": "0.1"}


def test_list_items_resets_and_interpolations(desk):
    assert changes("cameras.rgb.mount_deg.1=10") == {"cameras.rgb.mount_deg": "[0,10,0]"}
    assert changes("scenario=night", "~weather.light_lux") == {}
    assert changes("weather.wind_mps=${ugv.speed_mps}") == {"weather.wind_mps": "3"}


@pytest.mark.parametrize(
    "text",
    [
        DUSK,
        "\ufeff" + DUSK.replace("\n", "\r\n"),
        DUSK.removeprefix("# @package _global_\n"),
        "# At dusk\n" + DUSK.replace("0.01", "1e-2"),
        "defaults: [night]\nweather: {visibility_m: '40'}",
        "scenario: night\nweather: {visibility_m: 40}",
        "defaults:\n- scenario: night\n- _self_\nweather: {visibility_m: 40}",
    ],
    ids=["clean", "windows", "no header", "exponent", "inherited", "base named", "base listed"],
)
def test_a_scenario_file_reads_the_same_however_it_was_saved(desk, text):
    expected = {"weather.light_lux": "0.01", "weather.visibility_m": "40"}
    desk.write("conf/scenario/dusk.yaml", text)
    assert changes("scenario=dusk", config_dir="conf") == expected
    desk.write("scenario/here.yml", text)
    assert changes("scenario=here") == changes("scenario=./scenario/here.yml") == expected


def test_a_misspelt_base_is_not_flown_as_day(desk):
    desk.write("scenario/mine.yaml", "scenario: nihgt")
    assert "no choice 'nihgt'" in desk.refusal("run", "scenario=mine")


@pytest.mark.parametrize("name", ["straße.csv", "route (1).csv", "~/route.csv"])
def test_a_files_name_needs_no_quotes(desk, monkeypatch, name):
    monkeypatch.setenv("HOME", str(desk.folder))
    file = desk.write(name.removeprefix("~/"), "0,0\n100,0\n")
    cells = Composer().experiment([f"ugv.path=straight,{name}"]).cells
    assert [cell.settings.ugv.path for cell in cells] == ["straight", str(file)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("weather:\n  visiblity_m: 4", "did you mean weather.visibility_m?"),
        ("weather:\n  wind_mps: 1,5", "weather.wind_mps: should be a valid number"),
        ("weather:\n  wind_mps: yes", "should be a number, not true"),
        ("weather:\n  wind_mps: 010", "010"),
        ("weather:\n\twind_mps: 1", "line 2"),
        ("weather: {wind_mps: 1}\nweather: {light_lux: 1}", "duplicate key"),
        ("weather.wind_mps: 1", "nest"),
        ("weather.wind_mps=1", "key: value"),
        ("weather: {wind_mps: 1}".encode("utf-16"), "UTF-8"),
        ("#" * 1_000_001, "limit"),
        ("\n", "empty"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_scenario_file_is_named_with_its_fault(desk, text, cause):
    desk.write("scenario/mine.yaml", text)
    message = desk.refusal("run", "scenario=mine")
    assert "mine.yaml" in message
    assert cause in message


def test_a_users_file_with_a_shipped_name_is_refused_only_when_chosen(desk):
    desk.write("scenario/day.yaml", DUSK)
    assert "rename it" in desk.refusal("run")
    assert changes("scenario=gusty") == SCENARIOS["gusty"]


@pytest.mark.parametrize(
    "choice",
    ["aircraft: heavy", "defaults:\n- override /aircraft: heavy", "defaults:\n- /aircraft: heavy"],
)
def test_a_scenario_chooses_a_group_file_and_then_amends_it(desk, choice):
    desk.write("aircraft/heavy.yaml", "mass_kg: 6")
    desk.write("scenario/cargo.yaml", f"{choice}\nugv: {{speed_mps: 1}}")
    assert changes("scenario=cargo") == {"aircraft.mass_kg": "6", "ugv.speed_mps": "1"}


def test_the_command_beats_the_scenario(desk):
    desk.write("scenario/thermal.yaml", "perception: {name: ir}\nweather: {wind_mps: 5}")
    typed = changes("weather.wind_mps=1", "perception=rgb", "scenario=thermal")
    assert typed == {"perception.name": "rgb", "weather.wind_mps": "1"}


def test_a_plugin_takes_free_arguments_and_files_beside_its_config(desk):
    gains = desk.write("conf/gains.json", "{}")
    desk.write("conf/controller/mine.yaml", "_target_: mine.Lander\ngain: 2\ntable: gains.json")
    controller = trial_settings(["controller=mine", "controller.name=bob"], "conf").controller
    assert isinstance(controller, Plugin)
    assert controller.arguments == {"gain": 2, "table": str(gains), "name": "bob"}
    assert str(gains.parent) in sys.path


def test_a_sweep_is_the_product_of_its_distinct_values(desk):
    experiment = Composer().experiment(
        ["perception=rgb,ir", "weather.wind_mps=range(0,0.35,0.1)", "ugv.speed_mps=2,2.0"]
    )
    assert [
        (c.settings.perception.name, c.swept["weather.wind_mps"]) for c in experiment.cells
    ] == [(name, wind) for name in ("rgb", "ir") for wind in (0, 0.1, 0.2, 0.3)]
    assert Composer().experiment(["seed=1,2,10", "trials=2"]).seeds == [1, 2, 3, 10, 11]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("weather.visiblity_m=3", "weather.visiblity_m: no such setting; did you mean"),
        ("weather.visibility_m=-1", "weather.visibility_m: should be greater than 0"),
        ("weather.visibility_m=nan", "weather.visibility_m: should be a finite"),
        ("-m weather.visibility_m=50,20,-1", "weather.visibility_m"),
        ("weather.visibility_m=20,50", "-m"),
        ("scenario=nite", "night_fog"),
        ("perception=lidar", "full, ir, oracle, rgb"),
        ("perception.zone_period_s=0", "perception.zone_period_s: should be greater"),
        ("pad.kind=wet", "'heated'"),
        ("-m trials=1,2", "trials: must be the same"),
        ("-m weather.wind_mps=interval(1,2)", "range("),
        ("-m seed=range(0,1000000000)", "at most"),
        ("-m ugv.speed_mps=range(1,3,0)", "zero"),
        ("-m ugv.speed_mps=range(1,3", "grammar"),
        ("visibility=3", "did you mean weather.visibility_m?"),
        ("controller.gain=2", "--cfg job"),
        ("controller=mine.Lander", "controller._target_=mine.Lander"),
        ("perception.detector=best.onnx", "perception.detection.weights"),
        ("night", "KEY=VALUE"),
        ("out=/proc/run", "out: cannot write"),
        ("--config-dir nowhere", "no such folder"),
        ("require=0.9 trials=34", "trials=35"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing_behind(desk, words, cause):
    assert cause in desk.refusal("run", *words.split())
    assert not list(desk.folder.iterdir())


def test_out_is_taken_as_typed(desk):
    for name in ("2024_01", "été (2),b=c"):
        assert Composer().experiment([f"out={name}"]).run.out == name


def test_cfg_prints_settings_that_make_a_scenario_file(desk):
    assert desk.landbench("run", "scenario=winding", "--cfg", "job") == 0
    assert yaml.safe_load(desk.out)["ugv"]["path"] == "figure_eight"
    desk.write("scenario/copy.yaml", desk.out)
    assert changes("scenario=copy") == SCENARIOS["winding"]
    desk.write("scenario/copy.yaml", desk.out.replace("scenario: winding", "scenario: copy"))
    assert changes("scenario=copy") == SCENARIOS["winding"]


def test_help_and_settings_errors_load_nothing_heavy(desk):
    script = (
        "import sys; from landbench.cli.main import main; main(['run', 'trials=0'])\n"
        "print({'numba', 'cv2', 'mujoco', 'pandas', 'scipy', 'torch'} & set(sys.modules))"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout == "set()\n"


def test_one_trials_settings_cannot_be_a_sweep(desk):
    with pytest.raises(InputError, match="sweep"):
        trial_settings(["scenario=day,night"])


def test_the_reference_of_settings_is_current_and_misses_none():
    writer = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "write_settings.py"))
    page = writer["PAGE"].read_text(encoding="utf-8")
    assert page == writer["page"](), "run `python docs/write_settings.py`"
    settings = TrialSettings().model_dump()
    settings["renderer"]["surfaces"] = {}  # one setting, whose keys are the user's
    assert [key for key, _ in leaves(settings) if f"`{key}`" not in page] == []
