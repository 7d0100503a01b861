"""The scorer, on real falls through the physics and on written-out truths."""

import math

import numpy as np
import pytest

from landbench.controllers.link import Link
from landbench.core.geometry import euler_to_matrix
from landbench.core.percepts import Detection, PadPose, Percept
from landbench.core.truth import BodyState, Impact, Site, Truth
from landbench.results.frame_scores import FrameScorer, box_of
from landbench.results.scorer import Scorer
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.trial import Trial
from landbench.sim.flight.flight import Flight
from landbench.sim.render.rig import build_rig
from landbench.sim.start import Start

FEET = np.array([[x, y, 0.23] for x in (-0.18, 0.18) for y in (-0.18, 0.18)])
LAWN = Site("grass", 1.0, 5.0, 7.0, None)
ROAD = Site("road", 0.0, 5.0, None, "road")


class Cut:
    def command(self, time_s, percepts, telemetry):
        return Link().disarm(telemetry)


def drop(forward_m, right_m, feet_m, slip_mps=0.0, overrides=()):
    """The verdict on an aircraft whose motors stop at this place, in pad axes."""
    settings = trial_settings(["weather.wind_mps=0", "sensors.latency_s=0", *overrides])

    def aircraft(stage):
        deck = stage.drive.deck_at(0.0)
        position = deck.position_m + deck.rotation @ (forward_m, right_m, -0.24 - feet_m)
        velocity = deck.velocity_mps + deck.rotation @ (0, slip_mps, 0)
        parts = settings.aircraft, settings.sensors, settings.autopilot, stage.weather, stage.drive
        return Flight(*parts, stage.world.ground_at, Start(position, velocity, 0.0), 0)

    with Trial(settings, 0, aircraft=aircraft, controller=Cut(), eyes=lambda *_: None) as trial:
        while not trial.done:
            trial.step()
        return trial.scorer.verdict


def test_a_gentle_drop_onto_the_pad_has_landed():
    verdict = drop(0.2, -0.1, 0.02)
    assert (verdict.outcome, verdict.landed_on) == ("landed", "pad")
    assert verdict.touchdown_error_m == pytest.approx(math.hypot(0.2, 0.1), abs=0.03)


def test_a_hard_contact_is_a_crash_at_the_speed_of_free_fall():
    verdict = drop(0, 0, 0.3)
    assert verdict.outcome == "crashed"
    assert "down" in verdict.reason
    assert verdict.touchdown_speed_mps == pytest.approx(math.sqrt(2 * 9.81 * 0.3), rel=0.15)


def test_a_sideways_contact_is_a_crash():
    verdict = drop(0, 0, 0.01, slip_mps=1.3)
    assert (verdict.outcome, verdict.reason[-6:]) == ("crashed", "across")


def test_sliding_off_the_deck_is_a_crash():
    slippery = ["aircraft.foot_friction=0.01", "aircraft.foot_offset_m=0.04"]
    # From a higher deck it would strike the edge before it reached the ground.
    verdict = drop(0, 0, 0.01, 0.7, [*slippery, "ugv.deck_height_m=0.2"])
    assert (verdict.outcome, verdict.reason) == ("crashed", "fell off the deck")


def test_gear_on_the_deck_but_off_the_pad_has_missed():
    verdict = drop(0.75, 0, 0.02, overrides=["ugv.heading_deg=0"])
    assert (verdict.outcome, verdict.landed_on) == ("missed", "deck")


def test_a_landing_on_the_road_behind_the_vehicle_has_missed():
    verdict = drop(-3, 0, -0.58, overrides=["ugv.speed_mps=0.3"])
    assert (verdict.outcome, verdict.landed_on) == ("missed", "road")


class Place:
    def __init__(self, site=LAWN, obstacle=None):
        self.obstacle_at = lambda *_: obstacle
        self.site = lambda *_: site


def body(position=(0, 0, 0), roll=0.0):
    still = np.zeros(3)
    return BodyState(np.array(position, float), euler_to_matrix(roll, 0.0, 0.0), still, still)


def truth(time_s, touching=None, armed=False, impact=False, roll=0.0, height_m=0.23):
    aircraft = body((0, 0, -height_m), roll)
    impacts = (Impact(time_s, touching, 0.5, 0.1, True),) if impact else ()
    return Truth(time_s, aircraft, body(), armed, FEET + aircraft.position_m, touching, impacts)


def judge(truths, place=None):
    scorer = Scorer(place or Place(), 1.5, 0.4)
    return [scorer.observe(each) for each in truths][-1]


def rest(surface, start_s, seconds=3.0):
    times = start_s + np.arange(0.05, seconds + 0.01, 0.05)
    return [truth(start_s, surface, impact=True), *(truth(time_s, surface) for time_s in times)]


@pytest.mark.parametrize(
    ("truths", "place", "outcome", "reason"),
    [
        (rest("ground", 50), Place(LAWN), "diverted", "grass"),
        (rest("ground", 119.5), Place(LAWN), "diverted", "grass"),
        (rest("ground", 50), Place(ROAD), "missed", "road"),
        (rest("deck", 89.9), None, "landed", ""),
        (rest("deck", 90.1), None, "timeout", "after 90 s"),
        ([*rest("deck", 10, 2), truth(12.4, "ground", impact=True)], None, "crashed", "fell off"),
        ([truth(5, "deck", impact=True, roll=1.2)], None, "crashed", "tipped"),
        ([truth(5, armed=True)], Place(obstacle="tree"), "crashed", "tree"),
        ([truth(120, armed=True)], None, "timeout", "still flying"),
        ([truth(9, "deck", True, True), truth(120, "deck", True)], None, "timeout", "still armed"),
    ],
)
def test_each_ending_has_its_name(truths, place, outcome, reason):
    verdict = judge(truths, place)
    assert verdict.outcome == outcome
    assert reason in verdict.reason


def test_a_landing_counts_only_after_three_seconds_at_rest():
    assert judge(rest("deck", 10, 2.9)) is None


def test_saying_less_does_not_raise_a_perception_score():
    rig, hull = build_rig(trial_settings().cameras), FEET * (5, 4, 0)
    above = truth(1.0, height_m=10)
    box = box_of(rig.rgb, np.add(hull, (0, 0, 10)))
    pose = PadPose(np.array([0.03, 0, 10]), np.eye(3), np.eye(6))
    right, wrong = Detection("platform", 0.9, box), Detection("platform", 0.9, (0, 0, 9, 9))
    scorer = FrameScorer(rig, hull)
    scorer.score(above, Percept(1.0, pose, (right, wrong)))
    assert scorer.totals()["pose_error_m"] == pytest.approx(0.03)
    scorer.score(above, Percept(1.0))
    scorer.score(above, None)
    scorer.score(truth(1.0, height_m=0.5), None)
    totals = scorer.totals()
    assert totals["pose_error_m"] == totals["attitude_error_deg"] == math.inf
    assert totals["pose_availability"] == totals["detection_recall"] == pytest.approx(1 / 3)
    assert (totals["detection_precision"], totals["slz_miou"]) == (0.5, None)
