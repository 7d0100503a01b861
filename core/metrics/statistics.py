"""Intervals and paired tests for few trials. Every interval is two-sided, at 95%."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Z = 1.959963984540054
ALPHA = 0.05


class Estimate(NamedTuple):
    """A bound is None where there are too few samples to give one."""

    value: float
    low: float | None
    high: float | None


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The score interval of a rate (Wilson 1927)."""
    centre = successes + Z**2 / 2
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4)
    low, high = ((centre + side * half) / (trials + Z**2) for side in (-1, 1))
    return low if successes else 0.0, high if successes < trials else 1.0


def trials_to_show(rate: float) -> int:
    """The fewest trials whose Wilson lower bound can reach `rate`: all of them must succeed."""
    return math.ceil(Z**2 * rate / (1 - rate))


def quantile(values: Iterable[float], share: float) -> Estimate | None:
    """A quantile, between two order statistics. It assumes no distribution and allows infinity."""
    ordered = sorted(values)
    if not (count := len(ordered)):
        return None
    place = share * (count - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    weight = place % 1
    value = below if below == above else (1 - weight) * below + weight * above
    from_below, from_above = _tail_size(count, share), _tail_size(count, 1 - share)
    return Estimate(
        0.0 if math.isnan(value) else value,  # halfway between the two infinities
        ordered[from_below - 1] if from_below else None,
        ordered[-from_above] if from_above else None,
    )


def sign_test(ups: int, downs: int) -> float:
    """The exact p-value that ups and downs are equally likely. On outcomes, McNemar's test."""
    count = ups + downs
    return min(1.0, 2 * sum(_binomial(k, count, 0.5) for k in range(min(ups, downs) + 1)))


def paired_rate_difference(first: Sequence[bool], second: Sequence[bool]) -> Estimate:
    """Second rate minus first, on the same seeds (Newcombe 1998, method 10)."""
    count, hits_1, hits_2 = len(first), sum(first), sum(second)
    both = sum(a and b for a, b in zip(first, second, strict=True))
    covariation = both * (count - hits_1 - hits_2 + both) - (hits_1 - both) * (hits_2 - both)
    if covariation > 0:
        covariation = max(covariation - count / 2, 0)
    spread = math.sqrt(hits_1 * (count - hits_1) * hits_2 * (count - hits_2))
    correlation = covariation / spread if spread else 0.0

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(a * a - 2 * correlation * a * b + b * b, 0.0))

    rate_1, rate_2 = hits_1 / count, hits_2 / count
    (low_1, high_1), (low_2, high_2) = wilson(hits_1, count), wilson(hits_2, count)
    difference = rate_2 - rate_1
    return Estimate(
        difference,
        difference - reach(rate_2 - low_2, high_1 - rate_1),
        difference + reach(high_2 - rate_2, rate_1 - low_1),
    )


def _tail_size(count: int, chance: float) -> int:
    """The largest k for which fewer than k hits in `count` is no likelier than ALPHA / 2."""
    size, total = 0, _binomial(0, count, chance)
    while total <= ALPHA / 2:
        size += 1
        total += _binomial(size, count, chance)
    return size


def _binomial(hits: int, count: int, chance: float) -> float:
    ways = math.lgamma(count + 1) - math.lgamma(hits + 1) - math.lgamma(count - hits + 1)
    return math.exp(ways + hits * math.log(chance) + (count - hits) * math.log1p(-chance))
