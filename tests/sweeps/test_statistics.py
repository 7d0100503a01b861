import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from landbench.core.metrics.statistics import (
    paired_rate_difference,
    quantile,
    sign_test,
    trials_to_show,
    wilson,
)

counts = st.integers(0, 200)


@given(counts, counts)
def test_wilson_and_the_sign_test_agree_with_scipy(hits, misses):
    test = stats.binomtest(hits, hits + misses + 1)
    assert wilson(hits, hits + misses + 1) == pytest.approx(test.proportion_ci(method="wilson"))
    assert sign_test(hits, misses + 1) == pytest.approx(test.pvalue)


@given(st.floats(0.3, 0.999))
def test_trials_to_show_is_the_fewest_that_can(rate):
    needed = trials_to_show(rate)
    assert wilson(needed - 1, needed - 1)[0] < rate <= wilson(needed, needed)[0]


@given(st.integers(1, 300), st.sampled_from([0.5, 0.95]))
def test_quantiles_and_their_intervals_agree_with_numpy_and_scipy(count, share):
    values = np.random.default_rng(count).exponential(size=count)
    value, *bounds = quantile(values, share)
    assert value == pytest.approx(np.quantile(values, share))
    expected = stats.quantile_test(values, p=share).confidence_interval()
    assert bounds == [None if math.isnan(bound) else bound for bound in expected]


def test_a_median_may_be_infinite():
    assert quantile([1, math.inf, math.inf, math.inf], 0.5).value == math.inf
    assert quantile([], 0.5) is None


@pytest.mark.parametrize(("first", "second"), [(0.9, 0.9), (0.95, 0.7), (0.4, 0.6)])
def test_the_paired_interval_holds_the_true_difference(first, second):
    chance = np.random.default_rng(0)
    held = 0
    for _ in range(1000):
        difficulty = chance.random(30)
        other = np.where(chance.random(30) < 0.7, difficulty, chance.random(30))
        _, low, high = paired_rate_difference(list(difficulty < first), list(other < second))
        held += low <= second - first <= high
    assert 930 <= held <= (1000 if first == second else 990)
