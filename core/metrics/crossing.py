"""Where along a range a rate of success crosses a chosen level, from single yes-or-no trials.

A posterior over a grid of logistic curves, as in adaptive psychophysics: each next trial goes where
it tells most about the crossing. The range is 0 to 1. The curves rise or fall, from a cliff to a
slope wider than the range, and may level off below 100%, so that a stray failure misleads little.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, cast

import numpy as np

from ..arrays import Floats
from .statistics import ALPHA

PLACES = np.linspace(0, 1, 129)  # where trials may be made
FEWEST_TRIALS = 12  # so that one stray result decides nothing
_WIDTHS = np.geomspace(0.002, 0.5, 8)
_HEADROOMS = np.array([0.3, 0.6, 0.85, 0.99])  # how far a curve levels off from the level to 100%
_HEADROOM_PRIOR = np.array([0.1, 0.15, 0.25, 0.5])
_SHARES = [0.5, ALPHA / 2, 1 - ALPHA / 2]
_FLOOR = 0.002
_NO_CROSSING_PRIOR = 0.1  # for each of "always above" and "always below"

Finding = Literal["falls", "rises", "always above", "always below", "undecided"]


class Interval(NamedTuple):
    """A posterior's median, and the bounds of its central 95%."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Crossing:
    finding: Finding
    chances: dict[str, float]
    """The posterior probability of each finding."""
    place: Interval | None
    """None unless the likeliest finding is a crossing."""


class CrossingSearch:
    def __init__(self, level: float) -> None:
        self.trials = 0
        centres = (PLACES[:-1] + PLACES[1:]) / 2
        inside = np.concatenate([_curves(level, centres, side) for side in (-1, 1)])
        beyond = np.array([0.01, 0.03, 0.1, 0.3, 1.0])
        above = np.concatenate([_curves(level, 1 + beyond, -1), _curves(level, -beyond, 1)])
        below = np.concatenate([_curves(level, -beyond, -1), _curves(level, 1 + beyond, 1)])
        # Below the level a curve may also be flat, or level off, without being near zero.
        weak = (
            np.concatenate([inside[::8], above]) * np.linspace(0.3, level, 4)[:, None, None, None]
        )
        shape_prior = np.tile(_HEADROOM_PRIOR, len(_WIDTHS)) / len(_WIDTHS)
        families = [
            (inside, 1 - 2 * _NO_CROSSING_PRIOR),
            (above, _NO_CROSSING_PRIOR),
            (below, _NO_CROSSING_PRIOR / 2),
            (weak.reshape(-1, *above.shape[1:]), _NO_CROSSING_PRIOR / 2),
        ]
        self._rates = np.concatenate([curves.reshape(-1, len(PLACES)) for curves, _ in families])
        self._belief = np.concatenate(
            [np.tile(shape_prior, len(curves)) * mass / len(curves) for curves, mass in families]
        )
        # Curves are grouped by answer: each falling crossing, each rising one, above, below.
        starts = np.arange(len(inside) + 1)
        self._answers = np.append(starts, len(inside) + len(above)) * len(shape_prior)

    def observe(self, place: int, success: bool) -> None:
        """`place` indexes `PLACES`."""
        self.trials += 1
        self._belief *= self._rates[:, place] if success else 1 - self._rates[:, place]
        self._belief /= self._belief.sum()

    def next_places(self, count: int) -> list[int]:
        """Each is chosen as if those before it had had their likelier result."""
        belief, chosen = self._belief, []
        for _ in range(count):
            joint = np.add.reduceat(belief[:, None] * self._rates, self._answers)
            mass = np.add.reduceat(belief, self._answers)[:, None] + 1e-300
            rate = joint.sum(axis=0)
            information = _entropy(rate) - (mass * _entropy(joint / mass)).sum(axis=0)
            chosen.append(place := int(information.argmax()))
            rates = self._rates[:, place]
            belief = belief * (rates if rate[place] >= 0.5 else 1 - rates)
            belief /= belief.sum()
        return chosen

    def crossing(self) -> Crossing:
        mass = np.add.reduceat(self._belief, self._answers)
        sides = dict(zip(("falls", "rises"), mass[:-2].reshape(2, -1), strict=True))
        chances = {name: float(side.sum()) for name, side in sides.items()}
        chances |= {"always above": float(mass[-2]), "always below": float(mass[-1])}
        likeliest = max(chances, key=chances.__getitem__)
        sure = chances[likeliest] >= 1 - ALPHA and self.trials >= FEWEST_TRIALS
        finding = cast(Finding, likeliest if sure else "undecided")
        if likeliest not in sides:
            return Crossing(finding, chances, None)
        shares = np.append(0, sides[likeliest].cumsum()) / chances[likeliest]
        return Crossing(finding, chances, Interval(*np.interp(_SHARES, shares, PLACES).tolist()))

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """The rate at each of `PLACES`: its median, and the bounds of 95%."""
        median, low, high = np.quantile(
            self._rates, _SHARES, axis=0, weights=self._belief, method="inverted_cdf"
        )
        return median, low, high


def _curves(level: float, crossings: Floats, direction: int) -> Floats:
    """Crossing by shape by place: the curves that pass through `level` at each crossing."""
    ceiling = np.tile(level + (1 - level) * _HEADROOMS, len(_WIDTHS))[:, None]
    width = np.repeat(_WIDTHS, len(_HEADROOMS))[:, None]
    floor = _FLOOR * level
    at_crossing = np.log((level - floor) / (ceiling - level))
    logit = at_crossing + direction * (PLACES - crossings[:, None, None]) / width
    return floor + (ceiling - floor) * (1 + np.tanh(logit / 2)) / 2


def _entropy(rate: Floats) -> Floats:
    rate = rate.clip(1e-12, 1 - 1e-12)
    return -rate * np.log(rate) - (1 - rate) * np.log1p(-rate)
