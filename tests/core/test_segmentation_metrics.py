import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from landbench.core.metrics.segmentation import (
    confusion,
    false_safe_share,
    mean_iou,
    normal_error_deg,
    relative_depth_error,
    segmentation_scores,
)

masks = arrays(bool, (6, 7))


@given(masks, masks)
def test_the_matrix_is_a_histogram_of_truth_against_call(truth, called):
    expected, *_ = np.histogram2d(truth.ravel(), called.ravel(), 2, [[0, 1], [0, 1]])
    assert (confusion(truth, called) == expected).all()


def test_the_seven_metrics_of_a_worked_example():
    counts = np.array([[50, 10], [20, 20]])
    recall, dice = (50 / 60 + 20 / 40) / 2, (100 / 130 + 40 / 70) / 2
    assert segmentation_scores(counts) == pytest.approx(
        {
            "aAcc": 0.7,
            "mIoU": (50 / 80 + 20 / 50) / 2,
            "mAcc": recall,
            "mDice": dice,
            "mFscore": dice,
            "mPrecision": (50 / 70 + 20 / 30) / 2,
            "mRecall": recall,
        }
    )
    assert false_safe_share(counts) == pytest.approx(1 / 3)


def test_one_answer_for_everything_scores_badly():
    truth = np.arange(100) < 52
    assert mean_iou(confusion(truth, np.ones(100, bool))) == pytest.approx(0.26)
    silent = confusion(truth, np.zeros(100, bool))
    assert mean_iou(silent) == pytest.approx(0.24)
    assert false_safe_share(silent) is None


def test_what_was_not_measured_is_none():
    assert mean_iou(np.zeros((2, 2), int)) is None
    assert mean_iou(np.array([[0, 0], [0, 9]])) == 1


def test_depth_and_normal_errors():
    assert relative_depth_error(np.array([10.0, 20]), np.array([11.0, 14])) == pytest.approx(0.2)
    up, leaning = np.array([[0.0, 0, -1]] * 2), np.array([[0.0, 0, -3], [2, 0, -2]])
    assert normal_error_deg(up, leaning) == pytest.approx(22.5)
