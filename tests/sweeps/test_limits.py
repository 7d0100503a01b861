import copy
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from landbench.core.metrics.crossing import PLACES, CrossingSearch

RUN = ("out=run", "jobs=1")


@pytest.fixture(scope="module")
def prior():
    return CrossingSearch(0.9)


def search(prior, rate_at, seed, trials=60):
    belief, chance = copy.deepcopy(prior), np.random.default_rng(seed)
    for _ in range(trials // 4):
        for place in belief.next_places(4):
            belief.observe(place, chance.random() < rate_at(PLACES[place]))
    return belief.crossing()


@pytest.mark.parametrize(("direction", "finding"), [(-1, "falls"), (1, "rises")])
def test_the_interval_holds_a_known_crossing_of_another_shape(prior, direction, finding):
    truth = 0.4 + direction * 0.04 * ndtri(0.9 / 0.99)
    found = [
        search(prior, lambda x: 0.99 * ndtr(direction * (x - 0.4) / 0.04), seed)
        for seed in range(10)
    ]
    assert {crossing.finding for crossing in found} == {finding}
    assert sum(c.place.low <= truth <= c.place.high for c in found) >= 8
    assert np.median([abs(c.place.value - truth) for c in found]) < 0.025


@pytest.mark.parametrize(("rate", "finding"), [(1, "above"), (0.5, "below"), (0, "below")])
def test_a_range_without_a_crossing_is_called_so(prior, rate, finding):
    assert search(prior, lambda _: rate, 0).finding == f"always {finding}"


def test_a_search_is_stored_and_more_trials_extend_it(desk):
    assert desk.landbench("limits", "ugv.speed_mps", 0, 20, "trials=4", *RUN) == 0
    assert "Too few trials to tell" in desk.out
    assert desk.landbench("limits", "ugv.speed_mps", 0, 20, "trials=70", *RUN) == 0
    assert desk.seeds_flown() == list(range(70))
    found = json.loads(Path("run/limits.json").read_text())
    assert found["finding"] == "falls"
    assert 6 < found["crossing"]["low"] < 8 < found["crossing"]["high"] < 9
    assert found["sentence"] in Path("run/limits.html").read_text()
    assert desk.landbench("limits", "ugv.speed_mps", 0, 20, "trials=8", *RUN) == 0
    assert json.loads(Path("run/limits.json").read_text()) == found
    assert "limits.high was 20 and is now 30" in desk.refusal(
        "limits", "ugv.speed_mps", 0, 30, *RUN
    )


def test_a_cliff_on_a_wide_range_is_found_early(desk):
    assert desk.landbench("limits", "weather.visibility_m", 2, 200, "ugv.speed_mps=0", *RUN) == 0
    found = json.loads(Path("run/limits.json").read_text())
    assert found["finding"] == "rises"
    assert found["crossing"]["value"] == pytest.approx(12, rel=0.05)
    assert found["trials"] <= 40


def test_a_software_fault_stops_the_search_and_claims_no_limit(desk):
    desk.misbehave("raise-5")
    assert desk.landbench("limits", "ugv.speed_mps", 0, 20, *RUN) == 1
    assert "seed 5 divided" in desk.err
    assert not Path("run/limits.json").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("weather.visibility_m -5 10", "greater than 0"),
        ("weather.visibility 5 10", "did you mean"),
        ("pad.kind 0 1", "not a number"),
        ("ugv.speed_mps 3 3", "different"),
        ("ugv.speed_mps 0 nan", "finite"),
        ("ugv.speed_mps 0 9 --rate 90", "--rate"),
    ],
)
def test_bad_requests_are_refused(desk, words, cause):
    assert cause in desk.refusal("limits", *words.split(), *RUN)
