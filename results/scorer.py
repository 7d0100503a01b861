"""Decides a trial's outcome from truth alone."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.arrays import Floats
from ..core.record import Outcome
from ..core.truth import SETTLE_S, TIME_LIMIT_S, Impact, Site, Truth

LANDING_LIMIT_S = 90.0
HARDEST_DOWN_MPS = 1.5
HARDEST_ACROSS_MPS = 1.0
TIPPED_COSINE = math.cos(math.radians(60))  # past the tipping point of any usual gear
RESTING_MPS = 0.2


class Surroundings(Protocol):
    def obstacle_at(self, position_m: Floats, radius_m: float, time_s: float) -> str | None: ...

    def site(self, north: float, east: float, time_s: float, /) -> Site: ...


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str
    landed_on: str | None = None
    nearest_person_m: float | None = None
    touchdown_speed_mps: float | None = None
    """The hardest contact's speed into the surface."""
    time_to_land_s: float | None = None
    """When the contact that ended the flight began."""
    touchdown_error_m: float | None = None
    touchdown_point_m: tuple[float, float] | None = None
    """The aircraft's centre at rest, in pad axes."""


class Scorer:
    def __init__(self, surroundings: Surroundings, pad_size_m: float, reach_m: float) -> None:
        """`reach_m` is the radius of the sphere that the aircraft hits things with."""
        self.verdict: Verdict | None = None
        self._surroundings = surroundings
        self._pad_size_m = pad_size_m
        self._reach_m = reach_m
        self._hardest_mps: float | None = None
        self._contact: Impact | None = None
        self._touched_s = -math.inf
        self._site: Site | None = None
        self._disarmed_s: float | None = None
        self._settling_s: float | None = None

    @property
    def has_touched(self) -> bool:
        return self._contact is not None

    def observe(self, truth: Truth) -> Verdict | None:
        """The verdict, once there is one."""
        self.verdict = self.verdict or self._judge(truth)
        return self.verdict

    def _judge(self, truth: Truth) -> Verdict | None:
        time_s, aircraft = truth.time_s, truth.aircraft
        for impact in truth.impacts:
            if fault := self._note_impact(impact, truth):
                return self._end("crashed", fault, impact.surface)
        # Someone who walks up to an aircraft that is already down has not been hit by it.
        parked = self._settling_s is not None and truth.touching == "ground"
        obstacle = self._surroundings.obstacle_at(aircraft.position_m, self._reach_m, time_s)
        if obstacle and not parked:
            return self._end("crashed", f"hit a {obstacle}", obstacle)
        if truth.touching:
            self._touched_s = time_s
            if aircraft.rotation[2, 2] < TIPPED_COSINE:
                return self._end("crashed", f"tipped over on the {truth.touching}", truth.touching)
        if truth.armed:
            self._disarmed_s = self._settling_s = None
        else:
            if self._disarmed_s is None:
                self._disarmed_s = time_s
            if self._settling_s is None and self._contact and time_s - self._touched_s < 0.1:
                self._settling_s = time_s
        if self._settling_s is not None:
            settled = time_s - self._settling_s >= SETTLE_S - 1e-9
            if settled and truth.touching:
                return self._at_rest(truth)
            if time_s >= TIME_LIMIT_S + 2 * SETTLE_S:
                return self._end("crashed", "never came to rest", None)
        elif time_s >= TIME_LIMIT_S:
            if truth.touching:
                return self._end("timeout", f"still armed on the {truth.touching}", truth.touching)
            return Verdict("timeout", f"still flying at {TIME_LIMIT_S:g} s")
        return None

    def _note_impact(self, impact: Impact, truth: Truth) -> str | None:
        """What was wrong with it, if anything."""
        previous = self._contact
        bounced = impact.time_s - self._touched_s < 0.5
        if previous is None or not bounced or previous.surface != impact.surface:
            self._contact = impact
            if impact.surface == "ground":
                north, east, _ = truth.aircraft.position_m
                self._site = self._surroundings.site(north, east, impact.time_s)
        left_deck = previous and previous.surface == "deck" and impact.surface == "ground"
        if left_deck and (not truth.armed or impact.time_s - self._touched_s < 1.0):
            return "fell off the deck"
        self._touched_s = impact.time_s
        self._hardest_mps = max(self._hardest_mps or 0.0, impact.down_mps)
        if not impact.with_gear:
            return f"struck the {impact.surface} with its body or a rotor"
        if impact.down_mps >= HARDEST_DOWN_MPS:
            return f"hit the {impact.surface} at {impact.down_mps:.2f} m/s down"
        if impact.across_mps >= HARDEST_ACROSS_MPS:
            return f"hit the {impact.surface} at {impact.across_mps:.2f} m/s across"
        return None

    def _at_rest(self, truth: Truth) -> Verdict | None:
        assert self._contact and self._disarmed_s is not None
        deck, aircraft = truth.deck, truth.aircraft
        if truth.touching == "ground":
            assert self._site
            if np.linalg.norm(aircraft.velocity_mps) > RESTING_MPS:
                return None
            if self._site.unsafe_because:
                reason = f"came down on unsafe ground: {self._site.unsafe_because}"
                return self._end("missed", reason, "ground")
            return self._end("diverted", f"landed on {self._site.cover}", "ground")
        x, y, _ = ((aircraft.position_m - deck.position_m) @ deck.rotation).tolist()
        feet = (truth.feet_m - deck.position_m) @ deck.rotation
        if np.abs(feet[:, :2]).max() > self._pad_size_m / 2:
            return self._end("missed", "gear off the pad", "deck", (x, y))
        if max(self._contact.time_s, self._disarmed_s) > LANDING_LIMIT_S:
            return self._end("timeout", f"on the pad after {LANDING_LIMIT_S:g} s", "pad", (x, y))
        return self._end("landed", "", "pad", (x, y))

    def _end(
        self,
        outcome: Outcome,
        reason: str,
        landed_on: str | None,
        point_m: tuple[float, float] | None = None,
    ) -> Verdict:
        site = self._site if landed_on == "ground" else None
        rested = self._contact if outcome != "crashed" else None
        return Verdict(
            outcome,
            reason,
            site.cover if site else landed_on,
            0.0 if landed_on == "person" else site.nearest_person_m if site else None,
            self._hardest_mps,
            rested.time_s if rested else None,
            math.hypot(*point_m) if point_m else None,
            point_m,
        )
