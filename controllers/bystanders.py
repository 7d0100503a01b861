"""The people who have been seen: where they could get to, and where they have walked."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from .steering import limited

MEMORY_S = 8.0
FOLLOWED_S = 2.2  # after a longer gap, a sighting could be of anyone
WALKING_MPS = 1.6
SIGHTING_DOUBT_M = 0.25
PACE_DOUBT_MPS = 0.9
TURNING_MPS2 = 0.3
GATE = 2.6  # standard deviations
# False alarms score low, and come and go. Evidence counts looks, not seconds, to suit any rate.
LEAST_SCORE = 0.2
CONVINCING_EVIDENCE = 0.55
EVIDENCE_AFTER_A_MISS = 0.6
FORESIGHT_S = 9.0  # after longer, someone could be almost anywhere
AHEAD_SHARE = 0.2  # of a walk, by which its reach is shifted forwards: few turn straight back
STRIDE_M = 1.0
WALKED_M = 2.5  # a false alarm on a bush or a roof seldom strays this far


class _Person:
    """A Kalman filter of a steady walk, alike along both axes."""

    def __init__(self, position_m: Floats, time_s: float, score: float) -> None:
        self.position_m, self.velocity_mps, self.seen_s = position_m, np.zeros(2), time_s
        self.steps_m = [position_m]
        """Where they have been, a stride apart."""
        self.evidence = score - LEAST_SCORE
        self.confirmed = self.walking = False
        self._covariance = np.diag([SIGHTING_DOUBT_M**2, PACE_DOUBT_MPS**2])

    def misfit(self, position_m: Floats, time_s: float) -> float:
        """A negative log-likelihood, or infinity for what cannot be this person."""
        span_s = time_s - self.seen_s
        far = math.dist(self.position_m, position_m) > 2 * (STRIDE_M + WALKING_MPS * span_s)
        if far or not 0 < span_s < FOLLOWED_S:
            return math.inf
        expected_m, covariance = self._expected(time_s)
        variance = covariance[0, 0] + SIGHTING_DOUBT_M**2
        squared = math.dist(expected_m, position_m) ** 2 / variance
        return squared / 2 + math.log(variance) if squared < GATE**2 else math.inf

    def see(self, position_m: Floats, time_s: float, score: float) -> None:
        expected_m, covariance = self._expected(time_s)
        gain = covariance[0] / (covariance[0, 0] + SIGHTING_DOUBT_M**2)
        surprise_m = position_m - expected_m
        self.position_m = expected_m + gain[0] * surprise_m
        self.velocity_mps = limited(self.velocity_mps + gain[1] * surprise_m, WALKING_MPS)
        self._covariance = covariance - np.outer(gain, covariance[0])
        self.evidence += score - LEAST_SCORE
        self.confirmed |= self.evidence > CONVINCING_EVIDENCE
        self.seen_s = time_s

    def _expected(self, time_s: float) -> tuple[Floats, Floats]:
        span_s = time_s - self.seen_s
        step = np.array([[1, span_s], [0, 1]])
        turns = np.array([[span_s**2 / 3, span_s / 2], [span_s / 2, 1]]) * span_s * TURNING_MPS2**2
        return (
            self.position_m + self.velocity_mps * span_s,
            step @ self._covariance @ step.T + turns,
        )


class Bystanders:
    def __init__(self) -> None:
        self._people: list[_Person] = []
        self.trails_m: list[Floats] = []
        """Where people have walked, they or others will walk again."""

    def look(self, time_s: float, sightings: Sequence[tuple[Floats, float]]) -> None:
        """Everyone whom one search of a frame found: north and east, and the score."""
        for position_m, score in sorted(sightings, key=lambda sighting: -sighting[1]):
            self._see(position_m, time_s, score)
        for person in self._people:
            if person.seen_s < time_s:
                person.evidence *= EVIDENCE_AFTER_A_MISS
        self._people = [
            person
            for person in self._people
            if time_s - person.seen_s < MEMORY_S and (person.confirmed or person.evidence > 0.02)
        ]

    def _see(self, position_m: Floats, time_s: float, score: float) -> None:
        misfits = [person.misfit(position_m, time_s) for person in self._people]
        if min(misfits, default=math.inf) == math.inf:
            self._people.append(_Person(position_m, time_s, score))
            return
        person = self._people[int(np.argmin(misfits))]
        person.see(position_m, time_s, score)
        steps_m = person.steps_m
        if math.dist(steps_m[-1], person.position_m) < STRIDE_M:
            return
        steps_m.append(person.position_m)
        if person.walking:
            self.trails_m.append(person.position_m)
        elif person.confirmed and math.dist(steps_m[0], steps_m[-1]) > WALKED_M:
            person.walking = True
            self.trails_m += steps_m

    def out_of_reach_m(self, points_m: Floats, time_s: float, within_s: float) -> Floats:
        """How near each point anyone could come in `within_s`, at their pace, turning or not."""
        gaps_m = np.full(len(points_m), math.inf)
        for person in self._people:
            age_s = time_s - person.seen_s
            if person.confirmed and age_s < MEMORY_S:
                walk_m = person.velocity_mps * min(age_s + within_s, FORESIGHT_S)
                away_m = points_m - person.position_m - AHEAD_SHARE * walk_m
                reach_m = (1 - AHEAD_SHARE) * math.hypot(*walk_m)
                gaps_m = np.minimum(gaps_m, np.hypot(*away_m.T) - reach_m)
        return gaps_m
